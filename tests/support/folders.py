"""Comparing runs' folders, and stopping a trainer while it works."""

import contextlib
import hashlib
import re
import subprocess
import time

import h5py
import numpy as np
import pytest

from harness import TRAINER, read_summary

FILES = {"config.ini", "metrics.csv", "isv.csv", "last.h5", "best.h5", "test_ledger.csv", "trades.csv", "summary.json"}
FILES |= {"checks.csv", "explain.json"}

# How many columns the first release's tables had.
FIRST_COLUMNS = {"isv.csv": 75, "metrics.csv": 20, "test_ledger.csv": 9, "trades.csv": 11}

CPU = {"run.device": "cpu"}
CUDA_FP32 = {"run.device": "cuda", "run.precision": "fp32"}
# With the default widths.
CUDA_BF16 = {"run.device": "cuda", "run.precision": "bf16"} | dict.fromkeys(
    ["network.width", "network.aux_h1", "network.aux_h2", "network.aux_head"]
)
each_back_end = pytest.mark.parametrize(
    "back_end",
    [
        pytest.param(CPU, id="cpu"),
        pytest.param(CUDA_FP32, id="cuda-fp32", marks=pytest.mark.gpu),
        pytest.param(CUDA_BF16, id="cuda-bf16", marks=pytest.mark.gpu),
    ],
)


def arrays(path):
    """Each dataset of an HDF5 file, as its shape and a digest of its bits."""
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item.shape, hashlib.sha256(np.asarray(item[()]).tobytes()).hexdigest()

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def contents(folder, changed=()):
    """All of a finished run but its timings. Without `changed`, a list of keys, checkpoints count byte for byte."""

    def settings(text):
        return [line for line in text.splitlines() if re.split(r"\s*=", line)[0] not in changed]

    assert {path.name for path in folder.iterdir()} - {"slots.json"} == FILES | {".lock"}  # a sweep has one for all
    found = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES}
    found["summary.json"] = {
        key: value for key, value in read_summary(folder).items() if key not in ("timings", *changed)
    }
    if "file" in changed:
        del found["summary.json"]["data"]["name"]
    found["config.ini"] = settings((folder / "config.ini").read_text())
    for name in ("last.h5", "best.h5") if changed else ():
        with h5py.File(folder / name) as file:
            found[name] = arrays(folder / name) | {"policy/settings": settings(file["policy/settings"][()].decode())}
    return found


def first_columns(path):
    """The bytes of a table without the columns that later releases added."""
    return b"".join(
        b",".join(line.split(b",")[: FIRST_COLUMNS[path.name]]) + b"\n" for line in path.read_bytes().splitlines()
    )


def stamps(folder):
    """Changes whenever a file under the folder is written, replaced, added or removed."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def epochs_traced(folder):
    path = folder / "isv.csv"
    return path.read_text().count("\n") - 1 if path.exists() else -1


def saved_step(folder):
    with h5py.File(folder / "last.h5") as file:
        return int(file["state/step"][()])


@contextlib.contextmanager
def running(*arguments):
    """A trainer in the background, which is killed on leaving unless it has ended."""
    words = [str(word) for word in (TRAINER, *arguments)]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, f"the trainer exited {process.returncode} too soon"
        assert time.monotonic() < deadline
        time.sleep(0.0005)
