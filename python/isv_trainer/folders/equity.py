"""The equity column of a ledger, fast: a sweep's ledgers can hold gigabytes, of which the report needs little.

NumPy finds the commas and line ends of a block many times as fast as any reader parses it. Only the wanted cells are
then converted. No cell before the equity is ever quoted.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ..maths.stats import Array, Indices
from .files import reading
from .runs import Run

BLOCK = 1 << 20  # bytes; it fits the processor's cache
WIDEST = 32  # of a number
POWERS = 10.0 ** np.arange(WIDEST + 1)


def blocks(file: BinaryIO) -> Iterator[Array]:
    """Of whole lines, with room after the last for the widest number."""
    while block := file.read(BLOCK) + file.readline():
        yield np.frombuffer(block.rstrip(b"\r\n") + b"\n" + bytes(WIDEST), np.uint8)


def decimals(block: Array, starts: Indices, ends: Indices) -> Array:
    """All at once, to within a rounding. Only a number with a sign or an exponent is left to `float`."""
    whole, points = np.zeros(len(starts)), np.zeros(len(starts), int)
    last_whole, plain = ends - 1, (ends > starts) & (ends - starts <= WIDEST)
    for place in range(min(int((ends - starts).max(initial=0)), WIDEST)):
        inside, byte = starts + place < ends, block[starts + place]
        digit, point = inside & (byte - np.uint8(ord("0")) < 10), inside & (byte == ord("."))
        whole = np.where(digit, 10 * whole + (byte & 15), whole)
        last_whole = np.where(point, starts + place, last_whole)
        points += point
        plain &= digit | point | ~inside
    values = whole / POWERS[np.minimum(ends - 1 - last_whole, WIDEST)]
    for row in np.flatnonzero(~plain | (points > 1)):
        values[row] = float(block[starts[row] : ends[row]].tobytes())
    return values


def numbers(block: Array, line_starts: Indices, column: int) -> Array:
    """Of each of those lines, the cell after so many commas."""
    commas = np.flatnonzero(block == ord(","))
    before = np.searchsorted(commas, line_starts) + column - 1
    return decimals(block, commas[before] + 1, commas[before + 1])


def read_equity(run: Run, count: int, rows: Indices | None = None) -> Array:
    """From 1, with the last position sold at the last close. `rows` rise, and end with the last of all `count`."""
    rows = np.arange(count) if rows is None else rows
    parts, passed = [np.empty(0)], 0
    with reading(run.equity_file) as path, path.open("rb") as file:
        column = {name: at for at, name in enumerate(file.readline().decode("utf-8-sig").split(","))}["equity"]
        for block in blocks(file):
            starts = np.append(0, np.flatnonzero(block == ord("\n"))[:-1] + 1)
            first, last = np.searchsorted(rows, [passed, passed + len(starts)])
            parts.append(numbers(block, starts[rows[first:last] - passed], column))
            passed += len(starts)
        equity = np.concatenate(parts)
        if passed != count or not np.isclose(equity[-1], run.test().final_equity, 1e-9):
            raise ValueError(f"it does not end where summary.json says, after {count} bars")
        if not np.isfinite(equity).all():
            raise ValueError("it holds a number that is not finite")
    equity[-1] -= run.test().closing_cost
    return equity / run.test().capital
