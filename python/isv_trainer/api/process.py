"""Running the trainer: its messages, its failures as exceptions, and interrupts."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from .. import InputError, TrainerError, environment
from ..places import in_frame_terms
from .progress import Display, Progress

ERROR_MARK = "trainer: "
BAD_INPUT = 2  # the exit status
# What the flags that the trainer's messages name are called here.
KEYWORDS = {
    "--resume": "resume=True",
    "--force": "force=True",
    "--out": "out=",
    "--from": "start=",
    "--to": "end=",
    "--data": "bars=",
    "--set": "settings=",
    "--state": "state=",
    "--take-over": "take_over=True",
}


def start(words: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    program = environment.default_trainer()
    try:
        return subprocess.Popen([program, *words], env=environment.trainer_variables(), **options)
    except OSError as error:
        raise TrainerError(f"cannot start {program}: {error.strerror}") from None


def relay(lines: Iterable[bytes], show: Callable[[str], None]) -> str:
    """Shows what the trainer says, but for its error, which comes last and is returned."""
    error: list[str] = []
    for line in lines:
        text = in_frame_terms(line.decode(errors="replace").rstrip("\r\n"))
        if error or text.startswith(ERROR_MARK):
            error.append(text)
        else:
            show(text)
    return "\n".join(error).removeprefix(ERROR_MARK)


def failure(status: int, message: str) -> TrainerError:
    if not message:
        ending = f"was ended by a signal: {signal.strsignal(-status)}" if status < 0 else f"exited with {status}"
        return TrainerError(f"the trainer {ending}")
    if named := [flag for flag in KEYWORDS if re.search(rf"(?<!\S){flag}\b(?!-)", message)]:
        message += f"\n(In Python, {', '.join(f'{flag} is {KEYWORDS[flag]}' for flag in named)})"
    return InputError(message) if status == BAD_INPUT else TrainerError(message)


def stop(process: "subprocess.Popen[bytes]", said: IO[bytes]) -> str:
    """Has the trainer checkpoint, and returns its last words. Another interrupt ends it at once."""
    try:
        process.terminate()  # where Ctrl-C has just reached it too, it takes the two for one
        words = relay(said, lambda line: None)
        process.wait()
    finally:
        process.kill()
    return words


@contextmanager
def output_of(words: Sequence[str], progress: Progress = False) -> Iterator[IO[bytes]]:
    """Runs the trainer to its end, and gives what it printed as a file, since bars can be gigabytes."""
    display = Display(progress)
    with tempfile.TemporaryFile() as output:
        with start(words, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE) as process:
            assert process.stderr
            try:
                message = relay(process.stderr, display.show)
                status = process.wait()
            except BaseException:
                if (last_words := stop(process, process.stderr)) and progress is True:
                    display.show(last_words.replace("--resume", KEYWORDS["--resume"]))
                raise
            finally:
                display.close()
        if status:
            raise failure(status, message)
        output.seek(0)
        yield output


def call(words: Sequence[str], progress: Progress = False) -> str:
    with output_of(words, progress) as output:
        return output.read().decode(errors="replace")
