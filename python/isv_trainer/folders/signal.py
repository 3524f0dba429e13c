"""What summary.json says of the user's own signal."""

from dataclasses import dataclass
from math import nan

from .files import reading
from .runs import Run

RANGES = ("train", "validation", "test")


@dataclass(frozen=True)
class SignalSkill:
    column: str
    correlations: dict[str, float]  # with the move that a decision earns, in each range; NaN where it has no values
    far_better_in: str | None  # than in the test


def read_skill(run: Run) -> SignalSkill | None:
    if not (found := run.summary.get("signal")):
        return None
    with reading(run.folder / "summary.json"):
        given = {name: found[name]["correlation"] for name in RANGES}
        correlations = {name: nan if value is None else float(value) for name, value in given.items()}
        return SignalSkill(str(found["column"]), correlations, found["far_better_in"])
