"""Trains with default settings on markets whose truth is known, and prints the learner's table.

A share is of the net return of a policy that knows the true forecast. Each is the mean over histories of the median
seed's. Beside it stand three ways to trade the seeds together, and the best of peers/baselines.py.
"""

import argparse
import importlib
import importlib.util
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from places import ROOT, SHARED, TRAINER, output_of

KINDS = ["trend", "slow", "one", "many", "dense", "gated"]
WAYS = ["median seed", "mean values", "mean positions", "majority"]
COLUMNS = ",".join(f"x{index}" for index in range(1, 17))
CPU_RUN = ["run.device=cpu", "train.envs=256", "train.batch=256", "run.epochs=16", "run.threads=3"]
SHORT_BARS = 8000
MARKETS = SHARED / "markets"


def sweep(bars: Path, seeds: str, settings: list[str]) -> tuple[Path, list[Path]]:
    """The sweep's folder, and its runs."""
    out = Path(tempfile.mkdtemp(dir=bars.parent))
    sets = [f"--set={setting}" for setting in (f"data.file={bars}", *settings)]
    output_of(TRAINER, "sweep", "--config", bars.with_name("defaults.ini"), "--seeds", seeds, *sets, "--out", out)
    return out, sorted(out.glob("seed-*"))


def held_sides(run: Path) -> np.ndarray:
    return np.sign(pd.read_csv(run / "test_ledger.csv", usecols=["units"])["units"].to_numpy())


def faint(folder: Path, kind: str, history: int, args: argparse.Namespace, remarks: list[str]) -> list[float]:
    """For each of WAYS its share, or where there is no edge the share of bars that are flat."""
    bars = folder / f"{kind}-{history}.csv"
    output_of(sys.executable, MARKETS / "faint.py", "write", kind, bars, "--seed", history)
    out, runs = sweep(bars, args.seeds, [f"data.features={COLUMNS}", "market.cost_bps=0.5", *args.set])
    if kind in ("one", "gated"):
        inputs = json.loads(output_of(TRAINER, "explain", out, "--json"))["inputs"][:2]
        remarks.append(f"{bars.stem} rests on " + ", ".join(f"{i['name']} ({i['importance']:.0%})" for i in inputs))
    if kind in ("trend", "none"):
        output_of(sys.executable, ROOT / "scripts/report.py", "--no-html", out)
        remarks.append(f"{bars.stem}: {json.loads((out / 'report.json').read_text())['verdict'][:72]}")
    truth, seeds = np.load(bars.with_suffix(".npz")), np.array([held_sides(run) for run in runs])
    closes = slice(-seeds.shape[1] - 1, -1)

    def score(sides: np.ndarray) -> float:
        if kind == "none":
            return float(np.mean(sides == 0))
        return float(
            importlib.import_module("faint").share(sides, truth["forecast"][closes], truth["informed"][closes])
        )

    mean = seeds.mean(axis=0)
    together = [held_sides(out / "ensemble"), mean, np.sign(mean) * (abs(mean) > 0.5)]
    return [float(np.median([score(sides) for sides in seeds])), *map(score, together)]


def short(folder: Path, t: float, history: int, args: argparse.Namespace) -> float:
    """As for `one` and `none`, but on few bars, with an edge whose t over the training range is to be `t`."""
    markets, bars = importlib.import_module("faint"), folder / f"short-{t}-{history}.csv"
    markets.BARS = SHORT_BARS
    slope = t / np.sqrt(0.6 * SHORT_BARS - 512)
    market = markets.generate(lambda rng, x: markets.driven_by(rng, slope * x[:, 4]), history)
    markets.write(bars, *market)
    runs = sweep(bars, args.seeds, [f"data.features={COLUMNS}", "market.cost_bps=0.5", *args.set])[1]
    return float(np.median([markets.score(bars, run) if t else np.mean(held_sides(run) == 0) for run in runs]))


