"""A backtest that could have been traded: the universe, endings, halts, interest and funding, against pandas."""

import io
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import isv_trainer as isv
from harness import random_bars, read_summary, train, trainer, write_config
from isv_trainer.report import make_report

# What makes a barely trained policy take both sides. The tests ask no more of it than that.
TRADING = {"reward.holding_charge": 0, "train.input_threshold": 0, "reward.drift_t": 0}

CAPITAL, FEE, WARMUP, DAYS, TEST = 1e6, 2e-4, 40, 700, 540
FIRST, DAY, YEAR = pd.Timestamp("2024-01-01", tz="UTC"), pd.Timedelta(days=1), pd.Timedelta(days=365.25)
PRICES = ["open", "high", "low", "close"]
SETTINGS = TRADING | {"data.warmup_bars": WARMUP, "market.capital": CAPITAL, "market.cost_bps": 1e4 * FEE}
BASKET = {"data.symbols": "all", "fold.train_end": "2025-02-01", "fold.validation_end": f"{FIRST + TEST * DAY:%F}"}
# The value of holding takes no position on what it cannot foretell, so it is given a hint.
SIZES = {"data.features": "hint", "data.builtin_features": False, "train.envs": 8}
SIZES |= {"train.gamma": 0.5, "train.learning_rate": 0.01, "train.tau": 0.2}
KINDS = {"one": {}, "sides": BASKET | {"train.policy": "sides"}, "sizes": BASKET | SIZES}
# With batches so large that training meets the few bars before a leaving.
FATED = {
    "sides": KINDS["sides"] | {"train.envs": 512, "train.batch": 512},
    "sizes": KINDS["sizes"] | {"train.batch": 256, "run.epochs": 1, "risk.hedge": "market"},
}
LEVERED = {"risk.leverage": 8, "risk.target_volatility": 0.5, "risk.ruin": 0.01}
FATES = ["leaves", "bust", "delisted", "faded", "reused", "halted"]
COPIES = 4  # of each fate, so that a policy holds some of them when it comes


def walk(seed, count=DAYS, step=DAY):
    bars = pd.DataFrame(random_bars(count, seed, sigma=0.01))
    bars["open"] += (bars["close"] - bars["open"]) / 3  # so that a position earns something between two bars
    bars["hint"] = 40 * bars["close"].pct_change().shift(-1).fillna(0) + np.random.default_rng(seed).normal(size=count)
    return bars.assign(time=FIRST + step * bars.index, member=1, halted=0, dlret=np.nan)


def with_fate(fate, bars, day):
    """The index counts days."""
    if fate == "leaves":
        bars.loc[day : day + 30, "member"] = 0
    if fate == "outside":
        bars["member"] = 0
    if fate == "left":
        bars.loc[200:, "member"] = 0
    if fate == "bust":
        bars.loc[day, ["low", "close"]] = 0
    if fate == "delisted":
        bars.loc[day, "dlret"] = -0.4
    if fate == "faded":
        bars[PRICES] = bars[PRICES].mul(np.interp(bars.index, [day - 360, day - 340, day - 320], [1, 1.8, 1]), axis=0)
    if fate == "reused":
        bars.loc[day + 1 :, PRICES] *= 7
        return bars.drop(range(day + 1, day + 30))
    if fate == "halted":
        bars["halted"] = (np.random.default_rng(day).random(DAYS) < 0.3).astype(int)
    return bars.loc[:day] if fate in ("bust", "delisted", "faded") else bars


def fated_bars():
    fates = ["plain", "outside", *FATES * COPIES, *["left"] * 12]
    return pd.concat(
        with_fate(fate, walk(seed), TEST + 20 + 2 * seed).assign(symbol=f"{fate}{seed}")
        for seed, fate in enumerate(fates)
    ).sort_values(["time", "symbol"], ignore_index=True)


def table(source):
    frame = pd.read_csv(source)
    return frame.assign(**{name: pd.to_datetime(frame[name]) for name in frame if name.endswith("time")})


