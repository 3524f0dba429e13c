"""Scores a sweep's ensemble against its median seed on faint.py's markets, as shares of the informed policy's return.

python tests/bench/ensembles.py [--histories 1,2,3] [--kinds trend,one] [--seeds 1-8] [--set key=value]...

Beside the ensemble that the trainer trades stands the mean of the positions that the seeds took, each on its own.
That is often a fraction of a position, so each is also scored at the informed policy's risk. To save time, only the
first 40,000 bars of the test range are traded.
"""

import argparse
import importlib
import itertools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from places import SHARED, TRAINER, output_of

KEPT_BARS, FOLD = 440_000, "train_end = 68.1819%\nvalidation_end = 90.9091%"
WAYS = ["median seed", "mean values", "mean positions", "rounded positions"]


def held_sides(folder: Path) -> np.ndarray:
    return np.sign(pd.read_csv(next(folder.rglob("test_ledger.csv")), usecols=["units"])["units"].to_numpy())


def sweep(bars: Path, seeds: str, settings: list[str]) -> None:
    names = ",".join(f"x{index}" for index in range(1, 17))
    config = bars.with_suffix(".ini")
    config.write_text(f"[data]\nfile = {bars}\nfeatures = {names}\n[market]\ncost_bps = 0.5\n[fold]\n{FOLD}\n")
    sets = [word for setting in settings for word in ("--set", setting)]
    output_of(TRAINER, "sweep", "--config", config, "--seeds", seeds, "--out", bars.with_suffix(""), *sets)


def rounded_sides(folder: Path) -> np.ndarray:
    out, environment = folder.with_name(f"{folder.name}-rounded"), os.environ | {"TRAINER_MEAN_POSITIONS": "1"}
    subprocess.run([TRAINER, "eval", folder, "--out", out], env=environment, check=True, capture_output=True)
    return held_sides(out)


def scores(bars: Path) -> np.ndarray:
    """For each of WAYS, the share as traded, and at the informed policy's risk."""
    folder, truth = bars.with_suffix(""), np.load(bars.with_suffix(".npz"))
    seeds = [held_sides(run) for run in sorted(folder.glob("seed-*"))]
    closes = slice(KEPT_BARS - len(seeds[0]) - 1, KEPT_BARS - 1)
    forecast, informed = truth["forecast"][closes], truth["informed"][closes]

    def score(sides: np.ndarray) -> list[float]:
        share = importlib.import_module("faint").share(sides, forecast, informed)
        scale = np.sqrt(np.mean(informed**2) / np.mean(sides**2)) if sides.any() and informed.any() else 1
        return [share, share * scale]

    return np.array(
        [
            np.median([score(sides) for sides in seeds], axis=0),
            score(held_sides(folder / "ensemble")),
            score(np.mean(seeds, axis=0)),
            score(rounded_sides(folder)),
        ]
    )


def print_row(name: str, figures: np.ndarray) -> None:
    print(f"| {name} |", *(f"{share:.3f} ({at_risk:.3f}) |" for share, at_risk in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--histories", default="1")
    parser.add_argument("--kinds", default="trend,slow,one,many,dense,gated")
    parser.add_argument("--seeds", default="1-8")
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    markets, kinds, histories = SHARED / "markets", args.kinds.split(","), args.histories.split(",")
    sys.path.insert(0, str(markets))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:

        def measure(kind: str, history: str) -> np.ndarray:
            bars = Path(scratch) / f"{kind}-{history}.csv"
            output_of(sys.executable, markets / "faint.py", "write", kind, bars, "--seed", history)
            with bars.open("r+b") as file:
                file.truncate(sum(map(len, itertools.islice(file, 1 + KEPT_BARS))))
            sweep(bars, args.seeds, args.set)
            return scores(bars)

        pending = [pool.submit(measure, kind, history) for kind in kinds for history in histories]
        table = np.array([each.result() for each in pending]).reshape(len(kinds), len(histories), len(WAYS), 2)
    print("| kind |", *(f"{way} |" for way in WAYS))
    for kind, rows in zip(kinds, table, strict=True):
        print_row(kind, rows.mean(axis=0))
    edges = table[[kind != "none" for kind in kinds]].reshape(-1, len(WAYS), 2)
    print_row("mean, without none", edges.mean(axis=0))
    print(
        f"markets of {len(edges)} on which each beat the median seed:",
        *(edges[..., 0] > edges[:, :1, 0]).sum(axis=0)[1:],
    )


if __name__ == "__main__":
    main()
