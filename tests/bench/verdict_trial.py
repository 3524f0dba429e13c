"""Tries the verdict on markets whose truth is known: one with a planted trend, and ten random walks at no cost.

Prints a Markdown table. Exits 1 unless the trend has an edge, at most one walk has, and the policies traded.
Running it again finishes what is missing.
"""

import argparse
import json
import sys
from pathlib import Path

from harness import ROOT, TINY, TRAINER, random_bars, run, write_bars, write_config

FOLDS, WALKS = 2, 10
LEAST_TRADES = 30  # for the typical seed
# On top of TINY, whose networks are 64 wide: enough to learn the trend on one core.
SMALL = {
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
DEFAULTS = {key: None for key in TINY if key != "data.synthetic"}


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


def parse():
    parser = argparse.ArgumentParser(description=__doc__, epilog="example: %(prog)s runs/trial --defaults --seeds 16")
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="gets the bars and a sweep for each market")
    add("--defaults", action="store_true", help="train with the trainer's defaults, on a GPU where there is one")
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="for every sweep")
    add("--seeds", metavar="N", type=int, default=5, help="on each market (default: %(default)s)")
    add("--bars", metavar="N", type=int, default=200_000, help="of each market (default: %(default)s)")
    return parser.parse_args()


def main(arguments):
    out, common = arguments.out.resolve(), (DEFAULTS if arguments.defaults else SMALL) | {"fold.count": FOLDS}
    out.mkdir(parents=True, exist_ok=True)

    def try_on(name, market):
        options = [f"--set={assignment}" for assignment in arguments.set]
        report = judge(out / name.replace(" ", "-"), common | market, arguments.seeds, *options)
        print(row(name, report), flush=True)
        return report

    print("| market | round trips a seed | return | buy-and-hold | alpha a year | verdict |\n" + "| --- " * 6 + "|")
    trend, walks = try_on("planted trend", {"data.bars": arguments.bars}), []
    for seed in range(1, WALKS + 1):
        rising = seed > WALKS // 2
        market = walk(out / f"walk-{seed}.csv", arguments.bars, seed, rising)
        walks.append(try_on(f"{'rising ' if rising else ''}walk {seed}", market))
    traded = all(report["trades"] >= LEAST_TRADES for report in walks)
    return 0 if trend["edge"] and sum(report["edge"] for report in walks) <= 1 and traded else 1


if __name__ == "__main__":
    sys.exit(main(parse()))
