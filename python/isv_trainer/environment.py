"""Finds or makes a Python environment that has the report's dependencies, and finds the trainer."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from . import InputError

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def user_environment() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "isv-trainer/venv"


def set_up() -> Path:
    """Installs requirements.txt into an environment of the user's own, leaving the system's Python alone."""
    if not find_spec("ensurepip"):
        raise InputError("this Python cannot make an environment: on Debian or Ubuntu, install python3-venv")
    folder = user_environment()
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", str(folder)], check=True)
    subprocess.run([*pip, "-r", str(SCRIPTS / "requirements.txt")], check=True)
    return folder


def require(*modules: str) -> None:
    """Returns where this Python has the modules, and else starts the script again under one that has."""
    missing = [name for name in modules if not find_spec(name)]
    if not missing:
        return
    probe = "import sys, importlib.util; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    for prefix in (user_environment(), SCRIPTS.parent / ".venv", Path("/usr")):
        python = str(prefix / "bin/python3")
        if shutil.which(python) and not subprocess.run([python, "-I", "-c", probe, *modules], check=False).returncode:
            os.execv(python, [python, "-E", *sys.argv])
    report = "trainer-report" if shutil.which("trainer-report") else os.path.relpath(SCRIPTS / "report.py")
    raise InputError(f"Python lacks {', '.join(missing)}. Set that up once with: {shlex.quote(report)} --setup")


def default_trainer() -> str:
    """$TRAINER, the checkout's build, the program installed with these scripts, or the one on PATH."""
    beside = (SCRIPTS / "../build/bin/trainer", SCRIPTS / "../../../bin/trainer")
    return os.environ.get("TRAINER") or next((str(path.resolve()) for path in beside if path.is_file()), "trainer")
