"""What training leaves: a run, a sweep, or a policy in a file."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from .. import InputError
from ..folders.files import read_json, read_settings
from ..report import Report, make_report
from ..report import compare as compare_folders
from .arguments import PathLike, Settings, Time, absolute, flags, grids, seed_list, sets
from .backtest import Backtest
from .files import read_frame
from .live import LivePolicy
from .morning import Positions, make_orders
from .process import call
from .progress import Display, Progress
from .sources import OUR_TEXT, Bars, Frame, as_files, data_file, is_kept_frame, moved_frame, paths_of


class Policy:
    """A trained policy: that of a run, the ensemble of a sweep's winning seeds, or one in a file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"<Policy {self.path}>"

    def _config(self) -> Path | None:
        return None

    def _trained_on(self) -> str:
        config = self._config()
        return read_settings(config).get("data.file", "") if config else ""

    def _own_bars(self) -> list[Path]:
        return moved_frame(self._trained_on(), self.path)

    def _reading(self, bars: object) -> list[str]:
        """A frame has names and numbers of its own, so what told how to read a vendor's text does not apply."""
        if bars is None or paths_of(bars) is not None or is_kept_frame(self._trained_on()):
            return []
        return sets({"data.columns": "", "data.decimal": "point"})

    def evaluate(
        self,
        bars: "Bars | None" = None,
        settings: Settings | None = None,
        out: PathLike | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
        force: bool = False,
        progress: Progress = True,
    ) -> Backtest:
        """Backtests the policy on other bars, or on its own test range. It needs no GPU.

        Args:
            bars: A frame or a path, as for `train`. The first `data.warmup_bars` only warm the features, and the time
                that the policy was trained and chosen on is not traded, so give history along with the new bars.
            settings: Other costs, sizing or ways to read the bars, such as {"market.cost_bps": 3}.
            out: A folder to keep the files in. Without one they last as long as the result does.
            start: The first bar to trade. A time without a zone is read in `data.timezone`.
            end: The first bar not to trade.
            force: Overwrite an earlier backtest in `out`.
        """
        scratch = TemporaryDirectory(prefix="isv-trainer-") if out is None else None
        folder = Path(scratch.name) if scratch else absolute(out or "")
        with as_files(bars, folder) as files:
            data = flags(data=files.paths or self._own_bars() or None, from_=start, to=end)
            words = [*data, *self._reading(bars), *sets(settings), *files.reading, *flags(out=folder, force=force)]
            call(["eval", str(self.path), *words], progress)
        return Backtest(folder, scratch)

    def live(
        self,
        history: "Frame | None" = None,
        settings: Settings | None = None,
        *,
        state: PathLike | None = None,
        start: Time | None = None,
        position: "Positions | None" = None,
        equity: float | None = None,
        take_over: bool = False,
        progress: Progress = True,
    ) -> LivePolicy:
        """Starts the policy on a paper account, to answer bars as they close. It places no orders.

            with isv.load("runs/b").live(history) as policy:
                decision = policy.act(bar)

        Args:
            history: Earlier bars, which only warm the features. `data.warmup_bars` are needed before it trades.
            settings: Other costs, sizing or ways to read the bars.
            state: A file that is saved after each bar, so that a restart changes no decision.
            start: Bars before this time only warm the features.
            position: The units that the broker holds at the first live bar; for a basket, by symbol.
            equity: The account's equity at that bar.
            take_over: Go on from the `state` of another policy, with its position.
            progress: Where notes about the feed go: True for standard error, or a function that takes each.
        """
        words = flags(state=None if state is None else absolute(state), from_=start, take_over=take_over)
        words += [*self._reading({}), *sets(settings), *sets(OUR_TEXT)]
        policy = LivePolicy(["act", str(self.path), *words], progress)
        if history is not None:
            policy.warm(history)
        if isinstance(position, Mapping | pd.Series):
            for symbol, units in position.items():
                policy.account(position=units, symbol=str(symbol))
        else:
            policy.account(position=position)
        policy.account(equity=equity)
        return policy

    def orders(
        self,
        bars: Bars,
        positions: "Positions | None" = None,
        equity: float | None = None,
        *,
        state: PathLike,
        settings: Settings | None = None,
        deposit: float | None = None,
        splits: Mapping[str, float] | None = None,
        end_period: bool = False,
        take_over: bool = False,
        progress: Progress = True,
    ) -> pd.DataFrame:
        """The morning's job: decides at the last time in `bars`, once, and gives the orders. It places none.

        Args:
            bars: A frame or a file, up to the latest close. The first morning needs the history too.
            positions: The units that the broker holds; for a basket, by symbol. Without them the account is on paper.
            equity: The broker's equity at the latest close.
            state: The file that keeps the account from one morning to the next. The journal lies beside it.
            settings: Other costs, sizing or ways to read the bars.
            deposit: Money paid in since the last run, or out where negative.
            splits: For each frozen symbol, the new shares for each old one; 1 where its jump was a real move.
            end_period: The policy's longer bar is over, as a week is before a holiday.
            take_over: Go on from the `state` of another policy.

        Returns:
            By symbol: `time`, `position`, `target`, `weight`, `order`, `lots`, `price` and `forced`.
        """
        words = flags(state=absolute(state), equity=equity, deposit=deposit, end_period=end_period, take_over=take_over)
        words += [f"--split={symbol}={ratio}" for symbol, ratio in (splits or {}).items()]
        return make_orders([str(self.path), *words, *self._reading(bars), *sets(settings)], bars, positions, progress)

    def explain(self) -> pd.DataFrame:
        """The inputs that the policy rests on, by name, the most important first.

        `importance` sums to 1, and `lean` gives five points of [the input's value, the lean, its spread]. The lean is
        the value of holding under `sizes`; under `sides` it is long against short, or against flat where shorts are
        not allowed. A sweep's also counts the seeds and folds that agree. A linear policy's has `coefficients`: the
        input's, and then those of a column's fast mean, slow mean and distance from its mean.
        """
        explained = json.loads(call(["explain", str(self.path), "--json"]))
        return pd.DataFrame(explained["inputs"]).set_index("name")


