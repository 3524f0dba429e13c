"""A small panel of stocks with a planted edge between them, and the formulas of `sizes` on frames of [time, symbol]."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd

from harness import START, TRAINER, run, write_config

DAY, WARMUP, CAPITAL = 86400, 30, 1e6


def make_panel(stocks=12, days=500, edge=0.1, market=0.012, seed=1):
    """In long format. The column x wanders, and `edge` times it is the next day's own move, in typical moves."""
    rng, shape = np.random.default_rng(seed), (days, stocks)
    x = pd.DataFrame(rng.normal(size=shape)).ewm(alpha=0.1).mean()
    x = (x / x.iloc[20:].std()).clip(-3, 3).to_numpy()
    own = np.linspace(0.008, 0.016, stocks) * (rng.normal(size=shape) + edge * np.vstack([0 * x[0], x[:-1]]))
    close = 50 * np.cumprod(1 + rng.uniform(0.6, 1.4, stocks) * rng.normal(0, market, (days, 1)) + own, axis=0)
    opening = np.vstack([close[:1], close[:-1]]) * np.exp(rng.normal(0, 0.002, shape))
    prices = {"open": opening, "high": 1.002 * np.maximum(opening, close), "low": 0.998 * np.minimum(opening, close)}
    columns = prices | {"close": close, "volume": rng.integers(500, 2000, shape), "x": x, "member": np.ones(shape, int)}
    keys = [START + DAY * np.arange(days), [f"S{i:02}" for i in range(stocks)]]
    index = pd.MultiIndex.from_product(keys, names=["time", "symbol"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def days_of(bars, symbol, first, last=10**6):
    """Marks those rows."""
    return (bars["symbol"] == symbol) & ((bars["time"] - START) // DAY).between(first, last)


def with_comings_and_goings(bars):
    """One stock joins late, one leaves for good, and one leaves twice."""
    out = days_of(bars, "S01", 0, 120) | days_of(bars, "S02", 200)
    return bars.assign(member=1 - (out | days_of(bars, "S03", 90, 130) | days_of(bars, "S03", 430, 450)))


def sector_of(symbol):
    return ["banks", "mines"][int(symbol[1:]) % 2]


def settings_for(folder, bars, sector=sector_of):
    """Writes the bars and the instruments' table."""
    bars.to_csv(folder / "bars.csv", index=False)
    rows = [f"{symbol},{sector(symbol)}\n" for symbol in bars["symbol"].unique()]
    (folder / "terms.csv").write_text("".join(["symbol,sector\n", *rows]))
    return {
        "data.file": folder / "bars.csv",
        "data.symbols": "all",
        "data.features": "x",
        "data.warmup_bars": WARMUP,
        "market.instruments": folder / "terms.csv",
        "market.capital": CAPITAL,
        "market.cost_bps": 2,
    }


def wide(rows):
    """Each column of rows that have a time and a symbol, as a frame of [time, symbol]."""
    frame = rows.set_index(["time", "symbol"]).unstack()
    return SimpleNamespace(**{name: frame[name] for name in frame.columns.levels[0] if name in frame})


def show(what, folder, settings, *more):
    """The table that tests/support/show_sizes.c prints."""
    done = run(TRAINER.with_name("show_sizes"), what, write_config(folder / "show.ini", settings), *more)
    return pd.read_csv(io.StringIO(done.stdout))


def within_groups(frame, group, how):
    return frame.T.groupby(group).transform(how).T


def model_of(bars, group=lambda symbol: "all"):
    """The risk model and the moves, of a panel without gaps. `hedged` takes the market out of any typical moves."""
    model = wide(bars)
    model.member = model.member.gt(0).mul(np.arange(len(model.member)) >= WARMUP, axis=0)
    returns, counted = np.log(model.close).diff(), model.member.shift(fill_value=False)
    counted |= within_groups(counted, group, "sum") < 5
    market = within_groups(returns.where(counted), group, "mean")
    slope = (returns * market).ewm(halflife=128).mean() / (market * market).ewm(halflife=128).mean()
    model.beta = (0.25 + 0.75 * slope).clip(0, 3)
    squares = (returns - model.beta.shift().fillna(1) * market) ** 2
    model.sigma = np.sqrt((squares.ewm(halflife=32).mean() + squares.ewm(halflife=256).mean()) / 2)
    model.move = (model.open.shift(-2) / model.open.shift(-1) - 1).where(model.member)
    model.load = load = (model.beta / model.sigma).where(model.member)
    model.hedged = lambda amounts: (
        amounts - load * within_groups(load * amounts.clip(-8, 8), group, "sum") / within_groups(load**2, group, "sum")
    )
    model.z = model.hedged(model.move / model.sigma)
    return model
