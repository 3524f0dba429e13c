"""Panels as vendors save them. Each file of cases/ stands for a kind, and others of the kind follow it."""

import csv
import random
from collections import Counter

import pytest
from test_bar_cases import CASES, case, newest_first
from test_bar_forms import read
from test_bar_marks import DAY, HOUR, PRICES, column, untradable, walk
from test_bar_series import ALL, bars_of, rows_of

from harness import write_bars

NEW_YORK = {"data.timezone": "America/New_York"}


def counts(done):
    return Counter(column(rows_of(done), "symbol"))


def closes(done):
    return [float(cell) for cell in column(rows_of(done), "close")]


@pytest.mark.parametrize(
    ("name", "settings", "wanted"),
    [
        ("permno_and_ticker", ALL, {"90001": 16, "90002": 8}),
        ("permno_and_ticker", {"data.symbols": "90002"}, {"90002": 8}),
        ("permno_and_ticker", {"data.symbols": "NEW"}, {"NEW": 8}),
        ("ticker_case", ALL, {"ABPC": 8, "ABpC": 8, "XYZ": 8}),
        ("ticker_case", {"data.symbols": "ABpC, xyz"}, {"ABpC": 8, "XYZ": 8}),
        ("ticker_case", {"data.symbol": "ABpC"}, {None: 8}),
        ("crsp_legacy", ALL, {"90001": 10, "90002": 10}),
        ("wide_by_price", ALL, {"AAA": 8, "BBB": 5}),
        ("wide_by_price", {"data.symbols": "BBB"}, {"BBB": 5}),
        ("gbk_header", {"data.encoding": "GBK"}, {None: 8}),
    ],
)
def test_instruments(name, settings, wanted):
    assert counts(bars_of(CASES / f"{name}.csv", settings)) == wanted


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("qfq_negative", ALL, "adjusted by ratio (600028, 2021-03-03)"),
        ("ticker_case", {"data.symbol": "abpc"}, "several symbols at once"),
        ("gbk_header", {}, "data.encoding"),
        ("gbk_header", {"data.encoding": "Klingon"}, "data.encoding: this system cannot convert text from 'Klingon'"),
        ("growing_candles", {"data.interval": "1M"}, "may mean months or minutes"),
        ("growing_candles", {"data.interval": "3 M"}, "may mean months or minutes"),
    ],
)
def test_refused(name, settings, cause):
    assert cause in bars_of(CASES / f"{name}.csv", settings, status=2).stderr


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("Дата,Открытие,Закрытие,Максимум,Минимум", "CP1251"), ("日付,始値,終値,高値,安値", "CP932")],
)
def test_another_encoding_is_named(tmp_path, header, encoding):
    text = header + "\n2024-01-02,10,11,12,9\n"
    assert "data.encoding" in read(tmp_path, text.encode(encoding), status=2).stderr
    for form in (encoding, "utf-8-sig", "utf-16"):
        assert closes(read(tmp_path, text.encode(form), {"data.encoding": encoding})) == [11]


@pytest.mark.parametrize(("name", "before"), [("adj_factor", 26.74 * 2 / 2.6), ("dividend_column", 46.78 - 3.74)])
def test_adjusted_once(tmp_path, name, before):
    done = bars_of(CASES / f"{name}.csv", {})
    assert closes(done)[11] == pytest.approx(before)
    assert "in doubt" not in done.stderr
    adjusted = {row["time"][:10].replace("-", ""): row for row in rows_of(done)}
    rows = list(csv.DictReader(case(name).splitlines()))
    for row in rows:
        bar = adjusted[row.get("trade_date") or row["date"].replace("-", "")]
        row.update({price: bar[price] for price in PRICES})
    assert closes(bars_of(write_bars(tmp_path / "done.csv", rows), {})) == closes(done)


