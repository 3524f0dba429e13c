"""The folders of a run and of a sweep, as docs/files.md describes them."""

import configparser
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import InputError
from ..maths.stats import Array

VERSIONS = {"isv-trainer-sweep": 1, "isv-trainer-summary": 1, "isv-trainer-eval": 1}
LEDGER_COLUMNS = ("units", "cost", "equity", "close", "market_return", "traded")

Grid = tuple[tuple[str, str], ...]  # one configuration: a value for each key of the sweep's grid
Table = dict[str, Array]


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turns whatever a damaged file makes a parser raise into an error that names the file."""
    try:
        yield path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'cannot be read'}") from error
    except KeyError as error:
        raise InputError(f"{path}: it lacks {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError, configparser.Error) as error:
        raise InputError(f"{path}: {error}") from error


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_bytes())
        version, known = content["format_version"], VERSIONS.get(content["format"])
        if not known:
            raise ValueError("ISV Trainer did not write it")
        if version > known:
            raise ValueError(f"a newer ISV Trainer wrote it: its format is version {version}, and this reads {known}")
        return content


def label(grid: Grid) -> str:
    return ", ".join(f"{key}={value}" for key, value in grid)


def read_trace(path: Path) -> Table:
    """The columns of metrics.csv or isv.csv, or none before the first epoch's end. An empty cell is NaN."""
    with reading(path):
        # What follows the last line break is a row that a live run is still writing.
        lines = path.read_text(encoding="utf-8-sig").split("\n")[:-1] if path.exists() else []
        if len(lines) < 2:
            return {}
        rows = np.array([[float(cell or "nan") for cell in line.split(",")] for line in lines[1:]])
        return dict(zip(lines[0].split(","), rows.T, strict=True))


def read_ledger(path: Path) -> Table:
    """The numeric columns, and `time` in seconds."""
    with reading(path), path.open(encoding="utf-8-sig") as file:
        place = {name: index for index, name in enumerate(file.readline().strip().split(","))}
        kinds = np.dtype([("time", "S32"), *((name, "f8") for name in LEDGER_COLUMNS)])
        rows = np.loadtxt(file, kinds, delimiter=",", usecols=[place[name] for name in ("time", *LEDGER_COLUMNS)])
        ledger = {name: np.atleast_1d(rows[name]).copy() for name in LEDGER_COLUMNS}
        if not all(np.isfinite(column).all() for column in ledger.values()):
            raise ValueError("it holds a number that is not finite")
        times = np.char.rstrip(np.atleast_1d(rows["time"]), b"Z").astype("datetime64[ms]")
        return ledger | {"time": times.astype(np.int64) / 1000}


@dataclass(frozen=True)
class Account:
    """What summary.json says of one account over the test range."""

    bars: int
    capital: float
    final_equity: float
    closing_cost: float
    closing_traded: float
    trades: int

    @property
    def growth(self) -> float:
        return (self.final_equity - self.closing_cost) / self.capital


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
    def metrics(self) -> Table:
        return read_trace(self.folder / "metrics.csv")

    @cached_property
    def isv(self) -> Table:
        return read_trace(self.folder / "isv.csv")

    def number(self, section: str, key: str) -> float:
        """A setting from config.ini."""
        with reading(self.folder / "config.ini") as path:
            settings = configparser.ConfigParser(inline_comment_prefixes=(";", "#"), interpolation=None)
            settings.read_string(path.read_text(encoding="utf-8-sig", errors="replace"))
            return float(settings.get(section, key))

    @property
    def tested(self) -> bool:
        return bool(self.summary.get("test"))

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

    def test(self, baseline: str | None = None) -> Account:
        with reading(self.folder / "summary.json"):
            figures = self.summary["baselines"][baseline] if baseline else self.summary["test"]
            money = {key: float(figures[key]) for key in ("capital", "final_equity", "closing_cost", "closing_traded")}
            return Account(bars=int(figures["bars"]), trades=int(figures["trades"]), **money)

    def ledger(self) -> Table:
        path, test = self.folder / "test_ledger.csv", self.test()
        ledger = read_ledger(path)
        if len(ledger["equity"]) != test.bars or not np.isclose(ledger["equity"][-1], test.final_equity, 1e-9):
            raise InputError(f"{path}: it does not end where summary.json says, after {test.bars} bars")
        return ledger

    @property
    def validation_return(self) -> float:
        """Of the epoch that was kept."""
        with reading(self.folder / "metrics.csv"):
            return float(self.metrics["validation_return"][self.summary["best_epoch"] - 1])


@dataclass
class Study:
    """Every run that a folder should hold, finished or not."""

    folder: Path
    runs: list[Run]

    @property
    def grids(self) -> list[Grid]:
        return list(dict.fromkeys(run.grid for run in self.runs))

    def with_status(self, status: str) -> list[Run]:
        return [run for run in self.runs if run.status == status]

    def finished_seeds(self, grid: Grid) -> dict[int, list[Run]]:
        """The folds, in order, of each seed that has traded them all."""
        seeds: dict[int, list[Run]] = {}
        for run in sorted((run for run in self.runs if run.grid == grid), key=lambda run: (run.seed, run.fold)):
            seeds.setdefault(run.seed, []).append(run)
        return {seed: folds for seed, folds in seeds.items() if all(run.tested for run in folds)}


def read_plan(folder: Path) -> list[Run]:
    with reading(folder / "sweep.json") as path:
        plan = read_json(path)
        if not plan["runs"]:
            raise ValueError("it lists no runs")
        return [
            Run(folder / run["folder"], run["folder"], int(run["seed"]), int(run["fold"]), tuple(run["grid"].items()))
            for run in plan["runs"]
        ]


def open_study(folder: Path) -> Study:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if (folder / "sweep.json").exists():
        return Study(folder, read_plan(folder))
    if not (folder / "config.ini").exists():
        raise InputError(f"{folder}: it has no sweep.json and no config.ini, so it is neither a sweep nor a run")
    run = Run(folder, folder.resolve().name, 0, 0, ())
    run.seed, run.fold = int(run.number("run", "seed")), int(run.number("fold", "index"))
    return Study(folder, [run])
