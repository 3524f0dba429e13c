"""The page's charts of training, by epoch."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..folders.runs import Run
from ..folders.study import Slot
from ..maths.stats import Array
from .drawing import INK, MARKET, POLICY, TARGET, WIDTH, band, new_figure

LEARNING = {
    "q_loss": "Q loss",
    "aux_loss": "direction loss",
    "train_reward": "reward of a training step",
    "validation_return": "validation score",
}
OF_SIZES = {"q_loss": "value loss"}
# Under sizes nothing that is learned or traded reads the other slots.
SLOTS_OF_SIZES = ("aux_", "reward_", "learning_rate", "target_rate", "input")
NO_BOUND = 1e30  # as slots.json spells it


def by_epoch(axes: Axes, rows: list[Array], colour: str, dashes: str = "-") -> None:
    band(axes, np.arange(max(map(len, rows))) + 1, rows, colour, dashes=dashes)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def learning(runs: list[Run]) -> Figure:
    figure = new_figure(2.5)
    kept = Counter(run.summary["best_epoch"] for run in runs if run.summary.get("best_epoch"))
    for axes, (column, title) in zip(figure.subplots(1, len(LEARNING)), LEARNING.items(), strict=True):
        by_epoch(axes, [run.metrics.get(column, np.array([np.nan])) for run in runs], POLICY)
        axes.set(title=OF_SIZES.get(column, title) if runs[0].sizes else title, xlabel="epoch")
        for epoch, count in kept.items():
            axes.axvline(epoch, color=TARGET, linewidth=1, alpha=max(count / kept.total(), 0.2), zorder=1)
    points = [(run.summary["best_epoch"], run.validation_return) for run in runs if run.summary.get("best_epoch")]
    if points and not runs[0].sizes:  # a ladder's return, once it is weighed, is not in the units of its score
        axes.plot(*zip(*points, strict=True), "o", color=TARGET, markersize=4, clip_on=False)
    return figure


def draw_slot(axes: Axes, name: str, runs: list[Run], slot: Slot | None) -> None:
    traces = [run.isv for run in runs if name in run.isv]
    targets = [np.where(trace[f"{name}.n"] > 0, trace[f"{name}.target"], np.nan) for trace in traces]
    by_epoch(axes, targets, TARGET, "--")
    by_epoch(axes, [trace[name] for trace in traces], POLICY)
    axes.set_title(name, y=1, parse_math=False)
    axes.locator_params(axis="y", nbins=3)
    if slot:
        bounds = f"from {slot.low:g}" if slot.high >= NO_BOUND else f"{slot.low:g} to {slot.high:g}"
        axes.set_title(bounds, loc="right", y=1, color=MARKET, fontsize=8)
        low, high = axes.get_ylim()
        for bound in (slot.low, slot.high):
            if low - (high - low) <= bound <= high + (high - low):  # a far one would flatten the curves
                axes.axhline(bound, color=INK, linewidth=0.9, linestyle=":")


def controllers(runs: list[Run], slots: dict[str, Slot]) -> Figure:
    names = [column for column in runs[0].isv if f"{column}.target" in runs[0].isv]
    names = [name for name in names if name.startswith(SLOTS_OF_SIZES) or not runs[0].sizes]
    rows = -(-len(names) // 4)
    height = 1.6 * rows + 0.6
    figure = Figure(figsize=(WIDTH, height))  # fitting so many axes to their labels would take seconds
    figure.subplots_adjust(0.055, 0.3 / height, 0.99, 1 - 0.65 / height, wspace=0.3, hspace=0.55)
    for index, name in enumerate(names):
        draw_slot(figure.add_subplot(rows, 4, index + 1), name, runs, slots.get(name))
    key = (("value", POLICY, "-"), ("target, before clamping", TARGET, "--"), ("bound", INK, ":"))
    figure.legend(
        handles=[Line2D([], [], label=n, color=c, linestyle=d) for n, c, d in key], ncol=3, loc="upper center"
    )
    return figure
