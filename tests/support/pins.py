"""The pinned run of each policy, which every build on every platform must repeat."""

import hashlib

from folders import FIRST_COLUMNS, first_columns
from harness import read_summary, write_config

# Ragged sizes, and a batch of more than one chain of 256 rows.
PINNED_RUN = {
    "run.epochs": 3,
    "train.envs": 45,
    "train.batch": 270,
    "train.steps_per_epoch": 4,
    "train.replay_steps": 5,
}

# These hold within a release, and a change of them is a decision.
PINS = {
    "sides": {"weights": "05d0bc93d73fa94f", "files": "cfb919c994a083af"},
    "sizes": {"weights": "407c441d1df3d7c5", "files": "b48f3ef6b0d1b7c8"},
}


def pinned_config(pin, path, changes=None):
    return write_config(path, PINNED_RUN | {"train.policy": pin} | (changes or {}))


def assert_pinned(pin, out):
    files = b"".join(first_columns(out / name) for name in sorted(FIRST_COLUMNS))
    found = {"weights": read_summary(out)["weights_hash"], "files": hashlib.sha256(files).hexdigest()[:16]}
    assert found == PINS[pin], f"{pin} gives {found}"
