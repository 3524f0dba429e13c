"""What all charts share: their look, thinning long series, and bands across seeds."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..maths.stats import Array, iqm, iqm_of_defined

POLICY, MARKET, TARGET, LONG, SHORT, INK = "#1f5fa8", "#6b7280", "#d97706", "#0f8a72", "#c2410c", "#1f2933"
ENSEMBLE = "#111827"
OTHER_COLOURS = ("#9333ea", "#d97706", "#0f8a72", "#c2410c", "#0891b2", "#be185d")
WIDTH = 11  # inches
# For a legend that stands beside the title, where it hides nothing.
ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "columnspacing": 1}

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5b1",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.01,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff2",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "lines.linewidth": 1.3,
    "svg.hashsalt": "report",  # else each page would get other ids
    "timezone": "UTC",
}


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), constrained_layout=True)


def as_svg(draw: Callable[[], Figure]) -> bytes:
    """In our own style, leaving a notebook's as it was."""
    buffer = io.BytesIO()
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        draw().savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def dates(seconds: Array) -> Array:
    return seconds.astype("datetime64[s]")


def label_dates(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=9)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def as_percent(value: float) -> str:
    return f"{round(100 * value, 9) + 0.0:,.6g}%"


def label_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: as_percent(value)))


def label_equity(axes: Axes) -> None:
    """For curves that start from 1: as returns, or on a log axis where they span a decade."""
    low, high = min(axes.dataLim.ymin, 1), max(axes.dataLim.ymax, 1)
    if low > 0 and high >= 10 * low:
        axes.set(yscale="log", ylabel="equity, on a log axis")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}×"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylabel("return")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: as_percent(value - 1)))


def band(axes: Axes, x: Any, rows: list[Array], colour: str, name: str = "", dashes: str = "-") -> None:
    """The rows' interquartile mean as a line; of several, also the middle half and the range. Rows may end early."""
    padded = np.array([np.pad(row, (0, len(x) - len(row)), constant_values=np.nan) for row in rows])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # an epoch for which no run has a figure is a gap
        quantile = np.nanquantile if np.isnan(padded).any() else np.quantile
        least, low, high, most = quantile(padded, [0, 0.25, 0.75, 1], axis=0)
    typical, gaps = iqm(np.nan_to_num(padded), axis=0), ~np.isfinite(padded).all(axis=0)
    typical[gaps] = [iqm_of_defined(column) for column in padded.T[gaps]]
    if len(rows) > 1:
        axes.fill_between(x, least, most, color=colour, alpha=0.12, linewidth=0)
        axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(x, typical, color=colour, linestyle=dashes, label=name, marker="." if len(x) < 8 else "")
