"""The commands that pip installs: each becomes the program that it names. `python -m isv_trainer` is `trainer`."""

import os
import signal
import sys
from typing import NoReturn

from . import environment


def become(*command: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], [*command, *sys.argv[1:]], environment.trainer_variables())
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")


def trainer() -> NoReturn:
    become(environment.default_trainer())


def sweep() -> NoReturn:
    become("bash", str(environment.SCRIPTS / "sweep.sh"))


def ablation() -> int:
    from .commands.ablation import main

    os.environ.update(environment.trainer_variables())
    return main()


if __name__ == "__main__":
    trainer()
