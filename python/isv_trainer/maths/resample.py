"""How far a figure could be off: over seeds, over time, and over both.

All seeds traded one price history, so they share its luck, and any number of them says nothing about that. The
circular block bootstrap draws other histories, the same one for every seed. Each figure is a function of sums over
bars, so bars are first added up into cells, and a drawn history is a count for each cell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .stats import CONFIDENCE, RESAMPLES, Array, Indices, Interval, generator, iqm, iqm_interval, ratio, sharpe

BLOCKS = 50  # in a history: long enough to keep regimes whole, and enough of them for a 95% interval
CELLS_A_BLOCK = 16  # the places within a block's length at which one may start
TOTAL_LOSS = 1e-6  # stands in for growth of zero or less, which has no logarithm


@dataclass
class Sums:
    """Over bars, of the market's return x and a seed's y. Each array's last axis is the seed."""

    n: Array
    x: Array
    y: Array
    xx: Array
    xy: Array
    yy: Array
    log_growth: Array

    def beta(self) -> Array:
        return ratio(self.n * self.xy - self.x * self.y, self.n * self.xx - self.x**2)

    def r_squared(self) -> Array:
        """The share of y's variance that x explains."""
        return ratio(self.beta() * (self.n * self.xy - self.x * self.y), self.n * self.yy - self.y**2)

    def alpha(self) -> Array:
        """For one bar."""
        return ratio(self.y - self.beta() * self.x, self.n)

    def sharpe(self) -> Array:
        """For one bar; 0 for an account that stayed flat."""
        return sharpe(self.n, self.y, self.yy, flat=0)

    def total_return(self) -> Array:
        with np.errstate(over="ignore"):
            return np.expm1(self.log_growth)


@dataclass
class Estimate:
    """The interquartile mean over seeds, and its intervals."""

    iqm: float
    over_seeds: Interval
    over_time: Interval
    over_both: Interval
    standard_error: float  # over both


@dataclass
class Difference:
    """One figure less another, both found on the same drawn histories."""

    iqm: float
    interval: Interval  # over seeds and time
    standard_error: float


Figure = Callable[[Sums], Array]


def central(draws: Array) -> Interval:
    low, high = np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def cut(count: int, most: int) -> Indices:
    """Where to start so many pieces, of nearly one length, or a piece for each where there are fewer."""
    pieces = min(count, most)
    return np.arange(pieces) * count // pieces


def cell_starts(bars: int) -> Indices:
    return cut(bars, BLOCKS * CELLS_A_BLOCK)


def cell_sums(x: Array, y: Array, starts: Indices) -> Array:
    """[term][cell], with the terms in the order of Sums."""
    terms = (x, y, x * x, x * y, y * y, np.log(np.maximum(1 + y, TOTAL_LOSS)))
    return np.array([np.diff(starts, append=len(x)), *(np.add.reduceat(term, starts) for term in terms)])


def market_share(cells: Array) -> float:
    """R², with no cell weighing more than a typical one: else a single gap would be nearly all of any variance."""
    squares = Sums(*cells).xx
    typical = np.median(squares[squares > 0]) if squares.any() else 0.0
    return float(Sums(*(cells @ np.minimum(ratio(typical, squares, 1), 1))).r_squared())


@lru_cache(maxsize=1)
def draw_histories(cells: int) -> Array:
    """counts[history][cell]: blocks laid end to end, and cut to the length of the real one."""
    length = -(-cells // BLOCKS)
    starts = generator().integers(cells, size=(RESAMPLES, -(-cells // length), 1))
    drawn = ((starts + np.arange(length)) % cells).reshape(RESAMPLES, -1)[:, :cells]
    return np.array([np.bincount(history, minlength=cells) for history in drawn], dtype=float)


class Bootstrap:
    """Equally many cells always get the same histories, and equally many seeds the same draws, so any two pair up."""

    def __init__(self, seeds: list[Array]) -> None:
        """Takes each seed's `cell_sums`."""
        sums = np.stack(seeds, axis=-1)  # [term][cell][seed]
        self.observed = Sums(*sums.sum(axis=1))
        self.drawn = Sums(*(draw_histories(sums.shape[1]) @ sums))
        self.drawn_seeds = generator(stream=1).integers(len(seeds), size=(RESAMPLES, len(seeds)))

    def over_both(self, figure: Figure) -> Array:
        return iqm(np.take_along_axis(figure(self.drawn), self.drawn_seeds, axis=1))

    def estimate(self, figure: Figure, observed: Array | None = None) -> Estimate:
        """`observed` gives each seed's figure where it is known more exactly than the sums have it."""
        observed = figure(self.observed) if observed is None else observed
        both = self.over_both(figure)
        over_time = central(iqm(figure(self.drawn)))
        return Estimate(float(iqm(observed)), iqm_interval(observed), over_time, central(both), float(both.std(ddof=1)))

    def less(self, other: "Bootstrap", figure: Figure) -> Difference:
        draws = self.over_both(figure) - other.over_both(figure)
        observed = iqm(figure(self.observed)) - iqm(figure(other.observed))
        return Difference(float(observed), central(draws), float(draws.std(ddof=1)))
