"""One DQN on a basket: its books, what it may know, and the commands that take it."""

import json
import random
import sys

import numpy as np
import pandas as pd
import pytest

from folders import each_back_end
from harness import ROOT, START, random_bars, read_csv, read_summary, run, train, trainer, write_bars, write_config

DAY, CAPITAL, LEVERAGE = 86400, 1e6, 0.4
# Each one's first and last day. One ends in the test range, and one starts there.
SPANS = {"AA": (0, 700), "BB": (30, 700), "CC": (0, 620), "DD": (540, 700), "EE": (10, 700)}
TERMS = "symbol,multiplier,lot,cost_bps,commission,sector\nAA,5,1,1,0.02,fx\nBB,1,0,3,0,fx\nCC,20,2,0.5,0.1,=oil\n"
COSTS = {"AA": (5, 1, 0.02), "BB": (1, 3, 0), "CC": (20, 0.5, 0.1), "DD": (1, 2, 0), "EE": (1, 2, 0)}


def basket_bars(spans=SPANS):
    rng, bars = random.Random(3), []
    for seed, (symbol, (begin, end)) in enumerate(spans.items()):
        own = random_bars(end, seed, sigma=3e-3 * (1 + seed), seconds=DAY)[begin:]
        bars += [bar | {"symbol": symbol} for bar in own if rng.random() > 0.04 or bar is own[-1]]
    return bars


def settings_in(folder, bars):
    (folder / "terms.csv").write_text(TERMS)
    return {
        "data.file": write_bars(folder / "bars.csv", bars),
        "data.symbols": "all",
        "data.warmup_bars": 40,
        "train.policy": "sides",
        "market.instruments": folder / "terms.csv",
        "market.capital": CAPITAL,
        "market.cost_bps": 2,
        "risk.leverage": LEVERAGE,
    }


@pytest.fixture(scope="module")
def basket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("basket")
    assert "DD" in train(folder / "run", settings_in(folder, basket_bars())).stderr  # it has no row
    return folder / "run"


def table(path):
    frame = pd.read_csv(path)
    return frame.assign(time=[int(pd.Timestamp(time).timestamp()) for time in frame["time"]])


def test_numpy_recomputes_the_portfolio_from_the_bars_and_the_units(basket):
    ledger, portfolio = table(basket / "test_ledger.csv"), table(basket / "portfolio.csv").set_index("time")
    bars, profit, value = pd.DataFrame(basket_bars()), 0, {}
    for symbol, rows in ledger.groupby("symbol"):
        multiplier, bps, commission = COSTS[symbol]
        own = bars[bars["symbol"] == symbol].set_index("time")
        assert list(rows["time"]) == [time for time in own.index if time >= portfolio.index[0]]
        before, now = own["close"].shift()[rows["time"]].fillna(0).to_numpy(), own.loc[rows["time"]]
        opening, close, units = now["open"].to_numpy(), now["close"].to_numpy(), rows["units"].to_numpy()
        held = np.append(0, units[:-1])
        pnl = multiplier * (held * (opening - before) + units * (close - opening))
        pnl -= abs(units - held) * (opening * multiplier * bps / 1e4 + commission)
        worth = pd.Series(units * close * multiplier, now.index)
        if symbol == "CC":
            pnl[-1] -= abs(units[-1]) * (close[-1] * multiplier * bps / 1e4 + commission)
            worth.iloc[-1] = 0
        assert len(set(np.sign(units))) > 1
        np.testing.assert_allclose(rows["pnl"], pnl, atol=1e-7)
        profit += pd.Series(pnl, now.index).reindex(portfolio.index, fill_value=0)
        value[symbol] = worth.reindex(portfolio.index).ffill().fillna(0)
    equity, values = CAPITAL + profit.cumsum(), pd.DataFrame(value)
    np.testing.assert_allclose(portfolio["equity"], equity, rtol=1e-12)
    np.testing.assert_allclose(portfolio["net_exposure"], values.sum(axis=1) / equity, atol=1e-12)
    np.testing.assert_allclose(portfolio["gross_exposure"], values.abs().sum(axis=1) / equity, atol=1e-12)
    assert 0.3 * LEVERAGE < portfolio["gross_exposure"].max() < 1.05 * LEVERAGE
    assert read_summary(basket)["test"]["final_equity"] == pytest.approx(equity.iloc[-1], rel=1e-12)
    shares = {row["symbol"]: row for row in read_csv(basket / "contributions.csv")}
    assert sum(float(row["pnl"]) for row in shares.values()) == pytest.approx(equity.iloc[-1] - CAPITAL)
    assert shares["CC"]["sector"] == "'=oil"


