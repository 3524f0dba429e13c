"""report.json. Its keys are described in docs/sweeps.md."""

from dataclasses import asdict
from math import isfinite
from typing import Any

from ..figures.analysis import Analysis, Evidence
from ..figures.curves import compound
from .judgement import Verdict, market_figures
from .words import date, timestamp


def with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_nulls(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def describe(evidence: Evidence) -> dict[str, Any]:
    time, day_ends = evidence.sample.time, evidence.sample.day_ends
    seeds = [
        {"seed": seed}
        | {name: float(values[index]) for name, values in evidence.by_seed.items()}
        | {"trades": curve.trades, "ruined": bool(curve.ruined), "equity": curve.equity[day_ends].tolist()}
        for index, (seed, curve) in enumerate(evidence.curves.items())
    ]
    return {
        "bars": len(time),
        "from": timestamp(time[0]),
        "to": timestamp(time[-1]),
        **{name: asdict(estimate) for name, estimate in evidence.estimates.items()},
        **{name: evidence.typical(name) for name in evidence.by_seed if name not in evidence.estimates},
        "deflated_alpha": evidence.deflated_alpha,
        "buy_and_hold": market_figures(evidence) | {"equity": compound(evidence.market_returns)[day_ends].tolist()},
        "days": [date(time[bar]) for bar in day_ends],
        "seeds": seeds,
    }


def build(analysis: Analysis, verdict: Verdict) -> Any:
    study = analysis.study
    document = {
        "format": "isv-trainer-report",
        "format_version": 1,
        "edge": verdict.edge,
        "verdict": f"{verdict.headline}. {verdict.reason}",
        "notes": verdict.notes,
        "runs": len(study.runs),
        "missing": [run.name for run in study.with_status("missing")],
        "failed": {run.name: run.fault for run in study.with_status("failed")},
        "ruined": [name for each in analysis.configurations for name in each.ruined],
        "trials": analysis.trials,
        "pbo": analysis.overfitting,
        "configurations": [
            {
                "grid": dict(each.grid),
                "seeds": list(each.seeds),
                "validation_return": each.validation_return,
                "total_return": each.total_return,
            }
            for each in analysis.configurations
        ],
    }
    return with_nulls(document | (describe(analysis.evidence) if analysis.evidence else {}))
