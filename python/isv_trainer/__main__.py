"""The commands that pip installs: each becomes the program that it names. `python -m isv_trainer` is `trainer`."""

import os
import signal
import sys
from typing import NoReturn

from . import environment
from .partitions import with_patterns


def become(*command: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], [*command, *with_patterns(sys.argv[1:])], environment.trainer_variables())
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")


def trainer() -> NoReturn:
    """$TRAINER may lead back here, by a link, a wrapper or PATH. Then the package's own program is meant."""
    program = environment.default_trainer()
    if os.environ.get("TRAINER_LAUNCHED") == program:
        os.environ.pop("TRAINER", None)
        if environment.default_trainer() == program:
            sys.exit(f"cannot start {program}: it is this launcher. Set TRAINER to the compiled program")
        program = environment.default_trainer()
    os.environ["TRAINER_LAUNCHED"] = program
    become(program)


def sweep() -> NoReturn:
    become("bash", str(environment.SCRIPTS / "sweep.sh"))


def ablation() -> int:
    from .commands.ablation import main

    os.environ.update(environment.trainer_variables())
    return main()


if __name__ == "__main__":
    trainer()
