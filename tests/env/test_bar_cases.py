"""Vendors' habits that are easy to misread. Each file of cases/ stands for a kind, and others of the kind follow it."""

import gzip
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from test_bar_forms import parse, read

from harness import random_bars, sets, trainer

CASES = Path(__file__).with_name("cases")
HEAD = "date,open,high,low,close,volume\n"
TIME, OPEN, HIGH, LOW, CLOSE, VOLUME, ROLL = range(7)


def case(name):
    return (CASES / f"{name}.csv").read_text()


# The settings, the count of bars, {(bar, column): value}, and a part of the one note.
READ = [
    ("night_session", {"data.dates": "trading"}, 21, {(0, TIME): "2021-03-01T21:00:00Z", (0, OPEN): 3998}, "6 bars"),
    ("night_session", {"data.dates": "calendar"}, 21, {(0, TIME): "2021-03-02T09:00:00Z"}, "sorted"),
    ("close_alone_raw", {}, 30, {(0, OPEN): 94.08, (0, HIGH): 94.65, (0, LOW): 94.05, (0, CLOSE): 94.64}, "already"),
    ("split_adj_close", {}, 5, {(0, OPEN): 50, (4, OPEN): 53}, "scaled by the adjusted close"),
    ("split_column", {}, 30, {(0, OPEN): 80.064, (0, VOLUME): 1937 * 1.25, (15, OPEN): 73.07}, "1 split, at line 17"),
    ("adjust_volume", {}, 30, {(0, OPEN): 25.02, (0, VOLUME): 7748}, "scaled by the adjusted close"),
    ("continuous_symbol", {}, 6, {(2, ROLL): 0, (3, ROLL): 1, (4, ROLL): 0}, "1 roll, at line 5"),
    ("zone_in_header", {}, 2, {(0, TIME): "2024-01-02T08:00:00Z"}, "Europe/Athens"),
    ("zone_in_header", {"data.timezone": "Etc/UTC"}, 2, {(0, TIME): "2024-01-02T10:00:00Z"}, None),
    ("old_zone_name", {}, 2, {(0, TIME): "2024-01-02T14:30:00Z"}, None),
    ("close_time_only", {}, 10, {(0, TIME): "2021-01-04T14:30:00Z", (9, TIME): "2021-01-04T14:39:00Z"}, "starts"),
    ("close_time_only", {"data.stamp": "start"}, 10, {(0, TIME): "2021-01-04T14:31:00Z"}, None),
    ("tic_two_symbols", {"data.symbol": "BBB"}, 6, {(0, OPEN): 40.02, (5, CLOSE): 40.21}, None),
    ("adjcp_tic", {"data.symbol": "AAA"}, 6, {(0, CLOSE): 50.34}, "scaled by the adjusted close"),
    ("zero_open_high_low", {}, 29, {(12, OPEN): 92.98}, "1 row, at line 14"),
    ("header_lacks_time", {}, 6, {(0, TIME): "2021-01-04T09:01:00Z", (5, CLOSE): 97.2}, None),
    ("last_row_twice", {}, 30, {(29, VOLUME): 9999}, "revised"),
    ("live_last_row", {}, 8, {(7, CLOSE): 92.82}, "has not closed dropped: 1 bar, at line 10"),
    ("complete_false", {}, 11, {(10, CLOSE): 93.16}, "has not closed dropped: 1 bar, at line 13"),
    ("bad_print", {}, 40, {(20, CLOSE): 84.83}, "bad print: 1 spike, at line 22"),
    ("jump_odd_ratio", {}, 30, {}, "a jump far beyond the bars around it: 1 jump, at line 17"),
    ("long_gap", {}, 30, {}, "a long gap between two bars: 1 gap, at line 17"),
    ("close_equals_open", {}, 30, {}, "every close is its bar's open"),
]


