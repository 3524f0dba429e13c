"""Panels whose profit nobody could have had, beside honest ones that look like them."""

import numpy as np
import pandas as pd
import pytest

from harness import read_summary
from isv_trainer.report import make_report
from signal_bars import DAYS, STOCKS, fit, panel, write_panel

SHAPE, TIMES = (DAYS, STOCKS), pd.bdate_range("2016-01-04", periods=DAYS)
QUARTERS, MONTHS = (pd.factorize(TIMES.to_period(period))[0] for period in "QM")
REPORTS = (np.arange(DAYS)[:, None] + 4 * np.arange(STOCKS)) % 63 == 0
LINEAR = {"train.policy": "linear", "data.features": "x"}


def closes(returns):
    return pd.DataFrame(50 * np.cumprod(1 + returns, axis=0))


def run_on(folder, returns, columns, changes):
    close = closes(returns)
    opening = close.shift().fillna(50)
    prices = {"open": opening, "high": np.maximum(opening, close) * 1.001, "low": np.minimum(opening, close) / 1.001}
    cells = {name: np.ravel(values) for name, values in (prices | {"close": close} | columns).items()}
    return fit(folder / "run", write_panel(folder / "bars.csv", panel()[["time", "symbol"]].assign(**cells)), changes)


def test_a_figure_is_slow_in_any_ratio_to_the_price_and_events_and_fat_tails_are_not(tmp_path):
    rng = np.random.default_rng(1)
    returns = pd.DataFrame(0.008 * rng.standard_t(3, SHAPE) + REPORTS * rng.normal(0, 0.06, SHAPE))
    close, events = closes(returns), pd.DataFrame(REPORTS * rng.normal(size=SHAPE))

    def figure(periods, step):
        return 50 * np.exp(rng.normal(0, step, SHAPE).cumsum(axis=0))[periods]

    quarterly = {
        "over_price": figure(QUARTERS, 0.03) / close,
        "price_over": (10 * close / figure(QUARTERS, 0.2)).round(2),
        "logarithm": np.log(figure(REPORTS[:, 0].cumsum(), 0.05) / close),
        "paying_dividends": (figure(QUARTERS, 0.05) / close).mul(1.007 ** REPORTS[:, 5].cumsum(), axis=0),
        "centred": np.log(figure(QUARTERS, 0.15) / close).transform(lambda row: row - row.mean(), axis=1),
    }
    others = {
        "monthly": figure(MONTHS, 0.05) / close,
        "fat_tails": rng.standard_t(1.2, SHAPE).cumsum(axis=0),
        "events": events,
        "fading_events": events.ewm(halflife=20).mean(),
        "irregular": figure((rng.random(DAYS) < 1 / 63).cumsum(), 0.2) / close,
        "momentum": returns.rolling(21, min_periods=1).sum(),
        "size": np.log(close),
        "month_to_date": returns.groupby(MONTHS).cumsum(),
        "days_since": np.indices(SHAPE)[0] % 63,
    }
    run = run_on(tmp_path, returns, quarterly | others, LINEAR | {"data.features": ",".join(quarterly | others)})
    slow = {each["column"]: each["bars"] for each in read_summary(run)["checks"]["slow_columns"]}
    assert slow == pytest.approx(dict.fromkeys(quarterly, 65) | {"monthly": 22}, abs=2)


@pytest.mark.parametrize(("misdated", "failed"), [(True, "slow_columns"), (False, None)])
def test_earnings_over_the_price_have_an_edge_only_if_they_were_known(tmp_path, misdated, failed):
    """The misdated figure tells only its own quarter's drift. The honest one tells which stocks stay cheap."""
    rng = np.random.default_rng(1)
    surprise = rng.normal(size=SHAPE)[QUARTERS]
    cheapness = surprise if misdated else np.linspace(-2, 2, STOCKS) + 0.4 * surprise
    returns = rng.normal(0, 0.01, SHAPE) + 0.001 * cheapness
    earnings = closes(returns).groupby(QUARTERS).transform("first") * (5 + cheapness)
    found = make_report(
        run_on(tmp_path, returns, {"x": earnings / closes(returns)}, LINEAR | {"risk.hedge": "market"})
    ).data
    assert list(found["slow_columns"]) == ["x"]
    assert (found["edge"], found["failed_check"]) == (not misdated, failed)


def test_late_fills_catch_markets_that_close_hours_apart(tmp_path):
    """Half of the stocks close half a day early, so the others' closes tell part of their next move."""
    rng = np.random.default_rng(1)
    halves = pd.Series(rng.normal(0, 0.007, 2 * DAYS + 1)).rolling(2).sum().to_numpy()
    returns = np.where(np.arange(STOCKS) % 2, halves[2::2, None], halves[1::2, None]) + rng.normal(0, 0.006, SHAPE)
    run = run_on(tmp_path, returns, {}, {"train.policy": "linear", "data.builtin_features": True})
    found = make_report(run).data
    assert read_summary(run)["hedged"]
    assert found["alpha"]["over_time"][0] > 0
    assert (found["edge"], found["failed_check"]) == (False, "late_fills")
    assert "hours apart" in found["verdict"]