def backtest(folder, policy, file, bars):
    """With its files as frames. `steps` has a row for each step."""
    ledger, summary = table(folder / "test_ledger.csv"), read_summary(folder)
    steps = (table(folder / "portfolio.csv") if "symbol" in bars else ledger).set_index("time")
    return SimpleNamespace(
        folder=folder, policy=policy, file=file, bars=bars, ledger=ledger, steps=steps, summary=summary
    )


def traded(folder, bars, settings):
    bars.to_csv(file := folder / "bars.csv", index=False)
    train(out := folder / "run", SETTINGS | {"data.file": file} | settings)
    run = backtest(out, out, file, bars)
    assert run.ledger["units"].min() < 0 < run.ledger["units"].max(), "TRADING must make the policy take both sides"
    return run


def evaluated(run, folder, bars):
    bars.to_csv(file := folder / "bars.csv", index=False)
    trainer("eval", run.folder, "--data", file, "--out", folder / "out")
    return backtest(folder / "out", run.folder, file, bars)


def fills(run):
    """The ledger beside the bars, with what each row should have earned and the value that it leaves held."""
    bars = run.bars.assign(symbol=run.bars.get("symbol", ""))
    own = bars.groupby("symbol")
    bars = bars.assign(
        before=own["close"].shift(),
        chosen_in=own["member"].shift(),
        ends=~(own["time"].shift(-1) - bars["time"] < 14 * DAY) & (bars["time"] < bars["time"].max()),
        close=bars["close"] * (1 + bars["dlret"].fillna(0)),
    )
    rows = run.ledger.drop(columns="close").assign(symbol=run.ledger.get("symbol", "")).merge(bars, "left")
    rows["value"] = (rows["units"] * rows["close"]).where(~rows["ends"], 0)
    rows["held"] = rows["units"].where(~rows["ends"], 0).groupby(rows["symbol"]).shift(fill_value=0)
    rows["earned"] = rows.eval("held * (open - before) + units * (close - open) - abs(units - held) * open * @FEE")
    rows["earned"] -= rows["ends"] * rows["units"].abs() * rows["close"] * FEE
    return rows.assign(fate=rows["symbol"].str.rstrip("0123456789"))


def series(run, name):
    return table(run.folder / "checks.csv").query("series == @name").set_index("time")


def assert_act_repeats(run):
    """An answer orders the next bar's units, unless nobody can trade there or the instrument has ended since."""
    answers = table(io.StringIO(trainer("act", run.policy, input=run.file.read_text()).stdout))
    answers = answers.assign(symbol=answers.get("symbol", ""))
    answers["ordered"] = answers.groupby("symbol")["units"].shift()
    rows = fills(run).merge(answers[["time", "symbol", "ordered"]], how="left")
    rows = rows[(rows["halted"] == 0) & ~rows.groupby("symbol")["ends"].shift(fill_value=False)]
    assert rows["ordered"].tolist() == rows["units"].tolist()
    # The books pay the fee of an ending at once. A feed may have to wait for the silence to tell it.
    gap = answers.groupby("time")["equity"].last().reindex(run.steps.index) - run.steps["equity"]
    fees = rows.query("ends").eval("abs(units) * close * @FEE").sum()
    assert gap.between(-1e-6, fees + 1e-6).all()
    assert gap.iloc[-1] == pytest.approx(0, abs=1e-6)


@pytest.fixture(scope="module", params=FATED)
def fated(request, tmp_path_factory):
    return traded(tmp_path_factory.mktemp("fated"), fated_bars(), FATED[request.param])


def test_pandas_recomputes_the_equity_through_every_fate(fated):
    rows = fills(fated)
    np.testing.assert_allclose(rows["pnl"], rows["earned"], atol=1e-2)  # a delisting return has a float's digits
    by_time = rows.groupby("time")[["earned", "value"]].sum()
    np.testing.assert_allclose(fated.steps["equity"], CAPITAL + by_time["earned"].cumsum(), rtol=1e-8)
    np.testing.assert_allclose(fated.steps["net_exposure"], by_time["value"] / fated.steps["equity"], atol=1e-8)


