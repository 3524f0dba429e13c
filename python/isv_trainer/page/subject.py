"""What was tested, so that a reader of the page alone can tell."""

from pathlib import PurePath

from ..figures.analysis import Analysis
from ..folders.files import reading
from ..folders.runs import Run
from ..places import in_frame_terms
from ..verdict.tables import reader_notes
from ..verdict.words import Rows, counted

# How to say each setting of the costs, where it is not zero or empty.
COSTS = {
    "market.cost_bps": "{} bps a side",
    "market.commission": "a commission of {} a unit",
    "market.slippage": "slippage of {} points",
    "market.spread_column": "half the spread in the column {}",
    "market.funding_long": "longs pay {}% a year",
    "market.funding_short": "shorts pay {}% a year",
    "market.funding_column": "funding from the column {}",
    "market.cash_rate": "cash earns and costs {}% a year",
    "market.cash_rate_column": "cash earns and costs the rate in the column {}",
    "market.instruments": "an instrument's own terms go before those",
}
UNSET = ("", "0", "none")
SAID_ELSEWHERE = ("run.seed", "fold.index", "data.file", "market.cost_stated")


def data(run: Run) -> str:
    found = run.summary.get("data", {})
    files = ", ".join(PurePath(name).name for name in run.names("data.file"))
    words = [str(found.get("name") or files or f"the synthetic {run.settings.get('data.synthetic')} market")]
    if found:
        basket = f" of {counted(found['instruments'], 'instrument')}" if run.is_basket else ""
        words.append(f"{counted(found['bars'], 'bar')}{basket} from {found['from'][:10]} to {found['to'][:10]}")
    return in_frame_terms(": ".join(words))


def ranges(folds: list[Run]) -> str:
    spans = folds[0].summary.get("ranges", {})
    verbs = {"train": "trained", "validation": "validated", "test": "tested"}
    said = [
        f"{verb} {span['from'][:10]} to {span['to'][:10]}" for name, verb in verbs.items() if (span := spans.get(name))
    ]
    later = f"; then {counted(len(folds) - 1, 'more fold')}, walking forward" if said and len(folds) > 1 else ""
    return ", ".join(said) + later


def features(run: Run) -> str:
    built_in = ["the built-in ones"] if run.flag("data.builtin_features") else []
    return ", ".join(built_in + run.names("data.features"))


def costs(run: Run) -> str:
    said = [text.format(run.settings[key]) for key, text in COSTS.items() if run.settings.get(key, "") not in UNSET]
    if run.settings.get("market.financing") == "none":
        said.append("positions take no cash")
    if (scale := run.settings.get("market.cost_scale", "1")) != "1":
        said.append(f"all fees times {scale}")
    assumed = run.tested and run.scrutiny and not run.scrutiny.cost_stated
    return ("; ".join(said) or "none") + (" (the default, since none was given)" if assumed else "")


def changed_settings(run: Run) -> str:
    if (changed := run.summary.get("changed_settings")) is None:
        return "not recorded; config.ini has them all"
    return "; ".join(f"{key} = {value}" for key, value in changed.items() if key not in SAID_ELSEWHERE) or "none"


def subject_table(analysis: Analysis) -> Rows:
    """Empty until a run has finished."""
    chosen = analysis.case.chosen
    done = [run for run in analysis.study.with_status("done") if run.grid == chosen.grid]
    if not done:
        return []
    run, folds = done[0], next(iter(chosen.seeds.values()), done[:1])
    with reading(run.folder / "summary.json"):
        program = ", ".join(str(run.summary[key]) for key in ("version", "precision", "device") if key in run.summary)
        rows = [
            ["data", data(run)],
            ["ranges", ranges(folds)],
            ["signal", run.settings.get("data.signal", "") if run.summary.get("signal") else ""],
            ["the baseline's features" if run.summary.get("signal") else "features", features(run)],
            ["benchmark", run.named_benchmark or ""],
            ["costs", costs(run)],
            ["changed settings", changed_settings(run)],
            *(["the reader", note] for note in reader_notes(analysis)),
            ["version", f"ISV Trainer {program}"],
        ]
    return [["", ""], *(row for row in rows if row[1])]
