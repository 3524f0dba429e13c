"""report.html: one file with no scripts and no links to anything outside it."""

from base64 import b64encode
from html import escape

from matplotlib.figure import Figure

from ..figures.analysis import Analysis, Evidence
from ..verdict import judgement as verdict
from ..verdict.words import Format, Rows, change, decimals, number, percent, probability
from . import charts
from .drawing import as_svg

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff; max-width: 1080px; margin: 0 auto;
       padding: 20px 24px 48px; overflow-wrap: anywhere }
h1 { font-size: 15px; font-weight: 400; color: #616e7c; margin: 0 0 10px }
h2 { font-size: 18px; margin: 28px 0 2px }
p { margin: 4px 0 }
img { width: 100%; height: auto; margin-top: 6px }
.verdict { border-left: 5px solid #9aa5b1; background: #f5f7fa; padding: 12px 18px; margin-bottom: 14px }
.verdict.edge { border-color: #0f8a72; background: #effaf6 }
.verdict h2 { font-size: 24px; margin: 0 }
.aside { color: #616e7c; font-size: 13.5px }
.tables { display: flex; flex-wrap: wrap; gap: 8px 36px; align-items: flex-start; overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; flex-grow: 1 }
th, td { text-align: right; padding: 3px 0 3px 14px; border-bottom: 1px solid #e4e7eb; white-space: nowrap }
th { color: #616e7c; font-weight: 500 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
"""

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
}

BANDS = "Lines are interquartile means of the {}, dark bands their middle half, light bands their range."


def tag(name: str, text: str, kind: str = "") -> str:
    """All text reaches the page through here."""
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def tables(*contents: Rows) -> str:
    def row(cells: str) -> str:
        return f"<tr>{cells}</tr>"

    def table(rows: Rows) -> str:
        header = row("".join(tag("th", cell) for cell in rows[0])) if any(rows[0]) else ""
        return f"<table>{header}{''.join(row(''.join(tag('td', cell) for cell in each)) for each in rows[1:])}</table>"

    return f'<div class="tables">{"".join(map(table, contents))}</div>'


def section(title: str, aside: str, content: Figure | Rows) -> str:
    if isinstance(content, Figure):
        body = f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{b64encode(as_svg(content)).decode()}">'
    else:
        body = tables(content)
    return f"<section>{tag('h2', title)}{tag('p', aside.strip(), 'aside')}{body}</section>"


def seeds_table(evidence: Evidence) -> Rows:
    return [["seed", *(title for title, _ in SEED_COLUMNS.values())]] + [
        [f"{seed} (ruined)" if curve.ruined else str(seed)]
        + [show(float(evidence.by_seed[name][index])) for name, (_, show) in SEED_COLUMNS.items()]
        for index, (seed, curve) in enumerate(evidence.curves.items())
    ]


def on_the_test(analysis: Analysis, evidence: Evidence) -> list[str]:
    folds, several = next(iter(analysis.chosen.seeds.values())), len(evidence.curves) > 1
    bands = BANDS.format("seeds") if several else ""
    joins = "Dotted lines part the folds." if len(folds) > 1 else ""
    held = "The share of time spent on each side" + (", over all seeds." if several else ".")
    parts = [
        tag("p", verdict.scope(analysis, evidence), "aside"),
        tables(verdict.estimates_table(evidence), verdict.checks_table(analysis, evidence)),
        section("Equity", f"Out of sample and after costs. {bands} {joins}", charts.equity(evidence, folds)),
        section("Positions", held, charts.positions(evidence, folds)),
        section("Return against cost", "The same trades, charged other costs.", charts.costs(evidence)),
    ]
    if len(analysis.configurations) > 1:
        parts.append(section("The grid", "Ranked on the first fold's validation.", verdict.grid_table(analysis)))
    if several:
        parts.append(section("Seeds", "Each with its folds joined.", seeds_table(evidence)))
    return parts


def on_training(analysis: Analysis) -> list[str]:
    runs = [run for run in analysis.study.runs if run.grid == analysis.chosen.grid and run.metrics and run.isv]
    if not runs:
        return []
    bands = BANDS.format("runs") if len(runs) > 1 else ""
    return [
        section("Learning", f"Orange marks each epoch chosen on validation. {bands}", charts.learning(runs)),
        section("Controllers", f"Each slot of the ISV by epoch, with its bounds. {bands}", charts.controllers(runs)),
    ]


def build(analysis: Analysis, judged: verdict.Verdict) -> str:
    title = f"ISV Trainer report: {analysis.study.folder.resolve().name}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{tag('title', title)}<style>{STYLE}</style></head><body>",
        tag("h1", title),
        f'<div class="verdict{" edge" if judged.edge else ""}">{tag("h2", judged.headline)}{tag("p", judged.reason)}',
        *(tag("p", note, "aside") for note in judged.notes),
        "</div>",
        *(on_the_test(analysis, analysis.evidence) if analysis.evidence else []),
        *on_training(analysis),
        "</body></html>\n",
    ]
    return "\n".join(lines)
