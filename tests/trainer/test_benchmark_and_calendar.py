"""market.benchmark and risk.rebalance, and what a run says of its settings."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from harness import read_summary, train, trainer
from signal_bars import SETTINGS, fit, ledger_of, panel, write_panel

SIGNAL = {"data.signal": "truth"}


@pytest.fixture(scope="module")
def frame():
    return panel()


@pytest.fixture(scope="module")
def bars(frame, tmp_path_factory):
    return write_panel(tmp_path_factory.mktemp("calendar") / "bars.csv", frame)


@pytest.fixture(scope="module")
def returns(frame):
    return frame.pivot(index="time", columns="symbol", values="close").pct_change()


def assert_judged_against(run, expected, name, table="portfolio.csv"):
    rows, summary = ledger_of(run, table).set_index("time"), read_summary(run)
    market = expected[rows.index]
    np.testing.assert_allclose(rows["market_return"], market, atol=1e-10)
    own = rows["equity"] / rows["equity"].shift(fill_value=SETTINGS["market.capital"]) - 1
    assert summary["benchmark"] == {"name": name, "named": True}
    assert summary["test"]["beta"] == pytest.approx(np.polyfit(market, own, 1)[0])
    assert summary["baselines"]["buy_and_hold"]["total_return"] == pytest.approx((1 + market).prod() - 1)
    assert pd.read_csv(run / "checks.csv").query("series == 'policy'")["market"].sum() == pytest.approx(market.sum())


@pytest.mark.parametrize("typed", ["60% S01, 40% S02", "S01=0.6, S02=0.4", "S01:60,S02:40", "S01 60%, S02 40%"])
def test_a_mix_is_the_benchmark_however_it_is_typed(bars, returns, tmp_path, typed):
    run = fit(tmp_path / "run", bars, SIGNAL | {"market.benchmark": typed})
    assert_judged_against(run, 0.6 * returns["S01"] + 0.4 * returns["S02"], "60% S01, 40% S02")
    assert "benchmark = S01=0.6, S02=0.4\n" in (run / "config.ini").read_text()


def test_all_is_the_universe_at_equal_weights(bars, returns, tmp_path):
    run = fit(tmp_path / "run", bars, SIGNAL | {"market.benchmark": "all"})
    assert_judged_against(run, returns.mean(axis=1), "equal weights")


def test_a_dqn_on_one_instrument_is_judged_against_a_symbol_that_it_does_not_trade(bars, returns, tmp_path):
    alone = {"data.symbols": None, "data.symbol": "S00", "data.builtin_features": True, "fold.min_t": "none"}
    run = fit(tmp_path / "run", bars, alone | {"market.benchmark": "S05"})
    assert_judged_against(run, returns["S05"], "S05", "test_ledger.csv")


def test_a_file_is_matched_by_date_at_whatever_hour_it_is_stamped(frame, bars, returns, tmp_path):
    index = frame[frame["symbol"] == "S03"][["time", "open", "high", "low", "close"]]
    write_panel(tmp_path / "index.csv", index.assign(time=index["time"] + pd.Timedelta("14:30:00")))
    run = fit(tmp_path / "run", bars, SIGNAL | {"market.benchmark": "index.csv"})
    assert_judged_against(run, returns["S03"], "index.csv")
    trainer("eval", run, "--set", "market.benchmark=S04", "--out", tmp_path / "other")
    assert_judged_against(tmp_path / "other", returns["S04"], "S04")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("observation_date,SP500", "{0:%F},{1!r}"),
        ("An index\nDate;Close;Adj Close;Volume", "{0:%d.%m.%Y};{2};{1!r};5"),
        (",close", "{0:%F},{1!r}"),
    ],
)
def test_a_file_of_closes_alone_will_do(frame, bars, returns, tmp_path, header, row):
    """With a holiday that has no level, as FRED writes one."""
    index = frame[frame["symbol"] == "S03"].set_index("time")["close"]
    rows = [row.format(day, close, 100) for day, close in index.items()]
    rows.insert(5, row.replace("!r", "").format(index.index[4] + pd.Timedelta("1D"), ".", "."))
    (tmp_path / "index.csv").write_text("\n".join([header, *rows, ""]))
    run = fit(tmp_path / "run", bars, SIGNAL | {"market.benchmark": "index.csv"})
    assert_judged_against(run, returns["S03"], "index.csv")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"market.benchmark": "SPY"}, "SPY"),
        ({"market.benchmark": "60/40"}, "give each symbol with its share"),
        ({"market.benchmark": "S01=0.6, S02=0.6"}, "must come to 100%"),
        ({"market.benchmark": "short.csv"}, "do not cover the test range"),
        ({"market.benchmark": "weekly.csv"}, "s apart"),
        ({"market.benchmark": "returns.csv"}, "returns.csv:3: '-0.02' is below zero"),
        ({"market.benchmark": "missing.csv"}, "missing.csv"),
        ({"risk.rebalance": "1M"}, "months or minutes"),
        ({"risk.rebalance": "often"}, "a period such as"),
        ({"risk.rebalance": "1w", "data.symbols": None, "train.policy": "sides"}, "the DQN times its own trades"),
    ],
)
def test_refusals_name_the_key_and_the_cause(frame, bars, tmp_path, changes, cause):
    index = frame[frame["symbol"] == "S03"][["time", "open", "high", "low", "close"]]
    write_panel(tmp_path / "short.csv", index[:900])
    write_panel(tmp_path / "weekly.csv", index[::5])
    (tmp_path / "returns.csv").write_text("date,return\n2016-01-04,0.01\n2016-01-05,-0.02\n")
    refusal = train(tmp_path / "run", SETTINGS | SIGNAL | {"data.file": bars} | changes, status=2).stderr
    assert next(iter(changes)) in refusal
    assert cause in refusal


@pytest.mark.parametrize(
    ("changes", "period"),
    [
        (SIGNAL | {"risk.rebalance": "weekly"}, "W"),
        (SIGNAL | {"risk.rebalance": "1q"}, "Q"),
        ({"train.policy": "sides", "data.features": "x", "risk.rebalance": "1mo"}, "M"),
        ({"train.policy": "sizes", "data.features": "x", "risk.rebalance": "1 month"}, "M"),
    ],
)
def test_trades_follow_the_first_close_of_each_period(frame, tmp_path, changes, period):
    """With holidays, some of which are a period's first weekday."""
    frame = frame[frame["day"] % 11 != 3]
    run = fit(tmp_path / "run", write_panel(tmp_path / "bars.csv", frame), changes | {"fold.min_t": "none"})
    days = pd.Series(frame["time"].unique())
    after_first = set(days[~days.dt.to_period(period).duplicated().shift(fill_value=True)])
    traded = set(ledger_of(run).query("traded > 0")["time"])
    assert len(traded) >= 3
    assert traded <= after_first


