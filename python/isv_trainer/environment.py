"""Where the trainer and its scripts are, and a Python environment that has the report's dependencies."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from . import InputError

PACKAGE = Path(__file__).resolve().parent
# pip puts the trainer and the scripts inside the package. In a checkout, and under share/, they lie beside it.
BUNDLE = next((path for folder in sys.modules[__package__].__path__ if (path := Path(folder, "bundle")).is_dir()), None)
SCRIPTS = (BUNDLE or PACKAGE.parents[1]) / "scripts"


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
    """$TRAINER, the wheel's own, the checkout's build, the one installed with these scripts, or the one on PATH."""
    beside = [BUNDLE / "trainer"] if BUNDLE else [SCRIPTS / "../build/bin/trainer", SCRIPTS / "../../../bin/trainer"]
    return os.environ.get("TRAINER") or next((str(path.resolve()) for path in beside if path.is_file()), "trainer")


def trainer_variables() -> dict[str, str]:
    """The environment in which the trainer and its scripts use this Python, for Parquet and for the report."""
    # The package's folder takes the place of the working directory, whose files must not stand in for modules.
    program = "import sys; sys.path[0] = sys.argv[1]; from isv_trainer.tables import convert; convert()"
    converter = shlex.join([sys.executable, "-c", program, str(PACKAGE.parent)])
    return {
        "TRAINER_CONVERTER": converter,
        **os.environ,
        "TRAINER": default_trainer(),
        "TRAINER_PYTHON": sys.executable,
    }