class Run(Backtest, Policy):
    """One seed on one fold: its training, its policy and its backtest. `train` returns one, and `load` opens one."""

    def __init__(self, folder: Path) -> None:
        Backtest.__init__(self, folder)
        Policy.__init__(self, folder)

    def _config(self) -> Path:
        return self.folder / "config.ini"

    @property
    def metrics(self) -> pd.DataFrame:
        """Losses, validation and actions, by epoch, so far."""
        return read_frame(self.folder / "metrics.csv", "epoch")

    @property
    def isv(self) -> pd.DataFrame:
        """Every controller's value, with its target and its count of observations, by epoch, so far."""
        return read_frame(self.folder / "isv.csv", "epoch")

    @property
    def ladder(self) -> pd.DataFrame:
        """Under `sizes`, each network's settings, its correlation on validation and its weight. Else empty."""
        rungs = self.summary.get("ladder", [])
        return pd.DataFrame(rungs, pd.RangeIndex(1, len(rungs) + 1, name="rung"), dtype=float)

    def resume(self, settings: Settings | None = None, *, progress: Progress = True) -> "Run":
        """Goes on from the last checkpoint, to the bits of an unbroken run. {"run.epochs": N} extends the run."""
        words = flags(config=self._config(), out=self.folder, resume=True)
        call(["train", *words, *sets(data_file(self._own_bars())), *sets(settings)], progress)
        return Run(self.folder)


