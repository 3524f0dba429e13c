#!/usr/bin/env python3
"""Writes an archive of what a released trainer stores and answers, for test_releases.py.

    git worktree add ../second dbde314 && ../second/scripts/build.sh
    tests/stored/make_fixtures.py 2 ../second/build/bin/trainer

Version 1 is 376d384. With `filled` for the version, the second release writes its sweep on a file that is now read
differently. Only what was stopped differs from one making to the next, by the step at which the signal lands.
"""

import csv
import math
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import h5py

ARCHIVES = {1: Path(__file__).with_name("first-release.tar.xz"), 2: Path(__file__).with_name("second-release.tar.xz")}
FILLED_ARCHIVE = Path(__file__).with_name("second-release-filled.tar.xz")
START, DAY, BARS, DAYS = 1_704_067_200, 86_400, 1500, 420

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
BASKET_CONFIG = """\
[run]
epochs = 6
device = cpu
threads = 1
[data]
file = basket.csv
symbols = all
features = signal
warmup_bars = 30
[fold]
train_end = 50%
validation_end = 70%
count = 2
[market]
capital = 1_000_000
cost_bps = 2
instruments = instruments.csv
[train]
envs = 16
batch = 32
steps_per_epoch = 64
replay_steps = 4
episode_bars = 32
epsilon_steps = 48
input_threshold = 0
"""
# Each instrument's first and last day. CC ends in the test range, DD starts there, and EE has no row in the table.
SPANS = {"AA": (0, DAYS), "BB": (20, DAYS), "CC": (0, 375), "DD": (285, DAYS), "EE": (7, DAYS)}
INSTRUMENTS = """\
symbol,multiplier,lot,cost_bps,commission,slippage,funding_long,funding_short,class
AA,5,1,1,0.02,0.01,,,fx
BB,1,0,3,0,,0.04,0.01,fx
CC,20,2,0.5,0.1,,,,oil
DD,10,5,,,0.02,,,oil
"""

SWEEP = "sweep --config user.ini --set run.epochs=2 --grid train.gamma=0.9,0.95"
BASKET_SWEEP = "sweep --config basket.ini"
FILLED_CONFIG = BASKET_CONFIG.replace("count = 2", "count = 3")
FILLED_SWEEP = "sweep --config filled.ini --out filled"
# Version 3 has no train.keep_epoch.
KEEP_EPOCH_SWEEP = "sweep --config user.ini --set run.epochs=1 --grid train.keep_epoch=latest,highest"

POLICY = "finished/best.h5 --set data.file=bars.csv"
BASKET_DATA = "--set data.file=basket.csv --set market.instruments=instruments.csv"
LOTS = "--set market.lot=3 --set market.multiplier=2 --set market.slippage=0.01 --set market.funding_long=0.05"
# The first version that has each, and the words after `eval`. The results are in evals/NAME.
EVALS = {
    "own": (1, POLICY),
    "lots": (1, f"{POLICY} {LOTS} --set risk.leverage=3"),
    "long_only": (1, f"{POLICY} --set market.allow_short=false --set market.session=none"),
    "fixed_units": (2, f"{POLICY} --set risk.units=700 --set risk.max_drawdown=1%"),
    "target_volatility": (2, f"{POLICY} --set risk.target_volatility=20%"),
    "basket_run": (2, f"basket/fold-2/seed-1 {BASKET_DATA}"),
    "basket_ensemble": (2, f"basket {BASKET_DATA}"),
    "basket_capped": (2, f"basket {BASKET_DATA} --set risk.leverage=0.4 --set risk.max_drawdown=0.15%"),
    "deployed": (2, f"deployed.h5 {BASKET_DATA} --from 2024-12-01"),
}
# The same for `act`, with its feed. The answers are in acts/NAME.csv, and NAME.h5 is its state after the first bars.
ACTS = {
    "own": (1, "finished/best.h5 --from 2024-01-13T17:00:00Z", "bars.csv"),
    "lots": (1, f"finished/best.h5 --from 2024-01-13T17:00:00Z {LOTS}", "bars.csv"),
    "basket_ensemble": (2, "basket", "basket.csv"),
    "deployed": (2, "deployed.h5 --from 2024-11-01 --values", "basket.csv"),
}


