"""The statistics, on plain arrays. A Sharpe ratio here is for one period, and an undefined figure is NaN."""

from itertools import combinations
from math import e, nan, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[Any]  # of floats
Indices = NDArray[np.intp]
Interval = tuple[float, float]

CONFIDENCE = 0.95
ROUNDING = 1e-13  # a return under this is what the arithmetic leaves of none, as of idle cash over cash
RESAMPLES = 4000


def generator(stream: int = 0) -> np.random.Generator:
    """Always the same numbers, so that a folder always gets the same report."""
    return np.random.default_rng(stream)


def ratio(above: Array | float, below: Array | float, otherwise: float = 0.0) -> Array:
    """`otherwise` where the divisor is not positive."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.greater(below, 0), np.divide(above, below), otherwise)


def iqm(values: Array, axis: int = -1) -> Array:
    """The interquartile mean: the mean without the lowest and the highest quarter, each rounded down."""
    return np.asarray(stats.trim_mean(values, 0.25, axis=axis))


def iqm_of_defined(values: Array) -> float:
    defined = values[np.isfinite(values)]
    return float(iqm(defined)) if len(defined) else nan


def iqm_interval(values: Array) -> Interval:
    """By the percentile bootstrap."""
    if len(values) < 2:
        return nan, nan
    found = stats.bootstrap(
        (values,),
        iqm,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        random_state=generator(),
    ).confidence_interval
    return float(found.low), float(found.high)


def sharpe(count: Array | float, total: Array | float, squares: Array | float, flat: float = nan) -> Array:
    """From sums of returns and of their squares, which is all that is kept of a resampled history."""
    mean = ratio(total, count)
    variance = np.maximum(ratio(squares - total * mean, count - 1), 0)
    return ratio(mean, np.sqrt(variance), flat)


def sharpe_of(returns: Array) -> float:
    return float(sharpe(len(returns), returns.sum(), returns @ returns))


def before(values: Array, first: float) -> Array:
    return np.concatenate([[first], values[:-1]])


def returns_of(curve: Array) -> Array:
    """Of a curve that was 1 before its first value. From zero or below, the return is 0."""
    return ratio(curve, before(curve, 1), 1) - 1


def compound(returns: Array) -> Array:
    """The growth of 1. Once it is at zero or below it stays there, since no later fold can be funded."""
    curve = np.cumprod(1 + returns)
    if (broke := np.flatnonzero(curve <= 0)).size:
        curve[broke[0] :] = curve[broke[0]]
    return curve


def drawdown(curve: Array) -> Array:
    """The fall from the highest point so far, of a curve that was 1 before its first value."""
    peak: Array = np.maximum.accumulate(np.maximum(curve, 1), axis=-1)
    return 1 - curve / peak


def probabilistic_sharpe(observed: float, count: int, skew: float, kurtosis: float, benchmark: float = 0.0) -> float:
    """Bailey and López de Prado's probability that the true ratio is above `benchmark`. A normal has kurtosis 3."""
    variance = 1 - skew * observed + (kurtosis - 1) / 4 * observed**2
    if not variance > 0:
        return nan
    return float(stats.norm.cdf((observed - benchmark) * sqrt((count - 1) / variance)))


def probabilistic_sharpe_of(returns: Array, benchmark: float = 0.0) -> float:
    if len(returns) < 3 or np.isnan(observed := sharpe_of(returns)):
        return nan
    skew, kurtosis = stats.skew(returns), stats.kurtosis(returns, fisher=False)
    return probabilistic_sharpe(observed, len(returns), skew, kurtosis, benchmark)


def best_by_luck(trials: int) -> float:
    """About the expected greatest of `trials` standard normals. Deflating is testing against this many deviations."""
    if trials < 2:
        return 0.0
    gamma = np.euler_gamma
    return float((1 - gamma) * stats.norm.isf(1 / trials) + gamma * stats.norm.isf(1 / (trials * e)))


def deflated_probability(estimate: float, standard_error: float, trials: int) -> float:
    """That a normal estimate is above what the best of `trials` worthless ones would show."""
    return float(stats.norm.cdf(ratio(estimate, standard_error, nan) - best_by_luck(trials)))


def overfitting_probability(scores: Array) -> float:
    """By combinatorially symmetric cross-validation, from scores[block][strategy].

    It is the share of the ways to halve the blocks in which one half's best strategy is no better than the median in
    the other half.
    """
    blocks, strategies = scores.shape
    halves = np.array([np.bincount(half, minlength=blocks) for half in combinations(range(blocks), blocks // 2)])
    best = (halves @ scores).argmax(axis=1)
    ranks = stats.rankdata((1 - halves) @ scores, axis=1)[np.arange(len(best)), best]
    return float(np.mean(ranks <= (strategies + 1) / 2))
