"""The page's part on a policy that sizes by value: what its values foretold, and its ladder."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..figures.evidence import Evidence
from ..figures.values import Forecasts, forecasts, ladder
from ..folders.runs import Run
from ..folders.signal import RANGES
from ..folders.values import ForecastYear
from ..maths.stats import Array
from ..verdict.signal import UNKNOWN_FIT, skills
from ..verdict.words import Rows, aligned_change, counted, fixed, number
from .drawing import ABOVE, INK, LONG, MARKET, POLICY, SHORT, label_percent, new_figure
from .markup import Markup, aside, bar, chart, section, table, tag

FIFTH_NAMES = ("lowest", "2nd", "middle", "4th", "highest")
FIFTH_COLOURS = (SHORT, "#e0a085", "#b8bfc9", "#87c4b8", LONG)
NO_VALUES = {
    "sizes": "Validation gave no rung of the ladder a weight, so every value is zero.",
    "linear": "No input helped on validation, so every value is zero.",
    "column": "The signal did not rise with the returns of the validation range, so every value is zero.",
    "weights": "The weights do not vary, so they foretell nothing.",
}
PALE = "#a9c3e2"
MOST_LABELS = 10  # of years along an axis, and of bars that carry their figure


def correlation(value: float) -> str:
    return fixed(value, 3, "+")


def label_years(axes: Axes, years: Array) -> None:
    axes.set(xticks=years[:: -(-len(years) // MOST_LABELS)], xlim=(years[0] - 0.7, years[-1] + 0.7))


def label_bars(axes: Axes, labels: list[str]) -> None:
    if len(labels) <= MOST_LABELS:
        axes.bar_label(axes.containers[0], labels, padding=2, fontsize=8, color=INK)


def draw_years(axes: Axes, found: Forecasts, years: Array) -> None:
    heights = [each.correlations[0] for each in found.years]
    fullest = max(each.bars for each in found.years)
    colours = [POLICY if 2 * each.bars >= fullest else PALE for each in found.years]
    axes.bar(years, np.nan_to_num(heights), 0.6, color=colours)
    if PALE in colours:
        axes.set_xlabel("a pale year has under half the bars of the fullest", color=MARKET, fontsize=8)
    label_bars(axes, [correlation(height) for height in heights])
    axes.set(title="Correlation with the next move, by year", ylabel="correlation")
    label_years(axes, years)


def draw_horizons(axes: Axes, found: Forecasts) -> None:
    for index, each in enumerate(found.years if len(found.years) > 1 else []):
        name = "" if index else "each year"
        axes.plot(found.bars_ahead, each.correlations, color=MARKET, alpha=0.4, linewidth=0.8, label=name)
    axes.plot(found.bars_ahead, found.correlations, "o-", color=POLICY, linewidth=2, markersize=5, label="all years")
    axes.set(
        title="Correlation by horizon", xlabel="with the move of the single bar so far ahead", ylabel="correlation"
    )
    axes.set_xticks(found.bars_ahead)
    axes.margins(x=0.03)
    if len(found.years) > 1:
        axes.legend(ncol=2, **ABOVE)


def draw_fifths(axes: Axes, found: Forecasts) -> None:
    axes.bar(FIFTH_NAMES, np.nan_to_num(found.fifths_bps), 0.6, color=FIFTH_COLOURS)
    label_bars(axes, [fixed(bps, 2, "+") for bps in found.fifths_bps])
    axes.set(title="The next bar's return by fifths of the value, before costs", ylabel="basis points")
    axes.margins(x=0.06)


def draw_sides(axes: Axes, found: Forecasts, years: Array) -> None:
    long, short = np.array([[each.long_return, each.short_return] for each in found.years]).T
    if short.any():
        axes.bar(years - 0.17, long, 0.32, color=LONG, label="long")
        axes.bar(years + 0.17, short, 0.32, color=SHORT, label="short")
        axes.plot(years, long + short, "D", color=INK, markersize=5, markeredgecolor="white", label="together")
        axes.legend(ncol=3, **ABOVE)
    else:
        axes.bar(years, long, 0.6, color=LONG)
    title = "Long and short" if short.any() else "The long side" if long.any() else "Nothing was held"
    axes.set(title=title + (", after costs" if long.any() or short.any() else ""), ylabel="sum of returns")
    label_percent(axes)
    label_years(axes, years)


def draw_forecasts(found: Forecasts) -> Figure:
    figure, years = new_figure(5.4), np.array([each.year for each in found.years])
    (by_year, by_horizon), (by_fifth, by_side) = figure.subplots(2, 2)
    figure.get_layout_engine().set(hspace=0.07, wspace=0.05)
    draw_years(by_year, found, years)
    draw_horizons(by_horizon, found)
    draw_fifths(by_fifth, found)
    draw_sides(by_side, found, years)
    for axes in figure.axes:
        axes.axhline(0, color=INK, linewidth=0.7)
        axes.grid(False, axis="x")
        axes.margins(y=0.14)
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    return figure


def forecasts_table(found: Forecasts) -> Rows:
    show = aligned_change([side for each in found.years for side in (each.long_return, each.short_return)])
    horizons = [f"bar {bars}" for bars in found.bars_ahead]
    rows = [["year", *horizons, *(f"{name}, bps" for name in FIFTH_NAMES), "long", "short"]]
    spans: dict[str, ForecastYear | Forecasts] = {str(each.year): each for each in found.years}
    for name, each in (spans | {"all": found}).items():
        fifths = [fixed(bps, 2, "+") for bps in each.fifths_bps]
        rows.append(
            [name, *map(correlation, each.correlations), *fifths, show(each.long_return), show(each.short_return)]
        )
    return rows


def moves_in_words(runs: list[Run]) -> str:
    """Weights are never hedged, but their moves may be, and the summary does not say."""
    hedged = {run.is_basket and (None if run.policy == "weights" else run.summary.get("hedged")) for run in runs}
    if hedged == {True}:
        return "Moves are hedged, and the fifths are ranked among the instruments of each time."
    if hedged == {False}:
        return "Moves are not hedged, and the fifths are ranked within each year."
    return "Where the instruments move together, moves are hedged and the fifths are ranked within each time."


def on_forecasts(evidence: Evidence, ensemble: Evidence | None) -> list[Markup]:
    title, whose = "What the values foretold", "Means over seeds." if len(evidence.records) > 1 else ""
    if not (found := forecasts(evidence)):
        return []
    if ensemble and (joint := forecasts(ensemble)) and joint.varied:
        found, whose = joint, "Of the ensemble."
    if not found.varied:
        return [section(title, NO_VALUES[evidence.policy])]
    meaning = "A value is the policy's forecast of what holding an instrument earns, and it sets the position's size."
    if evidence.policy == "weights":
        meaning = "A value is one of your weights."
    remark = f"{meaning} These are the test bars. {moves_in_words(evidence.runs)} {whose}"
    key = aside("Correlations with the move of the bar so far ahead, returns by fifths, and each side's return.")
    figures = tag("details", tag("summary", "The figures"), key, table(forecasts_table(found)))
    return [section(title, remark, chart(title, lambda: draw_forecasts(found)), figures)]


def on_signal(evidence: Evidence) -> list[Markup]:
    if not (found := skills(evidence)):
        return []
    rows = [["fold", "training", "validation", "test"]]
    rows += [
        [str(fold), *(correlation(each.correlations[name]) for name in RANGES)] for fold, each in enumerate(found, 1)
    ]
    remark = f'The correlation of "{found[0].column}" with the next move, in each range. {UNKNOWN_FIT}'
    return [section("The signal, before the test and in it", remark, table(rows))]


def on_ladder(runs: list[Run]) -> list[Markup]:
    if not (rungs := ladder(runs)):
        return []
    greatest = float(np.nan_to_num([abs(each.correlation) for each in rungs]).max())
    rows = [["rung", "input threshold", "weight decay", "moves ahead", "correlation", "", "weight", "runs that use it"]]
    for place, each in enumerate(rungs, 1):
        settings = [f"{value:g}" for value in (each.input_threshold, each.weight_decay, each.moves_ahead)]
        fit = [correlation(each.correlation), bar(float(np.nan_to_num(each.correlation)), greatest, signed=True)]
        rows.append([str(place), *settings, *fit, number(each.weight), f"{each.runs} of {len(runs)}"])
    remark = (
        "A run trains these networks side by side. Validation measures each one's correlation with the moves, and "
        "the value is the weighted sum of those that it cannot tell from the best."
    )
    means = f" Means over {counted(len(runs), 'run')}." if len(runs) > 1 else ""
    return [section("The ladder", remark + means, table(rows))]
