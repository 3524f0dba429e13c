"""Joins a seed's folds into one out-of-sample record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..folders.runs import Run
from ..maths.stats import Array, ratio

DAY = 86400
YEAR = 365.25 * DAY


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


@dataclass
class Curve:
    """A value for each test bar. Money is a share of the equity before that bar."""

    time: Array  # seconds
    close: Array
    market: Array  # the market's return
    returns: Array
    cost: Array
    traded: Array
    side: Array  # -1, 0 or 1
    trades: int
    ruined: list[str]  # names of runs

    @cached_property
    def equity(self) -> Array:
        return compound(self.returns)

    @property
    def bars_a_year(self) -> float:
        return float(ratio((len(self.time) - 1) * YEAR, self.time[-1] - self.time[0], np.nan))

    @cached_property
    def day_ends(self) -> list[int]:
        """The last bar of each UTC day that has any."""
        return [int(bar) for bar in np.flatnonzero(np.diff(self.time // DAY, append=np.inf))]

    @property
    def daily_returns(self) -> Array:
        return returns_of(self.equity[self.day_ends])

    @property
    def turnover(self) -> float:
        """Notional traded in a day with bars, over equity."""
        return float(self.traded.sum()) / len(self.day_ends)

    def bps_of_traded(self, shares: Array) -> float:
        level = np.maximum(before(self.equity, 1), 0)
        return 1e4 * float(ratio(level @ shares, level @ self.traded, np.nan))

    def return_at(self, cost_bps: float) -> float:
        """Had the same trades paid `cost_bps` in place of their costs."""
        return float(compound(self.returns + self.cost - self.traded * cost_bps / 1e4)[-1]) - 1


def fold_columns(run: Run) -> tuple[dict[str, Array], bool]:
    """The fold's part of a Curve, with the last position sold at the last close, and whether it was ruined."""
    ledger, test = run.ledger(), run.test()
    equity, cost, traded = ledger["equity"], ledger["cost"], ledger["traded"]
    ruined = bool(equity.min() <= run.number("risk", "ruin") * test.capital)
    equity[-1] -= test.closing_cost
    cost[-1] += test.closing_cost
    traded[-1] += test.closing_traded
    opening = before(equity, test.capital)
    columns = {
        "time": ledger["time"],
        "close": ledger["close"],
        "market": ledger["market_return"],
        "returns": returns_of(equity / test.capital),
        "cost": ratio(cost, opening),
        "traded": ratio(traded, opening),
        "side": np.sign(ledger["units"]),
    }
    return columns, ruined


def stitch(folds: list[Run]) -> Curve:
    parts, ruined = zip(*map(fold_columns, folds), strict=True)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    funded = before(compound(columns["returns"]), 1) > 0
    for name in ("returns", "cost", "traded", "side"):
        columns[name] *= funded
    names = [run.name for run, lost in zip(folds, ruined, strict=True) if lost]
    return Curve(trades=sum(run.test().trades for run in folds), ruined=names, **columns)


def buy_and_hold(folds: list[Run], market: Array) -> Array:
    """The returns of the runs' own baseline, bought anew in each fold as the policy is.

    A summary gives only where the baseline ends, so the market's path is bent evenly to meet that.
    """
    ends = np.cumsum([run.test().bars for run in folds])
    parts = []
    for run, moves in zip(folds, np.split(market, ends[:-1]), strict=True):
        path = compound(moves)
        shortfall = run.test("buy_and_hold").growth - path[-1]
        parts.append(returns_of(path + shortfall * np.arange(1, len(path) + 1) / len(path)))
    return np.concatenate(parts)
