"""How well the values of a policy foretold the moves, and which rungs of its ladder gave them, over seeds and folds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..folders.runs import Run
from ..folders.values import ForecastYear, Rung, read_forecasts, read_ladder
from ..maths.stats import Array, ratio
from .evidence import Evidence


@dataclass
class Forecasts:
    """Means over seeds, so that the two sides add up. The first members are over all years."""

    bars_ahead: list[int]
    correlations: Array
    fifths_bps: Array
    long_return: float
    short_return: float
    years: list[ForecastYear]

    @property
    def varied(self) -> bool:
        return bool(np.isfinite(self.correlations).any())


def mean_of_defined(rows: list[Array], weights: Array) -> Array:
    return ratio(weights @ np.nan_to_num(rows), weights @ np.isfinite(rows), np.nan)


def pooled(parts: list[ForecastYear], seeds: int) -> ForecastYear:
    """Each part counts by its bars."""
    bars = np.array([each.bars for each in parts])
    return ForecastYear(
        year=parts[0].year,
        bars=float(bars.sum()) / seeds,
        correlations=mean_of_defined([each.correlations for each in parts], bars),
        fifths_bps=mean_of_defined([each.fifths_bps for each in parts], bars),
        long_return=sum(each.long_return for each in parts) / seeds,
        short_return=sum(each.short_return for each in parts) / seeds,
    )


def forecasts(evidence: Evidence) -> Forecasts | None:
    """Folds that share a year join in it. None for a policy that has no values."""
    horizons: list[int] = []
    parts: dict[int, list[ForecastYear]] = defaultdict(list)
    for bars_ahead, own in map(read_forecasts, evidence.runs):
        horizons = horizons or bars_ahead
        for each in own:
            parts[each.year].append(each)
    if not parts:
        return None
    seeds = len(evidence.records)
    whole = pooled([each for year in parts.values() for each in year], seeds)
    years = [pooled(parts[year], seeds) for year in sorted(parts)]
    return Forecasts(horizons, whole.correlations, whole.fifths_bps, whole.long_return, whole.short_return, years)


@dataclass(frozen=True)
class MeanRung(Rung):
    """Its correlation and weight are means over runs."""

    runs: int  # that give it a weight


def ladder(runs: list[Run]) -> list[MeanRung]:
    rungs = []
    for same in zip(*filter(None, map(read_ladder, runs)), strict=False):
        figures = [np.array([each.correlation, each.weight]) for each in same]
        correlation, weight = mean_of_defined(figures, np.ones(len(same))).tolist()
        first, used = same[0], sum(abs(each.weight) > 0 for each in same)
        rungs.append(MeanRung(first.input_threshold, first.weight_decay, first.moves_ahead, correlation, weight, used))
    return rungs