def write_bars(path):
    """With an adjusted close, which version 1 passed over, and an outlier in the user's column."""
    rng, close = random.Random(1), 100.0
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "open", "high", "low", "close", "adj close", "volume", "signal"])
        for index in range(BARS):
            opening, close = close, round(close * math.exp(rng.gauss(0, 2e-3)), 2)
            stamp = time.strftime("%Y-%m-%d %H:%M", time.gmtime(START + 900 * index))
            prices = [opening, round(max(opening, close) + 0.03, 2), round(min(opening, close) - 0.02, 2), close]
            adjusted = round(close * (0.98 if index < 800 else 1), 4)
            signal = 40 if index == 700 else round(rng.gauss(0, 1), 2)
            writer.writerow([stamp, *prices, adjusted, rng.randint(500, 2000), signal])


def write_basket(path):
    """Weekdays, with gaps at the open and each instrument's own holidays. The signal hints at the next return."""
    rng, closes, signals = random.Random(2), dict.fromkeys(SPANS, 100.0), dict.fromkeys(SPANS, 0.0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "symbol", "open", "high", "low", "close", "volume", "signal"])
        for day in (day for day in range(DAYS) if day % 7 < 5):
            for place, (symbol, (first, last)) in enumerate(SPANS.items()):
                if not first <= day < last or rng.random() < 0.05:
                    continue
                sigma = 4e-3 * (1 + place)
                opening = round(closes[symbol] * math.exp(rng.gauss(0, sigma / 4)), 2)
                close = closes[symbol] = round(opening * math.exp(rng.gauss(0.2 * signals[symbol], 1) * sigma), 2)
                signals[symbol] = round(0.7 * signals[symbol] + rng.gauss(0, 0.7), 1)
                prices = [opening, round(max(opening, close) + 0.1, 2), round(min(opening, close) - 0.1, 2), close]
                date = time.strftime("%Y-%m-%d", time.gmtime(START + DAY * day))
                writer.writerow([date, symbol, *prices, 100 * rng.randint(5, 20), signals[symbol]])


