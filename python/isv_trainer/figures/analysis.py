"""From a folder to the evidence on each case's winner."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from .. import InputError
from ..folders.cells import Cells, Markets, on_shared_cells, read_cells
from ..folders.files import YEAR
from ..folders.runs import Grid, Run
from ..folders.study import Study
from ..maths import stats
from ..maths.resample import Sums
from ..maths.stats import Array
from .curves import Calendar, growth_by_fold, join_cells, record_seeds, was_ruined
from .evidence import Evidence, weigh

OVERFITTING_BLOCKS = 16


@dataclass
class Configuration:
    """A point of the grid. Figures are interquartile means over the seeds that finished, and NaN where none did."""

    grid: Grid
    seeds: dict[int, list[Run]]
    validation_return: float
    total_return: float = nan
    yearly_sharpe: float = nan
    cell_times: Array | None = None
    cell_returns: Array | None = None  # the mean over seeds

    @property
    def ruined(self) -> list[str]:
        return [run.name for folds in self.seeds.values() for run in folds if was_ruined(run)]

    def note(self, seeds: list[Cells]) -> None:
        """Keeps what is needed of its seeds' cells."""
        if len({(each.bars, each.time[-1]) for each in seeds}) > 1:
            folder = next(iter(self.seeds.values()))[0].folder
            raise InputError(f"{folder}: this configuration's other seeds were tested on other bars")
        seeds = on_shared_cells(seeds)
        time, cells = seeds[0].time, [each.series["policy"] for each in seeds]
        bars_a_year = stats.ratio(Sums(*cells[0]).n[1:].sum() * YEAR, time[-1] - time[0], nan)
        self.total_return = float(stats.iqm(np.array([growth_by_fold(each)[-1] - 1 for each in self.seeds.values()])))
        self.yearly_sharpe = float(stats.iqm(Sums(*np.sum(cells, axis=2).T).sharpe()) * np.sqrt(bars_a_year))
        self.cell_times = time
        self.cell_returns = np.mean([Sums(*each).y for each in cells], axis=0)


@dataclass
class Case:
    """The configurations that share their costs and size. A grid over neither has one case."""

    terms: Grid
    configurations: list[Configuration]  # best on validation first
    overfitting: float = nan
    evidence: Evidence | None = None  # None where no seed of the winner has traded all its folds
    ensemble: Evidence | None = None

    @property
    def chosen(self) -> Configuration:
        return self.configurations[0]


@dataclass
class Analysis:
    study: Study
    prior_trials: int
    cases: list[Case]  # the dearest first

    @property
    def case(self) -> Case:
        """The one that the verdict is about. It is fixed beforehand, so that no result picks it."""
        return self.cases[0]

    @property
    def configurations(self) -> list[Configuration]:
        return [each for case in self.cases for each in case.configurations]

    @property
    def trials(self) -> int:
        return own_trials(self.study) + self.prior_trials


def own_trials(study: Study) -> int:
    return len(study.grids) + study.earlier_trials


def cases_of(study: Study) -> list[Case]:
    cases: dict[Grid, Case] = {}
    for each in study.ranking:
        configuration = Configuration(each.grid, study.finished_seeds(each.grid), each.validation_return)
        cases.setdefault(each.case, Case(each.case, [])).configurations.append(configuration)
    return list(cases.values())


def overfitting(configurations: list[Configuration]) -> float:
    """Over the test time that all configurations share, cut into blocks of equally many bars."""
    found = [(c.cell_times, c.cell_returns) for c in configurations if c.cell_times is not None]
    if len(found) < 2:
        return nan
    shared = found[0][0]
    shared = shared[(shared >= max(time[0] for time, _ in found)) & (shared <= min(time[-1] for time, _ in found))]
    if len(shared) < OVERFITTING_BLOCKS:
        return nan
    edges = np.quantile(shared, np.linspace(0, 1, OVERFITTING_BLOCKS + 1))
    scores = [np.histogram(time, edges, weights=returns)[0] for time, returns in found]
    return stats.overfitting_probability(np.array(scores, dtype=float).T)


def sharpe_by_luck(case: Case, trials: int, calendar: Calendar) -> float:
    """The daily Sharpe ratio to beat. Trials vary at least as chance makes them, however alike the grid's came out."""
    days = len(calendar.day_ends)
    days_a_year = calendar.days_a_year
    ratios = [each.yearly_sharpe for each in case.configurations if np.isfinite(each.yearly_sharpe)]
    variance = max(float(np.var(ratios, ddof=1)) / days_a_year if len(ratios) > 1 else 0.0, 1 / max(days - 1, 1))
    return sqrt(variance) * stats.best_by_luck(trials)


def weigh_case(analysis: Analysis, case: Case, markets: Markets) -> None:
    for other in case.configurations[1:]:
        if other.seeds:
            other.note(
                [join_cells(folds, [read_cells(run, markets) for run in folds]) for folds in other.seeds.values()]
            )
    if not case.chosen.seeds:
        return
    calendar, records = record_seeds(case.chosen.seeds, markets)
    case.chosen.note([record.cells for record in records.values()])
    by_luck = sharpe_by_luck(case, analysis.trials, calendar)
    case.overfitting = overfitting(case.configurations)
    case.evidence = weigh(calendar, records, analysis.trials, by_luck)
    if ensemble := analysis.study.ensemble(case.chosen.grid):
        case.ensemble = weigh(*record_seeds({0: [ensemble]}, markets), analysis.trials, by_luck)


def analyse(study: Study, prior_trials: int) -> Analysis:
    """Runs that are not one experiment are left unread: no figure over them would mean anything."""
    analysis, markets = Analysis(study, prior_trials, cases_of(study)), Markets()
    if not study.differences:
        for case in analysis.cases:
            weigh_case(analysis, case, markets)
    return analysis
