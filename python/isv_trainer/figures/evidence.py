"""What a configuration's seeds, or their ensemble, did on the test bars: each figure with how far it could be off."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, nan, sqrt

import numpy as np

from ..folders.runs import Leak, Run, Scrutiny
from ..folders.tradability import Tradability, read_tradability
from ..maths import stats
from ..maths.resample import Bootstrap, Difference, Estimate, Figure, Sums
from ..maths.stats import Array
from .curves import ATTACKS, Calendar, Record, growth_by_fold

UNSTATED_RATES = {"financed": 0.1, "over_cash": 0.05}  # a year, at which the trainer charges those series
BASELINES = {"buy_and_hold": "hold", "momentum": "momentum", "linear": "linear"}  # in the summary, and their series


def fullest(records: dict[int, Record]) -> Record:
    """The seed to ask for what all seeds share. Those of an older release hold less."""
    return max(records.values(), key=lambda record: len(record.cells.series))


@dataclass
class Baseline:
    """A simple rule on the same bars, through the same account."""

    total_return: float
    max_drawdown: float
    sharpe: Estimate
    lead: Difference  # the policy's Sharpe ratio less this one's
    equity: Array  # at the end of each cell


@dataclass
class Evidence:
    calendar: Calendar
    records: dict[int, Record]  # by seed
    by_seed: dict[str, Array]
    estimates: dict[str, Estimate]
    attacked: dict[str, Estimate]  # alpha under each attack that every seed's files hold
    with_funding: Estimate  # alpha, were the funding that a holder earns counted as skill
    without_free_funding: Estimate
    deflated_alpha: float  # the probability that alpha is above the best that luck gives in so many trials
    baselines: dict[str, Baseline]

    @property
    def runs(self) -> list[Run]:
        return [run for record in self.records.values() for run in record.folds]

    @property
    def sample(self) -> Record:
        return fullest(self.records)

    @property
    def median_seed(self) -> int:
        """Of those that traded, where any did."""
        ranked = sorted(self.records, key=lambda seed: self.records[seed].figures["total_return"])
        ranked = [seed for seed in ranked if self.records[seed].figures["trades"]] or ranked
        return ranked[(len(ranked) - 1) // 2]

    @property
    def is_basket(self) -> bool:
        return self.sample.folds[0].is_basket

    @property
    def sizes(self) -> bool:
        return self.sample.folds[0].sizes

    @property
    def policy(self) -> str:
        return self.sample.folds[0].policy

    @property
    def has_networks(self) -> bool:
        return self.sample.folds[0].has_networks

    @property
    def voters(self) -> int:
        return self.sample.folds[0].voters

    @property
    def who(self) -> str:
        return "the agent" if self.has_networks else "the policy"

    @property
    def named_benchmark(self) -> str | None:
        return self.sample.folds[0].named_benchmark

    @property
    def benchmark_name(self) -> str:
        """A basket's own is rebalanced, so it is not what buying and holding would have made."""
        return self.named_benchmark or ("equal-risk portfolio" if self.is_basket else "buy-and-hold")

    @property
    def long_only(self) -> bool:
        return self.sample.folds[0].settings.get("market.allow_short") == "false"

    @property
    def held_figures(self) -> dict[str, float]:
        """Of the benchmark, by the names of `by_seed`."""
        calendar, held = self.calendar, self.baselines["buy_and_hold"]
        return {
            "total_return": held.total_return,
            "annual_return": calendar.annual_return(1 + held.total_return),
            "volatility": calendar.volatility(stats.returns_of(calendar.held[calendar.day_ends])),
            "sharpe": held.sharpe.iqm,
            "max_drawdown": held.max_drawdown,
        }

    @property
    def scrutiny(self) -> Scrutiny | None:
        """The worst over the runs that have any. It is of the bars and the costs, so one seed tells for all."""
        found = [each for run in self.runs if (each := run.scrutiny)]
        sampled = [each for run in self.sample.folds if (each := run.scrutiny)]
        if len(sampled) < len(self.sample.folds):
            return None
        return Scrutiny(
            cost_stated=all(each.cost_stated for each in found),
            price_step=max(each.price_step for each in found),
            least_cost_bps=max(each.least_cost_bps for each in found),
            cost_raised=any(each.cost_raised for each in found),
            doubted_bars=sum(each.doubted_bars for each in sampled),
            averaged=any(each.averaged for each in found),
        )

    @property
    def leaks(self) -> list[Leak] | None:
        """The worst finding on each suspected column, with those that are not cleared first.

        No seed changes the finding on a fold. None where nothing is suspected, and some fold was never looked at.
        """
        worst: dict[str, Leak] = {}
        found = (leak for run in self.runs for leak in run.leaks or [])
        for leak in sorted(found, key=lambda each: (each.cleared, -abs(each.hit_rate - 0.5))):
            worst.setdefault(leak.column, leak)
        untested = {run.fold for run in self.runs} - {run.fold for run in self.runs if run.leaks is not None}
        return None if untested and all(leak.cleared for leak in worst.values()) else list(worst.values())

    @cached_property
    def tradability(self) -> Tradability:
        return read_tradability(self.runs)

    @property
    def survivorship_free(self) -> bool:
        return all(run.flag("data.survivorship_free") for run in self.runs)

    @property
    def cleared_features(self) -> list[str]:
        """Those that every run clears."""
        folded = [{name.casefold() for name in run.names("data.cleared_features")} for run in self.runs]
        return [
            name for name in self.runs[0].names("data.cleared_features") if all(name.casefold() in f for f in folded)
        ]

    @property
    def over_cash(self) -> bool:
        return self.sample.folds[0].has_cash_rate

    @property
    def break_even_rates(self) -> dict[str, float]:
        """The yearly rate at which each unstated charge takes all of alpha. Empty where financing is stated."""
        if not UNSTATED_RATES.keys() <= self.attacked.keys():
            return {}
        free = self.attacked["costed"].iqm
        taken = {name: free - self.attacked[name].iqm for name in UNSTATED_RATES}
        return {
            name: 0.0 if free <= 0 else rate * free / taken[name] if taken[name] > stats.ROUNDING else inf
            for name, rate in UNSTATED_RATES.items()
        }

    @property
    def best_baseline(self) -> str:
        """With hindsight, which favours the baselines."""
        return max(self.baselines, key=lambda name: np.nan_to_num(self.baselines[name].sharpe.iqm))

    @property
    def first_bar_share(self) -> float:
        """Of the profit: what is lost by filling a bar late."""
        if not self.attacked:
            return nan
        late, prompt = (
            stats.iqm(np.array([Sums(*record.cells.series[name]).y.sum() for record in self.records.values()]))
            for name in ("late", "costed")
        )
        return float(1 - stats.ratio(late, prompt, nan))

    def typical(self, figure: str) -> float:
        return stats.iqm_of_defined(self.by_seed[figure])