def test_each_instrument_takes_an_equal_share_of_risk(basket):
    ledger = table(basket / "test_ledger.csv").query("units != 0 and symbol in ('BB', 'EE')")
    size = (ledger["units"].abs() * ledger["close"]).groupby(ledger["symbol"]).median()
    assert size["BB"] / size["EE"] == pytest.approx(5 / 2, rel=0.25)  # their volatilities, inverted


@pytest.mark.parametrize("symbol", SPANS)
@pytest.mark.parametrize("change", ["prices", "ends"])
def test_an_instrument_s_later_bars_change_no_earlier_decision(basket, tmp_path, symbol, change):
    date, bars = START + 600 * DAY, []
    for bar in basket_bars():
        if bar["symbol"] != symbol or bar["time"] <= date:
            bars.append(bar)
        elif change == "prices":
            bars.append(bar | {name: 1.1 * bar[name] for name in ("open", "high", "low", "close")})
    trainer("eval", basket, "--data", write_bars(tmp_path / "other.csv", bars), "--out", tmp_path / "out")
    whole, other = (table(folder / "test_ledger.csv") for folder in (basket, tmp_path / "out"))
    assert not whole.equals(other)
    # The rows of the day after hold what was decided on the date.
    decided = [
        rows.query(f"time <= {date + DAY} and (symbol != '{symbol}' or time <= {date})") for rows in (whole, other)
    ]
    columns = ["time", "symbol", "action", "units"]
    assert decided[0][columns].to_numpy().tolist() == decided[1][columns].to_numpy().tolist()


def test_bars_after_the_training_range_reach_no_weight(tmp_path):
    dates = {"fold.train_end": "2025-02-01", "fold.validation_end": "2025-06-01"}
    for name, scale in (("same", 1), ("other", 1.2)):
        later = [bar | {"close": bar["close"] * scale, "high": bar["high"] * scale} for bar in basket_bars()]
        bars = [new if new["time"] >= START + 397 * DAY else old for old, new in zip(basket_bars(), later, strict=True)]
        train(tmp_path / name, settings_in(tmp_path, bars) | dates)
    assert read_summary(tmp_path / "same")["data_hash"] != read_summary(tmp_path / "other")["data_hash"]
    assert read_summary(tmp_path / "same")["weights_hash"] == read_summary(tmp_path / "other")["weights_hash"]


def test_eval_trades_instruments_that_it_never_saw(basket, tmp_path):
    unseen = write_bars(tmp_path / "unseen.csv", basket_bars({"XX": (0, 700), "YY": (0, 700)}))
    trainer("eval", basket, "--data", unseen, "--out", tmp_path / "out")
    ledger = read_csv(tmp_path / "out/test_ledger.csv")
    assert {row["symbol"] for row in ledger if float(row["units"])} == {"XX", "YY"}
    assert ledger[0]["time"] >= read_summary(basket)["test"]["from"]


@each_back_end
def test_a_resumed_run_and_a_sweep_s_are_the_lone_run(tmp_path, back_end):
    settings = settings_in(tmp_path, basket_bars()) | back_end
    assert "instruments  5\n" in train(tmp_path / "lone", settings, "--dry-run").stdout
    train(tmp_path / "lone", settings)
    train(tmp_path / "resumed", settings | {"run.epochs": 1})
    train(tmp_path / "resumed", settings, "--resume")
    config = write_config(tmp_path / "sweep.ini", settings)
    trainer("sweep", "--config", config, "--seeds", "1-2", "--out", tmp_path / "sweep")
    ledgers = {(tmp_path / name / "test_ledger.csv").read_text() for name in ("lone", "resumed", "sweep/seed-1")}
    assert len(ledgers) == 1
    assert json.loads(trainer("explain", tmp_path / "sweep", "--json").stdout)["inputs"]


def test_the_report_has_the_basket_s_baselines_and_contributions(basket, tmp_path):
    pytest.importorskip("matplotlib")
    run(sys.executable, ROOT / "scripts/report.py", basket, "--out", tmp_path)
    report, page = json.loads((tmp_path / "report.json").read_text()), (tmp_path / "report.html").read_text()
    assert {"buy_and_hold", "momentum"} <= set(report["baselines"])
    assert set(report["contributions"]) == {"symbol", "sector"}
    assert "survivors" in {check["name"] for check in report["checks"]}
    assert all(symbol in page.split("By instrument")[1].split("</section>")[0] for symbol in SPANS)
