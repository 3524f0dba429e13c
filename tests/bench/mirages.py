"""Tries the verdict on random walks dressed as edges, and on the planted trend, with the trainer's defaults.

Prints a Markdown table. Exits 1 unless every mirage is refused at reading or gets no edge, and the trend gets one.
Running it again finishes what is missing.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from places import ROOT, SHARED, TRAINER, output_of

KINDS = ["bounce", "spikes", "pence", "stale", "heikin_ashi", "leak", "carry"]
TREND = "trend"
REFUSED = 2  # the trainer's exit status


def market(kind: str, out: Path, history: int) -> list[str]:
    """Writes the bars, and gives the settings to train with."""
    if kind == TREND:
        return ["data.synthetic=trend", "market.cost_bps=0.5"]
    bars = out / f"{kind}-{history}.csv"
    return [f"data.file={bars}", *output_of(sys.executable, SHARED / "markets/mirages.py", kind, bars, history).split()]


def judge(kind: str, arguments: argparse.Namespace) -> tuple[bool, str]:
    """Whether it gets an edge, and the table's other cells."""
    out = arguments.out.resolve()
    folder = out / f"{kind}-{arguments.history}"
    sets = [f"--set={assignment}" for assignment in market(kind, out, arguments.history) + arguments.set]
    command = [TRAINER, "sweep", "--config", out / "defaults.ini", "--seeds", arguments.seeds, *sets, "--out", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == REFUSED and f"{folder.name}.csv" in done.stderr:
        return False, f" | refused | {done.stderr.strip().splitlines()[-1]}"
    if done.returncode:
        sys.exit(f"{kind}: the sweep exited {done.returncode}:\n{done.stderr}")
    output_of(sys.executable, ROOT / "scripts/report.py", "--no-html", folder)
    report = json.loads((folder / "report.json").read_text())
    cause = "it stayed out" if report["stayed_out"] else report["failed_check"] or ""
    return report["edge"], f"{report['total_return']['iqm']:+.1%} | {report['verdict'].split('.')[0]} | {cause}"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="example: %(prog)s runs/mirages")
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="gets the bars and a sweep for each market")
    add("--kinds", nargs="+", choices=[*KINDS, TREND], default=[*KINDS, TREND], help="default: all")
    add("--seeds", metavar="LIST", default="1-5", help="as for trainer sweep (default: %(default)s)")
    add("--history", metavar="N", type=int, default=1, help="seed of the random walks (default: %(default)s)")
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="for every sweep")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> int:
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "defaults.ini").write_text("[run]\nseed = 1\n")
    print("| market | return | verdict | the check that it names |\n" + "| --- " * 4 + "|")
    wrong = []
    for kind in arguments.kinds:
        edge, cells = judge(kind, arguments)
        print(f"| {kind} | {cells} |", flush=True)
        if edge != (kind == TREND):
            wrong.append(kind)
    if wrong:
        print(f"The verdict is wrong on {', '.join(wrong)}.", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(parse()))