@pytest.mark.parametrize("name", ["dividend", "adj_factor", "cfacpr"])
@pytest.mark.parametrize("raw", [True, False])
def test_small_dividends_are_told_by_all_together(tmp_path, name, raw):
    rng, rows, wanted = random.Random(1), [], {}
    for seed in range(12):
        bars, level = walk(600, seed=seed, symbol=f"S{seed:02}"), 1.0
        wanted[bars[0]["symbol"]] = bars[-1]["close"] / bars[0]["close"]
        for i, bar in enumerate(bars):
            paid = 0.005 * (i % 60 == 59)
            dividend = paid * bars[i - 1]["close"] * (level if raw else 1)
            level *= 1 - paid
            opening = bar["open"] * (1 + rng.gauss(0, 0.005))
            prices = [opening, max(opening, bar["high"]), min(opening, bar["low"]), bar["close"]]
            cells = {price: value * (level if raw else 1) for price, value in zip(PRICES, prices, strict=True)}
            rows.append(bar | cells | {name: {"dividend": dividend, "adj_factor": 1 / level, "cfacpr": level}[name]})
    got = rows_of(bars_of(write_bars(tmp_path / "bars.csv", rows), ALL))
    growth = {a["symbol"]: float(b["close"]) / float(a["close"]) for a, b in zip(got[:12], got[-12:], strict=True)}
    assert growth == pytest.approx(wanted, rel=1e-5)


def test_nothing_fills_at_a_midpoint():
    rows = rows_of(bars_of(CASES / "crsp_legacy.csv", ALL))
    assert [(rows[i]["symbol"], rows[i]["time"][:10], rows[i]["close"]) for i in untradable(rows)] == [
        ("90002", "2021-03-05", "11.84")
    ]


@pytest.mark.parametrize("form", ["by ticker", "{symbol}.{price}", "{price}_{symbol}"])
def test_other_wide_tables(tmp_path, form):
    prices, symbols, _, *rows = case("wide_by_price").replace("BBB", "AAA.B").splitlines()
    pairs = list(zip(prices.split(","), symbols.split(","), strict=True))[1:]
    names = ",".join(["Date", *(form.format(price=price, symbol=symbol) for price, symbol in pairs)])
    header = [symbols, prices] if form == "by ticker" else [names]
    wanted = bars_of(CASES / "wide_by_price.csv", ALL).stdout.replace("BBB", "AAA.B")
    done = read(tmp_path, "\n".join([*header, *rows, ""]), ALL)
    assert (done.stdout, done.stderr) == (wanted, "")


@pytest.mark.parametrize("order", [str, newest_first])
@pytest.mark.parametrize("flag", [None, "x", "closed"])
def test_growing_candles(tmp_path, order, flag):
    head, *lines = case("growing_candles").splitlines()
    wanted = read(tmp_path, "\n".join([head, *lines[1::2], ""])).stdout
    if flag:
        head, lines = f"{head},{flag}", [f"{line},{i % 2 == 1}" for i, line in enumerate(lines)]
    done = read(tmp_path, order("\n".join([head, *lines, ""])))
    assert done.stdout == wanted
    assert ("has not closed dropped: 12 bars" if flag else "the fuller one is kept: 12 rows") in done.stderr


@pytest.mark.parametrize("name", ["x", "closed"])
def test_a_column_of_that_name_may_be_something_else(tmp_path, name):
    bars = [bar | {name: i % 3 == 0} for i, bar in enumerate(walk(30))]
    assert len(closes(bars_of(write_bars(tmp_path / "bars.csv", bars), {}))) == 30


def test_a_day_is_a_session_that_runs_overnight():
    settings = NEW_YORK | {"data.interval": "1d", "market.session": "18:00-17:00"}
    rows = rows_of(bars_of(CASES / "cme_sessions.csv", settings))
    assert column(rows, "time") == ["2024-03-07T23:00:00Z", "2024-03-10T22:00:00Z", "2024-03-11T22:00:00Z"]
    assert (rows[0]["open"], rows[-1]["close"]) == ("100.01", "98.88")


def test_hours_start_at_the_opening():
    settings = {"data.timezone": "Asia/Kolkata", "data.interval": "1h", "market.session": "09:15-15:30"}
    rows = rows_of(bars_of(CASES / "open_at_0915.csv", settings))
    assert (len(rows), rows[0]["time"], rows[0]["close"]) == (14, "2024-03-04T03:45:00Z", "100.04")


def test_a_day_leaves_out_the_hours_between_sessions_but_not_their_funding(tmp_path):
    bars = [bar | {"rate": (bar["time"] % DAY == 20 * HOUR) / 1000} for bar in walk(48, HOUR)]
    settings = {"data.interval": "1d", "market.session": "09:00-16:00", "market.funding_column": "rate"}
    rows = rows_of(bars_of(write_bars(tmp_path / "bars.csv", bars), settings))
    assert [(float(row["open"]), float(row["close"]), row["rate"]) for row in rows] == [
        (bars[9]["open"], bars[15]["close"], "0"),
        (bars[33]["open"], bars[39]["close"], "0.001"),
    ]
