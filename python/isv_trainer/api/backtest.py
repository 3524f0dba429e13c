"""The folder of a backtest, which a run's is too."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from .. import InputError
from ..folders.files import read_json, read_settings
from ..places import in_frame_terms
from ..report import Report, make_report
from .files import existing, read_frame


class Backtest:
    """What a policy did on a range of bars. `evaluate` returns one, and `load` opens one.

    Frames are indexed by time in UTC, and are read from the folder when first asked for.
    """

    def __init__(self, folder: Path, scratch: "TemporaryDirectory[str] | None" = None) -> None:
        self.folder = folder
        self._scratch = scratch  # removed with this object

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.folder}: {self._state()}>"

    def _state(self) -> str:
        if not (self.folder / "summary.json").exists():
            return "failed" if (self.folder / "fault.txt").exists() else "not finished"
        test = self.summary["test"]
        if not test:
            return "no test range"
        return f"{test['total_return']:+.2%} in {test['trades']} trades, {test['from']} to {test['to']}"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """summary.json. The figures are under "test", and those of the simple rules under "baselines"."""
        summary = read_json(existing(self.folder / "summary.json"))
        if "notes" in summary.get("data", {}):
            summary["data"]["notes"] = [in_frame_terms(note) for note in summary["data"]["notes"]]
        return summary

    @property
    def settings(self) -> dict[str, str]:
        """Every setting, by "section.key", as config.ini spells it."""
        return read_settings(self.folder / "config.ini")

    def _unless_spared(self, name: str) -> Path:
        if self._basket and (self.folder / "summary.json").exists() and name not in self.summary.get("files", [name]):
            raise InputError(
                f"{self.folder} has no {name}: the seeds of a large sweep write none, unless run.seed_ledgers is true. "
                "The run's evaluate() has it, and the sweep's ensemble has its own"
            )
        return self.folder / name

    @cached_property
    def ledger(self) -> pd.DataFrame:
        """A row for each bar traded: action, units, fill_price, cost, equity and more. A basket's adds symbol, pnl."""
        return read_frame(self._unless_spared("test_ledger.csv"), "time")

    @cached_property
    def trades(self) -> pd.DataFrame:
        """A row for each round trip."""
        return read_frame(self._unless_spared("trades.csv"))

    @property
    def forecasts(self) -> pd.DataFrame:
        """By year, how well the values of a policy that sizes foretold the moves. Empty under `sides`.

        `correlation_N` is with the move, hedged where the policy hedges, of the single bar N ahead. `fifth_1_bps` to
        `fifth_5_bps` are the next bar's returns from the lowest values to the highest. `long_return` and
        `short_return` are each side's sum of returns, after costs.
        """
        found = self.summary.get("forecasts", {})
        rows = [
            {name: year[name] for name in ("bars", "long_return", "short_return")}
            | {f"correlation_{n}": value for n, value in zip(found["bars_ahead"], year["correlations"], strict=True)}
            | {f"fifth_{place}_bps": bps for place, bps in enumerate(year["fifths_bps"], 1)}
            for year in found.get("years", [])
        ]
        return pd.DataFrame(rows, pd.Index([year["year"] for year in found.get("years", [])], name="year"), dtype=float)

    @property
    def _basket(self) -> bool:
        return (self.folder / "portfolio.csv").exists()

    @cached_property
    def portfolio(self) -> pd.DataFrame:
        """A basket's equity and exposure at each time. For one instrument, the equity alone.

        Where a rate for cash is given, either has `interest` and `cash_return` too.
        """
        if self._basket:
            return read_frame(self.folder / "portfolio.csv", "time")
        return read_frame(self.folder / "test_ledger.csv", "time").filter(["equity", "interest", "cash_return"])

    @property
    def bar_returns(self) -> "pd.Series[float]":
        """Each bar's change in equity over the equity before, after costs."""
        equity = self.portfolio["equity"]
        before = equity.shift(fill_value=self.summary["test"]["capital"])
        return (equity / before - 1).where(before > 0, 0.0).rename("returns")

    @property
    def returns(self) -> "pd.Series[float]":
        """Returns after costs, compounded over each UTC day that has a bar, and indexed by date with no zone.

        quantstats takes it as it is: `quantstats.reports.metrics(run.returns)`.
        """
        return daily(self.bar_returns)

    @property
    def excess_returns(self) -> "pd.Series[float]":
        """`returns` less those of cash, from which a Sharpe ratio is taken. The same where no rate is given."""
        cash = daily(self.portfolio["cash_return"]) if "cash_return" in self.portfolio else 0.0
        return (self.returns - cash).rename("excess_returns")

    def report(self, prior_trials: int = 0) -> Report:
        """The verdict: `.edge`, `.verdict`, `.data`, `.write()`. In a notebook it shows as the page.

        Args:
            prior_trials: How many other configurations you have tried on these bars.
        """
        return make_report(self.folder, prior_trials)


def daily(returns: "pd.Series[float]") -> "pd.Series[float]":
    days = pd.DatetimeIndex(returns.index).tz_localize(None).normalize().rename("date")
    return (1 + returns).groupby(days).prod() - 1
