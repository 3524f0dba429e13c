"""What the benchmarks of whole runs share."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRAINER = Path(os.environ.get("TRAINER", ROOT / "build/bin/trainer"))
SHARED = Path(os.environ.get("TRAINER_SHARED", ROOT.parent / "shared"))


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def watched(*arguments: object, meanwhile: Callable[[], None] = lambda: None) -> tuple[float, float]:
    """A trainer's seconds, from the command to its exit, and the most MB that it takes on the host."""
    start = time.perf_counter()
    process = subprocess.Popen([TRAINER, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        meanwhile()
        time.sleep(0.005)
    if ended[1]:
        sys.exit(f"trainer {arguments} failed")
    return time.perf_counter() - start, ended[2].ru_maxrss * 1024 / 1e6


def read_summary(run: Path) -> dict:
    return json.loads((run / "summary.json").read_text())


def has_panel(name: str) -> bool:
    return (SHARED / f"data/panels/{name}.npz.xz").exists()


def write_panel(name: str, folder: Path) -> Path:
    """Writes a real panel as NAME.csv, and returns NAME.ini, which has the settings that go with it."""
    bars, config = folder / f"{name}.csv", folder / f"{name}.ini"
    settings = [f"data.file={bars}", *output_of(sys.executable, SHARED / "markets/panels.py", name, bars).split()]
    config.write_text("".join("[{}]\n{}\n".format(*setting.split(".", 1)) for setting in settings))
    return config
