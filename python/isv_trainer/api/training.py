"""The calls that start from bars."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from .. import InputError
from ..folders.files import read_settings
from ..places import in_frame_terms
from .arguments import PathLike, Settings, absolute, flags, flat, grids, seed_list, sets
from .files import read_frame
from .process import call, output_of
from .progress import Progress
from .results import Run, Sweep
from .sources import BarFiles, Bars, as_files, data_file

SESSION_ZONE = "market.session_zone"


def choose_folder(out: PathLike | None, kind: str) -> Path:
    if out is not None:
        return absolute(out)
    return next(path for number in itertools.count(1) if not (path := absolute(f"runs/{kind}-{number}")).exists())


def own_zone(files: BarFiles, config: PathLike | None, given: Iterable[str], resumed: Path | None) -> list[str]:
    """The bars' own zone is the session's, unless the user names one. Runs that go on keep the one that they had."""
    written = absolute(config).read_text("utf-8-sig", "replace") if config and absolute(config).is_file() else ""
    named = re.search(r"(?im)^\s*(\w+\.)?(timezone|session_zone)\s*[=:]", written + "".join(f"\n{k}=" for k in given))
    if not files.zone or named:
        return []
    earlier = next(resumed.rglob("config.ini"), None) if resumed else None
    return sets({SESSION_ZONE: read_settings(earlier).get(SESSION_ZONE, "UTC") if earlier else files.zone})


def configured(config: PathLike | None, settings: Settings | None, paths: list[Path]) -> list[str]:
    if paths and (other := {"data.file", "data.synthetic"} & set(flat(settings))):
        raise InputError(f"both the bars and {other.pop()} are given: leave one out")
    return [f"--config={os.devnull if config is None else absolute(config)}", *sets(data_file(paths)), *sets(settings)]


def train(
    bars: "Bars | None" = None,
    settings: Settings | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress = True,
) -> Run:
    """Trains one fold, and backtests its best epoch on the test range.

        run = isv.train(bars, settings={"market.cost_bps": 1.0}, out="runs/a")

    An interrupt saves a checkpoint before KeyboardInterrupt is raised. One run can be lucky: `sweep` gives a verdict.

    Args:
        bars: A frame of pandas or Polars; the path, paths or glob of CSV, Parquet or Feather files; or a folder of
            Parquet. A frame's time is its index or a column. Its zone is that of the session, and without one it is
            read in `data.timezone`. A long frame, or yfinance's columns for several symbols, is a basket under
            `"data.symbols": "all"`. A frame is kept in `out` as CSV. None leaves the bars to `config` or `settings`.
        settings: Such as {"run.epochs": 8, "data.features": ["x1", "x2"]}. `trainer help settings` lists them.
        out: The run's folder; the first free `runs/run-N` unless given.
        config: An INI file, which `settings` override.
        resume: Go on from the folder's checkpoint, where it has one.
        force: Overwrite a run in that folder.
        progress: False for silence, or a function that takes each line.

    Raises:
        InputError: A setting, the bars or the folder cannot be used.
        TrainerError: The run failed.
    """
    if resume and out is None:
        raise InputError("resume=True needs out=, the folder of the run")
    folder = choose_folder(out, "run")
    with as_files(bars, folder) as files:
        words = configured(config, settings, files.paths)
        words += own_zone(files, config, flat(settings), folder if resume else None)
        call(["train", *words, *files.reading, *flags(out=folder, resume=resume, force=force)], progress)
    return Run(folder)


def sweep(
    bars: "Bars | None" = None,
    seeds: Iterable[int] | str = range(1, 17),
    folds: int | None = None,
    grid: Settings | None = None,
    settings: Settings | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    force: bool = False,
    progress: Progress = True,
) -> Sweep:
    """Trains every seed on every walk-forward fold at each point of a grid. Called again, it finishes what is missing.

        sweep = isv.sweep(bars, seeds=range(1, 17), folds=4, grid={"train.gamma": [0.9, 0.95]}, out="runs/b")
        sweep.report().edge

    Args:
        bars: As for `train`, like `settings`, `config` and `progress`.
        seeds: Whole numbers, or text such as "1-16".
        folds: The parts that the test range is cut into; `fold.count` unless given.
        grid: The values to try for each setting. Every combination counts as a trial in the verdict.
        out: The sweep's folder; the first free `runs/sweep-N` unless given.
        force: Train finished runs again.

    Raises:
        InputError: A setting, the bars or the folder cannot be used.
        TrainerError: A run failed. `load(out)` still opens the others.
    """
    folder = choose_folder(out, "sweep")
    plan = [*sets({} if folds is None else {"fold.count": folds}), *grids(grid)]
    options = flags(seeds=seed_list(seeds), out=folder, force=force)
    with as_files(bars, folder) as files:
        plan += own_zone(files, config, flat(settings) | flat(grid), None if force else folder)
        call(["sweep", *configured(config, settings, files.paths), *files.reading, *plan, *options], progress)
    return Sweep(folder)


def dry_run(bars: "Bars | None" = None, settings: Settings | None = None, *, config: PathLike | None = None) -> str:
    """What `train` would do, to be printed: every setting, the ranges by date, costs, sizes and memory."""
    with tempfile.TemporaryDirectory() as scratch, as_files(bars, Path(scratch)) as files:
        words = configured(config, settings, files.paths) + own_zone(files, config, flat(settings), None)
        printed = call(["train", *words, *files.reading, "--dry-run"], progress=True)
        return "".join(map(in_frame_terms, printed.splitlines(keepends=True)))


def bars(source: Bars, settings: Settings | None = None, *, config: PathLike | None = None) -> pd.DataFrame:
    """The bars as the trainer reads them, by time in UTC. What it mends or doubts goes to standard error.

    It reads any vendor's file, so it also serves to get one into pandas:

        bars = isv.bars("eurusd.csv", {"data.timezone": "America/New_York"})
    """
    with tempfile.TemporaryDirectory() as scratch, as_files(source, Path(scratch)) as files:
        words = configured(config, settings, []) + own_zone(files, config, flat(settings), None)
        with output_of(["bars", *words, *files.reading, *map(str, files.paths)], progress=True) as output:
            return read_frame(output, "time")


def info() -> str:
    """The trainer's version, whether it was built with CUDA, and the devices that it finds."""
    return call(["info"])
