"""The folder of one run, or of one evaluation."""

import csv
import json
from dataclasses import dataclass, fields
from functools import cached_property
from math import nan
from pathlib import Path
from typing import Any

from ..places import in_frame_terms
from .files import Table, read_json, read_settings, read_trace, reading

Grid = tuple[tuple[str, str], ...]  # one configuration: a value for each key of the sweep's grid


def label(grid: Grid) -> str:
    return ", ".join(f"{key}={value}" for key, value in grid)


@dataclass(frozen=True)
class Account:
    """What summary.json says of one account over the test range."""

    bars: int
    trades: int
    capital: float
    final_equity: float
    costs: float
    funding: float
    traded: float
    closing_cost: float
    closing_traded: float
    max_drawdown: float
    time_flat: float
    mean_exposure: float
    mean_gross_exposure: float
    forced_flat: dict[str, int]
    interest: float  # earned on cash, less that paid

    @property
    def growth(self) -> float:
        return (self.final_equity - self.closing_cost) / self.capital


@dataclass(frozen=True)
class Scrutiny:
    """What the backtest found of the costs and of the bars."""

    cost_stated: bool
    price_step: float  # 0 where the instruments have no common one
    least_cost_bps: float  # half of it, as a mean over the bars
    cost_raised: bool  # on any bar
    doubted_bars: int
    averaged: bool


@dataclass(frozen=True)
class Leak:
    """A user's column that knew too much of the training range's returns, or a signal that did of the test's."""

    column: str
    first_bar: int  # of the bars ahead whose direction it knew
    last_bar: int
    hit_rate: float
    cleared: bool


