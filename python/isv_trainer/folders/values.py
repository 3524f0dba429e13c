"""What summary.json says of a policy that sizes by value: how well its values foretold the moves, and its ladder."""

from dataclasses import dataclass, fields

import numpy as np

from ..maths.stats import Array
from .files import reading
from .runs import Run

FIFTHS = 5


@dataclass(frozen=True)
class ForecastYear:
    """Of the test bars of one calendar year. A figure is NaN where the values did not vary."""

    year: int
    bars: float  # of all instruments
    correlations: Array  # of the value with the move of the single bar so far ahead
    fifths_bps: Array  # the next bar's mean return, from the lowest values to the highest
    long_return: float  # each side's profit after costs, as a sum of the bars' returns
    short_return: float


@dataclass(frozen=True)
class Rung:
    """One of the networks that a run trains side by side."""

    input_threshold: float
    weight_decay: float
    moves_ahead: float
    correlation: float  # on validation
    weight: float


def read_forecasts(run: Run) -> tuple[list[int], list[ForecastYear]]:
    """The horizons in bars, and the years. Both are empty for a policy that has no values."""
    if not (found := run.summary.get("forecasts")):
        return [], []
    with reading(run.folder / "summary.json"):
        horizons, years = [int(bars) for bars in found["bars_ahead"]], []
        for each in found["years"]:
            correlations = np.array(each["correlations"], dtype=float).reshape(len(horizons))
            fifths = np.array(each["fifths_bps"], dtype=float).reshape(FIFTHS)
            if np.isfinite(fifths).sum() < 2:  # equal values all stand in the middle, which says nothing of them
                fifths[:] = np.nan
            sides = float(each["long_return"]), float(each["short_return"])
            years.append(ForecastYear(int(each["year"]), float(each["bars"]), correlations, fifths, *sides))
        return horizons, years


def read_ladder(run: Run) -> list[Rung]:
    with reading(run.folder / "summary.json"):
        rows = [[rung[each.name] for each in fields(Rung)] for rung in run.summary.get("ladder", [])]
        return [Rung(*row) for row in np.array(rows, dtype=float).tolist()]