class Sweep(Policy):
    """Seeds, folds and a grid. As a policy it is the ensemble of the winning configuration's seeds."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    def __repr__(self) -> str:
        runs = self.runs
        done = sum((run.folder / "summary.json").exists() for run in runs)
        return f"<Sweep {self.folder}: {done} of {len(runs)} runs done>"

    def _config(self) -> Path | None:
        return next((config for run in self.runs if (config := run.folder / "config.ini").exists()), None)

    @property
    def runs(self) -> list[Run]:
        """In the order of `table`."""
        return [Run(self.folder / run["folder"]) for run in read_json(self.folder / "sweep.json")["runs"]]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each run: its seed, fold, grid values, status and results."""
        return read_frame(self.folder / "sweep.csv")

    def report(self, prior_trials: int = 0) -> Report:
        """The verdict: `.edge`, `.verdict`, `.data`, `.write()`. In a notebook it shows as the page.

        Args:
            prior_trials: How many configurations you have tried on these bars outside this sweep.
        """
        return make_report(self.folder, prior_trials)

    def deploy(
        self,
        out: PathLike,
        bars: "Bars | None" = None,
        settings: Settings | None = None,
        *,
        prior_trials: int = 0,
        without_edge: bool = False,
        force: bool = False,
        progress: Progress = True,
    ) -> Policy:
        """Says the sweep's verdict, trains its winner up to the last bar, and writes the seeds as one policy.

        Args:
            out: The file to write.
            bars: Newer bars than the sweep's, with their history.
            settings: Changes for this training, or the keys that pick one of the sweep's cases.
            prior_trials: As for `report`.
            without_edge: Go on although the verdict is not an edge.
            force: Replace a file that `deploy` wrote.
        """
        report, file = self.report(prior_trials), absolute(out)
        if not (report.edge or without_edge):
            raise InputError(
                f"the sweep's verdict: {report.verdict}\nTo deploy it all the same, give without_edge=True"
            )
        Display(progress).show(f"the sweep's verdict: {report.verdict}")
        with TemporaryDirectory(prefix="isv-trainer-") as scratch, as_files(bars, Path(scratch)) as files:
            words = [*flags(data=files.paths or self._own_bars() or None), *self._reading(bars), *sets(settings)]
            call(["deploy", str(self.path), *words, *files.reading, *flags(out=file, force=force)], progress)
        return Policy(file)

    def resume(self, settings: Settings | None = None, *, progress: Progress = True) -> "Sweep":
        """Finishes the runs that were stopped or never started. {"run.epochs": N} extends them all."""
        plan, config = read_json(self.folder / "sweep.json"), self._config()
        if not config:
            raise InputError(f"{self.folder}: no run has started, so repeat the call that made the sweep")
        words = [*flags(config=config, seeds=seed_list(plan["seeds"]), out=self.folder), *grids(plan["grid"])]
        call(["sweep", *words, *sets(data_file(self._own_bars())), *sets(settings)], progress)
        return Sweep(self.folder)


def load(path: PathLike) -> Any:
    """Opens the folder of a run, a sweep or a backtest, or a policy's file, from Python or from the command line.

    Returns:
        A Run, a Sweep, a Backtest or a Policy. Which one only the folder tells, so annotate it for a type checker.
    """
    found = absolute(path)
    if found.is_file():
        return Policy(found)
    if (found / "sweep.json").exists():
        return Sweep(found)
    if (found / "summary.json").exists() and read_json(found / "summary.json")["format"] == "isv-trainer-eval":
        return Backtest(found)
    if (found / "config.ini").exists():
        return Run(found)
    raise InputError(f"{found}: {'it holds no run, sweep or backtest' if found.exists() else 'no such folder'}")


def compare(*sweeps: Sweep | Run | PathLike, prior_trials: int = 0) -> Report:
    """Sets sweeps on the same bars side by side, with paired intervals, and counts all of them as trials.

    isv.compare(plain, with_my_feature)      # shows as a page in a notebook
    """
    folders = [each.folder if isinstance(each, Sweep | Run) else absolute(each) for each in sweeps]
    return compare_folders(*folders, prior_trials=prior_trials)
