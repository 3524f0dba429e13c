"""report.html: one file with no scripts and no links to anything outside it."""

import numpy as np

from ..figures import breakdowns
from ..figures.analysis import Analysis
from ..figures.comparison import evidence_of
from ..figures.evidence import Evidence
from ..folders.files import plain, read_rows, reading
from ..folders.ledger import read_fills, read_positions
from ..folders.runs import Run, label
from ..verdict import comparing, tables
from ..verdict.checks import Check
from ..verdict.judgement import Verdict, against_baselines
from ..verdict.words import Format, Rows, aligned_change, change, decimals, number, percent, probability
from . import charts, training
from .markup import Markup, aside, bar, chart_section, coloured, long_table, page, section, sparkline, table, tag
from .periods import on_periods
from .subject import subject_table
from .values import on_forecasts, on_ladder, on_signal

SEED_COLUMNS: dict[str, tuple[str, Format]] = {
    "total_return": ("return", change),
    "alpha": ("alpha a year", change),
    "beta": ("beta", decimals),
    "sharpe": ("Sharpe", decimals),
    "max_drawdown": ("drawdown", percent),
    "psr": ("PSR", probability),
    "break_even_bps": ("break-even, bps", number),
    "turnover": ("turnover a day", number),
    "trades": ("round trips", "{:,.0f}".format),
    "time_flat": ("flat", percent),
}
BANDS = "Lines are interquartile means of the {}, dark bands their middle half, light bands their range."
MOST_INPUTS = 10


def banner(verdict: Verdict) -> Markup:
    kind = "verdict" + (" edge" if verdict.edge else " calm" if verdict.stayed_out else "")
    return tag("div", tag("h2", verdict.headline), tag("p", verdict.reason), *map(aside, verdict.notes), kind=kind)


def checks_table(checks: list[Check]) -> Markup:
    kinds = {"passes": "good", "fails": "bad"}
    header, *rows = tables.checks_table(checks)
    return table(
        [header, *([name, tag("span", end, kind=kinds.get(end, "")), shown] for name, end, shown in rows)], "prose"
    )


def seeds_table(evidence: Evidence) -> Rows:
    return [["seed", *(title for title, _ in SEED_COLUMNS.values())]] + [
        [f"{seed} (ruined)" if record.ruined else str(seed)]
        + [show(float(evidence.by_seed[name][index])) for name, (_, show) in SEED_COLUMNS.items()]
        for index, (seed, record) in enumerate(evidence.records.items())
    ]


def on_contributions(evidence: Evidence) -> list[Markup]:
    parts = []
    for column, groups in breakdowns.contributions(evidence).items():
        greatest = max(abs(each.profit) for each in groups)
        rows = [[column, "profit", "", "costs", "round trips", "instruments"]]
        profit, costs = (aligned_change([getattr(each, name) for each in groups]) for name in ("profit", "costs"))
        for each in groups:
            figures = [coloured(each.profit, profit), bar(each.profit, greatest, signed=True), costs(-each.costs)]
            rows.append([each.name, *figures, f"{each.trades:,.0f}", str(len(each.symbols))])
        remark = "Profit after costs over the first capital" + (
            ", as a mean over seeds." if evidence.has_networks else "."
        )
        if column == "symbol":
            parts.append(section("By instrument", remark, long_table([row[:-1] for row in rows])))
        else:
            parts.append(section(f"By {column}", remark, long_table(rows)))
    return parts


def lean_in_words(evidence: Evidence) -> tuple[str, str]:
    """The heading of an input's curve, and how to read it."""
    if evidence.policy == "weights":
        return "weight", "Above the dotted line it is long."
    if evidence.sizes:
        return "value of holding", "Above the dotted line it expects holding to gain."
    if evidence.long_only:
        return (
            "long against flat",
            "It cannot go short: above the dotted line it leans long, and below it to stay flat.",
        )
    return "long against short", "Above the dotted line it leans long, and below it short."


