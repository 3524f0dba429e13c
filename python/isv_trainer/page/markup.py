"""The parts of a page. All text reaches it through `tag`, which escapes whatever is not already Markup."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape

import numpy as np
from matplotlib.figure import Figure

from ..maths.stats import Array
from ..verdict.words import Format, Rows
from .drawing import LONG, MARKET, POLICY, SHORT, as_svg

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff; max-width: 1080px; margin: 0 auto;
       padding: 20px min(24px, 3.5vw) 48px; overflow-wrap: anywhere }
h1 { font-size: 15px; font-weight: 400; color: #616e7c; margin: 0 0 10px }
h2 { font-size: 18px; margin: 28px 0 2px }
p { margin: 4px 0 }
img { width: 100%; min-width: 760px; height: auto; margin-top: 6px }
svg { vertical-align: middle }
.verdict { border-left: 5px solid #9aa5b1; background: #f5f7fa; padding: 12px 18px; margin-bottom: 14px }
.verdict.edge { border-color: #0f8a72; background: #effaf6 }
.verdict.calm { border-color: #1f5fa8; background: #f0f6fd }
.verdict h2 { font-size: 24px; margin: 0 }
.aside { color: #616e7c; font-size: 13.5px }
.scroll { overflow-x: auto }
.tables { display: flex; flex-wrap: wrap; gap: 8px 36px; align-items: flex-start }
.tables .scroll { flex-grow: 1; max-width: 100% }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; width: 100% }
th, td { text-align: right; padding: 3px 0 3px 14px; border-bottom: 1px solid #e4e7eb; white-space: nowrap }
th { color: #616e7c; font-weight: 500 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.prose th, .prose td { text-align: left; vertical-align: top }
.prose td:last-child { white-space: normal; width: 100% }
table.snug { width: auto }
.snug td, .snug th { min-width: 4em }
.good { color: #0b6e5b }
.bad { color: #b93a0b }
details { margin-top: 6px }
summary { color: #616e7c; font-size: 13.5px; cursor: pointer }
@media (max-width: 600px) { .prose td:first-child { white-space: normal; overflow-wrap: normal; min-width: 6em } }
"""
MOST_ROWS = 24  # of a table that is shown at once


class Markup(str):
    """Text that is HTML already."""


def join(parts: Iterable[str]) -> Markup:
    return Markup("".join(part if isinstance(part, Markup) else escape(part) for part in parts))


def tag(name: str, *content: str, kind: str = "") -> Markup:
    attribute = f' class="{kind}"' if kind else ""
    return Markup(f"<{name}{attribute}>{join(content)}</{name}>")


def aside(text: str) -> Markup:
    return tag("p", text.strip(), kind="aside") if text.strip() else Markup()


def coloured(value: float, show: Format) -> Markup:
    return tag("span", show(value), kind="good" if value > 0 else "bad" if value < 0 else "")


def table(rows: Rows, kind: str = "") -> Markup:
    header = tag("tr", *(tag("th", cell) for cell in rows[0])) if any(rows[0]) else ""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows[1:])
    return tag("div", tag("table", header, *body, kind=kind), kind="scroll")


def long_table(rows: Rows) -> Markup:
    """Of many rows, the first and the last, with all of them a click away."""
    if len(rows) - 1 <= MOST_ROWS:
        return table(rows)
    ends = [*rows[: MOST_ROWS // 2 + 1], ["…"] + [""] * (len(rows[0]) - 1), *rows[-MOST_ROWS // 2 :]]
    return join([table(ends), tag("details", tag("summary", f"All {len(rows) - 1:,} rows"), table(rows))])


def chart(title: str, draw: Callable[[], Figure]) -> Markup:
    """A narrow screen scrolls it, since its labels could not be read at that width."""
    image = f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{b64encode(as_svg(draw)).decode()}">'
    return tag("div", Markup(image), kind="scroll")


def section(title: str, remark: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), aside(remark), *content)


def chart_section(title: str, remark: str, draw: Callable[[], Figure]) -> Markup:
    return section(title, remark, chart(title, draw))


def bar(value: float, greatest: float, signed: bool = False) -> Markup:
    """A bar within a table's cell. A signed one starts from the middle."""
    length = (50 if signed else 100) * abs(value) / greatest if greatest > 0 else 0.0
    start = 0.0 if not signed else 50 - length * (value < 0)
    colour = POLICY if not signed else SHORT if value < 0 else LONG
    shape = f'<rect x="{start:.1f}" width="{length:.1f}" height="10" fill="{colour}"/>'
    return Markup(f'<svg width="100" height="10">{shape}</svg>')


def sparkline(values: Array, greatest: float) -> Markup:
    """Evenly spaced values about a line of zero."""
    heights = 16 - 14 * values / (greatest or 1)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(2, 98, len(values)), heights, strict=True))
    zero = f'<line x2="100" y1="16" y2="16" stroke="{MARKET}" stroke-dasharray="2 2"/>'
    line = f'<polyline points="{points}" fill="none" stroke="{POLICY}" stroke-width="2"/>'
    return Markup(f'<svg width="100" height="32">{zero}{line}</svg>')


def page(subject: str, parts: Iterable[Markup]) -> str:
    title = f"ISV Trainer report: {subject}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{tag('title', title)}<style>{STYLE}</style></head><body>",
        tag("h1", title),
        *parts,
        "</body></html>\n",
    ]
    return "\n".join(lines)
