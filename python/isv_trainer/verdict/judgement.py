"""Decides whether there is an edge, and says why. docs/verdict.md gives the same rules."""

from dataclasses import dataclass, field

from ..figures.analysis import Analysis, Case
from ..figures.evidence import Evidence
from ..folders.runs import label
from . import checks, signal, tradable
from .checks import EDGE, NO_VERDICT, PROMISING, STAYED_OUT, Check
from .words import RULES, change, counted, decimals, listed, percent, span

FEW_SEEDS = 5
MOST_NAMES = 40  # in a sentence; report.json has them all


@dataclass
class Verdict:
    headline: str
    reason: str
    checks: list[Check] = field(default_factory=list)
    named: Check | None = None  # the check that the reason is about
    notes: list[str] = field(default_factory=list)
    ensemble: "Verdict | None" = None

    @property
    def edge(self) -> bool:
        return self.headline == EDGE

    @property
    def stayed_out(self) -> bool:
        return self.reason.startswith(STAYED_OUT)

    @property
    def line(self) -> str:
        return f"{self.headline}. {self.reason}"

    @property
    def unsupported(self) -> list[Check]:
        return [check for check in self.checks if check.shown == checks.TOO_OLD]


def run_checks(evidence: Evidence, trials: int, members: Evidence | None = None) -> list[Check]:
    """In the order in which a failure is named. An ensemble is one policy, with the settings of its `members`."""
    return [
        checks.one_experiment([], trials),
        checks.out_of_sample(evidence),
        checks.traded(evidence),
        checks.enough_bars(evidence),
        checks.more_than_market(evidence),
        *checks.of_luck(evidence, trials, over_seeds=evidence.has_networks and not members),
        tradable.survivors(evidence, members or evidence),
        tradable.slow_columns(evidence, members or evidence),
        checks.leaks((members or evidence).leaks),
        checks.real_costs(evidence),
        checks.doubts(evidence),
        checks.late_fills(evidence),
        tradable.delistings(evidence),
        checks.benchmark(evidence),
        tradable.financing(evidence),
    ]


def decide(evidence: Evidence, trials: int, members: Evidence | None = None) -> Verdict:
    found = run_checks(evidence, trials, members)
    failed = sorted((check for check in found if check.passed is False), key=lambda check: not check.first)
    if named := next(iter(failed + [check for check in found if check.passed is None and check.reason]), None):
        return Verdict(named.headline, named.reason, found, named)
    alpha, share = evidence.estimates["alpha"], evidence.first_bar_share
    over = "seeds and time" if evidence.has_networks and not members else "time"
    against = f" against {evidence.named_benchmark}" if evidence.named_benchmark else ""
    reason = (
        f"Alpha{against} is {change(alpha.iqm)} a year after costs, and above zero over {over} "
        f"({span(alpha.over_both, change)}), allowing for {counted(trials, 'trial')}."
    )
    verdict = Verdict(EDGE, reason, found)
    if unsupported := verdict.unsupported:
        reason = (
            f"These files cannot support the checks of {listed([check.title for check in unsupported])}: "
            f"train again into a new folder to have them. {reason}"
        )
        return Verdict(PROMISING, reason, found, unsupported[0])
    verdict.reason += " It survives late fills" + (
        f": the first bar holds {percent(share)} of the profit." if share > 0 else "."
    )
    return verdict


def judge_case(case: Case, trials: int) -> Verdict:
    """The seeds must pass, and so must their ensemble, since that is what would be traded."""
    if not case.evidence:
        return Verdict(NO_VERDICT, "No seed has finished all its folds.")
    verdict = decide(case.evidence, trials)
    if case.ensemble:
        ensemble = verdict.ensemble = decide(case.ensemble, trials, case.evidence)
        if verdict.edge and not ensemble.edge:
            verdict.headline = ensemble.headline
            verdict.reason = f"The seeds pass, but their ensemble, which would be traded, does not. {ensemble.reason}"
            verdict.named = ensemble.named
    return verdict


def named(what: str, names: list[str]) -> list[str]:
    more = f"; and {len(names) - MOST_NAMES} more, named in report.json" if len(names) > MOST_NAMES else ""
    return [f"{counted(len(names), 'run')} {what}: {'; '.join(names[:MOST_NAMES])}{more}."] if names else []


def notes_on_runs(analysis: Analysis) -> list[str]:
    study = analysis.study
    notes = named("not finished", [run.name for run in study.with_status("missing")])
    notes += named("failed", [f"{run.name} ({run.fault})" for run in study.with_status("failed")])
    if notes and analysis.case.evidence:
        notes.append("A seed that lacks a fold is left out, so this verdict is provisional.")
    return notes + named("ruined, and counted", [name for each in analysis.configurations for name in each.ruined])


