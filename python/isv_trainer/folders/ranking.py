"""The order of a sweep's configurations: case by case, the dearest first, and within a case the best on validation.

The rule is the trainer's, in trainer/sweep/winner.h, and comes here in ranking.json. A sweep of format 1 has no such
file, so `rank_unranked` works that order out for it; a test holds the two together.
"""

from dataclasses import dataclass
from math import inf, isnan, nan
from pathlib import Path

import numpy as np

from ..maths import stats
from .files import read_json, reading
from .runs import Grid, Run

CHOICES = ("market.allow_short", "market.session", "market.session_zone", "risk.hedge")
SIZES = ("risk.", "market.capital", "market.multiplier", "market.lot")


@dataclass(frozen=True)
class Ranked:
    grid: Grid
    case: Grid  # the part of the grid that is about costs and size, and so is no choice
    validation_return: float


def read_ranking(path: Path, grids: list[Grid]) -> list[Ranked] | None:
    """None where there is none, or only that of a sweep which has since grown."""
    if not path.exists():
        return None
    with reading(path):
        found = read_json(path)
        spelt = {frozenset(grid): grid for grid in grids}
        scores = {frozenset(each["grid"].items()): each["validation_return"] for each in found["configurations"]}
        if scores.keys() != spelt.keys():
            return None
        return [
            Ranked(
                spelt[grid],
                tuple(pair for pair in spelt[grid] if pair[0] in found["case_keys"]),
                nan if score is None else float(score),
            )
            for grid, score in scores.items()
        ]


def amount(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return inf


def rank_unranked(finished: dict[Grid, dict[int, list[Run]]]) -> list[Ranked]:
    def place(each: Ranked) -> tuple[object, ...]:
        costs = [-amount(value) for key, value in each.case if not key.startswith(SIZES)]
        sizes = [amount(value) for key, value in each.case if key.startswith(SIZES)]
        return costs, sizes, each.case, inf if isnan(each.validation_return) else -each.validation_return

    ranked = []
    for grid, seeds in finished.items():
        case = tuple(pair for pair in grid if pair[0].startswith(("market.", "risk.")) and pair[0] not in CHOICES)
        scores = np.array([folds[0].validation_return for folds in seeds.values()])
        ranked.append(Ranked(grid, case, stats.iqm_of_defined(scores)))
    return sorted(ranked, key=place)
