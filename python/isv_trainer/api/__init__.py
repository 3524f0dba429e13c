"""What `import isv_trainer` offers. It drives the trainer, and reads its folders into frames."""

from ..report import Report
from .backtest import Backtest
from .live import Decision, LivePolicy
from .morning import Health, monitor
from .results import Policy, Run, Sweep, compare, load
from .signals import judge
from .training import bars, dry_run, info, sweep, train

__all__ = [
    "Backtest",
    "Decision",
    "Health",
    "LivePolicy",
    "Policy",
    "Report",
    "Run",
    "Sweep",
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