def write_filled(folder):
    """With all that version 2 passed over: filled rows, a universe, dividends, a last close of 0, and a header."""
    write_basket(folder / "basket.csv")
    header, *lines = (folder / "basket.csv").read_text().splitlines()
    given, latest, rows = {tuple(line.split(",")[:2]): line.split(",")[2:] for line in lines}, {}, []
    for day in range(DAYS):
        date = time.strftime("%Y-%m-%d", time.gmtime(START + DAY * day))
        for symbol in SPANS:
            traded = (date, symbol) in given
            if traded:
                latest[symbol] = given[date, symbol]
            if symbol == "CC" and day == SPANS[symbol][1]:
                rows.append(f"{date},{symbol},0,0,0,0,0,0,1,0")
            elif symbol in latest and day < SPANS[symbol][1] and (traded or day < DAYS // 2):
                member, dividend = symbol != "BB" or not 60 < day < 120, 0.05 * (traded and day % 91 == 44)
                rows.append(",".join([date, symbol, *latest[symbol], str(int(member)), str(dividend)]))
    (folder / "basket.csv").write_text("\n".join([f"{header},member,dividend", *rows, ""]))
    (folder / "instruments.csv").write_text(INSTRUMENTS.replace("multiplier", "Point Value"))
    (folder / "filled.ini").write_text(FILLED_CONFIG)


def split_feed(path, answers):
    """The bars that a stored state has seen, which end with 5 open positions in a row, and 100 or more later ones."""
    header, *bars = path.read_text().splitlines(keepends=True)
    held = [float(row["units"]) != 0 for row in csv.DictReader(answers.splitlines())]
    later = next(count for count in range(100, len(held) - 5) if all(held[-count - 5 : -count]))
    return header + "".join(bars[:-later]), header + "".join(bars[-later:])


def coarsen(path):
    """Rounds the networks to powers of 2, which take a tenth of the room in an archive."""
    with h5py.File(path, "r+") as file:
        del file.attrs["checksum"]
        for group in ("weights", "best/weights", "target", "adam_m", "adam_v"):
            for array in file.get(group, {}).values():
                array[...] = (array[()].view("u4") & 0xFF800000).view("f4")


class Release:
    def __init__(self, version, trainer, folder):
        self.version, self.trainer, self.folder = version, trainer, folder

    def run(self, command, feed=""):
        words = [self.trainer, *command.split()]
        return subprocess.run(words, cwd=self.folder, input=feed, check=True, stdout=subprocess.PIPE, text=True).stdout

    def stop(self, command, run):
        """Sends a signal once that run has traced two epochs."""
        trace = self.folder / run / "isv.csv"
        with subprocess.Popen([self.trainer, *command.split()], cwd=self.folder) as process:
            while not trace.exists() or trace.read_text().count("\n") < 3:
                assert process.poll() is None, f"the trainer exited {process.returncode} too soon"
                time.sleep(0.001)
            process.terminate()
        assert not trace.with_name("summary.json").exists(), "the signal came too late: run this again"

    def remove(self, *patterns):
        for path in [path for pattern in patterns for path in self.folder.glob(pattern)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def train_one_instrument(self):
        write_bars(self.folder / "bars.csv")
        (self.folder / "user.ini").write_text(CONFIG)
        self.run("--config user.ini --out finished")
        if self.version == 1:  # a last.h5 is half a megabyte, so a later archive has only that of its stopped sweep
            self.stop("--config user.ini --out stopped", "stopped")
        self.run(f"{SWEEP} --seeds 1-2 --out sweep")

    def train_basket(self):
        write_basket(self.folder / "basket.csv")
        (self.folder / "basket.ini").write_text(BASKET_CONFIG)
        (self.folder / "instruments.csv").write_text(INSTRUMENTS)
        self.run(f"{BASKET_SWEEP} --seeds 1-2 --out basket")
        # Of its four runs, one has finished, one is under way and two have not begun.
        self.run(f"{BASKET_SWEEP} --seeds 1-2 --shard 1/4 --out stopped_basket")
        self.stop(f"{BASKET_SWEEP} --seeds 1-2 --shard 4/4 --out stopped_basket", "stopped_basket/fold-2/seed-2")
        self.run("deploy basket --out deployed.h5")

    def replace_a_sweep(self):
        """Leaves two earlier trials, of which one pins a slot, and a grid over a key that was later removed."""
        self.run("sweep --config user.ini --set run.epochs=1 --grid isv.kelly_wins=none,3 --seeds 1 --out replaced")
        self.run(f"{KEEP_EPOCH_SWEEP} --set train.gamma=0.9 --seeds 1 --out replaced --force")

    def record_decisions(self):
        for name, (since, words) in EVALS.items():
            if since <= self.version:
                self.run(f"eval {words} --out evals/{name}")
        (self.folder / "acts").mkdir()
        for name, (since, words, feed) in ACTS.items():
            if since <= self.version:
                answers = self.run(f"act {words}", (self.folder / feed).read_text())
                (self.folder / f"acts/{name}.csv").write_text(answers)
                self.run(f"act {words} --state acts/{name}.h5", split_feed(self.folder / feed, answers)[0])

    def make_filled(self):
        """The first fold has finished, the second has not begun, and one seed of the third is under way."""
        write_filled(self.folder)
        for shard in (1, 2):
            self.run(f"{FILLED_SWEEP} --seeds 1-2 --shard {shard}/6")
        self.stop(f"{FILLED_SWEEP} --seeds 1-2 --shard 5/6", "filled/fold-3/seed-1")
        self.remove("filled/fold-1/seed-2/last.h5", "filled/fold-3/seed-1/best.h5", "*.csv", "*.ini")
        for path in self.folder.rglob("*.h5"):
            coarsen(path)

    def make(self):
        self.train_one_instrument()
        if self.version >= 2:
            self.train_basket()
            self.replace_a_sweep()
        self.record_decisions()
        # Checkpoints are nearly all of the size, and users delete them too.
        self.remove("sweep/*/*/*.h5", "replaced/*/*/*.h5", "finished/last.h5", "basket/*/*/last.h5", "stopped/best.h5")
        self.remove("stopped_basket/fold-1/*/last.h5", "stopped_basket/fold-2/*/best.h5", "acts/*.lock")


def without_owner(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main(version, trainer):
    with tempfile.TemporaryDirectory() as scratch:
        filled = version == "filled"
        release = Release(2 if filled else int(version), Path(trainer).resolve(), Path(scratch))
        release.make_filled() if filled else release.make()
        with tarfile.open(FILLED_ARCHIVE if filled else ARCHIVES[release.version], "w:xz") as file:
            for path in sorted(Path(scratch).iterdir()):
                file.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main(*sys.argv[1:])
