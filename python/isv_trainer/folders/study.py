"""A sweep's folder: the runs that it should hold, how the trainer ranked them, and their ensemble."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from .. import InputError
from .files import read_json, reading
from .ranking import Ranked, rank_unranked, read_ranking
from .runs import Grid, Run

# Settings in which the runs of one experiment may differ. Paths are among them, since hashes stand for those.
FREE_SETTINGS = {
    "run.seed",
    "run.device",
    "run.precision",
    "run.threads",
    "run.checkpoint_seconds",
    "run.seed_ledgers",
    "data.file",
    "data.cleared_features",
    "data.survivorship_free",
    "fold.index",
    "market.cost_stated",
    "market.instruments",
}


class Slot(NamedTuple):
    cold: float
    low: float
    high: float


@dataclass
class Study:
    """Every run that a folder should hold, finished or not."""

    folder: Path
    runs: list[Run]
    earlier_trials: int = 0  # configurations that the folder held before `sweep --force`

    @property
    def grids(self) -> list[Grid]:
        return list(dict.fromkeys(run.grid for run in self.runs))

    def with_status(self, status: str) -> list[Run]:
        return [run for run in self.runs if run.status == status]

    def finished_seeds(self, grid: Grid) -> dict[int, list[Run]]:
        """The folds, in order, of each seed that has traded them all. Without networks, all repeat the first."""
        seeds: dict[int, list[Run]] = {}
        for run in sorted((run for run in self.runs if run.grid == grid), key=lambda run: (run.seed, run.fold)):
            seeds.setdefault(run.seed, []).append(run)
        finished = [(seed, folds) for seed, folds in seeds.items() if all(run.tested for run in folds)]
        return dict(finished if all(folds[0].has_networks for _, folds in finished[:1]) else finished[:1])

    @cached_property
    def ranking(self) -> list[Ranked]:
        """By case, with the one that would be traded first, and within a case the best on validation first."""
        stored = read_ranking(self.folder / "ranking.json", self.grids)
        return stored or rank_unranked({grid: self.finished_seeds(grid) for grid in self.grids})

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """The trainer's table of the ISV. A folder of format 1 has none."""
        homes = (self.folder, *self.folder.resolve().parents)  # a run may lie within a sweep
        for path in (home / "slots.json" for home in homes):
            if path.exists() and (path.parent == self.folder or path.with_name("sweep.json").exists()):
                with reading(path):
                    listed = read_json(path)["slots"]
                    return {each["name"]: read_slot(each) for each in listed}
        return {}

    @cached_property
    def differences(self) -> list[str]:
        """What sets apart runs that ought to differ in seed and fold alone. A key that a release lacks does not."""
        firsts: dict[tuple[Grid, str], tuple[str, str]] = {}
        found: dict[str, str] = {}
        for run in self.with_status("done"):
            for key, value in sorted(identity(run).items()):
                first, name = firsts.setdefault((run.grid, key), (value, run.name))
                if value != first:
                    found.setdefault(key, f"{key} is {first} in {name} and {value} in {run.name}")
        return list(found.values())

    def ensemble(self, grid: Grid) -> Run | None:
        """One evaluation across all folds. None but for the sweep's winner, and where it is of other bars."""
        run, seeds = Run(self.folder / "ensemble", "ensemble", 0, 0, grid), self.finished_seeds(grid)
        if len(seeds) < 2 or grid != self.ranking[0].grid or not run.tested:
            return None
        folds, own = [each.summary["test"] for each in next(iter(seeds.values()))], run.summary["test"]
        return run if (own.get("from"), own.get("to")) == (folds[0].get("from"), folds[-1].get("to")) else None


def read_slot(row: dict[str, Any]) -> Slot:
    return Slot(float(row["cold"]), float(row["low"]), inf if row["high"] is None else float(row["high"]))


def identity(run: Run) -> dict[str, str]:
    hashes = {key: run.summary[key] for key in ("data_hash", "terms_hash") if key in run.summary}
    return {key: value for key, value in run.settings.items() if key not in FREE_SETTINGS} | hashes


def read_sweep(folder: Path) -> Study:
    with reading(folder / "sweep.json") as path:
        plan = read_json(path)
        if not plan["runs"]:
            raise ValueError("it lists no runs")
        runs = [
            Run(folder / run["folder"], run["folder"], int(run["seed"]), int(run["fold"]), tuple(run["grid"].items()))
            for run in plan["runs"]
        ]
        return Study(folder, runs, int(plan.get("earlier_trials", 0)))


def open_study(folder: Path) -> Study:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if (folder / "sweep.json").exists():
        return read_sweep(folder)
    if not (folder / "config.ini").exists():
        raise InputError(f"{folder}: it has no sweep.json and no config.ini, so it is neither a sweep nor a run")
    run = Run(folder, folder.resolve().name, 0, 0, ())
    run.seed = int(run.number("run.seed"))
    run.fold = int(run.number("fold.index"))
    return Study(folder, [run])
