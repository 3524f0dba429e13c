"""Frames, Parquet and Feather as the CSV that the trainer reads. What the columns mean is the trainer's to say."""

import codecs
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from . import InputError, partitions
from .places import TIMES

if TYPE_CHECKING:
    import pandas as pd

# The trainer takes an unnamed first column for the index that pandas writes.
INDEX = ""
PRICES = {"open", "high", "low", "close"}


def field_level(columns: "pd.Index[Any]") -> int:
    """Which of two levels holds Open, High and so on: yfinance's `group_by` puts it first or second."""
    levels = [level for level in range(2) if "close" in {str(name).lower() for name in columns.unique(level)}]
    if columns.nlevels != 2 or len(levels) != 1:
        raise InputError(
            f"the frame's columns have {columns.nlevels} levels: give it one, or two of which one holds Open, High, "
            "Low and Close and the other the symbols"
        )
    return levels[0]


def stack_symbols(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Two levels of columns in long format. A column that was added under no symbol goes to all of them."""
    import pandas as pd

    level = field_level(frame.columns)
    pairs = [(pair[level], pair[1 - level]) for pair in frame.columns]
    symbols = list(dict.fromkeys(symbol for name, symbol in pairs if name != "" and symbol != ""))
    common = {name or symbol: place for place, (name, symbol) in enumerate(pairs) if name == "" or symbol == ""}
    own: dict[Any, dict[Any, int]] = {symbol: {} for symbol in symbols}
    for place, (name, symbol) in enumerate(pairs):
        if name != "" and symbol != "" and own[symbol].setdefault(name, place) != place:
            raise InputError(f"the frame has the column {name} of {symbol} twice")

    parts = []
    for symbol, columns in own.items():
        places = common | columns
        listed = frame.iloc[:, list(columns.values())].notna().any(axis=1).to_numpy()
        part = frame.iloc[listed, list(places.values())].set_axis(list(places), axis=1)
        parts.append(part.assign(symbol=str(symbol)))
    if not parts:
        raise InputError("the frame's second level of columns names no symbol")
    return pd.concat(parts)


def cell_text(value: object) -> str:
    """Of a Python object. A flag is 1 or 0."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def from_series(values: "pd.Series[Any] | pd.Index[Any]") -> pa.Array:
    import pandas as pd

    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    if values.dtype == object and pd.api.types.infer_dtype(values) == "datetime":
        zones = {str(value.tzinfo) for value in values.dropna()}
        if len(zones) == 1 and zones != {"None"}:  # as text, they would lose their zone's name
            with suppress(ValueError):  # out of pandas' range
                values = pd.DatetimeIndex(values)
    # Objects, which may be of several kinds, and types that Arrow lacks are spelt as `to_csv` spells them.
    with suppress(pa.ArrowException, TypeError, OverflowError):
        if values.dtype != object:
            array = pa.array(values, from_pandas=True)
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    missing = pd.Index(values).isna()
    return pa.array(
        [None if absent else cell_text(value) for value, absent in zip(values, missing, strict=True)], pa.string()
    )


def from_pandas(frame: "pd.DataFrame") -> pa.Table:
    import pandas as pd

    if frame.columns.nlevels > 1:
        frame = stack_symbols(frame)
    names = [str(name) for name in frame.columns]
    columns = [from_series(frame.iloc[:, place]) for place in range(len(names))]
    for level in reversed(range(frame.index.nlevels)):
        values = frame.index.get_level_values(level)
        if values.name is None and isinstance(values, pd.RangeIndex):
            continue
        column = from_series(values)
        name = INDEX if values.name is None else str(values.name)
        if name == INDEX and frame.index.nlevels > 1:
            name = "time" if pa.types.is_temporal(column.type) else "symbol"
        # `set_index(..., drop=False)` leaves the column there twice.
        if not any(name in (INDEX, other) and column.equals(twin) for other, twin in zip(names, columns, strict=True)):
            names.insert(0, name)
            columns.insert(0, column)
    return pa.table(columns, names=names)


def from_frame(frame: object) -> pa.Table:
    """Takes pandas, Polars, and whatever else offers Arrow's stream interface."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame):
        return from_pandas(frame)
    if polars and isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__") or (pandas and isinstance(frame, pandas.Series)):
        raise TypeError(f"bars must be a data frame or a path, not {type(frame).__name__}")
    return pa.table(frame)


def from_file(file: IO[bytes]) -> pa.Table:
    parquet = file.read(4) == b"PAR1"
    file.seek(0)
    if parquet:
        from pyarrow.parquet import ParquetFile

        table = ParquetFile(file).read(use_threads=False)
    else:
        from pyarrow.feather import read_table

        table = read_table(file, use_threads=False)
    # Only pandas can put an index, levels of columns or periods together again, and it takes a while to import.
    saved = json.loads((table.schema.metadata or {}).get(b"pandas", b"{}"))
    indexed = any(isinstance(index, str) or index["name"] for index in saved.get("index_columns", []))
    periods = any(column["numpy_type"].startswith("period") for column in saved.get("columns", []))
    if indexed or periods or len(saved.get("column_indexes", [])) > 1:
        import pandas.core.arrays.arrow.extension_types  # type: ignore[import-not-found]  # noqa: F401

        return from_pandas(table.to_pandas(use_threads=False))
    return table


def from_path(file: IO[bytes], path: Path) -> pa.Table:
    """With the columns that the names of its folders stand for."""
    table = from_file(file)
    for name, value in partitions.columns_of(path).items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def from_folder(folder: Path) -> pa.Table:
    parts = []
    try:
        for path in partitions.files_in(folder):
            with path.open("rb") as file:
                parts.append(from_path(file, path))
        path = folder
        return pa.concat_tables(parts, promote_options="permissive")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: it cannot be read as Parquet: {error}") from None


def zone_of(schema: pa.Schema) -> str | None:
    """Of the bars' times: the column that is named so, or else the first that holds times."""
    times = [each for each in schema if pa.types.is_timestamp(each.type) or pa.types.is_date(each.type)]
    named = [each for each in times if each.name.casefold() in {INDEX, "__index_level_0__", *TIMES}]
    return next((getattr(each.type, "tz", None) for each in named + times), None)


def printable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that Arrow's writer spells as the trainer reads it. Raises where there is none."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        decoded = [printable(pa.chunked_array([part.dictionary])).take(part.indices) for part in column.chunks]
        return pa.chunked_array([chunk for part in decoded for chunk in part.chunks], None if decoded else pa.null())
    if types.is_timestamp(kind):
        zone = kind.tz and "UTC"
        with suppress(pa.ArrowInvalid):  # where a time has a fraction of a second
            return column.cast(pa.timestamp("s", zone))
        return column.cast(pa.timestamp(kind.unit, zone))
    if types.is_duration(kind):  # a time of day, beside a column of dates
        return column.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.time64("us"))
    if types.is_boolean(kind):
        return column.cast(pa.int8())
    if types.is_primitive(kind) or types.is_decimal(kind) or types.is_null(kind):
        column[:0].cast(pa.string())
        return column
    from pyarrow.compute import replace_substring_regex

    return replace_substring_regex(column.cast(pa.large_string()), r"[\r\n\x00]", " ")  # text, or bytes that are UTF-8


