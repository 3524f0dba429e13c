"""Times `trainer act` on baskets of growing size, under both policies. The time for a bar should not grow."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from baskets import large_basket
from places import TRAINER, output_of

CONFIG = """[data]
symbols = all
warmup_bars = 20
[fold]
min_t = none
[run]
device = cpu
threads = 1
epochs = 1
[train]
envs = 32
batch = 32
steps_per_epoch = 16
replay_steps = 16
"""


def seconds_to_answer(policy: Path, feed: Path) -> float:
    """Of the processor, which other work on the machine changes least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with feed.open() as bars:
        subprocess.run([TRAINER, "act", policy, "--from=2000-01-01"], stdin=bars, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path, sizes: list[int], days: int) -> None:
    (folder / "basket.ini").write_text(CONFIG)
    feeds = {size: large_basket(folder, size, days) for size in sizes}
    for feed in feeds.values():
        pd.read_csv(feed).sort_values("time", kind="stable").to_csv(feed, index=False)
    bars = large_basket(folder, 10, 600)
    print("| policy | instruments | seconds | microseconds a bar |")
    for policy, hedge in (("sizes", "market"), ("sides", "none")):
        sets = [f"--set=data.file={bars}", f"--set=train.policy={policy}", f"--set=risk.hedge={hedge}"]
        output_of(TRAINER, "--config", folder / "basket.ini", *sets, "--out", folder / policy)
        for size, feed in feeds.items():
            seconds = seconds_to_answer(folder / policy, feed)
            print(f"| {policy} | {size} | {seconds:.2f} | {1e6 * seconds / (size * days):.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[250, 2500], metavar="INSTRUMENTS")
    parser.add_argument("--days", type=int, default=200)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), args.sizes, args.days)
