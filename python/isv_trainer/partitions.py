"""A folder of Parquet files, whose subfolders may stand for columns as Hive's do: symbol=AAA/year=2021/0.parquet."""

import glob
import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

MISSING = "__HIVE_DEFAULT_PARTITION__"


def files_in(folder: Path) -> list[Path]:
    """Writers keep their own records under names that start with _ or a point."""
    found = folder.rglob("*.parquet") if folder.is_dir() else ()
    own = (path for path in found if not any(part[0] in "_." for part in path.relative_to(folder).parts))
    return sorted(path for path in own if path.is_file())


def columns_of(path: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in takewhile(lambda name: "=" in name, reversed(path.parent.parts)))
    return {unquote(name): None if value == MISSING else unquote(value) for name, value in pairs}


def as_pattern(path: str) -> str:
    """The trainer takes files and patterns, so a folder's files, where they lie at one depth, become a pattern."""
    depths = {len(file.relative_to(path).parts) for file in files_in(Path(path))} if path else set()
    return str(Path(glob.escape(path), "*/" * (depths.pop() - 1), "*.parquet")) if len(depths) == 1 else path


def with_patterns(words: list[str]) -> list[str]:
    """A command line, with a pattern for each such folder that it names as bars."""
    result = []
    for before, word in zip(["", *words], words, strict=False):
        if setting := re.fullmatch(r"(--data=|(?:--set=)?data\.file=)(.*)", word):
            result.append(setting[1] + as_pattern(setting[2]))
        else:
            result.append(as_pattern(word) if before == "--data" or (before and words[0] == "bars") else word)
    return result
