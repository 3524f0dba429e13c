"""Trains on planted markets, and has the referee check each ledger and score it against the optimum.

python tests/bench/learning.py [section.key=value]...
"""

import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from places import SHARED, TRAINER, output_of, read_summary


def trial(folder: Path, market: str, seed: int, settings: list[str]) -> str:
    out, bars = Path(tempfile.mkdtemp(dir=folder)) / "run", folder / f"{market}.csv"
    sets = [word for setting in (f"data.file={bars}", f"run.seed={seed}", *settings) for word in ("--set", setting)]
    output_of(TRAINER, "--config", folder / "defaults.ini", *sets, "--out", out)
    referee = [
        sys.executable,
        SHARED / "referee/check_run.py",
        out,
        bars.with_suffix(".read"),
        bars.with_suffix(".optimal"),
    ]
    test = read_summary(out)["test"]
    return f"{output_of(*referee).splitlines()[-1]} trades {test['trades']} flat {test['time_flat']:.4f}"


def plant(folder: Path, market: str) -> None:
    bars = folder / f"{market}.csv"
    subprocess.run([sys.executable, SHARED / "markets/planted.py", market, bars], check=True, stdout=subprocess.DEVNULL)
    bars.with_suffix(".read").write_text(output_of(TRAINER, "bars", bars))


def main(settings: list[str]) -> None:
    trials = [
        (market, seed, costs)
        for market, costs in (("trend", []), ("null", []), ("null", ["market.cost_bps=10"]))
        for seed in (1, 2, 3)
    ]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1 if "run.device=cpu" in settings else 9) as pool:
        folder = Path(scratch)
        (folder / "defaults.ini").write_text("[run]\nseed = 1\n")
        list(pool.map(lambda market: plant(folder, market), ("trend", "null")))
        results = list(pool.map(lambda each: trial(folder, each[0], each[1], settings + each[2]), trials))
    for (market, seed, costs), result in zip(trials, results, strict=True):
        print(market, *costs, "seed", seed, result)
    print("median share of the optimum", statistics.median(float(result.split()[1]) for result in results[:3]))


if __name__ == "__main__":
    main(sys.argv[1:])