def rule_name(baseline: str, evidence: Evidence) -> str:
    article = "the " if evidence.is_basket and not evidence.named_benchmark else ""
    return RULES.get(baseline) or article + evidence.benchmark_name


def against_baselines(evidence: Evidence, who: str | None = None) -> str:
    who = who or evidence.who.capitalize()
    best = evidence.best_baseline
    lead = evidence.baselines[best].lead
    standing = "beats" if lead.interval[0] > 0 else "trails" if lead.interval[1] < 0 else "cannot be told from"
    name = rule_name(best, evidence)
    baseline = f"the best of the simple rules, {name}" if len(evidence.baselines) > 1 else name
    return (
        f"{who} {standing} {baseline}: the difference in Sharpe ratio is {decimals(lead.iqm, '+')} "
        f"({span(lead.interval, lambda value: decimals(value, '+'))})."
    )


def notes_on_checks(evidence: Evidence, verdict: Verdict) -> list[str]:
    """Where there is no alpha to attack, every attack fails, and that is not worth a line."""
    shown = checks.above_zero(evidence.estimates["alpha"])
    others = [
        check
        for check in verdict.checks
        if check.passed is False and check is not verdict.named
        if check.name == "survivors" or ((shown or check.first) and not verdict.stayed_out)
    ]
    notes = [f"Also: {check.reason}" for check in others]
    if (unsupported := verdict.unsupported) and verdict.named not in unsupported:
        notes.append(f"These files cannot support the checks of {listed([check.title for check in unsupported])}.")
    if (scrutiny := evidence.scrutiny) and verdict.stayed_out and not scrutiny.cost_stated:
        notes.append("No cost was given, so it weighed its trades against the default one.")
    if scrutiny and verdict.edge and scrutiny.cost_raised:
        notes.append("Where the stated cost is under half the price step, the checks were made at that floor.")
    if 0 < (out := sum(run.kept_out for run in evidence.runs)) < len(evidence.runs):
        notes.append(
            f"{out} of {len(evidence.runs)} runs found nothing on validation, and stayed out. "
            "They count in every figure, as accounts that stayed flat."
        )
    notes += tradable.notes(evidence, verdict.edge, verdict.checks)
    cleared = [leak for leak in evidence.leaks or [] if leak.cleared]
    return notes + [f"You cleared a suspected leak: {checks.leak_in_words(leak)}." for leak in cleared]


def notes_on_evidence(analysis: Analysis, evidence: Evidence, verdict: Verdict) -> list[str]:
    earned, seeds, edge, case = evidence.typical("total_return"), len(evidence.records), verdict.edge, analysis.case
    lucky = not verdict.stayed_out and not checks.above_zero(evidence.estimates["alpha"])
    beyond = (
        f"That is not an edge: {'interest, ' if evidence.over_cash else ''}a rising market or luck can give as much."
    )
    spans = {folds[0].validation_span for each in case.configurations for folds in each.seeds.values()}
    few_seeds = edge and evidence.has_networks and seeds < FEW_SEEDS
    conditions = (
        (lucky and earned > 0 and seeds > 1, f"The policies made {percent(earned)}. {beyond}"),
        (edge and earned <= 0, f"The policies still returned {change(earned)}, through their exposure to the market."),
        (len(evidence.baselines) > 1, against_baselines(evidence)),
        (few_seeds, f"{seeds} seeds give only a rough interval over seeds: run {FEW_SEEDS} or more."),
        (edge and not analysis.prior_trials, "If you tried other settings on these bars, give --prior-trials."),
        (
            analysis.study.earlier_trials,
            f"The trials include {counted(analysis.study.earlier_trials, 'configuration')} that --force replaced.",
        ),
        (
            len(analysis.cases) > 1,
            f"Costs and size are cases, and no choice. This verdict is on {label(case.terms)}: the dearest case, and "
            "of those the smallest.",
        ),
        (
            len(spans) > 1,
            "The configurations were validated on different times: their scores do not compare, and the ranking may "
            "have seen the winner's test bars.",
        ),
        (case.overfitting >= 0.5, "The best configuration of one period tends not to be good in another."),
    )
    return [note for holds, note in conditions if holds]


def judge(analysis: Analysis) -> Verdict:
    study = analysis.study
    if study.differences:
        check = checks.one_experiment(study.differences, analysis.trials)
        verdict = Verdict(check.headline, check.reason, [check], check)
    elif not analysis.case.evidence and any(not run.tested for run in study.with_status("done")):
        verdict = Verdict(NO_VERDICT, "fold.validation_end leaves no test range.")
    else:
        verdict = judge_case(analysis.case, analysis.trials)
    verdict.notes = notes_on_runs(analysis)
    if evidence := analysis.case.evidence:
        verdict.notes += signal.notes(evidence)
        verdict.notes += notes_on_checks(evidence, verdict) + notes_on_evidence(analysis, evidence, verdict)
    return verdict
