"""What a comparison comes to, in words and as data."""

from dataclasses import asdict, dataclass
from typing import Any

from ..figures.analysis import Analysis
from ..figures.comparison import Contrast, contrast, evidence_of
from ..maths import stats
from ..maths.resample import Difference
from . import document
from .judgement import Verdict, judge
from .words import Format, Rows, change, counted, decimals, paragraph, probability, span, text_table

MOST_CHANGES = 12


@dataclass
class Entrant:
    name: str
    analysis: Analysis
    verdict: Verdict
    contrast: Contrast | None  # None for the first
    changes: dict[str, tuple[str, str]]  # each setting that differs: the first's value, and this one's

    @property
    def better(self) -> bool:
        found = self.contrast
        return bool(found and found.differences["sharpe"].interval[0] > 0 and found.deflated >= stats.CONFIDENCE)


def short_names(analyses: list[Analysis]) -> list[str]:
    names = [analysis.study.folder.resolve().name for analysis in analyses]
    return names if len(set(names)) == len(names) else [str(analysis.study.folder) for analysis in analyses]


def enter(analyses: list[Analysis]) -> list[Entrant]:
    first, entrants = analyses[0], []
    theirs = evidence_of(first).sample.folds[0].settings
    for name, analysis in zip(short_names(analyses), analyses, strict=True):
        ours = evidence_of(analysis).sample.folds[0].settings
        changes = {key: (theirs[key], value) for key, value in ours.items() if theirs.get(key, value) != value}
        changes.pop("run.seed", None)
        found = None if analysis is first else contrast(analysis, first)
        entrants.append(Entrant(name, analysis, judge(analysis), found, changes))
    return entrants


def signed(value: float) -> str:
    return decimals(value, "+")


def with_interval(difference: Difference, show: Format) -> str:
    return f"{show(difference.iqm)} ({span(difference.interval, show)})"


def finding(entrant: Entrant, found: Contrast, first: Entrant) -> str:
    sharpe = found.differences["sharpe"]
    figure = f"the difference in Sharpe ratio is {with_interval(sharpe, signed)}"
    if entrant.better:
        caveat = "" if entrant.verdict.edge else " That alone is no edge: see its own verdict."
        return f"{entrant.name} did better than {first.name}: {figure}.{caveat}"
    if sharpe.interval[1] < 0:
        return f"{entrant.name} did worse than {first.name}: {figure}."
    if sharpe.interval[0] > 0:
        figure += f", but among so many trials its deflated probability is only {probability(found.deflated)}"
    return f"{entrant.name} cannot be told from {first.name}: {figure}."


def answer(entrants: list[Entrant]) -> str:
    return " ".join(finding(each, each.contrast, entrants[0]) for each in entrants if each.contrast)


def notes(entrants: list[Entrant]) -> list[str]:
    lines = [f"Each verdict allows for all {counted(entrants[0].analysis.trials, 'trial')}."]
    evidences = [evidence_of(each.analysis) for each in entrants]
    if any(each.has_networks and len(each.records) < 2 for each in evidences):
        lines.append("A single seed may be a lucky one, and the intervals cannot allow for that: compare sweeps.")
    for each in entrants[1:]:
        changes = [f"{key} = {new or '(empty)'}, not {old or '(empty)'}" for key, (old, new) in each.changes.items()]
        more = f"; and {len(changes) - MOST_CHANGES} more" if len(changes) > MOST_CHANGES else ""
        lines.append(f"{each.name} has {'; '.join(changes[:MOST_CHANGES]) or 'the same settings'}{more}.")
    return lines


def side_by_side(entrants: list[Entrant]) -> Rows:
    rows = [["", "seeds", "return", "alpha a year", "Sharpe ratio", "verdict"]]
    for each in entrants:
        evidence = evidence_of(each.analysis)
        figures = [change(evidence.typical("total_return")), change(evidence.typical("alpha"))]
        figures.append(decimals(evidence.typical("sharpe")))
        rows.append([each.name, str(len(evidence.records)), *figures, each.verdict.headline])
    return rows


def differences_table(entrants: list[Entrant]) -> Rows:
    shown: dict[str, Format] = {"total_return": change, "alpha": change, "sharpe": signed}
    return [[f"less {entrants[0].name}", "return", "alpha a year", "Sharpe ratio"]] + [
        [each.name, *(with_interval(each.contrast.differences[name], show) for name, show in shown.items())]
        for each in entrants
        if each.contrast
    ]


def as_text(entrants: list[Entrant]) -> str:
    parts = [answer(entrants), "\n".join(map(paragraph, notes(entrants)))]
    parts += [text_table(side_by_side(entrants)), text_table(differences_table(entrants))]
    return "\n\n".join(parts + [paragraph(f"{each.name}: {each.verdict.line}") for each in entrants])


def as_data(entrants: list[Entrant]) -> Any:
    def describe(each: Entrant) -> dict[str, Any]:
        found = {"name": each.name, "folder": str(each.analysis.study.folder), "changes": each.changes}
        contrasted = asdict(each.contrast) | {"better": each.better} if each.contrast else {}
        return found | contrasted | {"report": document.build(each.analysis, each.verdict)}

    return document.with_nulls(
        {
            "format": "isv-trainer-comparison",
            "format_version": document.VERSION,
            "edge": any(each.verdict.edge for each in entrants),
            "verdict": answer(entrants),
            "notes": notes(entrants),
            "trials": entrants[0].analysis.trials,
            "sweeps": [describe(each) for each in entrants],
        }
    )