def test_nothing_is_held_outside_the_universe_and_a_position_is_closed_on_leaving(fated):
    outside = fills(fated).query("chosen_in == 0")
    assert set(outside["fate"]) == {"leaves"}
    assert not fated.ledger["symbol"].str.match("outside|left").any()  # what is neither a member nor held has no row
    assert not outside["units"].any()
    closed, trades = outside.query("held != 0"), table(fated.folder / "trades.csv").query("exit == 'universe'")
    assert len(closed) == fated.summary["test"]["forced_flat"]["universe"] > 0
    assert trades[["symbol", "exit_time"]].to_numpy().tolist() == closed[["symbol", "time"]].to_numpy().tolist()


def test_prices_outside_the_universe_reach_no_weight_and_no_benchmark(fated, tmp_path):
    bars = fated.bars.copy()
    unheld = bars["symbol"].str.startswith("outside") | bars["symbol"].str.startswith("left") & (
        bars["time"] > FIRST + 201 * DAY
    )
    if fated.summary["policy"] == "sizes":  # until five may be held, all tell the common move that betas rest on
        unheld &= bars["time"] > FIRST + WARMUP * DAY
    bars.loc[unheld, PRICES] = bars.loc[unheld, PRICES].mul(np.exp(bars.index[unheld] / 5000), axis=0)
    other = traded(tmp_path, bars, FATED[fated.summary["policy"]])
    assert other.summary["data_hash"] != fated.summary["data_hash"]
    assert other.summary["weights_hash"] == fated.summary["weights_hash"]
    assert (other.folder / "checks.csv").read_text() == (fated.folder / "checks.csv").read_text()


def test_one_instrument_is_its_own_benchmark_only_while_it_is_a_member(tmp_path):
    run = traded(tmp_path, with_fate("leaves", walk(1), 620), {})
    rows = fills(run)
    assert not rows.query("chosen_in == 0")["units"].any()
    np.testing.assert_allclose(
        series(run, "policy")["market"], rows.eval("chosen_in * (close / before - 1)"), atol=1e-12
    )
    assert_act_repeats(run)


@pytest.mark.parametrize(("fate", "left"), [("bust", 0), ("delisted", 0.6)])
def test_an_ending_is_booked(fated, fate, left):
    last = fills(fated).query("fate == @fate and ends")
    quoted = last[["time", "symbol"]].merge(fated.bars)["close"].to_numpy()
    assert last["units"].any()
    np.testing.assert_allclose(last["market_return"], left * quoted / last["before"] - 1, atol=1e-7)
    trades = table(fated.folder / "trades.csv").query("exit == 'ended' and symbol in @last.symbol")
    np.testing.assert_allclose(trades["exit_price"], left * quoted[last["units"] != 0], atol=1e-5)


def test_a_total_loss_on_what_vanished_after_a_fall_is_put_to_the_verdict(fated, tmp_path):
    bars = [with_fate("faded", walk(seed), TEST + 5 * seed).assign(symbol=f"faded{seed}") for seed in range(2, 24)]
    run = evaluated(fated, tmp_path, pd.concat([*bars, walk(1).assign(symbol="plain")]))
    year_s_high = run.bars.groupby("symbol")["close"].agg(lambda closes: closes.tail(366).max())
    ended = fills(run).query("ends").set_index("time")
    fallen = ended[ended["close"] <= 0.7 * ended["symbol"].map(year_s_high)]
    held = fallen.query("units > 0")
    assert run.summary["checks"]["vanished"] == len(held) > 0
    lost = (held["units"] * held["close"] / run.steps["equity"].shift()).fillna(0)
    taken = series(run, "costed")[["return", "market"]] - series(run, "delisted")[["return", "market"]]
    np.testing.assert_allclose(taken["return"], lost, atol=1e-12)
    assert taken.query("market > 0").index.tolist() == fallen.index.tolist()


