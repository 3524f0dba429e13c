"""The tables that the terminal and the page share, and the text that the command prints."""

import numpy as np

from ..figures.analysis import Analysis, Case
from ..figures.evidence import Evidence
from ..folders.runs import label
from ..maths import stats
from .checks import Check
from .judgement import Verdict, against_baselines, judge_case, rule_name
from .words import (
    Format,
    Rows,
    change,
    counted,
    date,
    decimals,
    number,
    paragraph,
    percent,
    probability,
    span,
    text_table,
    times,
)

ESTIMATES: dict[str, tuple[str, Format]] = {
    "total_return": ("return", change),
    "annual_return": ("return a year", change),
    "volatility": ("volatility a year", percent),
    "alpha": ("alpha a year", change),
    "beta": ("beta", decimals),
    "sharpe": ("Sharpe ratio", decimals),
    "max_drawdown": ("deepest drawdown", percent),
}
OUTCOMES = {True: "passes", False: "fails", None: "unknown"}


def scope(analysis: Analysis, evidence: Evidence) -> str:
    case, calendar = analysis.case, evidence.calendar
    best = ", the best on validation" if len(case.configurations) > 1 else ""
    chosen = f"{label(case.chosen.grid)}{best}: " if len(analysis.configurations) > 1 else ""
    seeds = f"an ensemble of {evidence.voters} seeds" if evidence.voters > 1 else counted(len(evidence.records), "seed")
    seeds = f"{seeds}, " if evidence.has_networks else ""
    return (
        f"{chosen}{seeds}{counted(len(calendar.fold_ends), 'fold')}, "
        f"{counted(len(calendar.time), 'test bar')} on {counted(len(calendar.day_ends), 'day')} "
        f"from {date(calendar.time[0])} to {date(calendar.time[-1])}."
        + (" Alpha and Sharpe ratios are over cash." if evidence.over_cash else "")
    )


def reader_notes(analysis: Analysis) -> list[str]:
    done = [run for run in analysis.study.with_status("done") if run.grid == analysis.case.chosen.grid]
    return list(dict.fromkeys(note for run in done for note in run.data_notes))


def estimates_table(evidence: Evidence, ensemble: Evidence | None) -> Rows:
    several, market = len(evidence.records) > 1, evidence.held_figures
    alone = evidence.who if not evidence.has_networks else "the ensemble" if evidence.voters > 1 else "this seed"
    header = ["", "interquartile mean" if several else alone, "95% over seeds", "95% over time"]
    rows = [[*header, *(["ensemble"] if ensemble else []), evidence.benchmark_name]]
    for name, (title, show) in ESTIMATES.items():
        if np.isnan(evidence.by_seed[name]).all():  # the test is too short for it
            continue
        rows.append(
            [
                title,
                show(evidence.typical(name)),
                span(stats.iqm_interval(evidence.by_seed[name]), show),
                span(evidence.estimates[name].over_time, show) if name in evidence.estimates else "",
                *([show(ensemble.typical(name))] if ensemble else []),
                show(market[name]) if name in market else "",
            ]
        )
    return rows if several else [row[:2] + row[3:] for row in rows]


def figures_table(analysis: Analysis, evidence: Evidence) -> Rows:
    trials = counted(analysis.trials, "trial")
    rows = [
        ["", ""],
        ["probabilistic Sharpe ratio, on daily returns", probability(evidence.typical("psr"))],
        [f"deflated Sharpe ratio, for {trials}", probability(evidence.typical("dsr"))],
        ["break-even cost, bps a side", number(evidence.typical("break_even_bps"))],
        ["costs paid, bps a side", number(evidence.typical("cost_bps"))],
        ["turnover a year, over equity", times(evidence.typical("annual_turnover"))],
    ]
    if evidence.is_basket:
        rows.append(["mean gross exposure", percent(evidence.typical("gross_exposure"))])
        rows.append(["mean net exposure", change(evidence.typical("net_exposure"))])
    if len(analysis.case.configurations) > 1:
        rows.insert(3, ["probability of backtest overfitting", probability(analysis.case.overfitting)])
    return rows


def checks_table(checks: list[Check]) -> Rows:
    return [["check", "", "figure"]] + [[check.title, OUTCOMES[check.passed], check.shown] for check in checks]


def baselines_table(evidence: Evidence, ensemble: Evidence | None) -> Rows:
    def signed(value: float) -> str:
        return decimals(value, "+")

    shows = {name: ESTIMATES[name][1] for name in ("total_return", "sharpe", "max_drawdown")}
    rows = [["", "return", "Sharpe ratio", "deepest drawdown", f"{evidence.who}'s lead in Sharpe"]]
    for title, own in ((evidence.who, evidence), ("the ensemble", ensemble)):
        if own:
            rows.append([title, *(show(own.typical(name)) for name, show in shows.items()), ""])
    for name, rule in evidence.baselines.items():
        lead = f"{signed(rule.lead.iqm)} ({span(rule.lead.interval, signed)})"
        figures = [change(rule.total_return), decimals(rule.sharpe.iqm), percent(rule.max_drawdown)]
        rows.append([rule_name(name, evidence), *figures, lead])
    return rows


def grid_table(case: Case) -> Rows:
    return [["configuration", "seeds", "validation score", "test return"]] + [
        [label(each.grid), str(len(each.seeds)), number(each.validation_return, "+"), change(each.total_return)]
        for each in case.configurations
    ]


def cases_table(analysis: Analysis) -> Rows:
    rows = [["case", "return", "alpha a year", "95% over seeds and time", "verdict"]]
    for case in analysis.cases:
        verdict, cells = judge_case(case, analysis.trials), ["", "", ""]
        if case.evidence:
            alpha = case.evidence.estimates["alpha"]
            cells = [change(case.chosen.total_return), change(alpha.iqm), span(alpha.over_both, change)]
        cause = f" ({'stayed out' if verdict.stayed_out else verdict.named.title})" if verdict.named else ""
        rows.append([label(case.chosen.grid), *cells, verdict.headline + cause])
    return rows


def as_text(analysis: Analysis, verdict: Verdict) -> str:
    """The verdict is one line, however long, so that a script can take it."""
    parts = [verdict.line, "\n".join(map(paragraph, verdict.notes))]
    parts.append("\n".join(paragraph(f"The reader: {note}") for note in reader_notes(analysis)))
    if evidence := analysis.case.evidence:
        parts.append(paragraph(scope(analysis, evidence)))
        parts.append(text_table(estimates_table(evidence, analysis.case.ensemble)))
        parts.append(text_table(figures_table(analysis, evidence)[1:]))
        parts.append(text_table(checks_table(verdict.checks)[1:], left=3))
        if verdict.ensemble and (ensemble := analysis.case.ensemble):
            parts.append(paragraph(f"The ensemble: {verdict.ensemble.line} {against_baselines(ensemble, 'It')}"))
        if len(evidence.baselines) > 1:
            parts.append(text_table(baselines_table(evidence, analysis.case.ensemble)))
        if len(analysis.cases) > 1:
            parts.append(text_table(cases_table(analysis)))
        parts += [text_table(grid_table(case)) for case in analysis.cases if len(case.configurations) > 1]
    return "\n\n".join(filter(None, parts))
