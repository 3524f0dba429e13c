"""Numbers and tables for people to read."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from math import isfinite

Format = Callable[[float], str]
Rows = Sequence[Sequence[str]]  # the first is the header

UNDEFINED = "n/a"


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


def decimals(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}" if isfinite(value) else UNDEFINED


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


def text_table(rows: Rows) -> str:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )
