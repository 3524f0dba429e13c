"""Baskets, resampling, the columns of costs, and reading on several threads."""

import csv
import gzip
import io
import itertools
import random
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest
from test_bar_forms import read

from harness import START, random_bars, sets, trainer, write_bars

ALL = {"data.symbols": "all"}
PRICES = ["open", "high", "low", "close", "volume"]


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def bars_of(path, settings, **options):
    return trainer("bars", path, *sets(settings), **options)


def iso(time):
    return f"{datetime.fromtimestamp(time, timezone.utc):%FT%TZ}"


# They start, end and rest on different days. The first two names have one hash.
BASKET = {
    name: random_bars(40, seed, sigma=0.01, seconds=86400)[seed : 40 - 2 * seed : 1 + seed % 2]
    for seed, name in enumerate(["costarring", "liquid", "BRK.B", '=A,"B"'])
}
LONG = sorted(
    ({"symbol": name, **bar} for name, bars in BASKET.items() for bar in bars),
    key=lambda bar: (bar["time"], bar["symbol"]),
)


@pytest.fixture(name="wanted")
def basket_as_read(tmp_path):
    return bars_of(write_bars(tmp_path / "long.csv", LONG), ALL)


def test_a_long_file_is_a_basket(tmp_path, wanted):
    got = [(row["time"], row["symbol"].lstrip("'"), float(row["close"]), row["roll"]) for row in rows_of(wanted)]
    assert got == [(iso(bar["time"]), bar["symbol"], bar["close"], "0") for bar in LONG]
    assert wanted.stderr == ""
    assert ",\"'=A" in wanted.stdout
    assert read(tmp_path, wanted.stdout, ALL).stdout == wanted.stdout


@pytest.mark.parametrize(
    "rows", [LONG[::-1], sorted(LONG, key=lambda bar: bar["symbol"]), random.Random(1).sample(LONG, len(LONG))]
)
def test_the_order_of_its_rows_makes_no_difference(tmp_path, wanted, rows):
    assert bars_of(write_bars(tmp_path / "other.csv", rows), ALL).stdout == wanted.stdout


def test_a_symbol_typed_in_another_case_is_the_same_instrument(tmp_path, wanted):
    symbol = min(line.split(",")[1] for line in wanted.stdout.splitlines() if line.split(",")[1].isupper())
    (tmp_path / "typed.csv").write_text(wanted.stdout.replace(f",{symbol},", f",{symbol.lower()},", 1))
    assert bars_of(tmp_path / "typed.csv", ALL).stdout == wanted.stdout


@pytest.mark.parametrize("form", ["{}.csv", "symbol={}/bars.csv"])
def test_a_file_for_each_instrument(tmp_path, wanted, form):
    for name, bars in BASKET.items():
        path = tmp_path / "each" / form.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bars(path, bars)
    pattern, two = tmp_path / "each" / form.format("*"), {"data.symbols": "BRK.B, liquid"}
    assert rows_of(bars_of(pattern, two)) == [row for row in rows_of(wanted) if row["symbol"] in ("BRK.B", "liquid")]
    assert bars_of(pattern, two).stdout == bars_of(tmp_path / "long.csv", two).stdout
    assert len(rows_of(bars_of(pattern, ALL))) == len(LONG)


def test_a_long_file_for_each_period(tmp_path, wanted):
    write_bars(tmp_path / "part1.csv", LONG[:50])
    write_bars(tmp_path / "part2.csv", LONG[45:])
    assert bars_of(tmp_path / "part?.csv", ALL).stdout == wanted.stdout


@pytest.mark.parametrize("symbols", ["all", "ES, NQ"])
def test_a_future_s_file_keeps_its_rolls(tmp_path, symbols):
    for name in ("ES", "NQ"):
        bars = [bar | {"symbol": name + "HM"[i >= 2]} for i, bar in enumerate(random_bars(3))]
        write_bars(tmp_path / f"{name}.csv", bars)
    rows = rows_of(bars_of(tmp_path / "*.csv", {"data.symbols": symbols}))
    assert [row["symbol"] + row["roll"] for row in rows] == ["ES0", "NQ0", "ES0", "NQ0", "ES1", "NQ1"]


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        (LONG, {"data.symbols": "liquid, gold"}, "no bar has 'gold' of data.symbols"),
        ([LONG[0] | {"symbol": "x" * 64}], ALL, ":2: the symbol"),
        ([LONG[0] | {"symbol": ""}, LONG[1]], ALL, ":2: the row has no symbol"),
        ([*LONG, LONG[0] | {"volume": 1}], ALL, "two different bars at one time"),
        ([LONG[0] | {"symbol": f"S{i}"} for i in range(20_001)], ALL, "more instruments than the limit of 20000"),
        (random_bars(9, seconds=600), {"data.interval": "15m"}, "no whole number of these bars, which are 10m long"),
        (random_bars(9, seconds=3600), {"data.interval": "15m"}, "which are 1h long"),
        (random_bars(9), {"data.interval": "15m"}, "do not fill one period"),
        (random_bars(9), {"market.spread_column": "gap"}, "market.spread_column names 'gap'"),
        ([LONG[0] | {"rate": 5}], {"market.funding_column": "rate"}, "Funding is a share"),
        (random_bars(9), {"data.carry_forward": "cot"}, "not among data.features"),
    ],
)
def test_refused(tmp_path, rows, settings, cause):
    assert cause in bars_of(write_bars(tmp_path / "bars.csv", rows), settings, status=2).stderr


def test_a_column_is_carried_within_its_instrument(tmp_path):
    cells = {"A": ["", 1, "", 2], "B": [7, "", "", ""], "C": [""] * 4}
    rows = [bar | {"symbol": name, "cot": cells[name][i]} for i, bar in enumerate(random_bars(4)) for name in cells]
    path, settings = write_bars(tmp_path / "bars.csv", rows), ALL | {"data.features": "cot"}
    assert "data.carry_forward" in bars_of(path, settings, status=2).stderr
    done = bars_of(path, settings | {"data.carry_forward": "COT"})
    assert [row["cot"] for row in rows_of(done)] == ["", "7", "1", "7", "1", "7", "2", "7"]
    assert "left out of the basket: 1 instrument" in done.stderr


def period_start(time, zone, interval):
    local = datetime.fromtimestamp(time, zone)
    if interval == "1w":
        local = datetime.fromordinal(local.toordinal() - local.weekday()).replace(tzinfo=zone)
    hours = {"1h": 1, "4h": 4}.get(interval, 24)
    return int(local.replace(hour=local.hour // hours * hours, minute=0).timestamp())


@pytest.mark.parametrize("interval", ["1h", "4h", "1d", "1w"])
@pytest.mark.parametrize("day", [60, 298], ids=["spring", "autumn"])
def test_resampling_goes_by_the_zone_s_clock(tmp_path, interval, day):
    zone, rng = ZoneInfo("America/New_York"), random.Random(day)
    fine = [
        bar | {"time": bar["time"] + day * 86400, "x": i, "gap": i % 7 / 4, "rate": i % 3 / 1024}
        for i, bar in enumerate(random_bars(2001, seconds=900))
        if rng.random() < 0.9 or i == 2000
    ]
    settings = {"data.interval": interval, "market.session_zone": zone, "data.features": "x"}
    settings |= {"market.spread_column": "gap", "market.funding_column": "rate"}
    rows = rows_of(bars_of(write_bars(tmp_path / "fine.csv", fine), settings))
    periods = [
        (start, list(bars))
        for start, bars in itertools.groupby(fine, lambda bar: period_start(bar["time"], zone, interval))
    ]
    for row, (start, bars) in zip(rows, periods[:-1], strict=True):
        column = {name: [bar[name] for bar in bars] for name in bars[0]}
        assert row["time"] == iso(start)
        wanted = [column["open"][0], max(column["high"]), min(column["low"]), column["close"][-1]]
        assert [float(row[name]) for name in PRICES] == [*wanted, sum(column["volume"])]
        assert [float(row["x"]), float(row["gap"])] == [column["x"][-1], column["gap"][0]]
        assert float(row["rate"]) == pytest.approx(column["rate"][0], rel=1e-7)
        assert float(row["funding_within"]) == pytest.approx(sum(column["rate"][1:]), rel=1e-7)


def test_a_roll_inside_a_period_earns_nothing(tmp_path):
    prices = [100, 100, 100, 200, 202, 202]
    fine = [
        {"time": START + 60 * i, **dict.fromkeys(PRICES, price), "symbol": "HM"[i >= 3]}
        for i, price in enumerate(prices)
    ]
    rows = rows_of(bars_of(write_bars(tmp_path / "fine.csv", fine), {"data.interval": "2m"}))
    assert [(row["open"], row["close"], row["roll"]) for row in rows] == [
        ("100", "100", "0"),
        ("200", "200", "1"),
        ("202", "202", "0"),
    ]


def test_missing_costs(tmp_path):
    cells = [("", ""), (0.1, "0.01%"), ("", -2e-4), (-1, "")]
    fine = [bar | {"s": spread, "f": rate} for bar, (spread, rate) in zip(random_bars(4), cells, strict=True)]
    done = bars_of(write_bars(tmp_path / "bars.csv", fine), {"market.spread_column": "s", "market.funding_column": "f"})
    assert [(row["s"], row["f"]) for row in rows_of(done)] == [("0.1", f) for f in ("0", "0.0001", "-0.0002", "0")]


@pytest.mark.parametrize(
    ("odd", "ending", "status"),
    [("Page 2\n\n", b"", 0), ("2024-01-20,10,1 PM ET,1,2,x,1,1,1\n", b"", 2), ("", b"junk", 2)],
)
def test_threads_change_nothing(odd, ending, status, tmp_path):
    lines = [
        f"2024-01-{1 + i // 1440:02},{i // 60 % 24},{i % 60:02} ET,{10 + i % 7},20,9,{11 + i % 5},{i},{i % 11}\n"
        for i in range(40_000)
    ]
    lines[30_000] += odd
    packed = gzip.compress(("date,hour,minute,open,high,low,close,volume,x\n" + "".join(lines)).encode(), 1) + ending
    one, four = (
        read(
            tmp_path, packed, {"run.threads": count, "data.features": "x"}, status=status, env={"OMP_NUM_THREADS": "4"}
        )
        for count in (1, 4)
    )
    assert (one.stdout, one.stderr) == (four.stdout, four.stderr)
    assert one.stdout.count("\n") == (0 if status else 40_001)


@pytest.mark.parametrize("conflicts", [False, True])
def test_a_large_basket_reads_as_its_instruments_do_alone(conflicts, tmp_path):
    """Each instrument has rows enough to be worked on by a thread of its own. A and C lose rows, and B is left out."""
    bars = {name: random_bars(17_000, seed) for seed, name in enumerate("ABC")}
    rows = [
        {"symbol": name, **bar, "x": "" if name == "B" or index < 3 else index}
        for name in bars
        for index, bar in enumerate(bars[name])
    ]
    again = [row | ({"open": row["high"]} if conflicts else {}) for row in (rows[40_000], rows[5], rows[9])]
    path = write_bars(tmp_path / "basket.csv", rows + again)
    settings = {"data.features": "x", "run.threads": 4}
    done = bars_of(path, ALL | settings, status=2 if conflicts else 0, env={"OMP_NUM_THREADS": "4"})
    if conflicts:
        assert ":51003: two different bars at one time" in done.stderr
        return
    assert "exact duplicates dropped: 3 rows, the first at line 51003" in done.stderr
    assert "left out of the basket: 1 instrument" in done.stderr
    alone = [
        row | {"symbol": name} for name in "AC" for row in rows_of(bars_of(path, {"data.symbol": name} | settings))
    ]
    assert sorted(rows_of(done), key=lambda row: row["symbol"]) == alone
