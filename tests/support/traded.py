"""One small run on a file with a roll, a gap, a session, lots and a column of the user's, for eval and act."""

import functools
import random
from datetime import datetime, timezone
from types import SimpleNamespace

from harness import random_bars, read_csv, train, write_bars

BARS, TEST_START, WARMUP = 1000, 800, 100
SETTINGS = {
    "data.features": "mood",
    "data.feature_lag": 2,
    "data.warmup_bars": WARMUP,
    "market.multiplier": 5,
    "market.lot": 2,
    "market.commission": 0.01,
    "market.slippage": 0.001,
    "market.funding_long": 5,
    "market.funding_short": -1,
    "market.session": "01:00-23:00",
}


def stamp(bar):
    return datetime.fromtimestamp(bar["time"], timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def make_bars(seed=1):
    rng, bars = random.Random(seed), random_bars(BARS, seed, sigma=2e-3, seconds=600)
    for index, bar in enumerate(bars):
        bar["symbol"] = "ESH4" if index < 830 else "ESM4"
        bar["mood"] = rng.gauss(40, 5) if index >= 3 else ""
        bar["time"] += 86400 * (index >= TEST_START) + 86400 * (index >= 900)
        for price in ("open", "high", "low", "close"):
            bar[price] *= 1 if index < 830 else 1.012
    return bars


@functools.cache
def traded_run(base):
    folder, bars = base / "traded", make_bars()
    folder.mkdir(exist_ok=True)
    file = write_bars(folder / "bars, 10m.csv", bars)
    out = folder / "run"
    train(out, SETTINGS | {"data.file": f'"{file}"'})
    ledger = read_csv(out / "test_ledger.csv")
    assert len({row["units"] for row in ledger}) > 2, "the tests need a policy that trades"
    return SimpleNamespace(bars=bars, file=file, folder=out, best=out / "best.h5", ledger=ledger)
