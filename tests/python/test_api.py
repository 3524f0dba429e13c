"""`import isv_trainer`: frames give their CSV's bits, and results, failures and interrupts arrive as Python's own."""

import os
import signal
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import isv_trainer as isv
from folders import epochs_traced, saved_step
from harness import ROOT, TINY, TRAINER, random_bars, read_summary, run, train, trainer, write_bars

pl = pytest.importorskip("polars")
pytestmark = pytest.mark.tooling

SETTINGS = {key: value for key, value in TINY.items() if not key.startswith("data.")} | {"market.cost_bps": 0.1}
BARS = random_bars(2000, drift=1e-4, seconds=3600)
FRAME = pd.DataFrame(BARS).assign(time=lambda frame: pd.to_datetime(frame["time"], unit="s"))
INDEXED = FRAME.set_index("time")
YAHOO = pd.concat({"NA": INDEXED.rename(columns=str.title).rename_axis("Date")}, axis=1, names=["Ticker", "Price"])
OTHER = pd.DataFrame(random_bars(2000, seed=2, seconds=3600)).assign(time=FRAME["time"])
LONG = pd.concat([FRAME.assign(symbol="NA"), OTHER.assign(symbol="0700")])

FRAMES = {
    "column": FRAME,
    "index": INDEXED,
    "unnamed index": INDEXED.rename_axis(None),
    "index and column": FRAME.set_index("time", drop=False),
    "zone": INDEXED.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    "periods": INDEXED.to_period("h"),
    "filtered rows": FRAME.set_axis(np.arange(len(FRAME)) * 3),
    "objects": FRAME.astype(object),
    "nullable": FRAME.convert_dtypes(),
    "yfinance": YAHOO.swaplevel(axis=1),
    "yfinance by ticker": YAHOO,
    "polars": pl.from_pandas(FRAME),
    "polars lazy": pl.from_pandas(FRAME).with_columns(pl.col("time").dt.replace_time_zone("UTC")).lazy(),
}


@pytest.fixture(scope="module", autouse=True)
def the_trainer_under_test():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINER", str(TRAINER))
        yield


@pytest.fixture(scope="module")
def csv_file(tmp_path_factory):
    return write_bars(tmp_path_factory.mktemp("api") / "bars.csv", BARS)


@pytest.fixture(scope="module")
def trained(csv_file):
    return isv.train(INDEXED, SETTINGS, csv_file.parent / "a, run", progress=False)


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_is_read_to_the_bit(kind):
    read = isv.bars(FRAMES[kind])
    assert list(read.index) == list(INDEXED.index.tz_localize("UTC"))
    assert np.array_equal(read[INDEXED.columns].to_numpy(), INDEXED.to_numpy())


def test_times_without_a_zone_are_read_in_the_stated_one():
    read = isv.bars(INDEXED[:100], {"data.timezone": "Asia/Tokyo"})
    assert read.index[0] == pd.Timestamp("2023-12-31T15:00Z")


def test_long_frames_and_two_levels_are_one_basket():
    wide = LONG.pivot(index="time", columns="symbol")
    long, *others = (
        isv.bars(frame, {"data.symbols": "all"}) for frame in (LONG, wide, LONG.set_index(["symbol", "time"]))
    )
    assert list(long[long["symbol"] == "0700"]["close"]) == list(OTHER["close"])
    assert all(other.equals(long) for other in others)


def test_the_installed_command_reads_parquet_and_feather(csv_file, tmp_path):
    INDEXED.to_parquet(tmp_path / "pandas.parquet")
    freqtrade = FRAME.assign(time=FRAME["time"].dt.tz_localize("UTC")).rename(columns={"time": "date"})
    freqtrade.to_feather(tmp_path / "BTC_USDT-1h.feather", compression="lz4")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "pandas.parquet").read_bytes()[:-100])

    def command(name, **options):
        return run(sys.executable, "-m", "isv_trainer", "bars", tmp_path / name, cwd=ROOT / "python", **options)

    expected = trainer("bars", csv_file).stdout
    assert command("pandas.parquet").stdout == command("BTC_USDT-1h.feather").stdout == expected
    assert "cut.parquet: it cannot be read as Parquet or Feather" in command("cut.parquet", status=2).stderr


def test_a_run_from_a_frame_is_that_of_its_csv(trained, csv_file, tmp_path):
    train(tmp_path / "run", SETTINGS | {"data.file": csv_file})
    assert trained.summary["weights_hash"] == read_summary(tmp_path / "run")["weights_hash"]
    assert trained.ledger.equals(isv.load(tmp_path / "run").ledger)
    assert list(trained.metrics.index) == list(trained.isv.index) == [1, 2]
    assert len(trained.trades) == trained.summary["test"]["trades"] > 0
    assert trained.settings["market.cost_bps"] == "0.1"
    assert trained.explain()["importance"].sum() == pytest.approx(1)


def test_quantstats_takes_the_returns(trained):
    import quantstats

    assert quantstats.stats.comp(trained.returns) == pytest.approx(trained.summary["test"]["total_return"])
    assert list(trained.returns.index) == list(pd.date_range("2024-03-07", "2024-03-24"))


def test_a_moved_run_resumes_and_evaluates_without_its_frame(trained, tmp_path):
    isv.train(INDEXED, SETTINGS | {"run.epochs": 1}, tmp_path / "a", progress=False)
    moved = isv.load((tmp_path / "a").rename(tmp_path / "b")).resume({"run.epochs": 2}, progress=False)
    assert moved.summary["weights_hash"] == trained.summary["weights_hash"]
    assert moved.evaluate(progress=False).ledger.equals(trained.ledger)
    assert moved.evaluate(FRAMES["polars"], progress=False).ledger.equals(trained.ledger)