@pytest.mark.parametrize(("name", "settings", "count", "values", "note"), READ)
def test_read(name, settings, count, values, note):
    done = trainer("bars", CASES / f"{name}.csv", *sets(settings))
    bars = parse(done.stdout)
    assert len(bars) == count
    for (bar, column), value in values.items():
        assert bars[bar][column] == (value if column == TIME else pytest.approx(value, rel=1e-12))
    assert done.stderr.count("\n") == bool(note)
    assert (note or "") in done.stderr


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("night_session", {}, ":4: the evening's bars seem to carry the next trading day's date"),
        ("heikin_ashi", {}, "every open is the mean of the open and close before"),
        ("close_alone_adjusted", {}, "the closes lie under the low"),
        ("close_alone_raw", {"data.adjust": "false"}, "the closes lie over the high"),
        ("tic_two_symbols", {}, "several symbols at once: AAA, BBB"),
        ("adjcp_tic", {"data.symbol": "BBB"}, "The symbols are AAA"),
        ("under_a_second", {}, "less than a second apart"),
        ("thirty_seconds_dash", {}, ":2: '100-21' is a fractional price"),
    ],
)
def test_refused(name, settings, cause):
    assert cause in trainer("bars", CASES / f"{name}.csv", *sets(settings), status=2).stderr


def test_a_halt_that_is_filled_forward_is_a_gap():
    done = trainer("bars", CASES / "halt_forward_filled.csv")
    assert len(parse(done.stdout)) == 20
    assert "only repeat the one before dropped: 10 rows, the first at line 12" in done.stderr


def newest_first(text):
    head, *rows = text.splitlines(keepends=True)
    return head + "".join(reversed(rows))


# A file, the settings, and another form of it that must give the same bars.
ALIKE = [
    ("night_session", {"data.dates": "trading"}, newest_first),
    ("last_row_twice", {}, newest_first),
    ("live_last_row", {}, newest_first),
    ("live_last_row", {}, lambda text: text.replace("20:41:00", "00:00:00")),
    ("split_column", {}, newest_first),
    ("split_column", {}, lambda text: text.replace(",1.25", ",5:4").replace("split", "Stock Splits")),
    ("split_column", {}, lambda text: text.replace(",1.25", ",0.8").replace(",1.0\n", ",0\n")),
    ("continuous_symbol", {}, lambda text: text.replace("XX.c.0", "XX")),
    ("continuous_symbol", {}, lambda text: text.replace("XX.c.0", "XX").replace("instrument_id", "contract")),
    ("close_time_only", {}, lambda text: text.replace(".999", "")),
    ("close_time_only", {}, lambda text: text.replace("close_time", "time")),
    ("complete_false", {}, lambda text: text.replace("complete", "is_closed").replace("True", "1")),
    ("zero_open_high_low", {}, lambda text: text.replace("0.0,0.0,0.0,93.13", "0,93.2,91,93.13")),
    ("tic_two_symbols", {"data.symbol": "BBB"}, lambda text: text.replace("tic", "paper")),
    ("header_lacks_time", {}, lambda text: text.replace(":", "")),
    ("header_lacks_time", {}, lambda text: text.replace("\n", ",\n")),
    ("zone_in_header", {}, lambda text: text.replace("(EET)", "(Europe/Kyiv)")),
    ("zone_in_header", {}, lambda text: text.replace("(EET)", "GMT+2")),
    ("old_zone_name", {}, lambda text: text.replace(" US/Eastern", "").replace("date", "Date ET")),
]


@pytest.mark.parametrize(("name", "settings", "change"), ALIKE)
def test_others_of_the_kind(tmp_path, name, settings, change):
    assert read(tmp_path, change(case(name)), settings).stdout == read(tmp_path, case(name), settings).stdout


def test_raw_prices_are_there_for_the_asking(tmp_path):
    for name, opening in [("split_adj_close", 200), ("split_column", 100.08)]:
        assert parse(read(tmp_path, case(name), {"data.adjust": "false"}).stdout)[0][OPEN] == opening


