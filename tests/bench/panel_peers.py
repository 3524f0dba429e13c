"""Times one fold of a real panel beside the peers of the shared folder's holding.py, on one machine.

python tests/bench/panel_peers.py [PANEL]

Training is set beside the recipe in JAX, on the same GPU, and the whole fold beside LightGBM, on the same cores.
The peers need pandas and scipy, and jax or lightgbm. One whose package is missing is skipped.
"""

import importlib
import importlib.util
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from places import SHARED, has_panel, read_summary, watched, write_panel


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def is_installed(package: str) -> bool:
    found = importlib.util.find_spec(package) is not None
    if not found:
        print(f"{package}: skipped, since it is not installed")
    return found


def time_recipe(holding: Any, basket: Any, x: Any, train: int, summary: dict) -> None:
    """With as many networks as the ladder has. The recipe compiles at each call, so its program is timed alone."""
    jax, seconds = importlib.import_module("jax"), []
    jit = jax.jit

    def timing_jit(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            program = jit(function).lower(*arguments).compile()
            for _ in range(2):
                took, values = timed(lambda: program(*arguments).block_until_ready())
                seconds.append(took)
            return values

        return call

    t, n, ahead = basket.t, basket.n, holding.AHEAD
    rows = np.flatnonzero((np.roll(n, -ahead) == n) & (np.roll(t, -ahead) < np.minimum(train - 2, t + ahead + 20)))
    thresholds = np.resize(holding.LADDER, len(summary["ladder"]))
    jax.nn.elu(jax.random.uniform(jax.random.key(0), (1,)))  # the device is started before any clock
    with mock.patch.object(jax, "jit", timing_jit):
        whole = timed(holding.recipe, x, basket.z, rows, thresholds)[0] - seconds[-1]
    peer = min(seconds)
    own = summary["timings"]["setup"] + summary["timings"]["training"]
    print(
        f"training {len(thresholds)} networks, with the copy to the device: {own:.2f} s. The recipe, "
        f"{holding.STEPS} steps on {jax.devices()[0].device_kind}: {peer:.2f} s without compiling ({whole:.2f} s "
        f"with it), which is {peer / own:.1f} times as long"
    )


def main(name: str, folder: Path) -> None:
    config = write_panel(name, folder)
    # The second run is the one that counts. Both come before JAX takes the GPU's memory.
    whole = [watched("--config", config, "--out", folder / run)[0] for run in ("first", "second")][-1]
    summary = read_summary(folder / "second")
    print(f"{name}: one fold on {summary['device']}, from the command to its end: {whole:.2f} s", flush=True)

    sys.path.insert(0, str(SHARED / "peers"))
    holding = importlib.import_module("holding")
    *ends, bps = holding.panels.TERMS[name]

    def prepare() -> tuple[Any, ...]:
        basket = holding.Basket(pd.read_csv(folder / f"{name}.csv"))
        return basket, *holding.prepare(basket, *ends)

    preparing, (basket, x, train, validation) = timed(prepare)
    if is_installed("lightgbm"):
        fitting, values = timed(holding.lightgbm, basket, x, train, validation)
        testing = timed(holding.figures, basket, values, validation, bps)[0]
        peer = preparing + fitting + testing
        print(
            f"LightGBM's fold: {peer:.2f} s (reading and features {preparing:.2f}, fit and forecast {fitting:.2f}, "
            f"test {testing:.2f}), which is {peer / whole:.1f} times as long; its fit and forecast alone are "
            f"{fitting / whole:.1f} times",
            flush=True,
        )
    if is_installed("jax"):
        time_recipe(holding, basket, x, train, summary)


if __name__ == "__main__":
    panel = sys.argv[1] if len(sys.argv) > 1 else "china300"
    if has_panel(panel):
        with tempfile.TemporaryDirectory() as scratch:
            main(panel, Path(scratch))
    else:
        print(f"{panel}: skipped, since {SHARED} lacks its bars")
