"""Joins a seed's folds into one out-of-sample record.

Hundreds of seeds' bars do not fit in memory together, so only the Calendar, which all seeds share, has a value for
each bar. The rest comes from the cells, from the summaries, and from the equity at marked bars.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from math import nan, sqrt

import numpy as np

from .. import InputError
from ..folders.cells import Cells, Markets, held_returns, on_shared_cells, read_cells
from ..folders.files import DAY, YEAR, Table
from ..folders.ledger import EXPOSURES, read_course
from ..folders.runs import Run
from ..maths.resample import Sums, cell_starts, cut, market_share
from ..maths.stats import ROUNDING, Array, Indices, before, compound, drawdown, ratio, returns_of

POINTS = 700  # along a chart's axis of time: about one to a pixel and a half
MOST_MARKS = 1_000_000  # over all seeds
READERS = 2  # threads, each with one ledger's equity in memory
LEAST_YEARS = 0.25  # of test, under which a return is not compounded to a year
ATTACKS = ("costed", "late", "undoubted", "financed", "over_cash", "delisted", "delayed")  # series of checks.csv
OF_THE_POLICY = ("policy", *ATTACKS)  # they end when its account does


@dataclass
class Calendar:
    """The test's bars."""

    time: Array  # seconds
    market: Array  # its return on each
    cash: Array  # likewise; zeros where no rate is given
    held: Array  # the equity of buy-and-hold, from 1
    fold_ends: Indices  # the last bar of each
    most_marks: int

    @property
    def bars_a_year(self) -> float:
        return float(ratio((len(self.time) - 1) * YEAR, self.time[-1] - self.time[0], nan))

    @property
    def fold_starts(self) -> Indices:
        return np.append(0, self.fold_ends[:-1] + 1)

    @cached_property
    def day_ends(self) -> Indices:
        """The last bar of each UTC day that has any."""
        return np.flatnonzero(np.diff(self.time // DAY, append=np.inf))

    @property
    def day_starts(self) -> Indices:
        return np.append(0, self.day_ends[:-1] + 1)

    @property
    def years(self) -> float:
        return len(self.time) / self.bars_a_year

    @property
    def days_a_year(self) -> float:
        return len(self.day_ends) / self.years

    @cached_property
    def daily_cash(self) -> Array:
        return np.multiply.reduceat(1 + self.cash, self.day_starts) - 1

    def annual_return(self, growth: float) -> float:
        """Compounded."""
        return max(growth, 0.0) ** (1 / self.years) - 1 if self.years >= LEAST_YEARS else nan

    def volatility(self, daily_returns: Array) -> float:
        """A year."""
        return float(daily_returns.std(ddof=1)) * sqrt(self.days_a_year) if len(daily_returns) > 1 else nan

    @cached_property
    def marks(self) -> Indices:
        """The bars at which each seed's equity is read: all, or else the ends of days and folds and some between."""
        return np.unique(np.concatenate([cut(len(self.time), self.most_marks), self.day_ends, self.fold_ends]))

    def over_cash(self, by_day: Array) -> Array:
        """The daily returns of an equity at the days' ends, less those of cash."""
        excess = returns_of(by_day) - self.daily_cash * (before(by_day, 1) > 0)
        return np.where(abs(excess) < ROUNDING, 0, excess)

    def at(self, equity: Array, bars: Indices) -> Array:
        """Of an equity at the marks, those at some marked bars."""
        return equity[np.searchsorted(self.marks, bars)]


def read_calendar(folds: list[Run], markets: Markets, seeds: int) -> Calendar:
    parts = [markets.of(run) for run in folds]
    held = [held_returns(run, part["market_return"]) for run, part in zip(folds, parts, strict=True)]
    return Calendar(
        time=np.concatenate([part["time"] for part in parts]),
        market=np.concatenate([part["market_return"] for part in parts]),
        cash=np.concatenate([part["cash_return"] for part in parts]),
        held=compound(np.concatenate(held)),
        fold_ends=np.cumsum([len(part["time"]) for part in parts]) - 1,
        most_marks=max(POINTS, MOST_MARKS // seeds),
    )


def growth_by_fold(folds: list[Run], baseline: str | None = None) -> Array:
    """Equity at each fold's end, from 1."""
    return compound(np.array([run.test(baseline).growth - 1 for run in folds]))


def join_cells(folds: list[Run], parts: list[Cells]) -> Cells:
    """A series counts only if every fold has it. Neighbours are merged, down to as many as the bootstrap takes."""
    for part, level in zip(parts, before(growth_by_fold(folds), 1), strict=True):
        for sums in (Sums(*part.series[name]) for name in OF_THE_POLICY if level <= 0 and name in part.series):
            for term in (sums.y, sums.xy, sums.yy, sums.log_growth):
                term.fill(0)
    time = np.concatenate([part.time for part in parts])
    starts = cell_starts(len(time))
    series = {
        name: np.add.reduceat(np.hstack([part.series[name] for part in parts]), starts, axis=1)
        for name in parts[0].series
        if all(name in part.series for part in parts)
    }
    return Cells(time[np.append(starts[1:], len(time)) - 1], series)


def was_ruined(run: Run) -> bool:
    test = run.test()
    return bool(test.forced_flat.get("ruin")) or test.final_equity <= run.number("risk.ruin") * test.capital


@dataclass
class Record:
    """What is kept of one seed's test."""

    folds: list[Run]
    cells: Cells
    equity: Array  # at the calendar's marks, from 1
    by_day: Array
    activity: Table  # by day: the sum of `turnover` and, of a basket, the mean of each exposure
    figures: dict[str, float]
    traded: float  # notional, over the first capital
    interest: float  # likewise
    free_funding: float  # a year, over equity

    @property
    def ruined(self) -> bool:
        return any(map(was_ruined, self.folds))

    def return_at(self, cost_bps: Array) -> Array:
        """Before interest, had the same trades paid `cost_bps` in place of their costs."""
        saved = np.nan_to_num(self.figures["cost_bps"] - cost_bps) / 1e4 * self.traded
        return self.figures["total_return"] - self.interest + saved


def fold_course(run: Run, cells: Cells, calendar: Calendar, fold: int) -> Table:
    """With the equity at the marks alone."""
    first, last = calendar.fold_starts[fold], calendar.fold_ends[fold]
    rows = calendar.marks[(calendar.marks >= first) & (calendar.marks <= last)] - first
    if cells.bars != last - first + 1 or cells.time[-1] != calendar.time[last]:
        raise InputError(f"{run.folder}: it was tested on other bars than the seeds before it")
    course = cells.course or read_course(run, cells.bars)
    return course | {"equity": course["equity"][rows]}


def daily_activity(courses: list[Table], funded: Array, calendar: Calendar) -> Table:
    """A fold that follows a total loss trades nothing."""
    activity = {}
    for name in (name for name in ("turnover", *EXPOSURES) if name in courses[0]):
        by_bar = np.concatenate([course[name] * counts for course, counts in zip(courses, funded, strict=True)])
        bars = calendar.day_ends - calendar.day_starts + 1 if name in EXPOSURES else 1
        activity[name] = np.add.reduceat(by_bar, calendar.day_starts) / bars
    return activity


def free_funding(run: Run) -> float:
    """Where a long and a short together are paid, any short position earns that much beyond a short benchmark."""
    test = run.test()
    paid = run.number("market.funding_long") + run.number("market.funding_short")
    return max(-paid / 100, 0) * (test.mean_gross_exposure - test.mean_exposure) / 2


def record(folds: list[Run], calendar: Calendar, markets: Markets) -> Record:
    tests, own = [run.test() for run in folds], [read_cells(run, markets) for run in folds]
    courses = [fold_course(run, own[fold], calendar, fold) for fold, run in enumerate(folds)]
    parts = [course["equity"] for course in courses]
    cells = join_cells(folds, own)
    equity = compound(np.concatenate([returns_of(part) for part in parts]))
    level = np.maximum(before(growth_by_fold(folds), 1), 0)
    traded = np.array([(test.traded + test.closing_traded) / test.capital for test in tests])
    costs = float(level @ [(test.costs + test.closing_cost) / test.capital for test in tests])
    interest = float(level @ [test.interest / test.capital for test in tests])
    bars = calendar.fold_ends - calendar.fold_starts + 1
    falls = [test.max_drawdown for test, funded in zip(tests, level, strict=True) if funded]
    by_day, activity = calendar.at(equity, calendar.day_ends), daily_activity(courses, level > 0, calendar)
    figures = {
        "total_return": float(equity[-1]) - 1,
        "annual_return": calendar.annual_return(float(equity[-1])),
        "volatility": calendar.volatility(returns_of(by_day)),
        "annual_turnover": float(activity["turnover"].sum()) / calendar.years,
        **{name: float(activity[name].mean()) for name in EXPOSURES if name in activity},
        "max_drawdown": max(float(drawdown(equity).max()), *falls),
        "r_squared": market_share(cells.series["policy"]),
        "break_even_bps": 1e4 * float(ratio(equity[-1] - 1 - interest + costs, level @ traded, nan)),
        "cost_bps": 1e4 * float(ratio(costs, level @ traded, nan)),
        "turnover": float(ratio(traded * (level > 0), np.array([p.mean() for p in parts])).sum())
        / len(calendar.day_ends),
        "trades": sum(test.trades for test in tests),
        "time_flat": float(np.average([test.time_flat for test in tests], weights=bars)),
    }
    if folds[0].is_basket:
        figures["time_out"] = float(np.mean(np.concatenate([each["gross_exposure"] for each in courses]) == 0))
    free = float(np.average([free_funding(run) for run in folds], weights=bars))
    return Record(folds, cells, equity, by_day, activity, figures, float(level @ traded), interest, free)


def record_seeds(seeds: dict[int, list[Run]], markets: Markets | None = None) -> tuple[Calendar, dict[int, Record]]:
    markets = markets or Markets()
    calendar = read_calendar(next(iter(seeds.values())), markets, len(seeds))
    with ThreadPoolExecutor(READERS) as pool:
        records = list(pool.map(lambda folds: record(folds, calendar, markets), seeds.values()))
    for each, cells in zip(records, on_shared_cells([each.cells for each in records]), strict=True):
        each.cells = cells
    return calendar, dict(zip(seeds, records, strict=True))
