"""The page's charts of the test, each a function from results to a figure. No text of the user's reaches them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..figures.curves import POINTS, Calendar
from ..figures.evidence import Evidence
from ..folders.files import DAY, Table
from ..maths import stats
from ..maths.resample import cut
from ..maths.stats import Array
from ..verdict.words import RULES, timestamp
from .drawing import (
    ABOVE,
    ENSEMBLE,
    INK,
    LONG,
    MARKET,
    OTHER_COLOURS,
    POLICY,
    SHORT,
    TARGET,
    band,
    dates,
    label_dates,
    label_equity,
    label_percent,
    new_figure,
)

STRETCH_ORDERS = 30  # that a stretch of price should show
STRETCH_BARS = (120, 1500)


def mark_folds(axes: Axes, calendar: Calendar) -> None:
    for start in dates(calendar.time[calendar.fold_starts[1:]]):
        axes.axvline(start, color=MARKET, linewidth=0.7, linestyle=":")


def draw_equity(axes: Array, calendar: Calendar, curves: list[Array], colour: str, name: str) -> None:
    """`curves` are at the calendar's marks. The second of the axes gets the deepest drawdown about each point."""
    starts = cut(len(calendar.marks), POINTS)
    ends = np.append(starts[1:], len(calendar.marks)) - 1
    when = dates(calendar.time[calendar.marks[ends]])
    band(axes[0], when, [curve[ends] for curve in curves], colour, name)
    band(axes[1], when, [-np.maximum.reduceat(stats.drawdown(curve), starts) for curve in curves], colour)


def equity_axes(evidence: Evidence) -> tuple[Figure, Array]:
    figure, calendar = new_figure(4.2), evidence.calendar
    axes = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": [3, 1]})
    draw_equity(axes, calendar, [calendar.held[calendar.marks]], MARKET, evidence.benchmark_name)
    return figure, axes


def finish_equity(axes: Array, calendar: Calendar) -> None:
    label_equity(axes[0])
    label_percent(axes[1])
    axes[1].set_ylabel("drawdown")
    for each in axes:
        mark_folds(each, calendar)
    axes[0].legend(loc="best")
    label_dates(axes[1])


def equity(evidence: Evidence, ensemble: Evidence | None) -> Figure:
    figure, axes = equity_axes(evidence)
    when = dates(evidence.sample.cells.time)
    for name, colour in zip(("momentum", "linear"), OTHER_COLOURS, strict=False):
        if rule := evidence.baselines.get(name):
            axes[0].plot(when, rule.equity, color=colour, linewidth=0.9, linestyle="--", label=RULES[name])
    draw_equity(axes, evidence.calendar, [each.equity for each in evidence.records.values()], POLICY, evidence.who)
    if ensemble:
        draw_equity(axes, ensemble.calendar, [ensemble.sample.equity], ENSEMBLE, "its ensemble")
    finish_equity(axes, evidence.calendar)
    return figure


def compared_equity(entrants: list[Evidence]) -> Figure:
    """They are numbered, from 1."""
    figure, axes = equity_axes(entrants[0])
    for index, evidence in enumerate(entrants):
        colour = (POLICY, *OTHER_COLOURS)[index % (1 + len(OTHER_COLOURS))]
        curves = [each.equity for each in evidence.records.values()]
        draw_equity(axes, evidence.calendar, curves, colour, str(index + 1))
    finish_equity(axes, entrants[0].calendar)
    return figure


