"""A policy that answers bars as they close: `trainer act --json` behind two pipes."""

import io
import json
import math
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from .. import InputError, TrainerError, tables
from ..places import TIMES, in_frame_terms
from .process import failure, relay, start
from .progress import Display, Progress
from .sources import Frame

Bar: TypeAlias = "Mapping[str, Any] | pd.Series[Any] | NamedTuple | Frame"

ANSWER_COLUMNS = ["time", "action", "units", "equity", "forced", "agreement"]


@dataclass(frozen=True)
class Decision:
    """What the policy decided at a bar's close.

    Attributes:
        time: Of the bar, in UTC.
        action: "short", "flat", "long" or "hold".
        units: The position to hold from the next open; negative when short. It is a target, and not an order.
        equity: Of the account at this close.
        forced: "" or why the policy was overruled, such as "warmup".
        symbol: In a basket, whose bar it was.
        values: The value of each action, where the networks were asked.
        agreement: The share of an ensemble's seeds that would have chosen the same.
    """

    time: pd.Timestamp
    action: str
    units: float
    equity: float
    forced: str
    symbol: str | None = None
    values: dict[str, float] | None = None
    agreement: float | None = None


def as_table(bar: Any) -> pa.Table:
    if isinstance(bar, pd.Series):  # a frame's row, whose name is its index
        label = bar.name if isinstance(bar.name, tuple) else (bar.name,)
        index = pd.MultiIndex.from_tuples([label]) if len(label) > 1 else pd.Index(label)
        unlabelled = bar.name is None or isinstance(bar.name, int)
        return tables.from_pandas(bar.to_frame().T.set_axis(pd.RangeIndex(1) if unlabelled else index))
    if isinstance(bar, tuple) and hasattr(bar, "_asdict"):  # from itertuples()
        bar = {tables.INDEX if name == "Index" else name: value for name, value in bar._asdict().items()}
    if not isinstance(bar, Mapping):
        return tables.from_frame(bar)
    cells = [pa.array([None if pd.isna(value) else tables.cell_text(value)], pa.string()) for value in bar.values()]
    return pa.table(cells, names=[str(name) for name in bar])


def arranged(table: pa.Table, header: Sequence[str]) -> pa.Table:
    """In the columns of the first bars sent. A row taken from a frame has lost its index's name, and goes by any."""
    given = {name.casefold(): column for name, column in zip(table.column_names, table.columns, strict=True)}
    wanted = [name.casefold() for name in header]
    lacking = [name for name in wanted if name not in given]
    spare = [name for name in given if name not in wanted]
    for aliases in ({tables.INDEX, *TIMES}, {"symbol", "ticker"}):
        old, new = [name for name in spare if name in aliases], [name for name in lacking if name in aliases]
        if len(old) == len(new) == 1:
            given[new[0]] = given[old[0]]
    if tables.INDEX in given and lacking[:1] == wanted[:1]:
        given.setdefault(wanted[0], given[tables.INDEX])
    return pa.table([given.get(name, pa.nulls(len(table))) for name in wanted], names=list(header))


def in_time_order(table: pa.Table) -> pa.Table:
    """A basket's frame often lies symbol by symbol. The trainer refuses one whose times are text, and not in order."""
    times = [field.name for field in table.schema if pa.types.is_timestamp(field.type) or pa.types.is_date(field.type)]
    named = [name for name in table.column_names if name.casefold() in {tables.INDEX, *TIMES}]
    keys = [name for name in named if name in times or pa.types.is_integer(table[name].type)] or (
        [] if named else times
    )
    return table.sort_by([(name, "ascending") for name in keys]) if len(keys) == 1 else table


def end(process: "subprocess.Popen[bytes]") -> None:
    """At the end of its input the trainer saves its state and exits."""
    with suppress(BrokenPipeError):
        process.communicate()


