"""How far a figure could be off: over seeds, over time, and over both.

All seeds traded one price history, so they share its luck, and any number of them says nothing about that. The
circular block bootstrap draws other histories, the same one for every seed. Each figure is a function of sums over
bars, so bars are first added up into cells, and a drawn history is a count for each cell.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .stats import CONFIDENCE, RESAMPLES, Array, Interval, generator, iqm, iqm_interval, ratio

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
        return ratio(self.xy - self.x * self.y / self.n, self.xx - self.x**2 / self.n)

    def alpha(self) -> Array:
        """For one bar."""
        return (self.y - self.beta() * self.x) / self.n

    def r_squared(self) -> Array:
        """The share of the seed's variance that a fixed exposure explains."""
        return ratio(self.beta() * (self.xy - self.x * self.y / self.n), self.yy - self.y**2 / self.n)

    def sharpe(self) -> Array:
        """For one bar; 0 for an account that stayed flat."""
        variance = np.maximum(ratio(self.yy - self.y**2 / self.n, self.n - 1), 0)
        return ratio(self.y / self.n, np.sqrt(variance))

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


def central(draws: Array) -> Interval:
    low, high = np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def draw_histories(cells: int, rng: np.random.Generator) -> Array:
    """counts[history][cell]: blocks laid end to end, and cut to the length of the real one."""
    length = -(-cells // BLOCKS)
    starts = rng.integers(cells, size=(RESAMPLES, -(-cells // length), 1))
    drawn = ((starts + np.arange(length)) % cells).reshape(RESAMPLES, -1)[:, :cells]
    return np.array([np.bincount(history, minlength=cells) for history in drawn], dtype=float)


class Bootstrap:
    def __init__(self, market: Array, seeds: list[Array]) -> None:
        cells = min(len(market), BLOCKS * CELLS_A_BLOCK)
        starts = np.arange(cells) * len(market) // cells

        def by_cell(x: Array, y: Array) -> list[Array]:
            terms = (np.ones(len(x)), x, y, x * x, x * y, y * y, np.log(np.maximum(1 + y, TOTAL_LOSS)))
            return [np.add.reduceat(term, starts) for term in terms]

        sums = np.stack([by_cell(market, returns) for returns in seeds], axis=-1)  # [term][cell][seed]
        rng = generator()
        self.observed = Sums(*sums.sum(axis=1))
        self.drawn = Sums(*(draw_histories(cells, rng) @ sums))
        self.drawn_seeds = rng.integers(len(seeds), size=(RESAMPLES, len(seeds)))

    def estimate(self, figure: Callable[[Sums], Array], observed: Array | None = None) -> Estimate:
        """`observed` gives each seed's figure where it is known more exactly than the sums have it."""
        observed = figure(self.observed) if observed is None else observed
        drawn = figure(self.drawn)
        both = iqm(np.take_along_axis(drawn, self.drawn_seeds, axis=1))
        return Estimate(
            float(iqm(observed)), iqm_interval(observed), central(iqm(drawn)), central(both), float(both.std(ddof=1))
        )
