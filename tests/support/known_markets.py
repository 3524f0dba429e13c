"""Sweeps and judges markets whose truth is known."""

import json
import sys

from harness import ROOT, TRAINER, random_bars, run, write_bars, write_config

LEAST_TRADES = 30  # for the typical seed
# On top of TINY, whose networks are 64 wide: enough to learn the trend on one core.
SMALL = {
    "run.epochs": 8,
    "market.cost_bps": 0.5,
    "train.envs": 64,
    "train.batch": 128,
    "train.steps_per_epoch": 128,
    "train.replay_steps": 256,
    "train.episode_bars": 1024,
    "train.epsilon_steps": 256,
    "train.learning_rate": 1e-3,
    "train.tau": 0.02,
}
# Left to itself the learner stays out of a random walk, which would be no test of the verdict.
EAGER = {"market.cost_bps": 0, "reward.holding_charge": 0, "train.input_threshold": 0, "reward.drift_t": 0}


def judge(out, settings, seeds, *options):
    """Sweeps into `out`, and gives the report."""
    config = write_config(out.with_suffix(".ini"), settings)
    sweep = [ROOT / "scripts/sweep.sh", "--no-report", "--config", config, "--seeds", f"1-{seeds}", "--out", out]
    run(*sweep, *options, env={"TRAINER": str(TRAINER)}, timeout=None)
    run(sys.executable, ROOT / "scripts/report.py", "--no-html", out)
    return json.loads((out / "report.json").read_text())


def walk(path, bars, seed, rising):
    """A rising walk gains four standard deviations over its last fifth, so that being long surely pays."""
    drift = 4 * 5e-4 / (bars / 5) ** 0.5 if rising else 0.0
    return EAGER | {"data.file": write_bars(path, random_bars(bars, seed, drift))}
