"""Where the trainer and its scripts are, and the environment that `--setup` makes where pip is not used."""

import importlib.util
import os
import shlex
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# pip puts the trainer and the scripts inside the package. In a checkout, and under share/, they lie beside it.
BUNDLE = next((path for folder in sys.modules[__package__].__path__ if (path := Path(folder, "bundle")).is_dir()), None)
SCRIPTS = (BUNDLE or PACKAGE.parents[1]) / "scripts"
SYSTEM_ZONES = Path("/usr/share/zoneinfo/America")


def report_environment() -> Path:
    """A package that pip installed has its own."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return Path(sys.prefix) if BUNDLE else data / "isv-trainer/venv"


def set_up() -> Path:
    """Installs requirements.txt there, leaving the system's Python alone."""
    folder = report_environment()
    if not BUNDLE:
        subprocess.run([sys.executable, "-m", "venv", str(folder)], check=True)
    pip = [sys.executable if BUNDLE else str(folder / "bin/python"), "-m", "pip", "install", "-q"]
    subprocess.run([*pip, "--disable-pip-version-check", "-r", str(SCRIPTS / "requirements.txt")], check=True)
    return folder


def enter() -> None:
    """Starts the script again in that environment, where it has been set up."""
    folder = report_environment()
    python = folder / "bin/python"
    if python.exists() and (folder / "pyvenv.cfg").exists() and not folder.samefile(sys.prefix):
        os.execv(python, [str(python), "-E", *(word for word in sys.argv if word != "--setup")])


def default_trainer() -> str:
    """$TRAINER, the wheel's own, the checkout's build, the one installed with these scripts, or the one on PATH."""
    beside = [BUNDLE / "trainer"] if BUNDLE else [SCRIPTS / "../build/bin/trainer", SCRIPTS / "../../../bin/trainer"]
    return os.environ.get("TRAINER") or next((str(path.resolve()) for path in beside if path.is_file()), "trainer")


def zone_variables() -> dict[str, str]:
    """Where the system has no time zones, as in a slim container, those of the package tzdata serve."""
    package = None if SYSTEM_ZONES.exists() else importlib.util.find_spec("tzdata")
    return {"TZDIR": str(Path(package.origin).with_name("zoneinfo"))} if package and package.origin else {}


def trainer_variables() -> dict[str, str]:
    """The environment in which the trainer and its scripts use this Python, for Parquet and for the report."""
    # The package's folder takes the place of the working directory, whose files must not stand in for modules.
    program = "import sys; sys.path[0] = sys.argv[1]; from isv_trainer.tables import convert; convert()"
    converter = shlex.join([sys.executable, "-c", program, str(PACKAGE.parent)])
    return {
        "TRAINER_CONVERTER": converter,
        **zone_variables(),
        **os.environ,
        "TRAINER": default_trainer(),
        "TRAINER_PYTHON": sys.executable,
    }
