"""Trains DQN trading agents on price bars, and tells whether the edge is real.

    import isv_trainer as isv

    costs = {"market.cost_bps": 1.0}
    run = isv.train(bars, settings=costs, out="runs/a")       # bars: a frame or a path
    run.summary, run.ledger, run.returns, run.explain()

    sweep = isv.sweep(bars, seeds=range(1, 17), folds=4, settings=costs, out="runs/b")
    sweep.report().edge                                       # the report shows as a page in a notebook

    isv.judge(bars, signal=forecasts, settings=costs).report()  # your own model, through the same checks

    isv.load("runs/b").evaluate(newer_bars)
    policy = sweep.deploy("policy.h5")
    policy.orders(bars, positions, equity, state="account.h5")  # each morning; or policy.live() for a feed

The work is done by the program `trainer`, in a process of its own, and its folders are those of the command line.
`trainer help settings` lists the settings.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import (
        Backtest,
        Decision,
        Health,
        LivePolicy,
        Policy,
        Report,
        Run,
        Sweep,
        bars,
        compare,
        dry_run,
        info,
        judge,
        load,
        monitor,
        sweep,
        train,
    )

__all__ = [
    "Backtest",
    "Decision",
    "Health",
    "InputError",
    "LivePolicy",
    "Policy",
    "Report",
    "Run",
    "Sweep",
    "TrainerError",
    "TrainerWarning",
    "bars",
    "compare",
    "dry_run",
    "info",
    "judge",
    "load",
    "monitor",
    "sweep",
    "train",
]


class TrainerError(Exception):
    """The trainer failed. The text is its own message."""


class InputError(TrainerError):
    """A setting, a folder or bars that cannot be used. The text names the place and the cause."""


class TrainerWarning(UserWarning):
    """Something that the trainer went on despite, such as a column that looks like a leak."""


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


if not TYPE_CHECKING:  # or a checker would take any misspelt name for a member

    def __getattr__(name: str) -> object:
        # Late, so that the commands start at once, and `report.py --setup` runs before NumPy is there.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api", __name__), name)