def test_a_split_that_is_applied_already_is_left(tmp_path):
    text = case("split_column").replace(",1.25", ",1.0").replace("2793,0.0,1.0", "2793,0.0,2.0")
    assert parse(read(tmp_path, text).stdout)[0][OPEN] == 100.08


def test_ends_that_no_cell_shows(tmp_path):
    text = "".join(f"20240102 {clock};10;11;9;10;5\n" for clock in ("133000", "143000", "153000", "160000"))
    bars = parse(read(tmp_path, text, {"data.stamp": "end"}).stdout)
    assert [bar[TIME][11:16] for bar in bars] == ["12:30", "13:30", "14:30", "15:30"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD.replace("date", "Time (CST)") + "2024-01-02 10:00,10,11,9,10,1\n", "data.timezone"),
        (HEAD + "2024-01-02,450,452,449,451,1\n2024-01-03,450 1/2,452,449,451,1\n", "fractional price"),
        ("2024-01-02,110'02+,110'10,110'01,110'08,1\n", "fractional price"),
        (HEAD + "1704153600100,10,11,9,10,1\n1704153600200,10,12,9,10,2\n", "less than a second apart"),
        (gzip.compress(case("long_gap").encode()) + b"2024-03-25,1,1,1,1,1\n", "trailing bytes follow the gzip data"),
    ],
)
def test_refused_for_the_true_cause(tmp_path, text, cause):
    assert cause in read(tmp_path, text, status=2).stderr


def text_of(bars):
    return HEAD + "".join(",".join(str(value) for value in bar.values()) + "\n" for bar in bars)


def test_settlements_a_little_outside_the_range_are_read(tmp_path):
    bars = random_bars(200, sigma=0.01, seconds=86400)
    for bar in bars[::2]:
        bar["low"] = min(bar["close"] * 1.005, bar["high"])
    done = read(tmp_path, text_of(bars))
    assert len(parse(done.stdout)) == 200
    assert "widened" in done.stderr


@pytest.mark.parametrize(
    ("hours", "first"),
    [
        ([21, 22, 23, 0, 1, 9, 10, 11, 13, 14], "2024-01-05T21:00:00Z"),  # a night session: Friday's
        ([*range(18, 24), *range(17)], "2024-01-07T18:00:00Z"),  # round the clock: Sunday's
    ],
)
@pytest.mark.parametrize("arrange", [list, lambda bars: sorted(bars, key=lambda bar: bar["time"])])
def test_trading_dates_as_traded_or_already_sorted(tmp_path, hours, first, arrange):
    days = [datetime(2024, 1, 8) + timedelta(day) for day in range(40) if day % 7 < 5]
    times = [day + timedelta(hours=hour) for day in days for hour in hours]
    bars = [bar | {"time": time} for bar, time in zip(random_bars(len(times)), times, strict=True)]
    assert "data.dates = trading" in read(tmp_path, text_of(arrange(bars)), status=2).stderr
    got = parse(read(tmp_path, text_of(arrange(bars)), {"data.dates": "trading"}).stdout)
    assert got[0][TIME] == first
    assert [bar[CLOSE] for bar in got] == [bar["close"] for bar in bars]


def with_closes(closes):
    opens = [closes[0], *closes[:-1]]
    return [
        bar | {"open": opening, "high": max(opening, close), "low": min(opening, close), "close": close}
        for bar, opening, close in zip(random_bars(len(closes)), opens, closes, strict=True)
    ]


@pytest.mark.parametrize(("span", "start", "doubted"), [(1, 0, 0), (2, 0, 8192), (20, 0, 8192), (2, 6144, 2048)])
def test_moving_means_are_doubted(tmp_path, span, start, doubted):
    prices = [bar["close"] for bar in random_bars(8192 + span - 1)]
    closes = [sum(prices[i : i + span]) / span if i >= start else prices[i] for i in range(8192)]
    said = read(tmp_path, text_of(with_closes(closes))).stderr
    assert f"as those of averages do, and no market's: {doubted} bars" in said if doubted else said == ""
