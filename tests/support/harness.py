"""What the tests of the whole program share: running the trainer, a tiny config, and bar files."""

import csv
import json
import math
import os
import random
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TRAINER = Path(os.environ.get("TRAINER", ROOT / "build/bin/trainer")).resolve()
START = 1_704_067_200  # 2024-01-01T00:00:00Z

# A whole run in a fraction of a second.
TINY = {
    "run.epochs": 2,
    "run.device": "cpu",
    "run.threads": 1,
    "data.synthetic": "trend",
    "data.bars": 4000,
    "fold.min_t": "none",  # so short a run proves nothing, and would stay out
    "network.width": 64,
    "network.aux_h1": 64,
    "network.aux_h2": 64,
    "network.aux_head": 64,
    "train.envs": 32,
    "train.batch": 32,
    "train.steps_per_epoch": 16,
    "train.replay_steps": 16,
    "train.episode_bars": 64,
    "train.epsilon_steps": 16,
}


def run(*command, status=0, env=None, timeout=300, **options):
    """Runs a command to its end, and asserts its exit status unless that is None.

    `env` adds to the environment. Other options, such as `input` and `cwd`, are subprocess.run's.
    """
    words = [str(word) for word in command]
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        words, env=os.environ | (env or {}), timeout=timeout, capture_output=True, check=False, **options
    )
    assert status in (None, done.returncode), f"{words} exited {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def trainer(*arguments, **options):
    """Runs the trainer under test, as `run` does."""
    return run(TRAINER, *arguments, **options)


def sets(settings):
    """{"run.seed": 2} as ["--set", "run.seed=2"]."""
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def write_config(path, changes=None):
    """Writes TINY with `changes`. None drops a key, and `data.file` takes the synthetic market's place."""
    settings = TINY | (changes or {})
    if settings.get("data.file"):
        settings |= {"data.synthetic": None, "data.bars": None}
    sections = {}
    for name, value in settings.items():
        section, key = name.split(".", 1)
        if value is not None:
            sections.setdefault(section, []).append(f"{key} = {value}\n")
    path.write_text("".join(f"[{section}]\n{''.join(lines)}" for section, lines in sections.items()))
    return path


def train(out, changes=None, *arguments, **options):
    """Trains TINY with `changes` into the folder `out`, from a config written beside it."""
    config = write_config(out.with_name(out.name + ".ini"), changes)
    return trainer("--config", config, "--out", out, *arguments, **options)


def random_bars(count, seed=1, drift=0.0, sigma=5e-4, seconds=60):
    """A random walk from 100, as a dict for each bar. `drift` is the mean return of a bar."""
    rng, close, bars = random.Random(seed), 100.0, []
    for index in range(count):
        opening, close = close, close * math.exp(rng.gauss(drift - sigma**2 / 2, sigma))
        bars.append(
            {
                "time": START + seconds * index,
                "open": opening,
                "high": max(opening, close) * (1 + 0.3 * sigma * rng.random()),
                "low": min(opening, close) * (1 - 0.3 * sigma * rng.random()),
                "close": close,
                "volume": rng.randint(500, 2000),
            }
        )
    return bars


def write_bars(path, bars):
    """Writes dicts as CSV, with the first one's keys as the header."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(bars[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(bars)
    return path


def read_csv(path):
    """A dict of strings for each row."""
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_summary(run_folder):
    return json.loads((run_folder / "summary.json").read_text())


def shared(name):
    """A path in the folder `shared` beside the checkout. Skips the test where it is missing."""
    for base in (ROOT.parent, ROOT):
        if (path := base / "shared" / name).exists():
            return path
    pytest.skip(f"../shared/{name} is missing")
