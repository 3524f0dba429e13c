"""Where a result came from: by fold, by month, by instrument, by label and by input."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ..folders.files import plain, read_rows, reading
from ..folders.runs import Run
from ..maths import stats
from ..maths.stats import Array, Indices
from .curves import growth_by_fold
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


def by_month(evidence: Evidence) -> list[Period]:
    days = evidence.calendar.day_ends
    months = evidence.calendar.time[days].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return periods(evidence, days[np.flatnonzero(np.diff(months, append=months[-1] + 1))])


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
