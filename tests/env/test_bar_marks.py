"""What a bar tells the market beside its prices: the universe, halts, endings, cash and funding."""

import random

import pytest
from test_bar_series import ALL, bars_of, rows_of

from harness import random_bars, write_bars

DAY, HOUR = 86400, 3600
MONDAY = 1704067200  # 1 January 2024
PRICES = ["open", "high", "low", "close"]


def walk(count, seconds=DAY, seed=1, **more):
    bars = random_bars(count, seed, sigma=0.01, seconds=seconds)
    return [bar | {"time": MONDAY + i * seconds} | more for i, bar in enumerate(bars)]


def flat(bar, price, **more):
    return bar | dict.fromkeys(PRICES, price) | more


def with_column(bars, name, cells):
    return [bar | {name: cell} for bar, cell in zip(bars, cells, strict=True)]


@pytest.fixture(name="read")
def reader(tmp_path):
    """Each reading is also printed, read again, and must be the same."""

    def read(bars, settings=None):
        done = bars_of(write_bars(tmp_path / "bars.csv", bars), settings or {})
        (tmp_path / "again.csv").write_text(done.stdout)
        assert bars_of(tmp_path / "again.csv", settings or {}).stdout == done.stdout
        read.notes = done.stderr
        return rows_of(done)

    return read


def refusal(tmp_path, bars, settings=None):
    return bars_of(write_bars(tmp_path / "bars.csv", bars), settings or {}, status=2).stderr


def column(rows, name):
    return [row.get(name) for row in rows]


def untradable(rows):
    return [i for i, row in enumerate(rows) if row.get("untradable") == "1"]


@pytest.mark.parametrize("name", ["member", "In Index", "in_universe", "isConstituent", "sp500_member"])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("True", "False"), ("yes", "no"), ("1.0", "")])
def test_the_universe_is_found_untold(read, name, yes, no):
    assert column(read(with_column(walk(4), name, [no, yes, yes, no])), "member") == list("0110")
    assert "taken as the universe; data.universe_column = none passes it over: 1 file" in read.notes


def test_the_universe_as_told(read, tmp_path):
    bars = with_column(walk(3, member=0), "liquid", [1, 0, 1])
    assert column(read(bars, {"data.universe_column": "liquid"}), "liquid") == list("101")
    assert not read.notes
    assert "member" not in read(bars, {"data.universe_column": "none"})[0]
    bars[1]["liquid"] = "maybe"
    assert "'maybe', is none of 1, 0" in refusal(tmp_path, bars, {"data.universe_column": "liquid"})


@pytest.mark.parametrize(
    ("name", "usual", "halted"),
    [("suspended", "", 1), ("is_trading", "true", "false"), ("tradestatus", 1, 0), ("trade_status", "交易", "停牌")],
)
def test_a_flag_marks_a_halt(read, name, usual, halted):
    assert untradable(read(with_column(walk(4), name, [usual, usual, halted, usual]))) == [2]


@pytest.mark.parametrize("limit", [0.02, -0.05, 0.1])
def test_bars_that_are_locked_at_a_limit(read, limit):
    bars = walk(60)
    for i in range(30, 45):
        bars[i] = flat(bars[i], bars[i - 1]["close"] * (1 + limit))
    assert untradable(read(bars)) == list(range(30, 45))
    assert "15 bars, the first at line 32" in read.notes


def test_a_new_listing_is_locked_from_its_second_day(read):
    first, *later = walk(5)
    bars = [flat(first, 14.4, open=12, low=12), *(flat(bar, 14.4 * 1.1 ** (i + 1)) for i, bar in enumerate(later))]
    assert untradable(read(bars)) == [1, 2, 3, 4]


def test_a_listing_without_any_range_yet_is_locked_from_its_third_day_and_later_locks_still_show(read):
    bars = walk(24)
    bars[:12] = [flat(bar, bars[12]["open"] / 1.1 ** (11 - i)) for i, bar in enumerate(bars[:12])]
    bars[16] = flat(bars[16], bars[15]["close"] * 0.9)
    assert untradable(read(bars)) == [*range(2, 12), 16]


