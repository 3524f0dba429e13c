"""Trains with default settings on real panels and on planted markets, and prints what the ensemble of the seeds earned.

The real panels give net Sharpe ratios. The planted markets give shares of what a policy that knows the truth earns.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Semaphore

import numpy as np
from places import ROOT, SHARED, TRAINER, output_of, read_summary

MARKETS = SHARED / "markets"
PANELS = ["china300", "us500", "coins"]
FAINT = ["trend", "slow", "one", "many", "dense", "gated"]
FAINT_SETTINGS = ["data.features=" + ",".join(f"x{index}" for index in range(1, 17)), "market.cost_bps=0.5"]
ROWS = ["panels", "edge", "none", "sharpe", "score", "faint-none"]
TRAINING = Semaphore(4)  # sweeps at once


def script(name: str, *words: object) -> str:
    return output_of(sys.executable, MARKETS / name, *words)


def sweep(bars: Path, settings: list[str], args: argparse.Namespace) -> Path:
    out = bars.with_suffix("")
    sets = [f"--set={setting}" for setting in (f"data.file={bars}", *settings, *args.set)]
    with TRAINING:
        output_of(TRAINER, "sweep", "--config", bars.with_name("empty.ini"), "--seeds", args.seeds, *sets, "--out", out)
    return out


def verdict(out: Path) -> dict:
    output_of(sys.executable, ROOT / "scripts/report.py", "--no-html", out)
    return json.loads((out / "report.json").read_text())


def seeds_of(out: Path) -> list[dict]:
    return [read_summary(run) for run in sorted(out.glob("seed-*"))]


def in_words(figures: list, digits: int = 2) -> str:
    return " ".join("out" if figure is None else f"{figure:.{digits}f}" for figure in figures)


def panel(folder: Path, name: str, args: argparse.Namespace) -> str:
    bars = folder / f"{name}.csv"
    out = sweep(bars, [*script("panels.py", name, bars).split(), "market.cash_rate=0"], args)
    ensemble, seeds = read_summary(out / "ensemble"), seeds_of(out)
    weights = np.mean([[rung["weight"] for rung in seed["ladder"]] for seed in seeds], axis=0)
    baselines = ", ".join(f"{rule} {in_words([each['sharpe']])}" for rule, each in ensemble["baselines"].items())
    return (
        f"{name}: Sharpe {in_words([ensemble['test']['sharpe']])} ({baselines}); "
        f"seeds {in_words([seed['test']['sharpe'] for seed in seeds])}; "
        f"validation_t {in_words([seed['validation_t'] for seed in seeds], 1)}; weights {in_words(list(weights))}; "
        f"{verdict(out)['verdict'][:110]}"
    )


def stocks(folder: Path, kind: str, history: int, args: argparse.Namespace) -> tuple[float, bool, bool]:
    """The share, whether it stayed out, and whether the verdict is an edge."""
    bars = folder / f"stocks-{kind}-{history}.csv"
    out = sweep(
        bars, [*script("stocks.py", "write", kind, bars, "--seed", history).split(), "market.cash_rate=0"], args
    )
    share = float(script("stocks.py", "score", bars, out / "ensemble"))
    return share, not read_summary(out / "ensemble")["test"]["trades"], verdict(out)["edge"]


def faint(folder: Path, verb: str, kind: str, history: int, args: argparse.Namespace) -> tuple[float, float, float]:
    """The ensemble's share, the share of its bars that are flat, and the most that a seed held one side."""
    bars = folder / f"{verb}-{kind}-{history}.csv"
    script("faint.py", "write", kind, bars, "--seed", history)
    out = sweep(bars, [*FAINT_SETTINGS, f"train.policy={'sizes' if verb == 'sharpe' else 'sides'}"], args)
    one_sided = max(abs(seed["test"]["time_long"] - seed["test"]["time_short"]) for seed in seeds_of(out))
    share = float(script("faint.py", verb, bars, out / "ensemble"))
    return share, read_summary(out / "ensemble")["test"]["time_flat"], one_sided


def describe(row: str, found: list) -> str:
    if row == "panels":
        return "\n".join(found)
    shares, second, third = zip(*found, strict=True)
    if row == "edge":
        return (
            f"stocks edge: {in_words(shares, 3)}, mean {np.mean(shares):.3f}; an edge on {sum(third)} of {len(found)}"
        )
    if row == "none":
        return f"stocks none: out on {sum(second)} of {len(found)}, an edge on {sum(third)}; {in_words(shares)}"
    if row == "faint-none":
        return f"faint none, sides: bars flat {in_words(second, 3)}; most on one side {in_words(third)}"
    policy = "sizes" if row == "sharpe" else "sides"
    return f"faint {row}, {policy}: {in_words(shares, 3)}, mean {np.mean(shares):.3f}"


def main(folder: Path, args: argparse.Namespace) -> None:
    (folder / "empty.ini").touch()
    jobs = {
        "panels": [(panel, name) for name in PANELS],
        "edge": [(stocks, "edge", history) for history in (1, 2, 3)],
        "none": [(stocks, "none", history) for history in range(1, 11)],
        "sharpe": [(faint, "sharpe", kind, args.history) for kind in FAINT],
        "score": [(faint, "score", kind, args.history) for kind in FAINT],
        "faint-none": [(faint, "score", "none", history) for history in range(1, 11)],
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = {row: [pool.submit(work, folder, *what, args) for work, *what in jobs[row]] for row in args.rows}
        for row, results in started.items():
            print(describe(row, [result.result() for result in results]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--seeds", default="1-5")
    parser.add_argument("--history", type=int, default=1, help="of the faint markets that have an edge")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
