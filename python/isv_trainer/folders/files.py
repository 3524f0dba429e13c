"""The kinds of file in a folder, each read so that damage is named with the file and the cause."""

import configparser
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .. import InputError
from ..maths.stats import Array

NEWEST_VERSION = 2
DAY = 86400
YEAR = 365.25 * DAY

Table = dict[str, Array]


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turns whatever a damaged file makes a parser raise into an error that names the file."""
    try:
        yield path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'cannot be read'}") from error
    except pa.ArrowKeyError as error:
        raise InputError(f"{path}: it lacks {str(error).split()[1]}") from error  # "Column 'x' in include_columns …"
    except KeyError as error:
        raise InputError(f"{path}: it lacks {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError, configparser.Error, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}") from error


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_bytes())
        if not content["format"].startswith("isv-trainer-"):
            raise ValueError("ISV Trainer did not write it")
        if (version := content["format_version"]) > NEWEST_VERSION:
            raise ValueError(f"a newer ISV Trainer wrote it: its format is version {version}, not {NEWEST_VERSION}")
        return content


def read_settings(path: Path) -> dict[str, str]:
    """A config.ini that the trainer wrote, by `section.key`."""
    with reading(path):
        parser = configparser.ConfigParser(interpolation=None, delimiters=("=",), strict=False)
        parser.read_string(path.read_text(encoding="utf-8-sig", errors="replace"))
        return {f"{name}.{key}": unquote(text) for name in parser.sections() for key, text in parser[name].items()}


def unquote(text: str) -> str:
    """Also drops a comment that the user has put after the value."""
    if quoted := re.match(r'"((?:[^"]|"")*)"\s*(?:[;#].*)?$', text):
        return quoted[1].replace('""', '"')
    return re.split(r"(?:^|\s)[;#]", text)[0].strip()


def read_csv(file: IO[bytes], types: dict[str, pa.DataType], others: bool = False) -> pa.Table:
    """The columns that `types` names, and with `others` the rest too. Only an empty cell is missing."""
    options = pyarrow.csv.ConvertOptions(
        column_types=types, include_columns=[] if others else types, null_values=[""], true_values=[], false_values=[]
    )
    # Its callers read several files at once, and its own threads would hold all of a file in memory.
    return pyarrow.csv.read_csv(file, pyarrow.csv.ReadOptions(use_threads=False), convert_options=options)


def read_small_csv(text: bytes, kind: pa.DataType) -> pa.Table:
    """With every column of one type."""
    names = read_csv(pa.BufferReader(text), {}, others=True).column_names
    return read_csv(pa.BufferReader(text), dict.fromkeys(names, kind))


def read_rows(path: Path) -> list[dict[str, str]]:
    with reading(path):
        return read_small_csv(path.read_bytes().decode(errors="replace").encode(), pa.string()).to_pylist()


def plain(cell: str) -> str:
    """The trainer writes text that a spreadsheet would take for a formula after an apostrophe."""
    return cell[1:] if re.match(r"'[-+=@\t\r]", cell) else cell


def read_trace(path: Path) -> Table:
    """The columns of metrics.csv or isv.csv, or none before the first epoch's end. An empty cell is NaN."""
    with reading(path):
        # What follows the last line break is a row that a live run is still writing.
        text = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
        if b"\n" not in text:
            return {}
        table = read_small_csv(text, pa.float64())
        return {name: table[name].to_numpy() for name in table.column_names}


def column_types(names: list[str]) -> dict[str, pa.DataType]:
    return {name: pa.timestamp("ms", "UTC") if name == "time" else pa.float64() for name in names}


def numbers(table: pa.Table, names: list[str]) -> Table:
    """All finite, with `time` in seconds."""
    if not len(table):
        raise ValueError("it has no rows")
    columns = {name: table[name].to_numpy() for name in names}
    if not all(np.isfinite(column).all() for column in columns.values()):
        raise ValueError("it holds a number that is not finite")
    return {name: column.astype(float) / (1000 if name == "time" else 1) for name, column in columns.items()}


def read_columns(path: Path, names: list[str]) -> Table:
    with reading(path), path.open("rb") as file:
        return numbers(read_csv(file, column_types(names)), names)
