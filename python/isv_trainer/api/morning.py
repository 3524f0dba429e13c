"""The morning's job, and the check on how an account is going: `trainer orders` and `trainer monitor`."""

import csv
import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import pandas as pd

from .. import InputError
from .arguments import PathLike, absolute, flags
from .process import call, failure, relay, start
from .progress import Progress
from .sources import Bars, as_files

Positions: TypeAlias = "float | Mapping[str, float] | pd.Series[float]"

ALARM = 3  # the exit status
FIGURES = ["position", "target", "weight", "order", "lots", "price"]


def position_flags(positions: "Positions | None", folder: Path) -> list[str]:
    if not isinstance(positions, Mapping | pd.Series):
        return flags(position=positions)
    with (folder / "positions").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("symbol", "position"), *positions.items()])
    return flags(positions=folder / "positions")


def make_orders(words: Sequence[str], bars: Bars, positions: "Positions | None", progress: Progress) -> pd.DataFrame:
    with TemporaryDirectory(prefix="isv-trainer-") as scratch, as_files(bars, Path(scratch)) as files:
        if len(files.paths) != 1:
            raise InputError("orders takes one frame or one file of bars")
        told = position_flags(positions, Path(scratch))
        printed = call(["orders", *words, *flags(data=files.paths[0], json=True), *told, *files.reading], progress)
    rows = [json.loads(line) for line in printed.split("\n") if line]
    frame = pd.DataFrame(rows, columns=["time", "symbol", *FIGURES, "forced"]).astype(dict.fromkeys(FIGURES, float))
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True)).set_index("symbol")


@dataclass(frozen=True, repr=False)
class Health:
    """How an account is going, beside its backtest.

    Attributes:
        alarm: Whether any check has failed.
        checks: A row for each: `alarm`, `figure`, the `backtest`'s, the limits `low` and `high`, and a `text`.
        bars: Since the first decision.
        equity: At the latest decision.
    """

    alarm: bool
    checks: pd.DataFrame
    bars: int
    equity: float

    def __repr__(self) -> str:
        rows = zip(self.checks.index, self.checks["alarm"], self.checks["text"], strict=True)
        return "\n".join(f"{'ALARM' if alarm else 'ok':5}  {name:8}  {text}" for name, alarm, text in rows)


def monitor(state: PathLike, backtest: PathLike) -> Health:
    """Compares the journal of an account with a backtest of its policy.

    Args:
        state: The file that `orders` or `live` keeps the account in.
        backtest: The folder of the sweep, the run or the evaluation.
    """
    words = ["monitor", str(absolute(state)), *flags(backtest=absolute(backtest), json=True)]
    with start(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        printed, said = process.communicate()
    if process.returncode not in (0, ALARM):
        raise failure(process.returncode, relay(said.splitlines(), lambda line: None))
    found = json.loads(printed)
    return Health(found["alarm"], pd.DataFrame(found["checks"]).set_index("name"), found["bars"], found["equity"])