def test_a_row_with_only_a_delisting_return_needs_no_features(read):
    bars = walk(9, dlret="", x=2)
    bars[-1] = flat(bars[-1], "", volume="", dlret=-0.3, x="")
    assert float(read(bars, {"data.features": "x"})[-1]["delisting_return"]) == pytest.approx(-0.3)


def test_closes_alone_and_single_ticks_are_no_limits(read):
    assert not untradable(read([flat(bar, bar["close"] * (1 + i % 2 / 10)) for i, bar in enumerate(walk(200))]))
    rng, cents, bars = random.Random(1), 20, []
    for bar in walk(400, 60):
        cents = max(cents + rng.choice([-1, 1]), 5)
        bars.append(flat(bar, cents / 100, high=(cents + (rng.random() < 0.95)) / 100))
    assert not untradable(read(bars))


@pytest.mark.parametrize(("volume", "marked"), [(100, [5]), (0, [])])
def test_a_flat_bar_without_volume(read, volume, marked):
    bars = walk(9, 60, volume=volume)
    bars[5] = flat(bars[5], bars[4]["close"], volume=0)
    assert untradable(read(bars)) == marked


@pytest.mark.parametrize("fill", [dict, lambda bar: bar | {"volume": 0}, lambda bar: flat(bar, bar["close"], volume=0)])
@pytest.mark.parametrize("shape", [dict, lambda bar: flat(bar, bar["close"], volume=0)], ids=["bars", "closes"])
def test_weekends_that_are_filled_forward_are_no_bars(read, fill, shape):
    days = [shape(bar) for bar in walk(28)]
    filled = [bar if i % 7 < 5 else fill(days[i - i % 7 + 4]) | {"time": bar["time"]} for i, bar in enumerate(days)]
    assert read([bar for i, bar in enumerate(days) if i % 7 < 5]) == read(filled)
    assert "only repeat the one before dropped: 8 rows" in read.notes


def test_a_figure_in_a_dropped_row_is_carried_on(read):
    bars = with_column(walk(4), "macro", [1, "", 2, ""])
    bars[2] |= {name: bars[1][name] for name in [*PRICES, "volume"]}
    assert column(read(bars, {"data.features": "macro", "data.carry_forward": "all"}), "macro") == list("112")


@pytest.mark.parametrize(("repeats", "kept"), [(3, 3), (200, 59)])
def test_minute_bars_may_repeat_but_not_for_an_hour(read, repeats, kept):
    bars = walk(repeats + 10, 60)
    bars[5 : 6 + repeats] = [flat(bar, bars[4]["close"], volume=1) for bar in bars[5 : 6 + repeats]]
    assert len(read(bars)) == 10 + kept


@pytest.mark.parametrize(("zeros", "tradable"), [(["low", "close"], True), (PRICES, False)])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_last_close_of_zero_is_a_total_loss(read, zeros, tradable, order):
    bust, other = walk(8, symbol="A"), walk(9, seed=2, symbol="B")
    for bar in (bust[2], bust[6], bust[7]):
        bar.update(dict.fromkeys(zeros, 0))
    rows = [row for row in read(list(order(bust + other)), ALL) if row["symbol"] == "A"]
    assert column(rows, "delisting_return") == ["", "", "", "", "", "-1"]
    assert float(rows[-1]["close"]) == (bust[6]["open"] if tradable else bust[5]["close"])
    assert untradable(rows) == ([] if tradable else [5])
    assert "(A, 2024-01-07: -100%)" in read.notes


def test_a_day_that_has_not_begun_ruins_nobody(read):
    bars = [flat(bar, 0) if i == 4 else bar for name in "AB" for i, bar in enumerate(walk(5, symbol=name))]
    assert column(read(bars, ALL), "delisting_return") == [None] * 8


