"""Bars as the trainer takes them: by path. A frame is kept as a file beside the results that come from it."""

import filecmp
import glob
import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import pyarrow as pa

from .. import InputError, partitions, tables
from ..places import KEPT_FRAME
from .arguments import PathLike, absolute, sets

if TYPE_CHECKING:
    import pandas as pd

OUR_TEXT = {"data.encoding": "UTF-8"}


class ArrowFrame(Protocol):
    """A frame of Polars, pyarrow, DuckDB and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect(self) -> ArrowFrame: ...


Frame: TypeAlias = "pd.DataFrame | ArrowFrame | LazyFrame"
Bars: TypeAlias = "Frame | PathLike | Sequence[PathLike]"


class BarFiles(NamedTuple):
    paths: list[Path]
    zone: str | None = None  # that their times carry, which CSV cannot name
    written: bool = False  # by us

    @property
    def reading(self) -> list[str]:
        """To follow the user's settings, whose data.encoding is that of a vendor's files."""
        return sets(OUR_TEXT) if self.written else []


def paths_of(bars: object) -> list[Path] | None:
    """None where the bars are not given by path."""
    items: Sequence[Any] = bars if isinstance(bars, list | tuple) else [bars]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [absolute(item) for item in items]
    return None


def zone_in(path: Path) -> str | None:
    """Of a Parquet or Feather file, or of the first that a pattern matches. The trainer reports a damaged one."""
    import pyarrow.parquet

    with suppress(pa.ArrowException, OSError, ValueError):
        first = path if path.exists() else Path(min(glob.glob(str(path))))
        if first.is_file():  # a pipe can be read only once
            with first.open("rb") as file:
                parquet = file.read(4) == b"PAR1"
                return tables.zone_of(pyarrow.parquet.read_schema(file) if parquet else pa.ipc.open_file(file).schema)
    return None


def digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()[:16]


def keep_frame(table: pa.Table, folder: Path) -> tuple[Path, bool]:
    """Names the file by its contents, so that it replaces nothing. Also says whether it is new."""
    scratch = folder / f".bars-{uuid.uuid4().hex}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch.open("xb") as file:
            tables.write_csv(table, file)
            file.flush()
            os.fsync(file.fileno())
        path = folder / f"bars-{digest(scratch)}.csv"
        if not os.path.lexists(path):
            return scratch.rename(path), True
        if not filecmp.cmp(scratch, path, shallow=False):
            raise InputError(f"{path} no longer holds the bars that it is named after: move it away")
        return path, False
    except OSError as error:
        raise InputError(f"cannot keep the frame's bars in {folder}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def is_used(kept: Path) -> bool:
    return any(kept.name.encode() in config.read_bytes() for config in kept.parent.rglob("config.ini"))


@contextmanager
def as_files(bars: "Bars | None", folder: Path) -> Iterator[BarFiles]:
    """The bars' paths, or none for None. A folder of Parquet is read as a frame.

    Where the work fails before it has used a frame, nothing is left behind.
    """
    paths = [] if bars is None else paths_of(bars)
    if paths is None:
        table = tables.from_frame(bars)
    elif len(paths) == 1 and partitions.files_in(paths[0]):
        table = tables.from_folder(paths[0])
    else:
        yield BarFiles(paths, zone_in(paths[0]) if paths else None)
        return
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    kept, new = keep_frame(table, folder)
    try:
        yield BarFiles([kept], tables.zone_of(table.schema), written=True)
    except BaseException:
        with suppress(OSError):
            if new and not is_used(kept):
                kept.unlink()
            for each in made:
                each.rmdir()
        raise


def file_name(setting: str) -> str:
    return setting.rpartition("/")[2]


def is_kept_frame(setting: str) -> bool:
    return bool(re.fullmatch(KEPT_FRAME, file_name(setting)))


def moved_frame(setting: str, folder: Path) -> list[Path]:
    """Where the frame that `data.file` names lies now: the run's folder, or its sweep's, may have been moved."""
    places = [each / file_name(setting) for each in (folder, *folder.parents)] if is_kept_frame(setting) else []
    return [path for path in places if path.is_file()][:1]


def data_file(paths: list[Path]) -> dict[str, object]:
    return {"data.file": paths} if paths else {}