def test_late_fills_on_a_calendar_are_one_bar_late(frame, tmp_path):
    """Weights that change only on the first of the month, against NumPy: bought at the second close, and kept."""
    month = frame["time"].dt.to_period("M")
    frame = frame.assign(weight=frame.groupby([month, "symbol"])["weight"].transform("first"))
    settings = {"train.policy": "weights", "data.signal": "weight", "risk.rebalance": "1mo", "market.cost_bps": 0}
    run = fit(tmp_path / "run", write_panel(tmp_path / "bars.csv", frame), settings)
    close, weight = (frame.pivot(index="time", columns="symbol", values=name) for name in ("close", "weight"))
    firsts = np.flatnonzero(~close.index.to_period("M").duplicated())
    fills = [*(firsts[firsts >= read_summary(run)["ranges"]["test"]["begin"] - 1] + 1), len(close)]
    gains = [weight.iloc[a - 1] @ (close[a : b + 1].iloc[-1] / close.iloc[a] - 1) for a, b in pairwise(fills) if a < b]
    late = pd.read_csv(run / "checks.csv").query("series == 'late'")["log_growth"].sum()
    assert late == pytest.approx(np.log1p(gains).sum(), abs=1e-5)


def test_the_calendar_goes_by_local_dates(frame, tmp_path):
    settings = {"train.policy": "weights", "data.signal": "weight", "risk.rebalance": "1mo"}
    bars = write_panel(tmp_path / "bars.csv", frame.assign(time=frame["time"] + pd.Timedelta("01:00:00")))
    east, plain = (fit(tmp_path / zone, bars, settings | {"data.timezone": zone}) for zone in ("UTC+9", "UTC"))
    assert ledger_of(east)["units"].equals(ledger_of(plain)["units"])


def test_changed_settings_are_those_that_differ_from_this_runs_defaults(bars, tmp_path):
    usual = read_summary(fit(tmp_path / "usual", bars, SIGNAL))["changed_settings"]
    unlevered = read_summary(fit(tmp_path / "unlevered", bars, SIGNAL | {"risk.leverage": 1}))["changed_settings"]
    assert not {"risk.leverage", "train.gamma"} & set(usual)
    assert unlevered == usual | {"risk.leverage": "1"}


@pytest.mark.parametrize("changes", [{"risk.target_volatility": 0.1}, {"train.policy": "sizes"}])
def test_slots_that_steer_nothing_come_last_and_get_no_advice(tmp_path, changes):
    train(tmp_path / "run", changes)
    steering, idle = trainer("isv", tmp_path / "run").stdout.split("These steer none of this run's decisions")
    assert "learning_rate" in steering
    assert "kelly" not in steering
    assert "kelly_wins" in idle
    (run,) = json.loads(trainer("isv", tmp_path / "run", "--json").stdout)["runs"]
    assert [flag for flag in run["flags"] if not run["slots"][flag["slot"]]["steers"]] == []


def test_another_key_is_suggested_only_where_one_is_near(tmp_path):
    assert "did you mean risk.rebalance?" in train(tmp_path / "run", {"risk.rebalanse": "1w"}, status=2).stderr
    for key in ("risk.stop_loss", "broker.name"):
        assert "did you mean" not in train(tmp_path / "run", {key: 1}, status=2).stderr