def positions(evidence: Evidence, ledger: Table) -> Figure:
    starts = cut(len(ledger["time"]), POINTS)
    ends = np.append(starts[1:], len(ledger["time"])) - 1
    when = dates(ledger["time"][ends])

    def mean(values: Array) -> Array:
        return np.add.reduceat(1.0 * values, starts) / (ends - starts + 1)

    figure = new_figure(3.4)
    upper, lower = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": [2, 1]})
    if evidence.is_basket:
        sides = upper
        long, short = (mean(ledger["gross_exposure"] + sign * ledger["net_exposure"]) / 2 for sign in (1, -1))
        upper.plot(when, long - short, color=INK, linewidth=0.9, label="net")
        upper.set_ylabel("exposure, over equity")
        bars_a_day = len(evidence.calendar.time) / len(evidence.calendar.day_ends)
        turnover = bars_a_day * mean(stats.ratio(ledger["traded"], ledger["equity"]))
        lower.fill_between(when, turnover, step="pre", color=POLICY, alpha=0.6, linewidth=0)
        usual = np.quantile(turnover, 0.98)  # building the portfolio on a fold's first day would dwarf the rest
        lower.set(ylabel="turnover a day", ylim=(0, min(2 * usual, 1.05 * turnover.max()) or None))
        label_percent(upper)
        label_percent(lower)
    else:
        sides, held = lower, ledger["units"] if evidence.sizes else np.sign(ledger["units"])
        long, short = mean(np.maximum(held, 0)), mean(np.maximum(-held, 0))
        upper.plot(when, ledger["close"][ends], color=INK, linewidth=0.8)
        upper.set_ylabel("close")
        if evidence.sizes:
            lower.set_ylabel("units")
        else:
            lower.set(yticks=[-1, 0, 1], yticklabels=["short", "flat", "long"])
            lower.set_ylim(-0.05 if evidence.long_only else -1.05, 1.05)
    for share, colour, name in ((long, LONG, "long"), (-short, SHORT, "short"))[: 1 if evidence.long_only else 2]:
        sides.fill_between(when, share, step="pre", color=colour, alpha=0.6, linewidth=0, label=name)
    if evidence.is_basket:
        upper.legend(ncol=3, **ABOVE)
    for axes in figure.axes:
        mark_folds(axes, evidence.calendar)
    label_dates(lower)
    return figure


def trades(ledger: Table) -> Figure:
    """The stretch that ends with the last change of side. Bars lie side by side, so that nights take no room."""
    side = np.sign(ledger["units"])
    turns = np.flatnonzero(np.diff(side, prepend=0))
    end = min(turns[-1] + 10, len(side)) if len(turns) else len(side)
    length = int(np.clip(end - turns[-STRETCH_ORDERS:][0] + 5 if len(turns) else 0, *STRETCH_BARS))
    bars = np.arange(max(end - length, 0), end)
    turns = turns[turns >= bars[0]]
    figure = new_figure(3.2)
    axes = figure.subplots()
    axes.plot(bars, ledger["close"][bars], color=INK, linewidth=0.9)
    for sign, colour, marker, name in (
        (1, LONG, "^", "goes long"),
        (-1, SHORT, "v", "goes short"),
        (0, MARKET, "x", "goes flat"),
    ):
        own = turns[side[turns] == sign]
        axes.plot(own - 1, ledger["fill_price"][own], marker, color=colour, markersize=6, label=name * bool(len(own)))
        if sign:
            shade = {"step": "pre", "color": colour, "alpha": 0.1, "linewidth": 0}
            axes.fill_between(bars, 1.0 * (side[bars] == sign), transform=axes.get_xaxis_transform(), **shade)
    width = 10 if np.all(np.diff(ledger["time"][bars]) > DAY / 2) else 16

    def when(bar: float, _: int) -> str:
        return timestamp(ledger["time"][int(np.clip(bar, bars[0], bars[-1]))])[:width].replace("T", " ")

    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(when))
    axes.set_ylabel("close")
    if len(turns):
        axes.legend(loc="best", ncol=3)
    return figure


def costs(evidence: Evidence) -> Figure:
    figure = new_figure(2.6)
    axes = figure.subplots()
    marks = {"paid": evidence.typical("cost_bps"), "break-even": evidence.typical("break_even_bps")}
    marks = {name: bps for name, bps in marks.items() if bps >= 0}
    tried = np.linspace(0, 2 * max([0.25, *marks.values()]), 25)
    band(axes, tried, [record.return_at(tried) for record in evidence.records.values()], POLICY)
    axes.axhline(0, color=INK, linewidth=0.7)
    for (name, bps), colour in zip(marks.items(), (MARKET, TARGET), strict=False):
        axes.axvline(bps, color=colour, linestyle="--", label=f"{name}: {bps:.3g} bps")
    if marks:
        axes.legend(loc="upper right")
    axes.set(xlabel="cost, in basis points a side", ylabel="return")
    label_percent(axes)
    return figure
