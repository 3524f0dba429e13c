"""Python's values as words of the trainer's command line."""

import datetime
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from .. import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, Any]
Time: TypeAlias = str | datetime.date


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().absolute()


def several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def spell(value: Any) -> str:
    """Text goes as it is, so that it means what it would after --set."""
    if value is None:
        return "none"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return quoted(str(absolute(value)))
    if isinstance(value, Mapping):  # a benchmark's mix
        return spell([f"{symbol}={share}" for symbol, share in value.items()])
    if several(value):
        items = sorted(value) if isinstance(value, set | frozenset) else value
        return ",".join(quoted(item) if isinstance(item, str) and "," in item else spell(item) for item in items)
    return str(value)


def flat(settings: Settings | None) -> dict[str, Any]:
    """{"market": {"lot": 1}} as {"market.lot": 1}."""
    result: dict[str, Any] = {}
    for name, value in (settings or {}).items():
        is_section = isinstance(value, Mapping) and "." not in name
        result |= {f"{name}.{key}": item for key, item in value.items()} if is_section else {name: value}
    return result


def sets(settings: Settings | None) -> list[str]:
    return [f"--set={name}={spell(value)}" for name, value in flat(settings).items()]


def grids(grid: Settings | None) -> list[str]:
    words = []
    for name, values in flat(grid).items():
        if not several(values):
            raise InputError(f"grid: {name} needs a list of values, such as [{values!r}]")
        spelt = [spell(value) for value in values]
        words.append(f"--grid={name}=" + ",".join(quoted(text) if "," in text or not text else text for text in spelt))
    return words


def seed_list(seeds: Iterable[int] | str) -> str:
    if isinstance(seeds, int):
        raise InputError(f"seeds must list them: range(1, {seeds + 1}) for that many, or [{seeds}] for that one")
    if isinstance(seeds, range) and seeds.step == 1 and seeds:
        return f"{seeds[0]}-{seeds[-1]}"
    return spell(seeds)


def flags(**options: object) -> list[str]:
    """`--name` for each that is True, and `--name=value` for each other that is given."""
    given = {name.rstrip("_").replace("_", "-"): value for name, value in options.items()}
    return [
        f"--{name}" if value is True else f"--{name}={absolute(value) if isinstance(value, Path) else spell(value)}"
        for name, value in given.items()
        if value is not None and value is not False
    ]
