"""A run's test as sums over cells of consecutive bars, which is all that the verdict's intervals need.

checks.csv holds them. Format 1 has no such file, so there those of the policy and of buy-and-hold come from the ledger.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .. import InputError
from ..maths.resample import Sums, cell_sums, cut
from ..maths.stats import ROUNDING, Array, compound, returns_of
from .files import YEAR, Table, column_types, numbers, read_columns, read_csv, reading
from .ledger import read_course
from .runs import Run

TERMS = ["bars", "market", "return", "market_squares", "products", "squares", "log_growth"]  # in the order of Sums
MOST_CELLS = 400  # of a run, as in checks.csv
ALWAYS_THERE = ("policy", "costed", "late", "undoubted", "hold")


@dataclass
class Cells:
    time: Array  # of each cell's last bar
    series: dict[str, Array]  # each is [term][cell]
    course: Table | None = None  # at each bar, where the cells came from the ledger

    @property
    def bars(self) -> int:
        return int(self.series["policy"][0].sum())

    def regrouped(self, ends: Array) -> "Cells":
        """The same bars in cells that end at other times. Each of these goes to the one in which it ends."""
        places = np.searchsorted(ends, self.time)
        series = {
            name: np.array([np.bincount(places, term, len(ends)) for term in sums])
            for name, sums in self.series.items()
        }
        return Cells(ends, series)


def on_shared_cells(accounts: list[Cells]) -> list[Cells]:
    """Other folds, and other releases, cut the same bars into other cells. All get those of the coarsest."""
    ends = min((each.time for each in accounts), key=len)
    return [each if np.array_equal(each.time, ends) else each.regrouped(ends) for each in accounts]


@dataclass
class Markets:
    """Each test range's times, with the returns of the market and of cash. Runs share them, and parsing is slow."""

    known: dict[str, Table] = field(default_factory=dict)

    def of(self, run: Run) -> Table:
        test = run.summary["test"]
        terms = run.grid if run.is_basket or run.has_cash_rate else None  # then the returns depend on the settings
        key = repr((run.summary.get("data_hash"), test.get("from"), test.get("to"), test["bars"], terms))
        if key not in self.known:
            columns = read_columns(run.equity_file, ["time", "market_return", *["cash_return"] * run.has_cash_rate])
            self.known[key] = {"cash_return": np.zeros_like(columns["time"])} | columns
            if not run.is_basket and len(self.known[key]["time"]) != test["bars"]:
                raise InputError(
                    f"{run.equity_file}: it does not end where summary.json says, after {test['bars']} bars"
                )
        return self.known[key]


def held_returns(run: Run, market: Array) -> Array:
    """Of buy-and-hold. The summary gives only where it ends, so the market's path is bent evenly to meet that."""
    path = compound(market)
    shortfall = run.test("buy_and_hold").growth - path[-1]
    return returns_of(path + shortfall * np.arange(1, len(path) + 1) / len(path))


def from_ledger(run: Run, markets: Markets) -> Cells:
    bars = markets.of(run)
    course = read_course(run, len(bars["time"]))
    equity = course["equity"]
    years = np.diff(bars["time"], prepend=bars["time"][0]) / YEAR
    benchmark = bars["market_return"] - run.number("market.funding_long") / 100 * years
    starts = cut(len(equity), MOST_CELLS)
    series = {
        "policy": cell_sums(benchmark, returns_of(equity), starts),
        "hold": cell_sums(benchmark, held_returns(run, bars["market_return"]), starts),
    }
    return Cells(bars["time"][np.append(starts[1:], len(equity)) - 1], series, course)


def from_checks(run: Run) -> Cells:
    with reading(run.folder / "checks.csv") as path, path.open("rb") as file:
        rows = read_csv(file, column_types(["time", *TERMS]) | {"series": pa.string()})
        table, names = numbers(rows, ["time", *TERMS]), np.array(rows["series"].to_pylist())
        sums, time = np.array([table[term] for term in TERMS]), table["time"][names == "policy"]
        excess = Sums(*sums)
        idle = excess.yy < excess.n * ROUNDING**2
        for term in (excess.y, excess.xy, excess.yy):
            term[idle] = 0
        series = {name: sums[:, names == name] for name in dict.fromkeys([*ALWAYS_THERE, *names.tolist()])}
        for name, cells in series.items():
            if cells.shape[1] != max(len(time), 1):
                raise ValueError(f"it has {cells.shape[1]} cells of the series {name}, and {len(time)} of the policy")
        if "delisted" in series:  # a fold that has no slow column is its own delayed self
            series.setdefault("delayed", series["costed"])
        return Cells(time, series)


def read_cells(run: Run, markets: Markets) -> Cells:
    return from_ledger(run, markets) if run.first_format else from_checks(run)
