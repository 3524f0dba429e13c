#!/usr/bin/env python3
"""Writes an archive of what a released trainer stores, for test_first_release.py.

    git worktree add ../first 376d384 && ../first/scripts/build.sh
    tests/stored/make_fixtures.py ../first/build/bin/trainer tests/stored/first-release.tar.xz

Only `stopped/` differs from one making to the next, by the step at which the signal lands.
"""

import csv
import math
import random
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

BARS, FIRST_FED = 1500, 1350

# As a user wrote it: it names few keys, so that every changed default would show.
CONFIG = """\
[run]
epochs = 6
device = cpu
threads = 1
[data]
file = bars.csv
timezone = America/New_York
features = signal
[market]
commission = 0.002
session = 01:00-23:00
[network]
width = 64
aux_h1 = 64
aux_h2 = 64
aux_head = 64
[train]
envs = 16
batch = 32
steps_per_epoch = 24
replay_steps = 16
episode_bars = 64
epsilon_steps = 48
"""


def write_bars(path):
    """With an adjusted close, which the first release passed over, and an outlier in the user's column."""
    rng, close = random.Random(1), 100.0
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "open", "high", "low", "close", "adj close", "volume", "signal"])
        for index in range(BARS):
            opening, close = close, round(close * math.exp(rng.gauss(0, 2e-3)), 2)
            stamp = time.strftime("%Y-%m-%d %H:%M", time.gmtime(1_704_067_200 + 900 * index))
            prices = [opening, round(max(opening, close) + 0.03, 2), round(min(opening, close) - 0.02, 2), close]
            adjusted = round(close * (0.98 if index < 800 else 1), 4)
            signal = 40 if index == 700 else round(rng.gauss(0, 1), 2)
            writer.writerow([stamp, *prices, adjusted, rng.randint(500, 2000), signal])


def train_twice(trainer, folder, config):
    """Once into `whole/`, and once into `stopped/` until a signal comes."""
    write_bars(folder / "bars.csv")
    (folder / "user.ini").write_text(config)
    subprocess.run([trainer, "--config", "user.ini", "--out", "whole"], cwd=folder, check=True)

    with subprocess.Popen([trainer, "--config", "user.ini", "--out", "stopped"], cwd=folder) as process:
        trace = folder / "stopped/isv.csv"
        while not trace.exists() or trace.read_text().count("\n") < 3:
            assert process.poll() is None, f"the trainer exited {process.returncode} too soon"
            time.sleep(0.001)
        process.terminate()
    assert not (folder / "stopped/summary.json").exists(), "the signal came too late: run this again"


def make(trainer, folder):
    def run(*words, **options):
        return subprocess.run([trainer, *words], cwd=folder, check=True, capture_output=True, text=True, **options)

    train_twice(trainer, folder, CONFIG)
    header, *bars = (folder / "bars.csv").read_text().splitlines(keepends=True)
    start = (folder / "whole/test_ledger.csv").read_text().splitlines()[1].split(",")[0]
    run("act", "whole/best.h5", "--from", start, "--state", "paper.h5", input=header + "".join(bars[:FIRST_FED]))
    unbroken = run("act", "whole/best.h5", "--from", start, input=header + "".join(bars)).stdout.splitlines(True)
    (folder / "later_bars.csv").write_text(header + "".join(bars[FIRST_FED:]))
    (folder / "later_answers.csv").write_text(unbroken[0] + "".join(unbroken[FIRST_FED - BARS :]))

    for out, seeds in [("sweep", "1-2"), ("third_seed", "3")]:
        options = ["--set", "run.epochs=2", "--grid", "train.gamma=0.9,0.95"]
        run("sweep", "--config", "user.ini", *options, "--seeds", seeds, "--out", out)

    # Checkpoints are nearly all of the size.
    unused = [*folder.glob("sweep/*/*/*.h5"), folder / "whole/last.h5", folder / "stopped/best.h5"]
    for path in unused + list(folder.glob("third_seed/*/*/*")):
        path.unlink()


def without_owner(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main(trainer, archive):
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(trainer).resolve(), Path(scratch))
        with tarfile.open(archive, "w:xz") as file:
            for path in sorted(Path(scratch).iterdir()):
                file.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main(*sys.argv[1:])
