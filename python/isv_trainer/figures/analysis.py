"""From a folder to the figures that the verdict rests on."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from .. import InputError
from ..folders.runs import Grid, Run, Study
from ..maths import stats
from ..maths.resample import Bootstrap, Estimate
from ..maths.stats import Array
from .curves import Curve, buy_and_hold, stitch

OVERFITTING_BLOCKS = 16


@dataclass
class Configuration:
    """A point of the grid. Figures are interquartile means over the seeds that finished, and NaN where none did."""

    grid: Grid
    seeds: dict[int, list[Run]]
    validation_return: float
    total_return: float
    ruined: list[str]
    daily_sharpe: float = nan
    time: Array | None = None
    mean_returns: Array | None = None  # over seeds


@dataclass
class Evidence:
    """What the chosen configuration did on its test bars."""

    curves: dict[int, Curve]
    by_seed: dict[str, Array]
    estimates: dict[str, Estimate]
    deflated_alpha: float  # the probability that alpha is above the best that luck gives in so many trials
    market_returns: Array  # of buy-and-hold

    @property
    def sample(self) -> Curve:
        """For what all seeds share: times and prices."""
        return next(iter(self.curves.values()))

    def typical(self, figure: str) -> float:
        return stats.iqm_of_defined(self.by_seed[figure])


@dataclass
class Analysis:
    study: Study
    configurations: list[Configuration]  # best on validation first
    prior_trials: int
    overfitting: float = nan
    evidence: Evidence | None = None  # None where no seed has traded all its folds

    @property
    def chosen(self) -> Configuration:
        return self.configurations[0]

    @property
    def trials(self) -> int:
        return len(self.configurations) + self.prior_trials


def rank(study: Study) -> list[Configuration]:
    """By the first fold's validation alone: a later fold is validated on bars that earlier ones are tested on."""
    configurations = []
    for grid in study.grids:
        seeds = study.finished_seeds(grid)
        scores = np.array([folds[0].validation_return for folds in seeds.values() if folds[0].metrics])
        configurations.append(Configuration(grid, seeds, stats.iqm_of_defined(scores), nan, []))
    return sorted(configurations, key=lambda each: -np.nan_to_num(each.validation_return, nan=-np.inf))


def stitch_seeds(configuration: Configuration) -> dict[int, Curve]:
    """Also notes in the configuration what is needed of it once its curves are dropped."""
    curves: dict[int, Curve] = {}
    for seed, folds in configuration.seeds.items():
        curve = curves[seed] = stitch(folds)
        first = next(iter(curves.values()))
        if not (np.array_equal(curve.time, first.time) and np.array_equal(curve.market, first.market)):
            raise InputError(f"{folds[0].folder}: this seed was tested on other bars than the seeds before it")
        curve.time, curve.close, curve.market = first.time, first.close, first.market
        configuration.ruined += curve.ruined
        configuration.time = first.time
    if found := list(curves.values()):
        configuration.total_return = float(stats.iqm(np.array([curve.equity[-1] - 1 for curve in found])))
        configuration.daily_sharpe = stats.iqm_of_defined(np.array([stats.sharpe(c.daily_returns) for c in found]))
        configuration.mean_returns = np.mean([curve.returns for curve in found], axis=0)
    return curves


def overfitting(configurations: list[Configuration]) -> float:
    """Over the test time that all configurations share, cut into blocks of equally many bars."""
    records = [(c.time, c.mean_returns) for c in configurations if c.time is not None and c.mean_returns is not None]
    if len(records) < 2:
        return nan
    shared = records[0][0]
    shared = shared[(shared >= max(time[0] for time, _ in records)) & (shared <= min(time[-1] for time, _ in records))]
    if len(shared) < OVERFITTING_BLOCKS:
        return nan
    edges = np.quantile(shared, np.linspace(0, 1, OVERFITTING_BLOCKS + 1))
    scores = [np.histogram(time, edges, weights=returns)[0] for time, returns in records]
    return stats.overfitting_probability(np.array(scores, dtype=float).T)


def sharpe_by_luck(analysis: Analysis, days: int) -> float:
    """The daily Sharpe ratio to beat. Trials vary at least as chance makes them, however alike the grid's came out."""
    ratios = [each.daily_sharpe for each in analysis.configurations if np.isfinite(each.daily_sharpe)]
    variance = max(float(np.var(ratios, ddof=1)) if len(ratios) > 1 else 0.0, 1 / max(days - 1, 1))
    return sqrt(variance) * stats.best_by_luck(analysis.trials)


def curve_figures(curve: Curve, benchmark: float) -> dict[str, float]:
    return {
        "total_return": float(curve.equity[-1]) - 1,
        "max_drawdown": float(stats.drawdown(curve.equity).max()),
        "psr": stats.probabilistic_sharpe_of(curve.daily_returns),
        "dsr": stats.probabilistic_sharpe_of(curve.daily_returns, benchmark),
        "break_even_bps": curve.bps_of_traded(curve.returns + curve.cost),
        "cost_bps": curve.bps_of_traded(curve.cost),
        "turnover": curve.turnover,
        "trades": curve.trades,
    }


def weigh(analysis: Analysis, curves: dict[int, Curve]) -> Evidence:
    sample = next(iter(curves.values()))
    year, benchmark = sample.bars_a_year, sharpe_by_luck(analysis, len(sample.day_ends))
    bootstrap = Bootstrap(sample.market, [curve.returns for curve in curves.values()])
    rows = [curve_figures(curve, benchmark) for curve in curves.values()]
    by_seed: dict[str, Array] = {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}
    by_seed |= {
        "alpha": bootstrap.observed.alpha() * year,
        "beta": bootstrap.observed.beta(),
        "sharpe": bootstrap.observed.sharpe() * sqrt(year),
        "r_squared": bootstrap.observed.r_squared(),
    }
    estimates = {
        "total_return": bootstrap.estimate(lambda sums: sums.total_return(), by_seed["total_return"]),
        "alpha": bootstrap.estimate(lambda sums: sums.alpha() * year),
        "beta": bootstrap.estimate(lambda sums: sums.beta()),
        "sharpe": bootstrap.estimate(lambda sums: sums.sharpe() * sqrt(year)),
    }
    deflated = stats.deflated_probability(estimates["alpha"].iqm, estimates["alpha"].standard_error, analysis.trials)
    market = buy_and_hold(next(iter(analysis.chosen.seeds.values())), sample.market)
    return Evidence(curves, by_seed, estimates, deflated, market)


def analyse(study: Study, prior_trials: int) -> Analysis:
    analysis = Analysis(study, rank(study), prior_trials)
    for other in analysis.configurations[1:]:
        stitch_seeds(other)
    if curves := stitch_seeds(analysis.chosen):
        analysis.overfitting = overfitting(analysis.configurations)
        analysis.evidence = weigh(analysis, curves)
    return analysis
