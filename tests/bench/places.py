"""What the benchmarks of whole runs share."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRAINER = Path(os.environ.get("TRAINER", ROOT / "build/bin/trainer"))
SHARED = Path(os.environ.get("TRAINER_SHARED", ROOT.parent / "shared"))


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def read_summary(run: Path) -> dict:
    return json.loads((run / "summary.json").read_text())
