"""Runs the sweeps of an ablation, and tabulates them."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from . import InputError
from .figures.curves import record_seeds
from .folders.study import Study, open_study
from .maths import stats
from .verdict.words import Format, change, number, percent, span

# A negative cap is pinned with its positive one.
FAMILIES = {
    "reward caps": ["reward_pos_cap"],
    "hold caps": ["hold_pos_cap"],
    "Kelly priors": ["kelly_wins", "kelly_losses", "kelly_sum_wins", "kelly_sum_losses"],
    "DD floor": ["dd_floor"],
    "hold temperature": ["hold_temperature"],
    "input penalty": ["input_penalty"],
    "holding charge": ["holding_charge"],
    "learning rate": ["learning_rate"],
}
# Under sizes, nothing that is learned or traded reads the others.
FAMILIES_OF_SIZES = ("reward caps", "input penalty", "learning rate")
UNPINNED = "nothing pinned"

# How a figure is shown, and how a difference in it is.
FIGURES: dict[str, tuple[Format, Format]] = {
    "return": (change, change),
    "drawdown": (percent, change),
    "turnover a day": (number, lambda value: number(value, "+")),
}

Seeds = dict[int, stats.Array]  # the FIGURES of each seed that finished


def variants(unpinned: Study) -> dict[str, list[str]]:
    """The settings of each other sweep. A slot is pinned at its cold value, but a rate of 0 would learn nothing."""
    values = {name: slot.cold for name, slot in unpinned.slots.items()}
    if not values:
        raise InputError(f"{unpinned.folder}: it has no slots.json, so an older trainer swept it")
    run = unpinned.with_status("done")[0]
    values["learning_rate"] = run.number("train.learning_rate")
    pins = {
        f"{family} pinned": [f"isv.{slot}={values[slot]}" for slot in FAMILIES[family]]
        for family in (FAMILIES_OF_SIZES if run.sizes else FAMILIES)
    }
    everything = [pin for family in pins.values() for pin in family]
    return pins | {"all pinned": everything, "no warm start": ["train.isv_warm_start=false"]}


def sweep(command: list[str], name: str, assignments: list[str], folder: Path) -> None:
    """A run that failed on a value that was not finite is a finding. Any other failure ends the ablation."""
    started = time.monotonic()
    sets = [word for assignment in assignments for word in ("--set", assignment)]
    done = subprocess.run([*command, *sets, "--out", str(folder)], capture_output=True, text=True, check=False)
    if done.returncode and not (done.returncode == 1 and only_faults(folder)):
        cause = "\n".join(done.stderr.splitlines()[-5:])
        raise (InputError if done.returncode == 2 else OSError)(f"{name}: the sweep exited {done.returncode}\n{cause}")
    print(f"{name}: swept in {time.monotonic() - started:.1f} s", file=sys.stderr)


def only_faults(folder: Path) -> bool:
    study = open_study(folder) if (folder / "sweep.json").exists() else None
    return bool(study and study.with_status("failed") and not study.with_status("missing"))


def measure(folder: Path) -> Seeds:
    study = open_study(folder)
    for run in study.with_status("failed"):
        print(f"{run.folder} failed, so its seed is left out: {run.fault}", file=sys.stderr)
    seeds = study.finished_seeds(())
    records = record_seeds(seeds)[1] if seeds else {}
    names = ("total_return", "max_drawdown", "turnover")
    return {seed: np.array([record.figures[name] for name in names]) for seed, record in records.items()}


def run_all(command: list[str], out: Path, jobs: int) -> dict[str, Seeds]:
    """The unpinned sweep comes first, since it tells the values to pin. Each other is measured while the rest train."""

    def folder(name: str) -> Path:
        return out / name.lower().replace(" ", "-")

    sweep(command, UNPINNED, [], folder(UNPINNED))
    results = {UNPINNED: measure(folder(UNPINNED))}
    if not results[UNPINNED]:
        raise InputError(f"{folder(UNPINNED)}: no seed has traded a test range, so there is nothing to compare")
    others = variants(open_study(folder(UNPINNED)))
    pool = ThreadPoolExecutor(jobs)
    try:
        sweeps = {name: pool.submit(sweep, command, name, pins, folder(name)) for name, pins in others.items()}
        for name, running in sweeps.items():
            running.result()
            results[name] = measure(folder(name))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def cell(values: list[float], show: Format, mark_nonzero: bool = False) -> str:
    interval = stats.iqm_interval(np.array(values))
    text = f"{show(stats.iqm_of_defined(np.array(values)))} ({span(interval, show)})"
    return f"**{text}**" if mark_nonzero and (interval[0] > 0 or interval[1] < 0) else text


def table(corner: str, rows: list[list[str]]) -> str:
    header = [corner, "seeds", *FIGURES]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def markdown(results: dict[str, Seeds]) -> str:
    levels, differences, base = [], [], results[UNPINNED]
    for name, seeds in results.items():
        paired = [figures - base[seed] for seed, figures in seeds.items() if seed in base]
        levels.append([name, str(len(seeds))])
        differences.append([name, str(len(paired))])
        for index, (show, show_difference) in enumerate(FIGURES.values()):
            levels[-1].append(cell([figures[index] for figures in seeds.values()], show))
            differences[-1].append(cell([figures[index] for figures in paired], show_difference, mark_nonzero=True))
    legend = (
        "Interquartile means over seeds on the test range, with 95% bootstrap intervals over seeds. Turnover is the\n"
        "notional traded in a day over equity. Differences are paired by seed, and bold where the interval excludes 0."
    )
    return "\n\n".join([table("controllers", levels), table(f"minus {UNPINNED}", differences[1:]), legend])
