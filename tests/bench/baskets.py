"""Trains with default settings on baskets whose truth is known, and on ones of growing size."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from places import ROOT, SHARED, TRAINER, output_of, read_summary, watched

BASKET = SHARED / "markets/basket.py"


def known_basket(folder: Path, kind: str, history: int, settings: list[str]) -> str:
    bars, out = folder / f"{kind}-{history}.csv", folder / f"{kind}-{history}"
    output_of(sys.executable, BASKET, "write", kind, bars, "--seed", history)
    own = [f"data.file={bars}", f"market.instruments={bars.with_suffix('.symbols.csv')}"]
    sets = [f"--set={setting}" for setting in own + settings]
    output_of(TRAINER, "sweep", "--config", folder / "basket.ini", "--seeds", "1-5", *sets, "--out", out)
    output_of(sys.executable, ROOT / "scripts/report.py", "--no-html", out)
    runs = sorted(out.glob("seed-*"))
    *seeds, ensemble = map(float, output_of(sys.executable, BASKET, "score", bars, *runs, out / "ensemble").split())
    flat = np.median([read_summary(run)["test"]["time_flat"] for run in runs])
    edge = json.loads((out / "report.json").read_text())["edge"]
    return f"| {kind} | {history} | {np.median(seeds):.3f} | {ensemble:.3f} | {flat:.0%} | {'yes' if edge else 'no'} |"


def large_basket(folder: Path, instruments: int, days: int = 5000) -> Path:
    close = 100 * np.exp(np.random.default_rng(1).normal(0, 0.01, (instruments, days)).cumsum(axis=1))
    times, names = np.tile(946684800 + 86400 * np.arange(days), instruments), np.repeat(range(instruments), days)
    opening = np.column_stack([np.full(instruments, 100), close[:, :-1]])
    prices = {"open": opening, "high": np.maximum(opening, close), "low": np.minimum(opening, close), "close": close}
    columns = {name: price.ravel().round(4) for name, price in prices.items()}
    frame = pd.DataFrame({"time": times, "symbol": [f"S{name}" for name in names], **columns})
    frame.to_csv(folder / f"{instruments}.csv", index=False)
    return folder / f"{instruments}.csv"


def main(folder: Path, args: argparse.Namespace) -> None:
    (folder / "basket.ini").write_text("[data]\nsymbols = all\n[market]\nfinancing = none\n")
    markets = [("trend", history) for history in args.trend] + [("none", history) for history in args.none]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        files = [pool.submit(large_basket, folder, size) for size in args.sizes]
        print("| kind | history | median seed's share | ensemble's | bars flat | an edge |")
        print(*pool.map(lambda market: known_basket(folder, *market, args.set), markets), sep="\n", flush=True)
    for size, file in zip(args.sizes, files, strict=True):
        words = ["--config", folder / "basket.ini", f"--set=data.file={file.result()}", "--out", folder / str(size)]
        seconds, host = watched(*words)
        print(f"{size} instruments of 5,000 bars: {seconds:.1f} s, {host:.0f} MB on the host")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trend", nargs="*", type=int, default=[1, 2, 3], metavar="HISTORY")
    parser.add_argument("--none", nargs="*", type=int, default=range(1, 11), metavar="HISTORY")
    parser.add_argument("--sizes", nargs="*", type=int, default=[125, 500], metavar="INSTRUMENTS")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