@dataclass
class Run:
    folder: Path
    name: str
    seed: int
    fold: int
    grid: Grid

    @cached_property
    def status(self) -> str:
        if (self.folder / "summary.json").exists():
            return "done"
        return "failed" if (self.folder / "fault.txt").exists() else "missing"

    @cached_property
    def fault(self) -> str:
        with reading(self.folder / "fault.txt") as path:
            return path.read_text(encoding="utf-8", errors="replace").strip()

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_json(self.folder / "summary.json") if self.status == "done" else {}

    @cached_property
    def settings(self) -> dict[str, str]:
        return read_settings(self.folder / "config.ini")

    @cached_property
    def metrics(self) -> Table:
        return read_trace(self.folder / "metrics.csv")

    @cached_property
    def isv(self) -> Table:
        return read_trace(self.folder / "isv.csv")

    @cached_property
    def explanation(self) -> list[dict[str, Any]]:
        """The inputs of explain.json, or none."""
        with reading(self.folder / "explain.json") as path:
            return list(json.loads(path.read_bytes())["inputs"]) if path.exists() else []

    def number(self, key: str) -> float:
        """A setting from config.ini."""
        with reading(self.folder / "config.ini"):
            return float(self.settings[key])

    def flag(self, key: str) -> bool:
        return self.settings.get(key, "").casefold() in ("true", "yes", "on", "1")

    def names(self, key: str) -> list[str]:
        """A setting that is a list."""
        cells = next(csv.reader([self.settings.get(key, "")], skipinitialspace=True))
        return [name.strip() for name in cells if name.strip()]

    @property
    def tested(self) -> bool:
        return bool(self.summary.get("test"))

    @property
    def first_format(self) -> bool:
        """Whether the run has only the files of format 1, with no late fills, doubts, leaks or simple rules."""
        return "checks" not in self.summary

    @property
    def is_basket(self) -> bool:
        return bool(self.settings.get("data.symbols"))

    @property
    def policy(self) -> str:
        """train.policy, and never auto. A release without that key only took sides."""
        if (policy := self.settings.get("train.policy", "sides")) != "auto":
            return policy
        return "column" if self.settings.get("data.signal") else "sizes" if self.is_basket else "sides"

    @property
    def sizes(self) -> bool:
        """Whether the policy gives sizes, and not only sides."""
        return self.policy != "sides"

    @property
    def has_networks(self) -> bool:
        """Without them, no seed changes anything."""
        return self.policy in ("sides", "sizes")

    @property
    def voters(self) -> int:
        """The seeds that an evaluation traded as one policy."""
        with reading(self.folder / "summary.json"):
            return int(self.summary.get("voters", 1))

    @property
    def named_benchmark(self) -> str | None:
        """What market.benchmark comes to, in words. None where it is auto."""
        with reading(self.folder / "summary.json"):
            found = self.summary.get("benchmark", {})
            return str(found["name"]) if found.get("named") else None

    @property
    def kept_out(self) -> bool:
        """Whether fold.min_t kept it flat, since validation showed no edge."""
        test = self.test()
        return bool(test.forced_flat.get("min_t")) and not test.trades

    @property
    def has_cash_rate(self) -> bool:
        rate, column = (self.settings.get(key, "") for key in ("market.cash_rate", "market.cash_rate_column"))
        return rate not in ("", "none") or bool(column)

    @property
    def has_ledger(self) -> bool:
        """The seeds of a basket's large sweep have none."""
        return not self.is_basket or (self.folder / "test_ledger.csv").exists()

    @property
    def equity_file(self) -> Path:
        """It has a row for each period of the test."""
        return self.folder / ("portfolio.csv" if self.is_basket else "test_ledger.csv")

    @property
    def overlap(self) -> int:
        """Bars that `trainer eval` traded though the policy was trained or chosen on them."""
        with reading(self.folder / "summary.json"):
            return int(sum(self.summary.get("overlap", {}).values()))

    @property
    def validation_span(self) -> tuple[str, str] | None:
        with reading(self.folder / "summary.json"):
            span = self.summary.get("ranges", {}).get("validation")
            return (span["from"], span["to"]) if span else None

    @property
    def validation_return(self) -> float:
        """Of the epoch that was kept."""
        with reading(self.folder / "summary.json"):
            score = self.summary.get("validation_return")
            return nan if score is None else float(score)

    @property
    def data_notes(self) -> list[str]:
        """What the reader mended or doubted."""
        with reading(self.folder / "summary.json"):
            return [in_frame_terms(str(line)) for line in self.summary.get("data", {}).get("notes", [])]

    @property
    def scrutiny(self) -> Scrutiny | None:
        if self.first_format:
            return None
        with reading(self.folder / "summary.json"):
            found = self.summary["checks"]
            return Scrutiny(
                cost_stated=bool(found["cost_stated"]) or self.flag("market.cost_stated"),
                price_step=float(found["price_step"] or 0),
                least_cost_bps=float(found["least_cost_bps"] or 0),
                cost_raised=bool(found["cost_raised"]),
                doubted_bars=int(found["doubted_bars"]),
                averaged=bool(found["averaged"]),
            )

    @property
    def leaks(self) -> list[Leak] | None:
        """None where the run has columns of the user's, and stored no finding on them."""
        if "leaks" not in self.summary:
            return None if self.names("data.features") else []
        cleared = {name.casefold() for name in self.names("data.cleared_features")}
        with reading(self.folder / "summary.json"):
            return [
                Leak(
                    column=str(each["column"]),
                    first_bar=int(each["first_bar"]),
                    last_bar=int(each["last_bar"]),
                    hit_rate=float(each["hit_rate"]),
                    cleared=each["column"].casefold() in cleared,
                )
                for each in self.summary["leaks"]
            ]

    def test(self, baseline: str | None = None) -> Account:
        with reading(self.folder / "summary.json"):
            figures = {"interest": 0} | (self.summary["baselines"][baseline] if baseline else self.summary["test"])
            amounts = {each.name: float(figures[each.name] or 0) for each in fields(Account) if each.type is float}
            if not amounts["capital"] > 0:
                raise ValueError("its capital is not above zero")
            forced = {reason: int(count) for reason, count in figures["forced_flat"].items()}
            return Account(bars=int(figures["bars"]), trades=int(figures["trades"]), forced_flat=forced, **amounts)
