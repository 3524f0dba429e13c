"""The pinned runs, which every build on every platform must repeat."""

import hashlib

from folders import FIRST_COLUMNS, FORMAT_1, first_columns
from harness import read_summary, write_config

# Ragged sizes, and a batch of more than one chain of 256 rows.
PINNED_RUN = {
    "run.epochs": 3,
    "train.envs": 45,
    "train.batch": 270,
    "train.steps_per_epoch": 4,
    "train.replay_steps": 5,
}

# Each config's heading, which chooses its defaults, and its hashes. Those of format 1 are the first release's, and
# every later one must give them.
PINS = {
    "format-1": (FORMAT_1, {"weights": "64ae2e80e8241fee", "files": "40d12b0db562d56d"}),
    "today": ("", {"weights": "57b569f37499d0ab", "files": "9958522b1231ca70"}),
}


def pinned_config(pin, path, changes=None):
    write_config(path, PINNED_RUN | (changes or {}))
    path.write_text(PINS[pin][0] + path.read_text())
    return path


def assert_pinned(pin, out):
    files = b"".join(first_columns(out / name) for name in sorted(FIRST_COLUMNS))
    found = {"weights": read_summary(out)["weights_hash"], "files": hashlib.sha256(files).hexdigest()[:16]}
    assert found == PINS[pin][1], f"{pin} gives {found}"
