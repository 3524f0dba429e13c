"""Bars as the trainer takes them: by path. A frame is kept as a file beside the results that come from it."""

import filecmp
import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from .. import InputError, tables
from .arguments import PathLike, absolute

if TYPE_CHECKING:
    import pandas as pd


class ArrowFrame(Protocol):
    """A frame of Polars, pyarrow, DuckDB and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect(self) -> ArrowFrame: ...


Frame: TypeAlias = "pd.DataFrame | ArrowFrame | LazyFrame"
Bars: TypeAlias = "Frame | PathLike | Sequence[PathLike]"

KEPT_FRAME = re.compile(r"bars-[0-9a-f]{16}\.csv")


def paths_of(bars: object) -> list[Path] | None:
    """None where the bars are not given by path."""
    items: Sequence[Any] = bars if isinstance(bars, list | tuple) else [bars]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [absolute(item) for item in items]
    return None


def digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()[:16]


def keep_frame(frame: object, folder: Path) -> tuple[Path, bool]:
    """Names the file by its contents, so that it replaces nothing. Also says whether it is new."""
    table = tables.from_frame(frame)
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
def as_files(bars: "Bars | None", folder: Path) -> Iterator[list[Path]]:
    """The bars' paths, or none for None. Where the work fails before it has used a frame, nothing is left behind."""
    paths = [] if bars is None else paths_of(bars)
    if paths is not None:
        yield paths
        return
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    kept, new = keep_frame(bars, folder)
    try:
        yield [kept]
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
    return bool(KEPT_FRAME.fullmatch(file_name(setting)))


def moved_frame(setting: str, folder: Path) -> list[Path]:
    """Where the frame that `data.file` names lies now: the run's folder, or its sweep's, may have been moved."""
    places = [each / file_name(setting) for each in (folder, *folder.parents)] if is_kept_frame(setting) else []
    return [path for path in places if path.is_file()][:1]


def data_file(paths: list[Path]) -> dict[str, object]:
    return {"data.file": paths} if paths else {}