def printable_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """A column that cannot be read has its type in each cell, so that the trainer names it if it needs it."""
    columns, unreadable = [], {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(printable(column))
        except pa.ArrowException:
            unreadable[name] = column.type
            columns.append(pa.repeat(f"unreadable {str(column.type).partition('<')[0]}", len(column)))
    if PRICES & {name.strip().casefold() for name in unreadable}:
        named = ", ".join(f"{name} is {kind}" for name, kind in unreadable.items())
        raise InputError(f"the prices are of a type that cannot be read: {named}. Convert them to numbers")
    return columns


def write_csv(table: pa.Table, file: IO[bytes], header: bool = True) -> None:
    """Each number gets the shortest digits that read back to it."""
    names = [" ".join(name.splitlines()) for name in table.column_names]
    numbered = names == [str(place) for place in range(len(names))]  # as read from a file without a header
    options = pyarrow.csv.WriteOptions(include_header=header and not numbered)
    pyarrow.csv.write_csv(pa.table(printable_columns(table), names=names), file, options)


def convert() -> None:
    """What the trainer runs on a Parquet or Feather file: from standard input to CSV on standard output."""
    try:
        table = from_path(sys.stdin.buffer, Path("/dev/stdin").resolve())
        sys.stdout.buffer.write(codecs.BOM_UTF8)  # which overrules data.encoding
        write_csv(table, sys.stdout.buffer)
    except InputError as error:
        sys.exit(" ".join(str(error).split()))
    except (pa.ArrowException, OSError) as error:
        sys.exit(f"it cannot be read as Parquet or Feather: {' '.join(str(error).split())}")
