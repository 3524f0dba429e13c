"""report.json. Its keys are described in docs/report.md."""

from dataclasses import asdict
from math import isfinite
from typing import Any

import numpy as np

from ..figures import breakdowns, values
from ..figures.analysis import Analysis, Case
from ..figures.evidence import Evidence
from .checks import Check
from .judgement import Verdict, judge_case
from .signal import skills
from .tables import reader_notes
from .words import date, timestamp

VERSION = 2


def with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_nulls(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return with_nulls(value.tolist())
    if isinstance(value, list | tuple):
        return [with_nulls(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def of_check(check: Check) -> dict[str, Any]:
    found = {"name": check.name, "passed": check.passed, "figure": check.figure, "interval": check.interval}
    return found | {"text": check.shown}


def of_verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "edge": verdict.edge,
        "verdict": verdict.line,
        "failed_check": verdict.named.name if verdict.named else None,
        "stayed_out": verdict.stayed_out,
        "checks": [of_check(check) for check in verdict.checks],
    }


def of_period(period: breakdowns.Period) -> dict[str, Any]:
    return {
        "from": timestamp(period.first),
        "to": timestamp(period.last),
        "total_return": period.policy,
        "seeds_in_profit": period.seeds_in_profit,
        "buy_and_hold": period.buy_and_hold,
    }


def of_year(year: breakdowns.Year) -> dict[str, Any]:
    names = ("days", "volatility", "sharpe", "turnover", "gross_exposure", "net_exposure")
    return {"year": int(date(year.last)[:4])} | of_period(year) | {name: getattr(year, name) for name in names}


def of_figures(evidence: Evidence) -> dict[str, Any]:
    forecasts = values.forecasts(evidence)
    return {
        **{name: asdict(estimate) for name, estimate in evidence.estimates.items()},
        **{name: evidence.typical(name) for name in evidence.by_seed if name not in evidence.estimates},
        "deflated_alpha": evidence.deflated_alpha,
        "first_bar_share": evidence.first_bar_share,
        "over_cash": evidence.over_cash,
        **asdict(evidence.tradability),
        "break_even_rates": evidence.break_even_rates,
        "baselines": {
            name: {
                "total_return": rule.total_return,
                "sharpe": rule.sharpe.iqm,
                "max_drawdown": rule.max_drawdown,
                "lead": asdict(rule.lead),
            }
            for name, rule in evidence.baselines.items()
        },
        "best_baseline": evidence.best_baseline,
        "beats_baselines": evidence.baselines[evidence.best_baseline].lead.interval[0] > 0,
        "years": [of_year(year) for year in breakdowns.by_year(evidence)],
        "forecasts": asdict(forecasts) if forecasts else None,
    }


def of_evidence(evidence: Evidence) -> dict[str, Any]:
    calendar, figures = evidence.calendar, of_figures(evidence)
    held = {"name": evidence.benchmark_name, **evidence.held_figures}
    seeds = [
        {"seed": seed}
        | {name: float(values[index]) for name, values in evidence.by_seed.items()}
        | {"trades": record.figures["trades"], "ruined": record.ruined, "equity": record.by_day.tolist()}
        for index, (seed, record) in enumerate(evidence.records.items())
    ]
    return {
        "bars": len(calendar.time),
        "from": timestamp(calendar.time[0]),
        "to": timestamp(calendar.time[-1]),
        "policy": evidence.policy,
        "signal": [asdict(skill) for skill in skills(evidence)],
        **figures,
        "ladder": [asdict(rung) for rung in values.ladder(evidence.runs)],
        "kept_out": [run.name for run in evidence.runs if run.kept_out],
        "leaks": [asdict(leak) for leak in evidence.leaks or []],
        "folds": [of_period(period) for period in breakdowns.by_fold(evidence)],
        "months": [of_period(period) for period in breakdowns.by_month(evidence)],
        "contributions": {
            column: [asdict(part) | {"symbols": len(part.symbols)} for part in parts]
            for column, parts in breakdowns.contributions(evidence).items()
        },
        "inputs": [asdict(each) | {"lean": each.lean.tolist()} for each in breakdowns.inputs(evidence.runs)],
        "buy_and_hold": held | {"equity": calendar.held[calendar.day_ends].tolist()},
        "days": [date(time) for time in calendar.time[calendar.day_ends]],
        "seeds": seeds,
    }


def of_case(case: Case, trials: int) -> dict[str, Any]:
    found = {"case": dict(case.terms), "grid": dict(case.chosen.grid), **of_verdict(judge_case(case, trials))}
    return found | ({name: asdict(each) for name, each in case.evidence.estimates.items()} if case.evidence else {})


def build(analysis: Analysis, verdict: Verdict) -> Any:
    study, case, ensemble = analysis.study, analysis.case, None
    if case.ensemble and verdict.ensemble:
        equity = {"equity": case.ensemble.sample.by_day.tolist()}
        ensemble = of_verdict(verdict.ensemble) | of_figures(case.ensemble) | equity
    document = {
        "format": "isv-trainer-report",
        "format_version": VERSION,
        **of_verdict(verdict),
        "notes": verdict.notes,
        "reader_notes": reader_notes(analysis),
        "runs": len(study.runs),
        "missing": [run.name for run in study.with_status("missing")],
        "failed": {run.name: run.fault for run in study.with_status("failed")},
        "ruined": [name for each in analysis.configurations for name in each.ruined],
        "trials": analysis.trials,
        "pbo": case.overfitting,
        "configurations": [
            {
                "grid": dict(each.grid),
                "seeds": list(each.seeds),
                "validation_return": each.validation_return,
                "total_return": each.total_return,
            }
            for each in analysis.configurations
        ],
        "cases": [of_case(each, analysis.trials) for each in analysis.cases if len(analysis.cases) > 1],
        "ensemble": ensemble,
    }
    return with_nulls(document | (of_evidence(case.evidence) if case.evidence else {}))
