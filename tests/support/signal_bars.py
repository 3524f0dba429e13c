"""A small panel with a planted edge, and runs on it that train no network."""

import numpy as np
import pandas as pd

from harness import train

STOCKS, DAYS = 16, 1000
SETTINGS = {
    "data.symbols": "all",
    "data.warmup_bars": 40,
    "data.builtin_features": False,
    "fold.train_end": "40%",
    "fold.validation_end": "70%",
    "fold.min_t": "auto",
    "market.capital": 1_000_000,
    "market.cost_bps": 1,
    "market.cash_rate": 0,
}


def panel(seed=1, edge=0.07):
    """`truth` is the expected return of the next day, which `x` gives in other units, and `tomorrow` that return."""
    rng, shape = np.random.default_rng(seed), (DAYS, STOCKS)
    x, noise = (pd.DataFrame(rng.normal(size=shape)).ewm(alpha=0.05).mean().to_numpy() * 6 for _ in range(2))
    sigma = rng.uniform(0.01, 0.02, STOCKS)
    truth = edge * sigma * x
    returns = rng.normal(3e-4, 0.01, (DAYS, 1)) + sigma * rng.normal(size=shape) + np.vstack([0 * sigma, truth[:-1]])
    close = 50 * np.cumprod(1 + returns, axis=0)
    opening = np.vstack([close[:1], close[:-1]])
    columns = {
        "open": opening,
        "high": np.maximum(opening, close) * 1.001,
        "low": np.minimum(opening, close) / 1.001,
        "close": close,
        "x": x,
        "noise": noise,
        "truth": truth,
        "tomorrow": np.vstack([returns[1:], 0 * sigma]),
        "weight": (0.02 + x / STOCKS).clip(-0.15, 0.15).round(4),
        "day": np.indices(shape)[0],
    }
    times, symbols = pd.bdate_range("2016-01-04", periods=DAYS), [f"S{i:02}" for i in range(STOCKS)]
    index = pd.MultiIndex.from_product([times, symbols], names=["time", "symbol"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def write_panel(path, frame):
    frame.drop(columns="day", errors="ignore").to_csv(path, index=False, float_format="%.12g")
    return path


def fit(out, bars, changes):
    train(out, SETTINGS | {"data.file": bars} | changes)
    return out


def ledger_of(run, name="test_ledger.csv"):
    ledger = pd.read_csv(run / name)
    return ledger.assign(time=pd.to_datetime(ledger["time"]).dt.tz_localize(None))


def held(run):
    """[time, symbol]: the weights that were ordered at the close before."""
    ledger = ledger_of(run).assign(worth=lambda rows: rows["units"] * rows["fill_price"])
    equity = ledger.groupby("time")["equity"].last().shift(fill_value=SETTINGS["market.capital"])
    return ledger.pivot(index="time", columns="symbol", values="worth").div(equity, axis=0)
