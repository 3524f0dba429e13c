#!/usr/bin/env python3
"""Joins `trainer act` to a source of bars and a broker. Copy it, and replace the two stand-ins with your own.

    adapter.py POLICY HISTORY.csv STATE [more of act's flags] < live-bars.csv

The live bars have the history's columns, and no header. In a basket, an empty line follows the last bar of each time.
This places no orders: its broker is a file beside the state.
"""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIMES = {"time", "date", "datetime", "timestamp"}


def closed_bars(header: str, basket: bool) -> Iterator[list[str]]:
    """Stand-in: the lines of all the bars of one time, once they have closed."""
    place = next((at for at, name in enumerate(next(csv.reader([header]))) if name.lower() in TIMES), 0)
    bars: list[str] = []
    for line in (line.rstrip("\r\n") for line in sys.stdin):
        times = {tuple(cells[place : place + 1]) for cells in csv.reader([*bars[:1], line])}
        if len(times) > 1:  # an empty line, or a later time
            yield bars
            bars = []
        if line and basket:
            bars.append(line)
        elif line:
            yield [line]
    if bars:
        yield bars


class Broker:
    """Stand-in: it fills every order, and remembers its positions. One instrument's symbol is empty."""

    def __init__(self, book: Path) -> None:
        self.book = book

    def positions(self) -> dict[str, float]:
        return json.loads(self.book.read_text()) if self.book.exists() else {}

    def equity(self) -> float | None:
        """A real one knows it."""
        return None

    def move_to(self, symbol: str, units: float, time: str) -> None:
        """Trades the difference from what is really held, so an answer that comes twice does no harm."""
        held = self.positions()
        if change := units - held.get(symbol, 0):
            print(f"{time} {'buy' if change > 0 else 'sell'} {abs(change)} {symbol}".rstrip(), flush=True)
            draft = self.book.with_suffix(".draft")
            draft.write_text(json.dumps(held | {symbol: units}))
            draft.replace(self.book)


def account_lines(broker: Broker, symbols: set[str]) -> list[str]:
    """A position that the broker no longer lists is told too, as 0."""
    held, equity = dict.fromkeys(symbols, 0.0) | broker.positions(), broker.equity()
    lines = [f"account position={units} symbol={symbol}" for symbol, units in held.items()]
    return lines if equity is None else [*lines, f"account equity={equity}"]


def exchange(act: subprocess.Popen, lines: list[str]) -> list[dict]:
    """Sends lines, and returns their answers, and last the echo of `sync`."""

    def send() -> None:
        act.stdin.write("\n".join([*lines, "sync\n"]))
        act.stdin.flush()

    replies = []
    with ThreadPoolExecutor(1) as sender:  # a long history fills both pipes
        sender.submit(send)
        for reply in map(json.loads, act.stdout):
            if "note" in reply:
                print(reply["note"], file=sys.stderr)
                continue
            replies.append(reply)
            if "sync" in reply:
                return replies
    sys.exit(act.wait() or 1)


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    policy, history, state, *flags = sys.argv[1:]
    broker, lines = Broker(Path(f"{state}.positions")), Path(history).read_text().splitlines()
    command = [os.environ.get("TRAINER", "trainer"), "act", policy, "--state", state, "--json", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as act:
        basket = exchange(act, ["history", *lines, "live"])[-1].get("basket", False)
        symbols = set() if basket else {""}
        for bars in closed_bars(lines[0], basket):
            *answers, _ = exchange(act, [*account_lines(broker, symbols), *bars, "end"])
            for symbol, answer in {answer.get("symbol", ""): answer for answer in answers}.items():
                broker.move_to(symbol, answer["units"], answer["time"])
                symbols.add(symbol)
    sys.exit(act.returncode)


if __name__ == "__main__":
    main()