def yearly_figures(bars_a_year: float) -> dict[str, Figure]:
    return {
        "total_return": Sums.total_return,
        "alpha": lambda sums: sums.alpha() * bars_a_year,
        "beta": Sums.beta,
        "sharpe": lambda sums: sums.sharpe() * sqrt(bars_a_year),
    }


def seed_figures(record: Record, calendar: Calendar, sharpe_by_luck: float) -> dict[str, float]:
    daily = calendar.over_cash(record.by_day)
    return record.figures | {
        "psr": stats.probabilistic_sharpe_of(daily),
        "dsr": stats.probabilistic_sharpe_of(daily, sharpe_by_luck),
    }


def funding_earned(record: Record) -> float:
    """By a holder of the market, in a bar."""
    held = [run.test("buy_and_hold") for run in record.folds]
    return -sum(each.funding / each.capital for each in held) / record.cells.bars


def weigh_baselines(calendar: Calendar, sample: Record, policy: Bootstrap, sharpe: Figure) -> dict[str, Baseline]:
    """No baseline depends on the seed. The linear policy is not set against itself."""
    found = {}
    for name, series in BASELINES.items():
        if series in sample.cells.series and name != sample.folds[0].policy:
            cells = sample.cells.series[series]
            bootstrap, equity = Bootstrap([cells]), np.exp(np.cumsum(Sums(*cells).log_growth))
            falls = [run.test(name).max_drawdown for run in sample.folds]
            found[name] = Baseline(
                total_return=float(growth_by_fold(sample.folds, name)[-1]) - 1,
                max_drawdown=max(float(stats.drawdown(calendar.held if series == "hold" else equity).max()), *falls),
                sharpe=bootstrap.estimate(sharpe),
                lead=policy.less(bootstrap, sharpe),
                equity=equity,
            )
    return found


def weigh(calendar: Calendar, records: dict[int, Record], trials: int, sharpe_by_luck: float) -> Evidence:
    year, kept = calendar.bars_a_year, list(records.values())
    figures = yearly_figures(year)
    alpha = figures["alpha"]

    def bootstrap(series: str) -> Bootstrap:
        return Bootstrap([record.cells.series[series] for record in kept])

    attacks = [name for name in ATTACKS if all(name in record.cells.series for record in kept)]
    attacked = {name: bootstrap(name).estimate(alpha) for name in attacks}
    policy = bootstrap("policy")
    rows = [seed_figures(record, calendar, sharpe_by_luck) for record in kept]
    by_seed = {name: figure(policy.observed) for name, figure in figures.items()}
    by_seed |= {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}
    estimates = {name: policy.estimate(figure, by_seed[name]) for name, figure in figures.items()}
    earned, free = funding_earned(kept[0]) * year, np.array([record.free_funding for record in kept])
    return Evidence(
        calendar=calendar,
        records=records,
        by_seed=by_seed,
        estimates=estimates,
        attacked=attacked,
        with_funding=policy.estimate(lambda sums: alpha(sums) + sums.beta() * earned),
        without_free_funding=policy.estimate(lambda sums: alpha(sums) - free),
        deflated_alpha=stats.deflated_probability(estimates["alpha"].iqm, estimates["alpha"].standard_error, trials),
        baselines=weigh_baselines(calendar, fullest(records), policy, figures["sharpe"]),
    )
