#!/usr/bin/env python3
"""Joins `trainer act` to a source of bars and a broker. Copy it, and replace the two stand-ins with your own.

    adapter.py POLICY HISTORY.csv STATE [more of act's flags] < live-bars.csv

The live bars have the history's columns, and no header. This places no orders: its broker is a file beside the state.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def closed_bars() -> Iterator[str]:
    """Stand-in: a line for each bar, once it has closed."""
    for line in sys.stdin:
        yield line.rstrip("\r\n")


class Broker:
    """Stand-in: it fills every order, and remembers its position."""

    def __init__(self, book: Path) -> None:
        self.book = book

    def account(self) -> dict[str, float]:
        """A real one also gives "equity"."""
        return {"position": float(self.book.read_text()) if self.book.exists() else 0.0}

    def move_to(self, units: float, time: str) -> None:
        """Trades the difference from what is really held, so an answer that comes twice does no harm."""
        if change := units - self.account()["position"]:
            print(f"{time} {'buy' if change > 0 else 'sell'} {abs(change)}", flush=True)
            draft = self.book.with_suffix(".draft")
            draft.write_text(repr(units))
            draft.replace(self.book)


def exchange(act: subprocess.Popen, lines: str) -> list[dict]:
    """Sends lines, and returns their answers: all that comes before the echo of `sync`."""

    def send() -> None:
        act.stdin.write(f"{lines}\nsync\n")
        act.stdin.flush()

    answers = []
    with ThreadPoolExecutor(1) as sender:  # a long history fills both pipes
        sender.submit(send)
        for reply in map(json.loads, act.stdout):
            if "sync" in reply:
                return answers
            if "note" in reply:
                print(reply["note"], file=sys.stderr)
            else:
                answers.append(reply)
    sys.exit(act.wait() or 1)


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    policy, history, state, *flags = sys.argv[1:]
    broker = Broker(Path(f"{state}.position"))
    command = [os.environ.get("TRAINER", "trainer"), "act", policy, "--state", state, "--json", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as act:
        exchange(act, Path(history).read_text().rstrip())  # these answers come too late to act on
        for bar in closed_bars():
            told = " ".join(f"{name}={value}" for name, value in broker.account().items())
            for answer in exchange(act, f"account {told}\n{bar}")[-1:]:
                broker.move_to(answer["units"], answer["time"])
    sys.exit(act.returncode)


if __name__ == "__main__":
    main()
