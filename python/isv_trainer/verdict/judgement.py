"""Decides whether there is an edge, and says why. docs/sweeps.md gives the same rules."""

import textwrap
from dataclasses import dataclass
from math import sqrt

from ..figures.analysis import Analysis, Evidence
from ..figures.curves import compound
from ..folders.runs import label
from ..maths import stats
from .words import Format, Rows, change, counted, date, decimals, number, percent, probability, span, text_table

LEAST_BARS = 100  # two for each of the bootstrap's blocks
FEW_SEEDS = 5
MOST_NAMES = 40  # in a sentence; report.json has them all
# A position that is bought and held has an exposure that drifts with the price. Regression reads that as a tiny alpha,
# and calls it significant far too often.
ONLY_THE_MARKET = 0.95


@dataclass
class Verdict:
    edge: bool
    headline: str
    reason: str
    notes: list[str]


def why_not(analysis: Analysis, evidence: Evidence) -> tuple[str, str] | None:
    """The headline and the reason, from the first condition of an edge that fails."""
    alpha, bars = evidence.estimates["alpha"], len(evidence.sample.time)
    found = f"Alpha is {change(alpha.iqm)} a year after costs"
    if seen := sum(run.overlap for folds in analysis.chosen.seeds.values() for run in folds):
        return "No verdict", f"The policy was trained or chosen on {seen:,} of these bars, so they are no test of it."
    if not evidence.by_seed["trades"].any():
        return "No edge", "The policies never traded."
    if bars < LEAST_BARS:
        return "No verdict", f"{counted(bars, 'test bar')} cannot tell skill from luck; it takes {LEAST_BARS} or more."
    if evidence.typical("r_squared") > ONLY_THE_MARKET:
        return "No edge", f"The policies only held the market, at a beta of {decimals(evidence.typical('beta'))}."
    if not alpha.iqm > 0:
        return "No edge", f"{found}: the policies earned no more than a fixed share of the market would have."
    if not alpha.over_time[0] > 0:
        return "No edge shown", f"{found}, but other stretches of time could give {span(alpha.over_time, change)}."
    if len(evidence.curves) < 2:
        return (
            "Promising, not proven",
            f"{found}, and above zero over time ({span(alpha.over_time, change)}). But one seed may be a lucky one: "
            "run a sweep.",
        )
    if not alpha.over_seeds[0] > 0:
        return "No edge shown", f"{found}, but other seeds could give {span(alpha.over_seeds, change)}."
    if not alpha.over_both[0] > 0:
        return "No edge shown", f"{found}, but other seeds and times could give {span(alpha.over_both, change)}."
    if not evidence.deflated_alpha >= stats.CONFIDENCE:
        return (
            "No edge shown",
            f"{found}, but the best of {counted(analysis.trials, 'trial')} could do that by luck: the deflated "
            f"probability is {probability(evidence.deflated_alpha)}, under {stats.CONFIDENCE}.",
        )
    return None


def named(what: str, names: list[str]) -> list[str]:
    more = f"; and {len(names) - MOST_NAMES} more, named in report.json" if len(names) > MOST_NAMES else ""
    return [f"{counted(len(names), 'run')} {what}: {'; '.join(names[:MOST_NAMES])}{more}."] if names else []


def notes_on_runs(analysis: Analysis) -> list[str]:
    study = analysis.study
    notes = named("not finished", [run.name for run in study.with_status("missing")])
    notes += named("failed", [f"{run.name} ({run.fault})" for run in study.with_status("failed")])
    if notes and analysis.evidence:
        notes.append("A seed that lacks a fold is left out, so this verdict is provisional.")
    return notes + named("ruined, and counted", [name for each in analysis.configurations for name in each.ruined])


def notes_on_evidence(analysis: Analysis, evidence: Evidence, edge: bool) -> list[str]:
    earned, seeds = evidence.typical("total_return"), len(evidence.curves)
    beyond = "That is not an edge: a rising market or luck can give as much."
    conditions = (
        (not edge and earned > 0 and seeds > 1, f"The policies made {percent(earned)}. {beyond}"),
        (edge and earned <= 0, f"The policies still returned {change(earned)}, through their exposure to the market."),
        (edge and seeds < FEW_SEEDS, f"{seeds} seeds give only a rough interval over seeds: run {FEW_SEEDS} or more."),
        (edge and not analysis.prior_trials, "If you tried other settings on these bars, give --prior-trials."),
        (
            len({folds[0].validation_span for each in analysis.configurations for folds in each.seeds.values()}) > 1,
            "The configurations were validated on different times: their scores do not compare, and the ranking may "
            "have seen the winner's test bars.",
        ),
        (analysis.overfitting >= 0.5, "The best configuration of one period tends not to be good in another."),
    )
    return [note for holds, note in conditions if holds]