class LivePolicy:
    """A policy with a paper account, in a process of its own. `live()` starts one; leaving `with` ends it."""

    def __init__(self, words: Sequence[str], progress: Progress = True) -> None:
        self._display = Display(progress)
        self._header: list[str] = []
        self._unreturned: dict[str, dict[str, Any]] = {}  # by symbol: the latest answer that no call has returned
        self._lock = threading.Lock()
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that an interrupt meant for another cell of a notebook leaves it running.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._said}
        self._process = start([*words, "--json"], start_new_session=True, **pipes)
        self._end = weakref.finalize(self, end, self._process)
        self._exchange(b"")

    def __enter__(self) -> "LivePolicy":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def act(self, bar: Bar) -> Decision | None:
        """Takes one closed bar, and returns the decision at its close.

        Args:
            bar: A dict, a row of a frame (from `iloc`, `iterrows` or `itertuples`), or a frame of one row, with the
                time, the prices and your features. The first bars sent settle the columns, and later ones go by name.

        Returns:
            None where the bar gets no answer: it was repeated or unusable, came before `start`, or is part of a
            longer bar. The position then stays as it was. A basket that is sized by value answers only when a time's
            bars are complete, so give it to `feed`.
        """
        table = as_table(bar)
        if len(table) != 1:
            raise InputError(f"act takes one bar, and these are {len(table)}: feed takes several, as a basket needs")
        answers = self._exchange(self._rows(table))
        cells = {str(column[0].as_py()).strip().casefold() for column in table.columns}
        own = [answer for answer in answers if "symbol" not in answer or answer["symbol"].casefold() in cells]
        self._unreturned |= {answer.get("symbol", ""): answer for answer in answers}
        if not own:
            return None
        self._unreturned.pop(own[-1].get("symbol", ""), None)
        known = {name: value for name, value in own[-1].items() if name in Decision.__dataclass_fields__}
        return Decision(**known | {"time": pd.Timestamp(known["time"])})

    def feed(self, bars: Frame) -> pd.DataFrame:
        """Takes many closed bars, and returns a row for each decision, indexed by time.

        Give a basket all its bars of one time in one call, since it sizes them together.
        """
        return self._decisions(self._rows(in_time_order(tables.from_frame(bars))) + b"end\n")

    def warm(self, history: Frame) -> None:
        """Takes bars that are too old to act on. They warm the features, and nothing is decided or traded."""
        self._exchange(b"history\n" + self._rows(in_time_order(tables.from_frame(history))) + b"live\n")

    def end(self, *, period: bool = False) -> pd.DataFrame:
        """Says that all the bars of the latest time have come, and returns the decisions not yet returned, as `feed`.

        Args:
            period: The policy's longer bar is over too, as a week is before a holiday.
        """
        return self._decisions(b"end period\n" if period else b"end\n")

    def _decisions(self, lines: bytes) -> pd.DataFrame:
        given = [*self._unreturned.values(), *self._exchange(lines)]
        self._unreturned = {}
        answers = list({(answer["time"], answer.get("symbol")): answer for answer in given}.values())
        frame = pd.json_normalize(answers, sep="_") if answers else pd.DataFrame(columns=ANSWER_COLUMNS)
        frame["time"] = pd.to_datetime(frame["time"], utc=True)
        return frame.drop(columns="values", errors="ignore").set_index("time")

    def account(
        self,
        *,
        position: float | None = None,
        equity: float | None = None,
        symbol: str | None = None,
        deposit: float | None = None,
        split: float | None = None,
        dividend: float | None = None,
    ) -> None:
        """Tells what the broker really holds. The next decision starts from it.

        Args:
            position: The units held; in a basket, of `symbol`.
            equity: The account's equity.
            deposit: Money paid in, or out where negative, which is neither profit nor drawdown.
            split: New shares for each old one, from the next bar or from the jump that froze the instrument. 1 says
                that the jump was a real move.
            dividend: Money a share, which goes ex at the next bar.
        """
        if symbol is not None and len(symbol.splitlines()) != 1:
            raise InputError(f"{symbol!r} is no symbol")
        figures = {"position": position, "equity": equity, "deposit": deposit, "split": split, "dividend": dividend}
        for name, value in figures.items():
            if value is not None and not math.isfinite(value):
                raise InputError(f"{name} must be a number, and not {value}")
        told = [f"{name}={float(value)}" for name, value in figures.items() if value is not None]
        line = " ".join(["account", *told, *([f"symbol={symbol}"] if symbol else [])])
        self._unreturned |= {answer.get("symbol", ""): answer for answer in self._exchange(f"{line}\n".encode())}

    def close(self) -> None:
        """Ends the process, which first saves its state. Raises TrainerError where that fails."""
        if not self._end.alive:
            return
        self._end()
        with self._said:
            self._said.seek(0)
            message = relay(self._said, self._display.show)
        if self._process.returncode:
            raise failure(self._process.returncode, message)

    def _rows(self, table: pa.Table) -> bytes:
        text = io.BytesIO()
        if len(table):
            tables.write_csv(arranged(table, self._header) if self._header else table, text, header=not self._header)
            self._header = self._header or table.column_names
        return text.getvalue()

    def _send(self, lines: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, and the reader says why
            self._process.stdin.write(lines + b"sync\n")
            self._process.stdin.flush()

    def _receive(self) -> list[dict[str, Any]] | None:
        """All up to the echo of `sync`, or None where the process has ended."""
        assert self._process.stdout
        replies: list[dict[str, Any]] = []
        for line in self._process.stdout:
            reply = json.loads(line.decode(errors="replace"))
            if "sync" in reply:
                return replies
            replies.append(reply)
        return None

    def _exchange(self, lines: bytes) -> list[dict[str, Any]]:
        with self._lock:
            if not self._end.alive:
                raise TrainerError("this policy is closed: start another with live()")
            # Written beside the reading, since a long history fills both pipes.
            writer = threading.Thread(target=self._send, args=(lines,), daemon=True)
            writer.start()
            try:
                replies = self._receive()
            except BaseException:
                self._process.kill()  # or the next bar would get this one's answer
                writer.join()
                with suppress(TrainerError):
                    self.close()
                raise
            writer.join()
            if replies is None:
                self.close()
                raise TrainerError("the trainer ended before it had answered")
        for reply in replies:
            if reply.get("refused"):
                raise InputError(reply["note"])
            if "note" in reply:
                self._display.show(f"note: {in_frame_terms(reply['note'])}")
        return [reply for reply in replies if "action" in reply]
