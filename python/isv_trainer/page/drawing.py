"""What all charts share: their look, thinning long series, and bands across seeds."""

import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from ..maths.stats import Array, iqm, iqm_of_defined

POLICY, MARKET, TARGET, LONG, SHORT, INK = "#1f5fa8", "#6b7280", "#d97706", "#0f8a72", "#c2410c", "#1f2933"
WIDTH = 11  # inches
POINTS = 700  # along an axis of time: about one to a pixel and a half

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
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)
    return Figure(figsize=(WIDTH, height), constrained_layout=True)


def as_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


class Timeline:
    """Cuts the bars into as many pieces as a chart can show."""

    def __init__(self, time: Array) -> None:
        pieces = min(len(time), POINTS)
        self.starts = np.arange(pieces) * len(time) // pieces
        self.ends = np.append(self.starts[1:], len(time)) - 1
        self.dates = time[self.ends].astype("datetime64[s]")

    def last(self, values: Array) -> Array:
        return values[self.ends]

    def greatest(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts)

    def mean(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts) / (self.ends - self.starts + 1)


def label_dates(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=9)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def label_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 9) + 0.0:,.6g}%"))


def band(axes: Axes, x: Any, rows: list[Array], colour: str, name: str = "", dashes: str = "-") -> None:
    """The rows' interquartile mean as a line; of several, also the middle half and the range. Rows may end early."""
    padded = np.array([np.pad(row, (0, len(x) - len(row)), constant_values=np.nan) for row in rows])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # an epoch for which no run has a figure is a gap
        least, low, high, most = np.nanquantile(padded, [0, 0.25, 0.75, 1], axis=0)
    typical, gaps = iqm(np.nan_to_num(padded), axis=0), ~np.isfinite(padded).all(axis=0)
    typical[gaps] = [iqm_of_defined(column) for column in padded.T[gaps]]
    if len(rows) > 1:
        axes.fill_between(x, least, most, color=colour, alpha=0.12, linewidth=0)
        axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(x, typical, color=colour, linestyle=dashes, label=name, marker="." if len(x) < 8 else "")