def test_live_decisions_are_the_ledgers_across_a_restart(trained, tmp_path):
    expected = trained.ledger
    with trained.live(INDEXED[:1599], state=tmp_path / "paper.h5") as policy:
        assert policy.act(INDEXED.iloc[1599]).units == expected["units"].iloc[0]
        kinds = [INDEXED.iloc[1600], next(INDEXED[1601:].itertuples()), FRAME.iloc[1602].to_dict(), INDEXED[1603:1604]]
        decisions = [policy.act(bar) for bar in kinds]
        assert policy.act(INDEXED.iloc[1603]) is None
    assert [each.time for each in decisions] == list(expected.index[:4])
    assert (
        [(each.action, each.units) for each in decisions]
        == list(  # each fills at the next bar
            expected[["action", "units"]][1:5].itertuples(index=False)
        )
    )
    with trained.live(state=tmp_path / "paper.h5") as policy:
        assert list(policy.feed(FRAMES["polars"][1604:-1])["units"]) == list(expected["units"][5:])
        with pytest.raises(isv.InputError, match="equity"):
            policy.account(equity=float("nan"))
    with pytest.raises(isv.TrainerError, match="closed"):
        policy.act(INDEXED.iloc[-1])


def test_a_sweep_gives_a_verdict_and_an_ensemble(tmp_path):
    lines = []
    grid = {"train.gamma": [0.9, 0.95]}
    swept = isv.sweep(FRAME, range(1, 3), 2, grid, SETTINGS | {"run.epochs": 1}, tmp_path / "b", progress=lines.append)
    assert any(line.startswith("epoch 1/1") for line in lines)
    assert sorted(swept.table[["train.gamma", "fold", "seed"]].itertuples(index=False)) == [
        (gamma, fold, seed) for gamma in (0.9, 0.95) for fold in (1, 2) for seed in (1, 2)
    ]
    assert swept.report().edge is False
    hashes = list(swept.table["weights_hash"])
    moved = isv.load(swept.folder.rename(tmp_path / "c")).resume(progress=False)
    assert list(moved.table["weights_hash"]) == hashes
    newer = pd.DataFrame(random_bars(2100, drift=1e-4, seconds=3600))
    tested = moved.evaluate(newer, start="2024-03-24 08:00", progress=False)
    with moved.live(start="2024-03-24 07:00") as policy:
        assert list(policy.feed(newer)["units"][:-1]) == list(tested.ledger["units"])
    assert len(tested.ledger) == 100
    assert len(moved.evaluate(progress=False).ledger) == 400
    assert moved.explain()["importance"].sum() == pytest.approx(1)


def test_a_basket_trains_and_trades_live(tmp_path):
    basket = isv.train(LONG, SETTINGS | {"data.symbols": "all"}, tmp_path / "basket", progress=False)
    assert set(basket.ledger["symbol"]) == {"NA", "0700"}
    assert (1 + basket.returns).prod() - 1 == pytest.approx(basket.summary["test"]["total_return"])
    with basket.live(start=basket.ledger.index[0]) as policy:
        answers = policy.feed(LONG.sort_values("time", kind="stable"))
    for symbol, rows in basket.ledger.groupby("symbol"):
        assert list(answers[answers["symbol"] == symbol]["units"][: len(rows)]) == list(rows["units"])


def test_what_python_writes_is_utf8_whatever_the_vendor_s_files_are(tmp_path):
    named, chinese = LONG.replace({"symbol": {"NA": "茅台"}}), {"data.symbols": "all", "data.encoding": "GBK"}
    named.to_csv(tmp_path / "bars.csv", index=False, encoding="GBK")
    named.to_parquet(tmp_path / "bars.parquet", index=False)
    for source in (named, tmp_path / "bars.parquet"):
        assert set(isv.bars(source, chinese)["symbol"]) == {"茅台", "0700"}
    basket = isv.train(tmp_path / "bars.csv", SETTINGS | chinese, tmp_path / "run", progress=False)
    assert basket.evaluate(named, progress=False).ledger.equals(basket.ledger)


def test_errors_carry_the_trainers_message_and_leave_nothing(trained, tmp_path):
    with pytest.raises(isv.InputError, match=r"market\.cost_bp\b.*cost_bps"):
        isv.train(FRAME, {"market.cost_bp": 1}, tmp_path / "new/run")
    assert not list(tmp_path.iterdir())
    with pytest.raises(isv.InputError, match=r"--force is force=True"):
        isv.train(INDEXED, SETTINGS, trained.folder)
    with pytest.raises(TypeError, match="not Series"):
        isv.train(INDEXED["close"], out=tmp_path / "run")


def test_an_interrupt_checkpoints(tmp_path):
    def interrupt():
        deadline = time.monotonic() + 60
        while epochs_traced(tmp_path / "run") < 1 and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(os.getpid(), signal.SIGUSR1)

    # Not SIGINT itself, which a shell's background job ignores.
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        isv.train(FRAME, SETTINGS | {"run.epochs": 100000}, tmp_path / "run", progress=False)
    signal.signal(signal.SIGUSR1, before)
    assert saved_step(tmp_path / "run") >= 16
    assert "not finished" in repr(isv.load(tmp_path / "run"))