def test_nothing_is_carried_across_a_silence_and_what_returns_warms_anew(fated):
    reused = fills(fated).query("fate == 'reused'")
    assert reused.query("ends")["units"].any()
    returned = reused[reused.groupby("symbol")["ends"].transform(lambda ends: ends.shift(fill_value=False).cummax())]
    warming = returned.groupby("symbol").cumcount() <= WARMUP
    assert not returned[warming][["units", "pnl"]].to_numpy().any()
    assert returned[~warming]["units"].any()
    assert fated.steps["market_return"].max() < 0.05  # the benchmark does not earn the sevenfold price either


def test_no_order_fills_where_nobody_could_trade(fated):
    halted = fills(fated).query("halted == 1")
    assert halted["held"].any()
    assert halted["units"].tolist() == halted["held"].tolist()
    assert not halted["traded"].any()
    assert 0 < fated.summary["test"]["unfilled"] <= len(halted)


@pytest.mark.parametrize("fate", FATES)
def test_act_repeats_the_ledger_through_each_fate(fated, tmp_path, fate):
    bars = fated.bars[fated.bars["symbol"].str.match(f"plain|outside|{fate}")]
    # A feed cannot know that a close of 0 is the last, unless the row says so.
    assert_act_repeats(evaluated(fated, tmp_path, bars.assign(dlret=bars["dlret"].mask(bars["close"] == 0, -1))))


def plain_bars(kind):
    bars = pd.concat(walk(seed).assign(symbol=f"S{seed}") for seed in range(3)) if KINDS[kind] else walk(1)
    return bars.assign(rate=4 + 3 * np.sin(bars.index / 9)).sort_values("time", kind="stable", ignore_index=True)


