"""The page's charts, each a function from results to a figure."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..figures.analysis import Evidence
from ..figures.curves import compound
from ..folders.runs import Run
from ..folders.slots import NO_BOUND, SLOTS
from ..maths import stats
from ..maths.stats import Array
from .drawing import (
    INK,
    LONG,
    MARKET,
    POINTS,
    POLICY,
    SHORT,
    TARGET,
    Timeline,
    band,
    label_dates,
    label_percent,
    new_figure,
)

LEARNING = {
    "q_loss": "Q loss",
    "aux_loss": "direction loss",
    "train_reward": "reward of a training step",
    "validation_return": "validation score",
}


def mark_folds(axes: Axes, evidence: Evidence, folds: list[Run]) -> None:
    for start in np.cumsum([run.test().bars for run in folds])[:-1]:
        axes.axvline(evidence.sample.time[start].astype("datetime64[s]"), color=MARKET, linewidth=0.7, linestyle=":")


def equity(evidence: Evidence, folds: list[Run]) -> Figure:
    figure, line = new_figure(4.2), Timeline(evidence.sample.time)
    upper, lower = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": [3, 1]})
    policies = [curve.equity for curve in evidence.curves.values()]
    for name, curves, colour in (
        ("buy-and-hold", [compound(evidence.market_returns)], MARKET),
        ("policy", policies, POLICY),
    ):
        band(upper, line.dates, [line.last(curve) - 1 for curve in curves], colour, name)
        band(lower, line.dates, [-line.greatest(stats.drawdown(curve)) for curve in curves], colour)
    for axes, name in ((upper, "return"), (lower, "drawdown")):
        axes.set_ylabel(name)
        label_percent(axes)
        mark_folds(axes, evidence, folds)
    upper.legend(loc="best")
    label_dates(lower)
    return figure


def draw_positions(upper: Axes, lower: Axes, evidence: Evidence, bars: slice) -> None:
    line = Timeline(evidence.sample.time[bars])
    upper.plot(line.dates, line.last(evidence.sample.close[bars]), color=INK, linewidth=0.8)
    for sign, colour in ((1, LONG), (-1, SHORT)):
        share = np.mean([line.mean(1.0 * (curve.side[bars] == sign)) for curve in evidence.curves.values()], axis=0)
        lower.fill_between(line.dates, sign * share, step="pre", color=colour, alpha=0.6, linewidth=0)
    lower.set(ylim=(-1.05, 1.05), yticks=[-1, 0, 1], yticklabels=["short", "flat", "long"])
    label_dates(lower)


def positions(evidence: Evidence, folds: list[Run]) -> Figure:
    """The whole test, and beside it the last bars, few enough for single trades to show."""
    figure = new_figure(3.6)
    whole, close_up = figure.subplots(2, 2, sharex="col", gridspec_kw={"height_ratios": [2, 1]}).T
    draw_positions(whole[0], whole[1], evidence, slice(None))
    draw_positions(close_up[0], close_up[1], evidence, slice(-POINTS, None))
    whole[0].set(title="the whole test", ylabel="close")
    close_up[0].set_title(f"its last {min(POINTS, len(evidence.sample.time))} bars")
    for axes in whole:
        mark_folds(axes, evidence, folds)
    return figure


def costs(evidence: Evidence) -> Figure:
    figure = new_figure(2.6)
    axes = figure.subplots()
    marks = {"paid": evidence.typical("cost_bps"), "break-even": evidence.typical("break_even_bps")}
    marks = {name: bps for name, bps in marks.items() if bps >= 0}
    tried = np.linspace(0, 2 * max([0.25, *marks.values()]), 25)
    rows = [np.array([curve.return_at(bps) for bps in tried]) for curve in evidence.curves.values()]
    band(axes, tried, rows, POLICY)
    axes.axhline(0, color=INK, linewidth=0.7)
    for (name, bps), colour in zip(marks.items(), (MARKET, TARGET), strict=False):
        axes.axvline(bps, color=colour, linestyle="--", label=f"{name}: {bps:.3g} bps")
    if marks:
        axes.legend(loc="upper right")
    axes.set(xlabel="cost, in basis points a side", ylabel="return")
    label_percent(axes)
    return figure


def by_epoch(axes: Axes, rows: list[Array], colour: str, dashes: str = "-") -> None:
    band(axes, np.arange(max(map(len, rows))) + 1, rows, colour, dashes=dashes)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def learning(runs: list[Run]) -> Figure:
    figure = new_figure(2.5)
    kept = Counter(run.summary["best_epoch"] for run in runs if run.summary.get("best_epoch"))
    for axes, (column, title) in zip(figure.subplots(1, len(LEARNING)), LEARNING.items(), strict=True):
        by_epoch(axes, [run.metrics.get(column, np.array([np.nan])) for run in runs], POLICY)
        axes.set(title=title, xlabel="epoch")
        for epoch, count in kept.items():
            axes.axvline(epoch, color=TARGET, linewidth=1, alpha=0.2 + 0.8 * count / sum(kept.values()), zorder=1)
    points = [(run.summary["best_epoch"], run.validation_return) for run in runs if run.summary.get("best_epoch")]
    if points:
        axes.plot(*zip(*points, strict=True), "o", color=TARGET, markersize=4, clip_on=False)
    return figure


def draw_slot(axes: Axes, name: str, runs: list[Run]) -> None:
    traces = [run.isv for run in runs if name in run.isv]
    targets = [np.where(trace[f"{name}.n"] > 0, trace[f"{name}.target"], np.nan) for trace in traces]
    by_epoch(axes, targets, TARGET, "--")
    by_epoch(axes, [trace[name] for trace in traces], POLICY)
    axes.set_title(name)
    if slot := SLOTS.get(name):
        bounds = f"from {slot.low:g}" if slot.high == NO_BOUND else f"{slot.low:g} to {slot.high:g}"
        axes.set_title(bounds, loc="right", color=MARKET, fontsize=8)
        low, high = axes.get_ylim()
        for bound in (slot.low, slot.high):
            if low - (high - low) <= bound <= high + (high - low):  # a far one would flatten the curves
                axes.axhline(bound, color=INK, linewidth=0.9, linestyle=":")


def controllers(runs: list[Run]) -> Figure:
    names = [column for column in runs[0].isv if f"{column}.target" in runs[0].isv]
    rows = -(-len(names) // 4)
    figure = new_figure(1.75 * rows + 0.4)
    heading, body = figure.subfigures(2, height_ratios=[0.3, 1.75 * rows])
    for index, name in enumerate(names):
        draw_slot(body.add_subplot(rows, 4, index + 1), name, runs)
    key = (("value", POLICY, "-"), ("target, before clamping", TARGET, "--"), ("bound", INK, ":"))
    heading.legend(handles=[Line2D([], [], label=n, color=c, linestyle=d) for n, c, d in key], ncol=3, loc="center")
    return figure
