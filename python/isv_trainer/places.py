"""The trainer's messages about a frame, without the file and the line through which the frame reached it."""

import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

KEPT_FRAME = r"bars-[0-9a-f]{16}\.csv"
FILE = rf"(?P<file>(?<![^\s\"'(=])/(?:(?! /).)*?/{KEPT_FRAME}|{KEPT_FRAME})"
PLACE = re.compile(rf"(?P<at>at )?(?:line (?P<line>\d+) of )?{FILE}(?::(?P<after>\d+))?")
SYMBOLS = {"symbol", "ticker", "tic", "instrument", "permno", "code"}
TIMES = {"time", "date", "datetime", "timestamp"}


def bar_at(path: str, line: int) -> str:
    """Its symbol and time, or nothing where they cannot be told."""
    if line < 2:
        return ""
    with suppress(pa.ArrowException, OSError):
        read = pyarrow.csv.ReadOptions(use_threads=False, skip_rows_after_names=line - 2)
        schema = pyarrow.csv.open_csv(path, read).schema
        symbols = [each.name for each in schema if each.name.casefold() in SYMBOLS]
        times = [each.name for each in schema if each.name.casefold() in TIMES or pa.types.is_temporal(each.type)]
        if names := symbols[:1] + times[:1]:
            convert = pyarrow.csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string()))
            for batch in pyarrow.csv.open_csv(path, read, convert_options=convert):
                if len(batch):
                    cells = (column[0].as_py() for column in batch.columns)
                    return ", ".join(re.sub(r" 00:00:00$", "", cell) for cell in cells if cell)
    return ""


def as_row(place: re.Match[str]) -> str:
    row = int(place[1] or place[2]) - 1
    if place[1]:
        return f"at row {row} of " if row else "in "
    return f", row {row}" if row else ""


def in_frame_terms(message: str) -> str:
    """Where the message does not give the bar's date itself, the bar is looked up."""
    dated = re.search(r"\d{4}-\d\d-\d\d", PLACE.sub("", message))

    def named(place: re.Match[str]) -> str:
        line = int(place["line"] or place["after"] or 0)
        if not line and "/" in place["file"] and not Path(place["file"]).exists():
            return place[0]  # that a stored run has lost it is the message
        bar = "" if dated else bar_at(place["file"], line)
        return ("in " if place["at"] else "") + "the frame" + (f" ({bar})" if bar else "")

    message = re.sub(r"standard input:\d+: | at line \d+ of standard input", "", PLACE.sub(named, message))
    # The lines of a converted file follow a header.
    converted = r"at line (\d+) of (?=(?:(?! /).)*?\.(?:parquet|feather|arrow)\b)|(?<=\.parquet|\.feather):(\d+)"
    return re.sub(converted, as_row, message)
