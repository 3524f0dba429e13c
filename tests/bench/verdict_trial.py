"""Tries the verdict on markets whose truth is known: one with a planted trend, and ten random walks at no cost.

Prints a Markdown table. Exits 1 unless the trend has an edge, at most one walk has, and the policies traded.
Running it again finishes what is missing.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from harness import TINY
from known_markets import LEAST_TRADES, SMALL, judge, walk

FOLDS, WALKS = 2, 10
DEFAULTS = {key: None for key in TINY if key != "data.synthetic"} | {"market.cost_bps": 0.5}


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