def on_inputs(evidence: Evidence) -> list[Markup]:
    runs, (heading, how_to_read) = evidence.runs, lean_in_words(evidence)
    title, explained = "What it learned", sum(bool(run.explanation) for run in runs)
    if not (inputs := breakdowns.inputs(runs)[:MOST_INPUTS]):
        return [section(title, "No input moves its choice on the validation bars.")] if explained else []
    steepest = max(float(np.abs(each.lean[:, 1]).max()) for each in inputs)
    rows = [["input", "importance", "", heading, "as the input goes", "runs that rest on it"]]
    for each in inputs:
        weight = [percent(each.importance), bar(each.importance, inputs[0].importance)]
        lean = [sparkline(each.lean[:, 1], steepest), f"from {number(each.lean[0, 0])} to {number(each.lean[-1, 0])}"]
        rows.append([each.name, *weight, *lean, f"{each.runs} of {explained}"])
    remark = f"The inputs that move its choice most, on validation bars. {how_to_read}"
    return [section(title, remark, table(rows))]


def most_traded(run: Run) -> str:
    with reading(run.folder / "contributions.csv") as path:
        return max(read_rows(path), key=lambda row: float(row["trades"]))["symbol"]


def on_positions(evidence: Evidence, ensemble: Evidence | None) -> list[Markup]:
    """Of one account: the ensemble's, or that of the seed in the middle."""
    if not evidence.by_seed["trades"].any():
        return []
    if ensemble and ensemble.typical("trades"):
        folds, whose = ensemble.sample.folds, "Of the ensemble."
    else:
        folds = evidence.records[evidence.median_seed].folds
        middle = f"Of seed {evidence.median_seed}, the median by return of those that traded."
        whose = middle if len(evidence.records) > 1 else ""
    held = "The value held on each side, and the value traded in a day."
    if not evidence.is_basket:
        held = "The units held." if evidence.sizes else "The share of time spent on each side."
    ledger = read_positions(folds)
    parts = [chart_section("Positions", f"{held} {whose}", lambda: charts.positions(evidence, ledger))]
    # One name's turns say little of a portfolio that is sized by value, and its ledger can have millions of rows.
    run = next((run for run in reversed(folds) if run.test().trades), None)
    if run and not (evidence.sizes and evidence.is_basket) and run.has_ledger:
        symbol = most_traded(run) if evidence.is_basket else None
        remark = f"The last of them{f' in {plain(symbol)}' if symbol else ''}, with times in UTC. {whose}"
        parts.append(chart_section("Trades", remark, lambda: charts.trades(read_fills(run, symbol))))
    remark = "The same trades, charged other costs" + (", and before interest." if evidence.over_cash else ".")
    return [*parts, chart_section("Return against cost", remark, lambda: charts.costs(evidence))]


def on_the_grid(analysis: Analysis) -> list[Markup]:
    parts = []
    if len(analysis.cases) > 1:
        remark = "Costs and size are what the world and you decide, so they are never ranked as a choice."
        parts.append(section("Cases", remark, table(tables.cases_table(analysis))))
    for case in (case for case in analysis.cases if len(case.configurations) > 1):
        title = f"The grid at {label(case.terms)}" if case.terms else "The grid"
        parts.append(section(title, "Ranked on the first fold's validation.", long_table(tables.grid_table(case))))
    return parts


