"""Numbers and tables for people to read."""

import textwrap
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from math import floor, isfinite, log10

Format = Callable[[float], str]
Rows = Sequence[Sequence[str]]  # the first is the header

UNDEFINED = "n/a"
RULES = {"momentum": "time-series momentum", "linear": "the linear forecast"}


def number(value: float, sign: str = "") -> str:
    """About three digits, with an exponent only where it is huge or tiny."""
    if not isfinite(value):
        return UNDEFINED
    if value == 0:
        return "0"
    return f"{value:{sign},.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:{sign}#.3g}"


def percent(value: float, sign: str = "") -> str:
    return number(100 * value, sign) + "%" if isfinite(value) else UNDEFINED


def change(value: float) -> str:
    return percent(value, "+")


def fixed(value: float, places: int, sign: str = "") -> str:
    """What rounds to zero has no sign."""
    if not isfinite(value):
        return UNDEFINED
    rounded = round(value, places) + 0.0
    return f"{rounded:{sign if rounded else ''},.{places}f}"


def aligned_change(values: Sequence[float]) -> Format:
    """For a column of returns: all get the decimals that give the median one two digits, and one at least."""
    sizes = sorted(abs(100 * value) for value in values if isfinite(value) and value)
    places = min(max(1 - floor(log10(sizes[len(sizes) // 2])), 1), 4) if sizes else 1
    return lambda value: fixed(100 * value, places, "+") + "%" if abs(value) < 100 else change(value)


def times(value: float) -> str:
    return number(value) + "×" if isfinite(value) else UNDEFINED


def decimals(value: float, sign: str = "") -> str:
    return f"{round(value, 2) + 0.0:{sign}.2f}" if isfinite(value) else UNDEFINED


def probability(value: float) -> str:
    return f"{value:.3f}" if isfinite(value) else UNDEFINED


def span(interval: tuple[float, float], show: Format) -> str:
    return f"{show(interval[0])} to {show(interval[1])}" if all(map(isfinite, interval)) else UNDEFINED


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def timestamp(seconds: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(timespec="seconds") + "Z"


def date(seconds: float) -> str:
    return timestamp(seconds)[:10]


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def text_table(rows: Rows, left: int = 1) -> str:
    """The first `left` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]).rstrip()
        for row in rows
    )