def best_peer(kind: str, history: int, known: dict[str, float]) -> float:
    name = f"{kind}-{history}"
    if name not in known and importlib.util.find_spec("sklearn"):
        words = output_of(sys.executable, SHARED / "peers/baselines.py", kind, history).split()
        known[name] = max(map(float, words[2::2]))
    return known.get(name, np.nan)


def planted(folder: Path, name: str, settings: list[str], args: argparse.Namespace) -> float:
    """The referee also checks each ledger."""
    bars = folder / f"planted-{name}.csv"
    output_of(sys.executable, MARKETS / "planted.py", "trend", bars)
    bars.with_suffix(".read").write_text(output_of(TRAINER, "bars", bars))
    referee = [SHARED / "referee/check_run.py", bars.with_suffix(".read"), bars.with_suffix(".optimal")]
    lines = [
        output_of(sys.executable, referee[0], run, *referee[1:]).splitlines()[-1]
        for run in sweep(bars, args.seeds, settings + args.set)[1]
    ]
    return float(np.median([float(line.split()[1]) for line in lines]))


def step_time(trainer: object) -> float:
    return float(output_of(trainer, "bench", "--shape", "standard").split()[2])


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--histories", nargs="+", type=int, default=[1, 2, 3])
    add("--seeds", default="1-5")
    add("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    add("--peers", type=Path, default=os.environ.get("TRAINER_PEERS"), help="keeps the peers' shares, which are slow")
    add("--before", default=os.environ.get("TRAINER_BEFORE"), help="an earlier trainer, to compare the step's time")
    return parser.parse_args()


def main(folder: Path, args: argparse.Namespace) -> None:
    sys.path.insert(0, str(MARKETS))
    (folder / "defaults.ini").write_text("[run]\nseed = 1\n")
    remarks: list[str] = []
    known = json.loads(args.peers.read_text()) if args.peers and args.peers.exists() else {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plants = [pool.submit(planted, folder, *each, args) for each in (("gpu", []), ("cpu", CPU_RUN))]
        shorts = [[pool.submit(short, folder, t, history, args) for history in args.histories] for t in (7, 0)]
        markets = [(kind, history) for kind in [*KINDS, "none"] for history in args.histories]
        found = list(pool.map(lambda market: faint(folder, *market, args, remarks), markets))
        peers = [best_peer(kind, history, known) for kind, history in markets if kind != "none"]
    if args.peers:
        args.peers.write_text(json.dumps(known))
    table = np.reshape(found, (len(KINDS) + 1, len(args.histories), len(WAYS)))
    shares = np.column_stack([table[:-1].mean(axis=1), np.reshape(peers, (len(KINDS), -1)).mean(axis=1)])
    print("| kind |", *(f"{way} |" for way in [*WAYS, "best peer", "median seed by history"]))
    for kind, row, histories in zip(KINDS, shares, table, strict=False):
        print(f"| {kind} |", *(f"{share:.3f} |" for share in row), *(f"{each:.2f}" for each in histories[:, 0]), "|")
    print("| mean |", *(f"{share:.3f} |" for share in shares.mean(axis=0)), "|")
    lead = (shares[:, 0] - shares[:, -1]).min()
    print(
        "the least lead over the best peer:", "skipped, without the peers' shares" if np.isnan(lead) else f"{lead:+.3f}"
    )
    print("none, share of bars flat:", *(f"{share:.1%}" for share in table[-1, :, 0]))
    print(f"planted trend: {plants[0].result():.3f}; on a CPU, with 256 envs and 16 epochs: {plants[1].result():.3f}")
    for name, row in zip(("one's share at a t of 7", "none's bars flat"), shorts, strict=True):
        print(f"on {SHORT_BARS} bars, {name}:", *(f"{each.result():.3f}" for each in row))
    before = f"{step_time(args.before):.1f} us" if args.before else "skipped, without --before"
    print(f"the standard step: {step_time(TRAINER):.1f} us; before: {before}", *sorted(remarks), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parse())
