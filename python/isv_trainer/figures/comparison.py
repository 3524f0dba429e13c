"""Sets studies of the same bars side by side, each against the first, on the same drawn histories."""

from dataclasses import dataclass

import numpy as np

from .. import InputError
from ..folders.study import Study
from ..maths import stats
from ..maths.resample import Bootstrap, Difference
from ..maths.stats import Array
from .analysis import Analysis, analyse, own_trials
from .evidence import Evidence, yearly_figures

SAME_MARKET = 0.99  # least correlation; a basket's return moves a little with its settings


@dataclass
class Contrast:
    """A study less the first."""

    differences: dict[str, Difference]
    deflated: float  # the probability that its Sharpe ratio is higher, allowing for every other trial


def analyse_together(studies: list[Study], prior_trials: int) -> list[Analysis]:
    """Each counts the others' configurations as trials."""
    folders = [study.folder.resolve() for study in studies]
    for study, folder in zip(studies, folders, strict=True):
        if folders.count(folder) > 1:
            raise InputError(f"{study.folder}: it is named twice")
    total = prior_trials + sum(map(own_trials, studies))
    return [analyse(study, total - own_trials(study)) for study in studies]


def evidence_of(analysis: Analysis) -> Evidence:
    if differences := analysis.study.differences:
        raise InputError(f"{analysis.study.folder}: its runs are not one experiment: {differences[0]}")
    if not analysis.case.evidence:
        raise InputError(f"{analysis.study.folder}: no seed has traded all its folds, so there is nothing to compare")
    return analysis.case.evidence


def require_same_bars(analysis: Analysis, first: Analysis) -> None:
    ours, theirs = evidence_of(analysis).calendar, evidence_of(first).calendar
    if not np.array_equal(ours.time, theirs.time):
        spans = [f"{len(each.time):,} from {each.time[0].astype('datetime64[s]')}Z" for each in (ours, theirs)]
        cause = f"{spans[0]}, against {spans[1]}. Give both the same fold.validation_end and fold.embargo_bars"
    elif ours.market @ theirs.market < SAME_MARKET * np.linalg.norm(ours.market) * np.linalg.norm(theirs.market):
        cause = "their times agree, and their prices do not"
        if evidence_of(analysis).named_benchmark != evidence_of(first).named_benchmark:
            cause = "their benchmarks differ. Give both the same market.benchmark"
    else:
        return
    raise InputError(f"{analysis.study.folder}: it was tested on other bars than {first.study.folder}: {cause}")


def on_cells(evidence: Evidence, ends: Array) -> Bootstrap:
    return Bootstrap([record.cells.regrouped(ends).series["policy"] for record in evidence.records.values()])


def contrast(analysis: Analysis, first: Analysis) -> Contrast:
    require_same_bars(analysis, first)
    ours, theirs = evidence_of(analysis), evidence_of(first)
    ends = min(ours.sample.cells.time, theirs.sample.cells.time, key=len)
    one, other = on_cells(ours, ends), on_cells(theirs, ends)
    figures = yearly_figures(ours.calendar.bars_a_year)
    differences = {name: one.less(other, figures[name]) for name in ("total_return", "alpha", "sharpe")}
    sharpe = differences["sharpe"]
    return Contrast(differences, stats.deflated_probability(sharpe.iqm, sharpe.standard_error, analysis.trials - 1))
