"""What a backtest found of whether its trades could have been made: their financing, the universe and slow columns."""

from dataclasses import dataclass

from .files import reading
from .runs import Run

MANY_INSTRUMENTS = 50  # of so many, some fail or leave in any honest history


@dataclass(frozen=True)
class Tradability:
    """A member is None where the files are older than its check, and the settings do not rule the fault out."""

    financing_stated: bool | None
    survivors: bool | None  # many instruments, of which none ends or leaves
    vanished: int | None  # long positions in instruments that vanished after a deep fall
    slow_columns: dict[str, int] | None  # each one's period, in bars


def from_settings(run: Run) -> Tradability:
    sides = ["long", "short"] if run.settings.get("market.allow_short") != "false" else ["long"]
    funded = all(run.number(f"market.funding_{side}") for side in sides) and not run.settings.get("market.instruments")
    instruments = run.summary.get("data", {}).get("instruments", MANY_INSTRUMENTS) if run.is_basket else 1
    synthetic = not run.settings.get("data.file") and run.settings.get("data.synthetic", "none") not in ("", "none")
    return Tradability(
        financing_stated=True if funded or synthetic else None,
        survivors=False if instruments < MANY_INSTRUMENTS else None,
        vanished=None if run.is_basket else 0,
        slow_columns=None if run.names("data.features") else {},
    )


def of_run(run: Run) -> Tradability:
    with reading(run.folder / "summary.json"):
        if "financing_stated" not in (found := run.summary.get("checks", {})):
            return from_settings(run)
        return Tradability(
            financing_stated=bool(found["financing_stated"]),
            survivors=bool(found["survivors"]),
            vanished=int(found["vanished"]),
            slow_columns={str(each["column"]): int(each["bars"]) for each in found["slow_columns"]},
        )


def read_tradability(runs: list[Run]) -> Tradability:
    """The worst over the runs. Whether the instruments are survivors is of the bars alone, so one run tells for all."""
    found = [of_run(run) for run in runs]
    stated = {each.financing_stated for each in found}
    vanished = [each.vanished for each in found if each.vanished is not None]
    slow = [each.slow_columns for each in found if each.slow_columns is not None]
    periods = dict(sorted(period for columns in slow for period in columns.items()))  # the longest of each stays
    return Tradability(
        financing_stated=None if None in stated else all(stated),
        survivors=max((each.survivors for each in found if each.survivors is not None), default=None),
        vanished=sum(vanished) if len(vanished) == len(found) else None,
        slow_columns=periods if len(slow) == len(found) else None,
    )