@pytest.mark.parametrize(("price", "day", "count"), [(None, 3, 4), ("", 3, 4), ("", 2, 3)])
def test_a_delisting_return(read, price, day, count):
    bars = with_column(walk(4), "DLRET", ["", 0, "", "-30%"])
    if price is not None:
        bars[3] = flat(bars[3], price, time=MONDAY + day * DAY)
    assert column(read(bars), "delisting_return") == [""] * (count - 1) + ["-0.3"]


@pytest.mark.parametrize(("cells", "cause"), [([-0.3] * 3, "last row alone"), (["", "", -30], "as -0.3 or -30%")])
def test_delisting_returns_that_cannot_be(tmp_path, cells, cause):
    assert cause in refusal(tmp_path, with_column(walk(3), "dlret", cells))


def test_the_cash_rate_is_carried(read):
    bars = with_column(walk(5), "bill", ["", 4.5, "", "5.25%", ""])
    assert column(read(bars, {"market.cash_rate_column": "bill"}), "bill") == ["0", "4.5", "4.5", "5.25", "5.25"]


FUNDING = {"market.funding_column": "rate"}
RATES = [0.001, 0.002, 0.002, -0.001, 0.003, 0.001]


@pytest.mark.parametrize("hours", [1, 4])
def test_funding_that_is_filled_forward(read, tmp_path, hours):
    every = 8 // hours
    bars = with_column(walk(6 * every, hours * HOUR), "rate", [rate for rate in RATES for _ in range(every)])
    assert "Set market.funding_interval" in refusal(tmp_path, bars, FUNDING)
    paid = column(read(bars, FUNDING | {"market.funding_interval": "8h"}), "rate")
    assert list(map(float, paid)) == [rate * (i == 0) for rate in RATES for i in range(every)]
    day = read(bars, FUNDING | {"market.funding_interval": "8h", "data.interval": "1d"})[0]
    assert (day["rate"], day["funding_within"]) == ("0.001", "0.004")


def test_funding_that_is_filled_forward_for_only_a_part_of_the_rows(tmp_path):
    rates = [1e-6 * (1 + hour % 7) for hour in range(200)] + [1e-4 * (1 + hour // 8 % 5) for hour in range(160)]
    assert "filled forward" in refusal(tmp_path, with_column(walk(len(rates), HOUR), "rate", rates), FUNDING)


@pytest.mark.parametrize("seconds", [HOUR, 8 * HOUR])
def test_funding_may_rest_at_its_floor(read, seconds):
    rates = [0.0001] * 20 + [0.0002, 0.0003, 0.0002] + [0.0001] * 20
    assert list(map(float, column(read(with_column(walk(43, seconds), "rate", rates), FUNDING), "rate"))) == rates


def test_a_period_opens_at_its_first_tradable_part(read):
    bars = with_column(walk(8, HOUR), "halted", [1, 0, 1, 0, 1, 1, 1, 1])
    bars = [bar | {"rate": (i + 1) / 128, "gap": i, "member": int(i != 3)} for i, bar in enumerate(bars)]
    first, second = rows = read(bars, FUNDING | {"data.interval": "4h", "market.spread_column": "gap"})
    assert (float(first["open"]), first["gap"]) == (bars[1]["open"], "1")
    assert [128 * float(row[name]) for row in (first, second) for name in ("rate", "funding_within")] == [3, 7, 26, 0]
    assert (untradable(rows), column(rows, "member")) == ([1], ["0", "1"])


def test_a_member_s_last_week_is_kept_and_the_file_s_is_not(tmp_path):
    gone, other = walk(10, symbol="A"), walk(17, seed=2, symbol="B")
    rows = rows_of(bars_of(write_bars(tmp_path / "bars.csv", gone + other), ALL | {"data.interval": "1w"}))
    assert column(rows, "symbol") == list("ABAB")
    assert float(rows[2]["close"]) == gone[-1]["close"]
