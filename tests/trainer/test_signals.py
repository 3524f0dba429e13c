"""Policies without networks: the lasso, the user's own forecast, and the user's own weights."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from harness import read_csv, read_summary, train, trainer, write_config
from signal_bars import DAYS, SETTINGS, fit, held, ledger_of, panel, write_panel


@pytest.fixture(scope="module")
def frame():
    return panel()


@pytest.fixture(scope="module")
def bars(frame, tmp_path_factory):
    return write_panel(tmp_path_factory.mktemp("signals") / "bars.csv", frame)


def test_the_linear_policy_is_the_linear_baseline_and_explains_its_coefficients(bars, tmp_path):
    run = fit(tmp_path / "run", bars, {"train.policy": "linear", "data.features": "x, noise"})
    summary = read_summary(run)
    assert summary["policy"] == "linear"
    assert summary["epochs"] == 0
    assert summary["test"]["sharpe"] > 2
    assert summary["test"]["total_return"] == pytest.approx(summary["baselines"]["linear"]["total_return"], 1e-4)
    first = json.loads(trainer("explain", run, "--json").stdout)["inputs"][0]
    assert first["name"] == "x"
    assert sum(first["coefficients"]) > 0
    assert f"{first['coefficients'][0]:+9.5f}  x\n" in trainer("explain", run).stdout
    assert "no slot steers it" in trainer("isv", run, "--check").stdout


def test_a_forecast_is_traded_alike_in_any_units_and_is_no_input_of_the_baseline(frame, tmp_path):
    bars = write_panel(tmp_path / "bars.csv", frame.assign(chance=0.5 + 20 * frame["truth"]))
    plain, chance = (read_summary(fit(tmp_path / name, bars, {"data.signal": name})) for name in ("truth", "chance"))
    assert plain["policy"] == "column"
    assert plain["hedged"]
    assert plain["test"]["sharpe"] > 2
    assert chance["test"]["total_return"] == pytest.approx(plain["test"]["total_return"], 1e-3)
    assert plain["baselines"]["linear"]["trades"] == 0
    assert plain["leaks"] == []
    assert plain["signal"]["far_better_in"] is None
    assert "data.features" not in plain["changed_settings"]


def test_a_signal_that_the_policy_does_not_trade_is_warned_of(bars, tmp_path):
    settings = SETTINGS | {"data.file": bars, "data.signal": "x", "data.features": "x", "train.policy": "sizes"}
    assert "does not trade data.signal" in train(tmp_path / "run", settings, "--dry-run").stderr


@pytest.mark.parametrize(("rate", "noted"), [(0.045, True), (4.5, False), (0, False)])
def test_a_cash_rate_that_looks_like_a_fraction_is_noted(bars, tmp_path, rate, noted):
    config = write_config(
        tmp_path / "rate.ini", SETTINGS | {"data.file": bars, "data.signal": "x", "market.cash_rate": rate}
    )
    assert ("write 4.5 if you meant 4.5%" in trainer("--config", config, "--dry-run").stderr) == noted


def test_a_forecast_of_the_wrong_sign_is_not_turned_around(frame, tmp_path):
    bars = write_panel(tmp_path / "bars.csv", frame.assign(wrong=-frame["truth"]))
    assert read_summary(fit(tmp_path / "run", bars, {"data.signal": "wrong"}))["test"]["trades"] == 0


def test_a_forecast_that_starts_at_validation_trades_the_same_and_keeps_the_baselines(frame, bars, tmp_path):
    late = write_panel(tmp_path / "late.csv", frame.assign(truth=frame["truth"].where(frame["day"] >= 0.4 * DAYS - 1)))
    settings = {"data.signal": "truth", "data.features": "x"}
    whole, part = fit(tmp_path / "whole", bars, settings), fit(tmp_path / "part", late, settings)
    assert (part / "test_ledger.csv").read_bytes() == (whole / "test_ledger.csv").read_bytes()
    assert read_summary(part)["baselines"] == read_summary(whole)["baselines"]
    assert read_summary(part)["baselines"]["linear"]["trades"] > 0


@pytest.mark.parametrize(
    ("knows", "leak", "far_better"),
    [((0, 0.4), False, "train"), ((0, 0.7), False, "validation"), ((0.7, 1), True, None)],
)
def test_foresight_is_a_leak_in_the_test_and_a_fit_before_it(frame, tmp_path, knows, leak, far_better):
    within = frame["day"].between(knows[0] * DAYS, knows[1] * DAYS - 3)
    bars = write_panel(tmp_path / "bars.csv", frame.assign(model=frame["tomorrow"].where(within, frame["truth"])))
    summary = read_summary(fit(tmp_path / "run", bars, {"data.signal": "model"}))
    assert [found["column"] for found in summary["leaks"]] == ["model"] * leak
    assert summary["signal"]["far_better_in"] == far_better


@pytest.mark.parametrize("test_days", [120, 200])
def test_yesterdays_return_is_no_leak_in_a_short_test_of_stocks_that_move_together(frame, tmp_path, test_days):
    bars = write_panel(tmp_path / "bars.csv", frame)
    settings = {"data.signal": "tomorrow", "data.feature_lag": 1, "fold.validation_end": 1 - test_days / DAYS}
    assert read_summary(fit(tmp_path / "run", bars, settings))["leaks"] == []


@pytest.mark.parametrize("rebalance", ["none", "1mo"])
def test_weights_agree_with_bt(frame, bars, tmp_path, rebalance):
    """Each open is the close before, at which bt trades."""
    bt = pytest.importorskip("bt")
    settings = {"train.policy": "weights", "data.signal": "weight", "market.cost_bps": 0, "risk.rebalance": rebalance}
    ours = pd.read_csv(fit(tmp_path / "run", bars, settings) / "portfolio.csv")
    start = DAYS - len(ours) - 1
    closes, weights = (frame.pivot(index="time", columns="symbol", values=name)[start:] for name in ("close", "weight"))
    calendar = [bt.algos.RunMonthly(run_on_first_date=False)] * (rebalance == "1mo")
    strategy = bt.Strategy("given", [*calendar, bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    theirs = bt.Backtest(strategy, closes, initial_capital=SETTINGS["market.capital"], integer_positions=False)
    theirs.run()
    assert ours["equity"].std() > 1000
    np.testing.assert_allclose(ours["equity"], theirs.strategy.values.iloc[-len(ours) :], rtol=1e-7)


def test_constant_weights_on_one_instrument_are_held_from_each_close(frame, tmp_path):
    bars = write_panel(tmp_path / "one.csv", frame[frame["symbol"] == "S00"].assign(weight=0.6))
    run = fit(tmp_path / "run", bars, {"data.symbols": None, "train.policy": "weights", "data.signal": "weight"})
    ledger = ledger_of(run)
    np.testing.assert_allclose((ledger["units"] * ledger["fill_price"] / ledger["equity"].shift())[1:], 0.6, 1e-6)


def test_weights_keep_to_the_limits_that_are_given(bars, tmp_path):
    limits = {"market.allow_short": False, "risk.max_weight": 0.05, "risk.leverage": 0.3}
    weights = held(fit(tmp_path / "run", bars, {"train.policy": "weights", "data.signal": "weight"} | limits))
    assert weights.min().min() == 0
    assert weights.max().max() <= 0.05 + 1e-9
    assert weights.sum(axis=1).max() == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"train.policy": "column"}, "name it in data.signal"),
        ({"data.signal": "absent"}, "data.signal"),
        ({"data.signal": "x, noise"}, "must name one column"),
        ({"data.signal": "late"}, "no value in the validation range"),
        ({"data.signal": "percent", "train.policy": "weights"}, "A weight is a share"),
        ({"data.signal": "weight", "train.policy": "weights", "risk.hedge": "market"}, "as they stand"),
    ],
)
def test_what_cannot_be_traded_is_refused_with_its_cause(frame, tmp_path, changes, cause):
    more = frame.assign(percent=100 * frame["weight"], late=frame["x"].where(frame["day"] > 0.8 * DAYS))
    settings = SETTINGS | {"data.file": write_panel(tmp_path / "bars.csv", more)} | changes
    config = write_config(tmp_path / "a.ini", settings)
    assert cause in trainer("--config", config, "--out", tmp_path / "run", status=2).stderr
    assert not (tmp_path / "run").exists()


def test_a_signal_walks_forward_in_a_grid_and_is_evaluated_and_deployed(frame, bars, tmp_path):
    settings = {"data.file": bars, "data.signal": "x", "fold.count": 2, "run.device": "cuda"}
    config = write_config(tmp_path / "a.ini", SETTINGS | settings)
    sweep = tmp_path / "sweep"
    command = ["sweep", "--config", config, "--seeds", "1", "--grid", "data.signal=noise,truth", "--out", sweep]
    trainer(*command)
    rows = read_csv(sweep / "sweep.csv")
    assert [(row["status"], row["trades"] != "0") for row in rows] == [("done", False)] * 2 + [("done", True)] * 2
    assert "Runs to train: 0 of" in trainer(*command, "--dry-run").stdout

    last = sweep / rows[-1]["folder"]
    renamed = write_panel(tmp_path / "renamed.csv", frame.rename(columns={"truth": "alpha"}))
    trainer("eval", last, "--data", renamed, "--set", "data.signal=alpha", "--out", tmp_path / "again")
    assert (tmp_path / "again/test_ledger.csv").read_bytes() == (last / "test_ledger.csv").read_bytes()
    trainer("eval", sweep, "--out", tmp_path / "joined")
    assert read_summary(tmp_path / "joined")["test"]["sharpe"] > 2
    assert read_summary(tmp_path / "joined")["hedged"] is True
    trainer("deploy", sweep, "--out", tmp_path / "policy.h5")
    assert "truth" in trainer("explain", tmp_path / "policy.h5").stdout


def test_the_ledger_has_no_row_for_what_is_neither_a_member_nor_held(frame, tmp_path):
    member = (frame["symbol"] != "S00") | ~frame["day"].between(800, 849)
    bars = write_panel(tmp_path / "bars.csv", frame.assign(member=member.astype(int)))
    run = fit(tmp_path / "run", bars, {"train.policy": "weights", "data.signal": "weight"})
    ledger = ledger_of(run)
    assert ledger.groupby("symbol").size()[["S00", "S01"]].tolist() == [300 - 48, 300]
    assert ledger["pnl"].sum() == pytest.approx(ledger["equity"].iloc[-1] - SETTINGS["market.capital"])


@pytest.mark.parametrize("which", [{}, {"data.symbols": None, "data.symbol": "S00"}])
def test_a_run_with_interest_can_be_replaced(bars, tmp_path, which):
    run = fit(tmp_path / "run", bars, {"data.signal": "truth"} | which)
    assert {"test_ledger.csv", "portfolio.csv" if not which else "checks.csv"} <= set(read_summary(run)["files"])
    trainer("--config", tmp_path / "run.ini", "--set", "data.signal=x", "--out", run, "--force")
    assert read_summary(run)["signal"]["column"] == "x"


@pytest.mark.parametrize("leaves", [False, True])
def test_what_cannot_be_sold_leaves_the_others_less_room(frame, tmp_path, leaves):
    first, later = frame["symbol"] == "S00", frame["day"] >= DAYS - 50
    weight = np.where(later, ~first / 16, first * 0.9)
    marks = {"halted": first & (frame["day"] >= DAYS - 50), "member": ~(first & later & leaves)}
    bars = write_panel(tmp_path / "bars.csv", frame.assign(weight=weight, **marks))
    run = fit(tmp_path / "run", bars, {"data.signal": "weight", "train.policy": "weights", "risk.leverage": 1})
    gross = ledger_of(run, "portfolio.csv")["gross_exposure"]
    assert 0.98 < gross.tail(45).min() <= gross.max() < 1.02


@pytest.mark.parametrize("ending", [{"dlret": -0.6}, {"open": 0, "high": 0, "low": 0, "close": 0, "dlret": np.nan}])
def test_an_ending_that_is_told_after_a_long_silence_is_still_booked(frame, tmp_path, ending):
    first, day = frame["symbol"] == "S00", frame["day"]
    told = frame.loc[first & (day == DAYS - 20), ["time", "symbol"]].assign(**ending)
    rows = pd.concat([frame.assign(weight=first * 0.5)[~first | (day < DAYS - 60)], told])
    bars = write_panel(tmp_path / "bars.csv", rows.sort_values(["time", "symbol"]))
    run = fit(tmp_path / "run", bars, {"data.signal": "weight", "train.policy": "weights"})
    equity = ledger_of(run, "portfolio.csv")["equity"]
    assert equity.iloc[-1] / equity.iloc[-50] - 1 == pytest.approx(-0.5 if "close" in ending else -0.3, abs=0.02)
    if "close" not in ending:
        answers = pd.read_csv(io.StringIO(trainer("act", run, input=bars.read_text()).stdout))
        assert answers["equity"].iloc[-1] == pytest.approx(equity.iloc[-1], rel=1e-3)