def on_the_test(analysis: Analysis, evidence: Evidence, verdict: Verdict) -> list[Markup]:
    ensemble, several = analysis.case.ensemble, len(evidence.records) > 1
    bands = BANDS.format("seeds") if several else ""
    joins = "Dotted lines part the folds." if len(evidence.sample.folds) > 1 else ""
    figures = [table(tables.estimates_table(evidence, ensemble)), table(tables.figures_table(analysis, evidence))]
    on_rules = f"Simple rules on the same folds, through the same account and costs. {against_baselines(evidence)}"
    if evidence.named_benchmark:
        on_rules += f" The benchmark, {evidence.named_benchmark}, keeps its shares at every bar and pays no fees."
    elif evidence.is_basket:
        on_rules += " The equal-risk portfolio is long in every instrument of the universe, and is rebalanced."
    needed = "Was the network needed?" if evidence.has_networks else "Against simple rules"
    parts = [
        section("Results", tables.scope(analysis, evidence), tag("div", *figures, kind="tables")),
        chart_section(
            "Equity", f"Out of sample and after costs. {bands} {joins}", lambda: charts.equity(evidence, ensemble)
        ),
        *on_forecasts(evidence, ensemble),
        section("Checks", "An edge passes them all. Intervals hold 95%.", checks_table(verdict.checks)),
    ]
    if verdict.ensemble and ensemble:
        remark = (
            f"The seeds as one policy through one account, as they would be traded. {verdict.ensemble.line} "
            + against_baselines(ensemble, "It")
        )
        parts.append(section("The ensemble", remark, checks_table(verdict.ensemble.checks)))
    return [
        *parts,
        section(needed, on_rules, table(tables.baselines_table(evidence, ensemble))),
        *(on_signal(evidence) or on_inputs(evidence)),
        *on_ladder(evidence.runs),
        *on_the_grid(analysis),
        *on_periods(evidence, ensemble),
        *on_contributions(evidence),
        *on_positions(evidence, ensemble),
        *([section("Seeds", "Each with its folds joined.", long_table(seeds_table(evidence)))] if several else []),
    ]


def on_training(analysis: Analysis) -> list[Markup]:
    study = analysis.study
    runs = [run for run in study.runs if run.grid == analysis.case.chosen.grid and run.metrics and run.isv]
    if not runs:
        return []
    bands = BANDS.format("runs") if len(runs) > 1 else ""
    which = "Each slot of the ISV"
    if runs[0].sizes:
        which, bands = "The slots of the ISV that bear on this policy,", f"Curves are means over the ladder. {bands}"
    slots = f"{which} by epoch{', with the bounds' if study.slots else ''}. {bands}"
    return [
        chart_section("Learning", f"Orange marks each epoch that was kept. {bands}", lambda: training.learning(runs)),
        chart_section("Controllers", slots, lambda: training.controllers(runs, study.slots)),
    ]


def on_the_subject(analysis: Analysis, title: str) -> list[Markup]:
    rows = subject_table(analysis)
    return [section(title, "", table(rows, "prose"))] if rows else []


def build(analysis: Analysis, verdict: Verdict) -> str:
    evidence = analysis.case.evidence
    parts = [
        banner(verdict),
        *on_the_subject(analysis, "What was tested"),
        *(on_the_test(analysis, evidence, verdict) if evidence else []),
        *on_training(analysis),
    ]
    return page(analysis.study.folder.resolve().name, parts)


def build_comparison(entrants: list[comparing.Entrant]) -> str:
    key = "; ".join(f"{place} is {each.name}" for place, each in enumerate(entrants, 1))
    paired = "Paired on the same drawn histories, with 95% intervals over seeds and time."
    answer = [tag("h2", "A comparison"), tag("p", comparing.answer(entrants)), *map(aside, comparing.notes(entrants))]
    evidences = [evidence_of(each.analysis) for each in entrants]
    parts = [
        tag("div", *answer, kind="verdict"),
        section("Side by side", "Interquartile means over seeds.", table(comparing.side_by_side(entrants))),
        section("Differences", paired, table(comparing.differences_table(entrants))),
        chart_section("Equity", f"{key}. {BANDS.format('seeds')}", lambda: charts.compared_equity(evidences)),
    ]
    for each in entrants:
        parts += [*on_the_subject(each.analysis, each.name), banner(each.verdict), checks_table(each.verdict.checks)]
    return page(" against ".join(each.name for each in entrants), parts)
