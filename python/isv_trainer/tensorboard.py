"""Exports each run's curves as TensorBoard events, through tensorboardX."""

from math import isfinite
from pathlib import Path

from tensorboardX import SummaryWriter

from .figures.curves import record_seeds
from .folders.runs import Run
from .folders.study import Study
from .maths.stats import Array

SUFFIX = ".trainer"  # marks our own event files, which the next export replaces


def curves_of(run: Run) -> dict[str, Array]:
    """Training curves have a value for each epoch, and the test's equity one for each day."""
    found = {f"metrics/{name}": values for name, values in run.metrics.items() if name != "epoch"}
    found |= {f"isv/{name}": values for name, values in run.isv.items() if name != "epoch"}
    if run.tested:
        _, records = record_seeds({run.seed: [run]})
        found["test/equity"] = records[run.seed].by_day
    return found


def export(study: Study, out: Path) -> None:
    for run in study.runs:
        if not (curves := curves_of(run)):
            continue
        folder = out / run.name
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob(f"events.out.tfevents.*{SUFFIX}"):
            old.unlink()
        # An absolute path, since tensorboardX takes a prefix such as "s3:" for a remote store.
        with SummaryWriter(str(folder.resolve()), max_queue=0, filename_suffix=SUFFIX) as writer:
            for name, values in curves.items():
                for step, value in enumerate(values.tolist(), 1):
                    if isfinite(value):
                        writer.add_scalar(name, value, step)
