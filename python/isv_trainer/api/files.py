"""The trainer's files as frames."""

from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from .. import InputError
from ..folders.files import plain, read_csv

TIMES = ("time", "entry_time", "exit_time")
TEXTS = ("symbol", "action", "forced", "side", "exit", "folder", "status", "fault", "weights_hash")
COUNTS = ("epoch", "step", "best_epoch", "seed", "fold", "bars", "trades", "roll")


def existing(path: Path) -> Path:
    if path.is_file():
        return path
    fault = path.with_name("fault.txt")
    if fault.is_file():
        raise InputError(f"{path} is missing, since the run failed: {fault.read_text(errors='replace').strip()}")
    if not path.with_name("summary.json").is_file():
        raise InputError(f"{path} is missing, since the run has not finished: resume() goes on with it")
    raise InputError(f"{path} is missing: a run without a test range has no backtest")


def read_frame(file: Path | IO[bytes], index: str | None = None) -> pd.DataFrame:
    """Numbers keep their bits, times are in UTC, and a symbol such as NA or 0700 stays text."""
    try:
        with existing(file).open("rb") if isinstance(file, Path) else file as source:
            table = read_csv(source, dict.fromkeys((*TEXTS, *TIMES), pa.string()), others=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: {error}") from None
    frame: pd.DataFrame = table.to_pandas()
    for name, kind in zip(table.column_names, table.schema.types, strict=True):
        if name in TIMES:
            frame[name] = pd.to_datetime(frame[name], utc=True)
        elif name == "symbol":
            frame[name] = frame[name].map({symbol: plain(symbol) for symbol in frame[name].unique()})
        elif pa.types.is_null(kind) or (pa.types.is_integer(kind) and name not in COUNTS):  # prices may be integers
            frame[name] = frame[name].astype(float)
    return frame.set_index(index) if index else frame
