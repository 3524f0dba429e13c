"""What a verdict on the user's own signal has to add."""

from ..figures.evidence import Evidence
from ..folders.signal import SignalSkill, read_skill
from .words import fixed

UNKNOWN_FIT = (
    "Nothing here can tell which bars your model was fitted or chosen on. This verdict holds only if it saw none of "
    "the test bars."
)
CONSEQUENCES = {
    "train": "as a model is on the bars that it was fitted on: expect no more of it than the test shows",
    "validation": "as a model is on the bars that it was fitted on. Then validation overrates it, and a forecast is "
    "traded more than it deserves: fit it on earlier bars",
}


def skills(evidence: Evidence) -> list[SignalSkill]:
    """One for each fold."""
    return [skill for run in evidence.sample.folds if (skill := read_skill(run))]


def far_better(skill: SignalSkill) -> str:
    before = skill.far_better_in or ""
    figures = [fixed(skill.correlations[name], 3, "+") for name in (before, "test")]
    return (
        f'"{skill.column}" was far better in the {"training" if before == "train" else before} range than in the test, '
        f"with a correlation of {figures[0]} against {figures[1]}, {CONSEQUENCES[before]}."
    )


def notes(evidence: Evidence) -> list[str]:
    if not (found := skills(evidence)):
        return []
    said = [UNKNOWN_FIT, *[far_better(skill) for skill in found if skill.far_better_in in CONSEQUENCES][:1]]
    if any(run.kept_out and run.summary.get("validation_t") is not None for run in evidence.runs):
        said.append("The signal's t on validation kept it out of the market. fold.min_t = none trades it all the same.")
    return said
