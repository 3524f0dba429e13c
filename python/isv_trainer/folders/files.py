"""The kinds of file in a folder, each read so that damage is named with the file and the cause."""

import configparser
import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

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
    except KeyError as error:
        raise InputError(f"{path}: it lacks {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError, configparser.Error, csv.Error) as error:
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


def read_rows(path: Path) -> list[dict[str, str]]:
    """Of a small CSV file."""
    with reading(path), path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.DictReader(file, restval=""))


def plain(cell: str) -> str:
    """The trainer writes text that a spreadsheet would take for a formula after an apostrophe."""
    return cell[1:] if re.match(r"'[-+=@\t\r]", cell) else cell


def read_trace(path: Path) -> Table:
    """The columns of metrics.csv or isv.csv, or none before the first epoch's end. An empty cell is NaN."""
    with reading(path):
        # What follows the last line break is a row that a live run is still writing.
        lines = path.read_text(encoding="utf-8-sig").split("\n")[:-1] if path.exists() else []
        if len(lines) < 2:
            return {}
        rows = np.array([[float(cell or "nan") for cell in line.split(",")] for line in lines[1:]])
        return dict(zip(lines[0].split(","), rows.T, strict=True))


def parse_columns(header: str, source: Path | list[str], names: list[str]) -> Table:
    """Numbers, and `time` in seconds. The source begins with the header; by its path, NumPy reads in large pieces."""
    place = {name: index for index, name in enumerate(header.strip().split(","))}
    kinds = np.dtype([(name, "S32" if name == "time" else "f8") for name in names])
    columns = [place[name] for name in names]
    if isinstance(source, list) and len(source) < 2:
        raise ValueError("it has no rows")
    rows = np.loadtxt(source, kinds, None, ",", skiprows=1, usecols=columns, ndmin=1, encoding="latin-1")
    table = {name: rows[name].copy() for name in names if name != "time"}
    if not all(np.isfinite(column).all() for column in table.values()):
        raise ValueError("it holds a number that is not finite")
    if "time" in names:
        table["time"] = np.char.rstrip(rows["time"], b"Z").astype("datetime64[ms]").astype(np.int64) / 1000
    return table


def read_columns(path: Path, names: list[str]) -> Table:
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline()
        return parse_columns(header, path if file.readline().strip() else [header], names)
