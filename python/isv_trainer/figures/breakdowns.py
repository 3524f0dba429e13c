"""Where a result came from: by fold, by year, by month, by instrument, by label and by input."""

from collections import defaultdict
from dataclasses import astuple, dataclass, field
from math import nan, sqrt
from typing import Any

import numpy as np

from ..folders.files import plain, read_rows, reading
from ..folders.ledger import EXPOSURES
from ..folders.runs import Run
from ..maths import stats
from ..maths.stats import Array, Indices
from .curves import Calendar, Record, growth_by_fold
from .evidence import Evidence

MATTERS = 0.05  # the least importance at which a run rests on an input
FIGURE_COLUMNS = ("pnl", "costs", "trades")  # of contributions.csv; the others name groups


@dataclass
class Period:
    """The policy's return is the interquartile mean over seeds."""

    first: float  # times of bars
    last: float
    policy: float
    seeds_in_profit: int
    buy_and_hold: float


def periods(evidence: Evidence, ends: Indices) -> list[Period]:
    calendar = evidence.calendar
    own = np.array([stats.returns_of(calendar.at(record.equity, ends)) for record in evidence.records.values()])
    columns = (
        calendar.time[np.append(0, ends[:-1] + 1)],
        calendar.time[ends],
        stats.iqm(own, axis=0),
        (own > 0).sum(axis=0),
        stats.returns_of(calendar.held[ends]),
    )
    return [Period(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def by_fold(evidence: Evidence, like: Evidence | None = None) -> list[Period]:
    """An ensemble trades straight through, so it is cut where the folds of its seeds, `like`, end."""
    own, folds = evidence.calendar, (like or evidence).calendar
    places = np.searchsorted(own.time[own.marks], folds.time[folds.fold_ends], side="right") - 1
    return periods(evidence, own.marks[places])


def last_days(evidence: Evidence, unit: str) -> Indices:
    """Of each month ("M") or year ("Y"), as places among the calendar's days."""
    calendar = evidence.calendar
    numbers = calendar.time[calendar.day_ends].astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
    return np.flatnonzero(np.diff(numbers, append=numbers[-1] + 1))


def by_month(evidence: Evidence) -> list[Period]:
    return periods(evidence, evidence.calendar.day_ends[last_days(evidence, "M")])


@dataclass
class Year(Period):
    """Its test days. Figures are interquartile means over seeds; exposures are NaN but for a basket."""

    days: int
    volatility: float  # annualised, like the Sharpe ratio
    sharpe: float
    turnover: float  # the total
    gross_exposure: float
    net_exposure: float


def year_figures(record: Record, calendar: Calendar, days: slice) -> list[float]:
    """In the order of Year. As elsewhere, an account that stayed flat has a Sharpe ratio of 0."""
    excess = calendar.over_cash(record.by_day)[days]
    sharpe = stats.sharpe(len(excess), excess.sum(), excess @ excess, flat=0 if len(excess) > 1 else nan)
    return [
        calendar.volatility(stats.returns_of(record.by_day)[days]),
        float(sharpe) * sqrt(calendar.days_a_year),
        float(record.activity["turnover"][days].sum()),
        *(float(record.activity[name][days].mean()) if name in record.activity else nan for name in EXPOSURES),
    ]


def by_year(evidence: Evidence) -> list[Year]:
    calendar, ends, years = evidence.calendar, last_days(evidence, "Y"), []
    spans = map(slice, [0, *(ends[:-1] + 1).tolist()], (ends + 1).tolist())
    for period, days in zip(periods(evidence, calendar.day_ends[ends]), spans, strict=True):
        figures = np.array([year_figures(record, calendar, days) for record in evidence.records.values()])
        row: list[Any] = [*astuple(period), days.stop - days.start, *map(stats.iqm_of_defined, figures.T)]
        years.append(Year(*row))
    return years


@dataclass
class Contribution:
    """Of an instrument, or of all that share a label. These are means over seeds, so that the parts add up."""

    name: str
    symbols: set[str] = field(default_factory=set)
    profit: float = 0.0  # after costs, over the first capital
    costs: float = 0.0
    trades: float = 0.0


def contributions(evidence: Evidence) -> dict[str, list[Contribution]]:
    """By `symbol` and by each label, with the greatest first. Empty but for a basket."""
    groups: dict[str, dict[str, Contribution]] = defaultdict(dict)
    seeds = len(evidence.records)
    for record in evidence.records.values() if evidence.is_basket else ():
        for run, level in zip(record.folds, stats.before(growth_by_fold(record.folds), 1), strict=True):
            weight = max(float(level), 0) / run.test().capital / seeds
            with reading(run.folder / "contributions.csv") as path:
                for row in read_rows(path):
                    for column in (column for column in row if column not in FIGURE_COLUMNS):
                        name = plain(row[column]) or "(none)"
                        part = groups[plain(column)].setdefault(name, Contribution(name))
                        part.symbols.add(row["symbol"])
                        part.profit += weight * float(row["pnl"])
                        part.costs += weight * float(row["costs"])
                        part.trades += float(row["trades"]) / seeds
    return {column: sorted(parts.values(), key=lambda each: -each.profit) for column, parts in groups.items()}


@dataclass
class Input:
    """What `trainer explain` found of one input, over several runs."""

    name: str
    importance: float  # the mean
    runs: int  # that rest on it
    lean: Array  # [point][the input's value, the lean toward long]: the mean over the runs in which it counts at all


def inputs(runs: list[Run]) -> list[Input]:
    """The most important first. One that moves no run's choice is left out."""
    explained = [run for run in runs if run.explanation]
    found: dict[str, list[tuple[float, Array]]] = defaultdict(list)
    for run in explained:
        with reading(run.folder / "explain.json"):
            for each in (each for each in run.explanation if each["importance"]):
                lean = np.nan_to_num(np.array(each["lean"], dtype=float).reshape(5, -1)[:, :2])
                found[str(each["name"])].append((float(each["importance"]), lean))
    merged = [
        Input(
            name,
            sum(share for share, _ in entries) / len(explained),
            sum(share >= MATTERS for share, _ in entries),
            np.mean([lean for _, lean in entries], axis=0),
        )
        for name, entries in found.items()
    ]
    return sorted(merged, key=lambda each: -each.importance)
