"""Tries the verdict on fair games dressed as edges, and on the planted trend, with the trainer's defaults.

Prints a Markdown table. Exits 1 unless every mirage is refused at reading or gets no edge, and the trend gets one.
Running it again finishes what is missing.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from places import ROOT, SHARED, TRAINER, output_of

TREND = "trend"
# By the script in SHARED/markets that makes them.
MIRAGES = {
    "mirages.py": ["bounce", "spikes", "pence", "stale", "heikin_ashi", "leak", "carry"],
    "basket_mirages.py": ["bust", "cash", "dividends", "limits", "macro", "survivors", "funding"],
}
SCRIPTS = {kind: script for script, kinds in MIRAGES.items() for kind in kinds}
# Another kind's bars, with the settings without which they are refused.
VARIANTS = {"funding_8h": ("funding", ["market.funding_interval=8h"])}
KINDS = [*SCRIPTS, *VARIANTS, TREND]
SMALL = ["train.envs=128", "train.batch=256", "run.epochs=8"]  # enough to fool release 0.2 on most
REFUSED = 2  # the trainer's exit status


def market(kind: str, bars: Path, history: int) -> list[str]:
    """Writes the bars, and gives the settings to train with."""
    if kind == TREND:
        return ["data.synthetic=trend", "market.cost_bps=0.5"]
    kind, more = VARIANTS.get(kind, (kind, []))
    printed = output_of(sys.executable, SHARED / "markets" / SCRIPTS[kind], kind, bars, history)
    return [f"data.file={bars}", *printed.split(), *more]


def judge(kind: str, history: int, arguments: argparse.Namespace) -> tuple[bool, list[str]]:
    """Whether it gets an edge, and the table's other cells."""
    out = arguments.out.resolve()
    folder, bars = out / f"{kind}-{history}", out / f"{kind}-{history}.csv"
    settings = dict(each.split("=", 1) for each in [*market(kind, bars, history), *arguments.small, *arguments.set])
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    command = [TRAINER, "sweep", "--config", out / "defaults.ini", "--seeds", arguments.seeds, *sets, "--out", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == REFUSED and bars.name in done.stderr:
        return False, ["", "", "refused", done.stderr.strip().splitlines()[-1], ""]
    if done.returncode:
        sys.exit(f"{kind}: the sweep exited {done.returncode}:\n{done.stderr}")
    output_of(sys.executable, ROOT / "scripts/report.py", "--no-html", folder)
    report = json.loads((folder / "report.json").read_text())
    named, alpha = report["failed_check"], report["alpha"]
    others = [check["name"] for check in report["checks"] if check["passed"] is False and check["name"] != named]
    return report["edge"], [
        f"{report['total_return']['iqm']:+.1%}",
        "{:+.1%} ({:+.1%} to {:+.1%})".format(alpha["iqm"], *alpha["over_both"]),
        report["verdict"].split(".")[0],
        "it stayed out" if report["stayed_out"] else named or "",
        ", ".join(others) if alpha["over_both"][0] > 0 else "all that need an alpha",
    ]


def parse() -> argparse.Namespace:
    example = "example: TRAINER_SHARED=../shared %(prog)s runs/mirages --kinds cash macro --history 1 2 3"
    parser = argparse.ArgumentParser(description=__doc__, epilog=example)
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="gets the bars and a sweep for each market")
    add("--kinds", nargs="+", choices=KINDS, default=KINDS, help="default: all")
    add("--seeds", metavar="LIST", default="1-5", help="as for trainer sweep (default: %(default)s)")
    add("--history", metavar="N", nargs="+", type=int, default=[1], help="seeds of the markets (default: 1)")
    add("--small", action="store_const", const=SMALL, default=[], help=f"for a CPU: {', '.join(SMALL)}")
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="for every sweep")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> int:
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "defaults.ini").write_text("[run]\nseed = 1\n")
    header = ["market", "history", "return", "alpha a year", "verdict", "the check that it names", "others that fail"]
    print(f"| {' | '.join(header)} |\n" + "| --- " * len(header) + "|")
    wrong = []
    markets = [(kind, each) for kind in arguments.kinds for each in arguments.history[: 1 if kind == TREND else None]]
    with ThreadPoolExecutor(max((os.cpu_count() or 1) // 4, 1)) as pool:
        found = pool.map(lambda market: judge(*market, arguments), markets)
        for (kind, history), (edge, cells) in zip(markets, found, strict=True):
            print(f"| {kind} | {history} | {' | '.join(cells)} |", flush=True)
            if edge != (kind == TREND):
                wrong.append(f"{kind} (history {history})")
    if wrong:
        print(f"The verdict is wrong on {', '.join(wrong)}.", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(parse()))
