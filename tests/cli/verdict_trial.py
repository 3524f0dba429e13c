"""Tries the verdict on markets whose truth is known: one with a planted trend, and ten random walks at no cost.

    python tests/cli/verdict_trial.py OUT_DIR

Prints a Markdown table. Exits 1 unless the trend has an edge, at most one walk has, and the policies traded.
"""

import json
import sys
from pathlib import Path

from harness import ROOT, TRAINER, random_bars, run, write_bars, write_config

BARS, SEEDS, FOLDS = 200_000, 5, 2
TRAINING = {
    "run.epochs": 8,
    "train.envs": 64,
    "train.batch": 128,
    "train.steps_per_epoch": 128,
    "train.replay_steps": 256,
    "train.episode_bars": 1024,
    "train.epsilon_steps": 256,
    "train.learning_rate": 1e-3,
    "train.tau": 0.02,
}
LEAST_TRADES = 30  # for the typical seed


def judge(out, settings, seeds):
    """Sweeps into `out`, and gives the report."""
    config = write_config(out.with_suffix(".ini"), settings)
    sweep = [ROOT / "scripts/sweep.sh", "--no-report", "--config", config, "--seeds", f"1-{seeds}", "--out", out]
    run(*sweep, env={"TRAINER": str(TRAINER)}, timeout=3600)
    run(sys.executable, ROOT / "scripts/report.py", "--no-html", out)
    return json.loads((out / "report.json").read_text())


def walk(path, bars, seed, rising):
    """A rising walk gains four standard deviations over its last fifth, so that being long surely pays."""
    drift = 4 * 5e-4 / (bars / 5) ** 0.5 if rising else 0.0
    return {"data.file": write_bars(path, random_bars(bars, seed, drift)), "market.cost_bps": 0}


def row(name, report):
    low, high = report["alpha"]["over_both"]
    cells = (
        name,
        f"{report['trades']:,.0f}",
        f"{report['total_return']['iqm']:+.1%}",
        f"{report['buy_and_hold']['total_return']:+.1%}",
        f"{report['alpha']['iqm']:+.0%} ({low:+.0%} to {high:+.0%})",
        report["verdict"].split(".")[0],
    )
    return f"| {' | '.join(cells)} |"


def main(out):
    out.mkdir(parents=True, exist_ok=True)
    print("| market | round trips a seed | return | buy-and-hold | alpha a year | verdict |\n" + "| --- " * 6 + "|")
    common, walks = TRAINING | {"fold.count": FOLDS}, []
    trend = judge(out / "trend", common | {"data.bars": BARS}, SEEDS)
    print(row("planted trend", trend), flush=True)
    for seed in range(1, 11):
        market = walk(out / f"walk-{seed}.csv", BARS, seed, rising=seed > 5)
        walks.append(judge(out / f"walk-{seed}", common | market, SEEDS))
        print(row(f"{'rising ' if seed > 5 else ''}walk {seed}", walks[-1]), flush=True)
    traded = all(report["trades"] >= LEAST_TRADES for report in walks)
    return 0 if trend["edge"] and sum(report["edge"] for report in walks) <= 1 and traded else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
