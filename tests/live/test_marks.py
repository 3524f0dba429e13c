"""Rows that are filled forward, locked or priceless are judged as in a file, though each morning is a new process."""

import csv

import pytest

from feeds import DAY, PANEL, act, csv_lines, panel_bars
from harness import START, read_csv, train, trainer, write_bars

PRICES, FIRST, DAYS = ("open", "high", "low", "close"), 390, 400
MONEY = {"market.cash_rate_column": "bill", "market.funding_column": "rate", "market.funding_interval": "12h"}


def marked_bars():
    """Day 392 is filled forward for all, and 394 for A. B is locked twice, and C ends in a row without prices."""
    bars, before = [], {}
    for bar in panel_bars(dict.fromkeys("ABDEF", range(DAYS)) | {"C": range(397)}):
        day, symbol = (bar["time"] - START) // DAY, bar["symbol"]
        bar.update({"bill": "" if day % 7 else day / 100, "rate": day / 1e6, "dlret": ""})
        if day == 392 or (day, symbol) == (394, "A"):
            bar.update({name: before[symbol][name] for name in (*PRICES, "volume")})
        if (day, symbol) == (395, "A"):
            bar["signal"] = ""
        if day in (394, 395) and symbol == "B":
            bar.update(dict.fromkeys(PRICES, before[symbol]["close"] * (1.03 if day == 394 else 1)))
        if (day, symbol) == (396, "C"):
            bar.update(dict.fromkeys((*PRICES, "volume"), "") | {"dlret": -0.3})
        bars.append(bar)
        before[symbol] = bar
    return bars


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    own = {"data.signal": "signal", "data.carry_forward": "signal", "fold.validation_end": START + FIRST * DAY}
    train(folder / "run", PANEL | MONEY | own | {"data.file": write_bars(folder / "bars.csv", marked_bars())})
    return folder / "run"


def until(day, bars, since=0):
    return [bar for bar in bars if START + since * DAY <= bar["time"] <= START + day * DAY]


def targets(run, folder, bars):
    words = ["--state", folder / "account.h5", "--data", write_bars(folder / "today.csv", bars)]
    rows = csv.DictReader(trainer("orders", run, *words).stdout.splitlines())
    return {(row["time"], row["symbol"]): row["target"] for row in rows if row["forced"] != "no_bar"}


def test_a_process_for_each_morning_ends_where_the_backtest_does(run, tmp_path):
    bars, ledger = marked_bars(), read_csv(run / "test_ledger.csv")
    locked = [row for row in ledger if row["symbol"] == "B" and row["time"][:10] in ("2025-01-29", "2025-01-30")]
    assert [row["traded"] for row in locked] == ["0", "0"]
    expected = {(row["time"], row["symbol"]): row["units"] for row in act(run, csv_lines(bars))}
    found = targets(run, tmp_path, until(FIRST - 1, bars)[::-1])
    for day in range(FIRST, DAYS):
        found |= targets(run, tmp_path, until(day, bars, since=day - (day == 392)))
    assert {key: found[key] for key in expected} == expected
    assert len({time for time, _ in found}) == DAYS - FIRST
    equity = float(read_csv(tmp_path / "account.h5.journal.csv")[-1]["equity"])
    assert equity == pytest.approx(float(read_csv(run / "portfolio.csv")[-1]["equity"]), rel=1e-12)


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_that_ends_with_filled_rows_is_decided_at_its_last_bars(run, tmp_path, order):
    found = targets(run, tmp_path, until(392, marked_bars())[::order])
    (other := tmp_path / "other").mkdir()
    assert found == targets(run, other, until(391, marked_bars()))
    assert any(map(float, found.values()))


def test_a_futures_rolls_and_an_open_candle_are_read_alike_from_either_end(tmp_path):
    bars = [bar for bar in panel_bars() if bar["symbol"] == "A"]
    bars = [bar | {"symbol": f"NQ{day // 30}", "closed": day < DAYS - 1} for day, bar in enumerate(bars)]
    own = {"data.symbols": None, "risk.hedge": None, "train.policy": "sizes"}
    train(tmp_path / "run", PANEL | own | {"data.file": write_bars(tmp_path / "bars.csv", bars)})
    found = targets(tmp_path / "run", tmp_path, bars)
    (other := tmp_path / "other").mkdir()
    assert found == targets(tmp_path / "run", other, bars[::-1])
    assert [(time[:10], float(units) != 0) for (time, _), units in found.items()] == [("2025-02-02", True)]


def test_a_last_close_of_zero_is_a_total_loss_once_the_silence_shows_it(tmp_path):
    bars = [bar | {"weight": 0.1} for bar in panel_bars(dict.fromkeys("AB", range(DAYS)) | {"C": range(361)})]
    next(bar for bar in reversed(bars) if bar["symbol"] == "C").update(low=0, close=0)
    own = {"train.policy": "weights", "data.signal": "weight", "risk.hedge": None, "risk.rebalance": "1y"}
    bars = [bar | {"time": bar["time"] + 20 * DAY} for bar in bars]  # so that the year turns before the loss
    train(tmp_path / "run", PANEL | own | {"data.file": write_bars(tmp_path / "bars.csv", bars)})
    lost = next(row for row in reversed(read_csv(tmp_path / "run/test_ledger.csv")) if row["symbol"] == "C")
    assert float(lost["pnl"]) < -5000
    answers = act(tmp_path / "run", csv_lines(bars))
    assert float(answers[-1]["equity"]) == pytest.approx(float(read_csv(tmp_path / "run/portfolio.csv")[-1]["equity"]))
