"""What the trainer says while it works, shown in a terminal, a notebook or a log."""

import re
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from .. import TrainerWarning

Progress: TypeAlias = bool | Callable[[str], object]

EPOCH = re.compile(r"epoch (\d+)/(\d+)")
BAR_CELLS = 16
REDRAW_SECONDS = 0.1


def warn(text: str) -> None:
    """As from the caller's own line."""
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, TrainerWarning, stacklevel=level)


class Display:
    """Epochs redraw one line where someone watches. Warnings become Python's, whatever `progress` is."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.redraws = "ipykernel" in sys.modules or sys.stderr.isatty()
        self.open_width = 0  # of the line that is being redrawn
        self.drawn = 0.0

    def show(self, line: str) -> None:
        epoch = EPOCH.match(line)
        if line.startswith("warning: "):
            self.close()
            warn(line.removeprefix("warning: "))
        elif callable(self.progress):
            self.progress(line)
        elif self.progress and epoch and self.redraws:
            self.redraw(line, int(epoch[1]) / int(epoch[2]))
        elif self.progress:
            self.close()
            print(line, file=sys.stderr, flush=True)

    def redraw(self, line: str, share: float) -> None:
        if share < 1 and time.monotonic() - self.drawn < REDRAW_SECONDS:
            return
        text = f"[{'#' * round(share * BAR_CELLS):.<{BAR_CELLS}}] {line}".ljust(self.open_width)
        if sys.stderr.isatty():  # a line that wraps cannot be drawn over
            text = text[: shutil.get_terminal_size().columns - 1]
        print(f"\r{text}", end="", file=sys.stderr, flush=True)
        self.open_width = len(text)
        self.drawn = time.monotonic()

    def close(self) -> None:
        if self.open_width:
            print(file=sys.stderr, flush=True)
        self.open_width = 0