def judge(analysis: Analysis) -> Verdict:
    evidence, notes = analysis.evidence, notes_on_runs(analysis)
    if not evidence:
        untested = any(not run.tested for run in analysis.study.with_status("done"))
        reason = "fold.validation_end leaves no test range." if untested else "No seed has finished all its folds."
        return Verdict(False, "No verdict", reason, notes)
    if failure := why_not(analysis, evidence):
        return Verdict(False, *failure, notes + notes_on_evidence(analysis, evidence, False))
    alpha = evidence.estimates["alpha"]
    reason = (
        f"Alpha is {change(alpha.iqm)} a year after costs, and above zero over seeds and time "
        f"({span(alpha.over_both, change)}), allowing for {counted(analysis.trials, 'trial')}."
    )
    return Verdict(True, "An edge", reason, notes + notes_on_evidence(analysis, evidence, True))


def scope(analysis: Analysis, evidence: Evidence) -> str:
    folds, time = len(next(iter(analysis.chosen.seeds.values()))), evidence.sample.time
    chosen = f"{label(analysis.chosen.grid)}, the best on validation: " if len(analysis.configurations) > 1 else ""
    return (
        f"{chosen}{counted(len(evidence.curves), 'seed')}, {counted(folds, 'fold')}, {counted(len(time), 'test bar')} "
        f"on {counted(len(evidence.sample.day_ends), 'day')} from {date(time[0])} to {date(time[-1])}."
    )


def market_figures(evidence: Evidence) -> dict[str, float]:
    curve = compound(evidence.market_returns)
    return {
        "total_return": float(curve[-1]) - 1,
        "sharpe": stats.sharpe(evidence.market_returns) * sqrt(evidence.sample.bars_a_year),
        "max_drawdown": float(stats.drawdown(curve).max()),
    }


def estimates_table(evidence: Evidence) -> Rows:
    shown: dict[str, tuple[str, Format]] = {
        "total_return": ("return", change),
        "alpha": ("alpha a year", change),
        "beta": ("beta", decimals),
        "sharpe": ("Sharpe ratio", decimals),
        "max_drawdown": ("deepest drawdown", percent),
    }
    several, market = len(evidence.curves) > 1, market_figures(evidence)
    rows = [["", "interquartile mean" if several else "this seed", "95% over seeds", "95% over time", "buy-and-hold"]]
    for name, (title, show) in shown.items():
        over_seeds = span(stats.iqm_interval(evidence.by_seed[name]), show)
        over_time = span(evidence.estimates[name].over_time, show) if name in evidence.estimates else ""
        rows.append(
            [title, show(evidence.typical(name)), over_seeds, over_time, show(market[name]) if name in market else ""]
        )
    return rows if several else [row[:2] + row[3:] for row in rows]


def checks_table(analysis: Analysis, evidence: Evidence) -> Rows:
    trials = counted(analysis.trials, "trial")
    rows = [
        ["", ""],
        ["probabilistic Sharpe ratio, on daily returns", probability(evidence.typical("psr"))],
        [f"deflated Sharpe ratio, for {trials}", probability(evidence.typical("dsr"))],
        [f"deflated probability of alpha, for {trials}", probability(evidence.deflated_alpha)],
        ["break-even cost, bps a side", number(evidence.typical("break_even_bps"))],
        ["costs paid, bps a side", number(evidence.typical("cost_bps"))],
        ["round trips a seed", f"{evidence.typical('trades'):,.0f}"],
    ]
    if len(analysis.configurations) > 1:
        rows.insert(4, ["probability of backtest overfitting", probability(analysis.overfitting)])
    return rows


def grid_table(analysis: Analysis) -> Rows:
    return [["configuration", "seeds", "validation score", "test return"]] + [
        [label(each.grid), str(len(each.seeds)), number(each.validation_return, "+"), change(each.total_return)]
        for each in analysis.configurations
    ]


def as_text(analysis: Analysis, verdict: Verdict) -> str:
    def paragraph(text: str) -> str:
        return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)

    parts = [paragraph(f"{verdict.headline}. {verdict.reason}")]
    if verdict.notes:
        parts.append("\n".join(map(paragraph, verdict.notes)))
    if evidence := analysis.evidence:
        parts.append(paragraph(scope(analysis, evidence)))
        parts += [text_table(estimates_table(evidence)), text_table(checks_table(analysis, evidence)[1:])]
        if len(analysis.configurations) > 1:
            parts.append(text_table(grid_table(analysis)))
    return "\n\n".join(parts)