def regressed(gains, market):
    """The yearly alpha and Sharpe ratio of daily returns."""
    return np.polyfit(market, gains, 1)[1] * 365.25, gains.mean() / gains.std() * 365.25**0.5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "money",
    [{"market.cash_rate": 6}, {"market.cash_rate_column": "rate"}, {"market.cash_rate": 6, "market.financing": "none"}],
    ids=["a number", "a column", "futures"],
)
def test_cash_earns_and_costs_its_rate_and_figures_are_over_it(tmp_path, kind, money):
    run = traded(tmp_path, plain_bars(kind), money | LEVERED | KINDS[kind])
    steps, own = run.steps, fills(run).groupby("time")[["earned", "value"]].sum()
    rates = run.bars.groupby("time")["rate"].first().shift().reindex(steps.index)
    cash = (money.get("market.cash_rate", rates) + 0 * rates) / 100 * (DAY / YEAR)
    before, spent = steps["equity"].shift(fill_value=CAPITAL), own["value"].shift(fill_value=0)
    assert (spent > before).any(), "it must borrow"
    assert (spent < 0).any(), "it must sell short"
    interest = cash * (before - (0 if "market.financing" in money else spent))
    np.testing.assert_allclose(steps["cash_return"], cash, rtol=1e-6)
    np.testing.assert_allclose(steps["interest"], interest, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(steps["equity"], before + own["earned"] + interest, rtol=1e-9)
    assert_act_repeats(run)

    test, gains = run.summary["test"], steps["equity"] / before - 1 - cash
    # A future's price already is a return over cash. A basket's benchmark is an account, which earns interest.
    market = steps["market_return"] - (0 if "market.financing" in money and kind == "one" else cash)
    assert (test["interest"], run.summary["checks"]["financing_stated"]) == (pytest.approx(interest.sum()), True)
    assert (test["alpha"], test["sharpe"]) == pytest.approx(regressed(gains, market), rel=1e-4)
    np.testing.assert_allclose(isv.load(run.folder).excess_returns, gains, atol=1e-10)

    gains.iloc[-1] -= test["closing_cost"] / before.iloc[-1]
    found, ratio = make_report(run.folder).data, gains.mean() / gains.std()
    assert (found["alpha"]["iqm"], found["sharpe"]["iqm"]) == pytest.approx(regressed(gains, market), rel=1e-4)
    scores = (gains - gains.mean()) / gains.std(ddof=0)
    variance = 1 - (scores**3).mean() * ratio + ((scores**4).mean() - 1) / 4 * ratio**2
    assert found["psr"] == pytest.approx(NormalDist().cdf(ratio * ((len(gains) - 1) / variance) ** 0.5), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_idle_cash_compounds_and_has_no_sharpe_ratio(tmp_path, kind):
    plain_bars(kind).to_csv(tmp_path / "bars.csv", index=False)
    idle = {"data.file": tmp_path / "bars.csv", "market.cash_rate": 6, "fold.min_t": 1000}
    train(tmp_path / "run", SETTINGS | idle | KINDS[kind])
    test, found = read_summary(tmp_path / "run")["test"], make_report(tmp_path / "run").data
    assert test["total_return"] == pytest.approx((1 + 0.06 / 365.25) ** test["bars"] - 1)
    assert (test["sharpe"], found["sharpe"]["iqm"], found["alpha"]["iqm"], found["psr"]) == (None, 0, 0, None)
    assert found["stayed_out"]


@pytest.mark.parametrize("kind", KINDS)
def test_unstated_financing_is_charged_on_what_is_borrowed_or_sold_short(tmp_path, kind):
    run = traded(tmp_path, plain_bars(kind), LEVERED | KINDS[kind])
    rows, before = fills(run), run.steps["equity"].shift(fill_value=CAPITAL)
    long, short = (
        (side * rows["value"]).clip(lower=0).groupby(rows["time"]).sum().shift(fill_value=0) / before
        for side in (1, -1)
    )
    for name, charge in (("financed", 0.1 * ((long - 1).clip(lower=0) + short)), ("over_cash", 0.05 * (long - short))):
        taken = series(run, "costed")["return"] - series(run, name)["return"]
        np.testing.assert_allclose(taken, charge / 365.25, atol=1e-12)


def test_each_payment_of_funding_falls_on_the_position_held_at_its_time(tmp_path):
    hours = walk(1, 4 * DAYS, DAY / 4)
    hours["funding"] = np.random.default_rng(1).normal(0, 1e-3, len(hours))
    run = traded(tmp_path, hours, {"data.interval": "1d", "market.funding_column": "funding"})
    days = hours.resample("D", on="time").agg({"open": "first", "close": "last", "funding": ["first", "sum"]})
    opening, close, at_open, whole = (column for _, column in days.items())
    units = run.steps["units"]
    held = units.shift(fill_value=0)
    due = (held * close.shift() * at_open + units * opening * (whole - at_open)).reindex(units.index)
    np.testing.assert_allclose(run.steps["cost"] - FEE * run.steps["traded"], due, atol=1e-3)
    assert run.summary["test"]["funding"] == pytest.approx(due.sum())
    run.bars = hours.resample("D", on="time").last().reset_index()
    assert_act_repeats(run)


def test_the_sweep_s_command_vouches_for_survivors_and_clears_a_slow_column_afterwards(tmp_path):
    months = np.random.default_rng(1).normal(size=10).repeat(30)
    bars = pd.concat(walk(seed, len(months)).assign(symbol=f"S{seed}", figure=months) for seed in range(50))
    bars.to_csv(tmp_path / "bars.csv", index=False)
    own = {"data.file": tmp_path / "bars.csv", "data.symbols": "all", "data.features": "figure"}
    own["train.policy"] = "sides"
    sweep = ["sweep", "--config", write_config(tmp_path / "sweep.ini", SETTINGS | own), "--seeds", "1-2"]

    def judged(*flags):
        trainer(*sweep, "--out", tmp_path / "sweep", *flags)
        found = make_report(tmp_path / "sweep").data
        assert (found["slow_columns"], found["trials"]) == ({"figure": 30}, 1)
        assert set(found["ensemble"]["baselines"]) == {"buy_and_hold", "momentum", "linear"}
        checks = found["checks"] + found["ensemble"]["checks"]
        return {(each["name"], each["passed"]) for each in checks if each["name"] in ("survivors", "slow_columns")}

    assert judged() == {("survivors", False), ("slow_columns", False)}
    vouched = judged("--set=data.survivorship_free=true", "--set=data.cleared_features=figure")
    assert vouched == {("survivors", True), ("slow_columns", True)}
