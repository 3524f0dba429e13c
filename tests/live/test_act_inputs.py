"""trainer act repeats the backtest on baskets, resampled bars, and columns of costs or with empty cells."""

import itertools
import random

import pytest

from feeds import act, assert_repeats, last_answers, panel_bars
from harness import START, random_bars, read_csv, train, trainer, write_bars

DAY = 86400
SMALL = {"data.warmup_bars": 40}
# In the order of their first bars, which is not that of their names. One ends early, and one starts in the test range.
SPANS = {"ZN": (0, 500), "ES": (20, 500), "=CL": (30, 440), "AD": (390, 500)}


def basket_bars(seconds, parts):
    rng = random.Random(5)
    listed = {
        symbol: {at for at in range(begin * parts, end * parts) if rng.random() > 0.05}
        for symbol, (begin, end) in SPANS.items()
    }
    bars = panel_bars(listed)
    for bar in bars:
        bar["time"] = START + (bar["time"] - START) // DAY * seconds
        bar["symbol"] = bar.pop("symbol")  # after the prices
    rng.shuffle(bars)
    return sorted(bars, key=lambda bar: bar["time"])


@pytest.fixture(scope="module", params=itertools.product(["daily", "resampled"], ["sides", "sizes"]), ids="-".join)
def basket(request, tmp_path_factory):
    folder, daily = tmp_path_factory.mktemp("basket"), request.param[0] == "daily"
    file = write_bars(folder / "bars.csv", basket_bars(DAY, 1) if daily else basket_bars(DAY // 4, 4))
    terms = folder / "terms.csv"
    terms.write_text("symbol,multiplier,lot,cost_bps\nES,5,1,1\nZN,2,0,3\n")
    changes = {"data.file": file, "data.symbols": "all", "market.instruments": terms}
    changes |= {"train.policy": request.param[1], "fold.min_t": "none", "data.features": "signal"}
    train(folder / "run", SMALL | changes | ({} if daily else {"data.interval": "1d"}))
    terms.unlink()
    return folder / "run", file.read_text().splitlines(keepends=True)


def test_a_basket_repeats_its_ledger(basket):
    run, lines = basket
    answers, ledger = act(run, lines), read_csv(run / "test_ledger.csv")
    assert len({row["units"] for row in ledger}) > 4
    compared = 0
    for symbol in {row["symbol"] for row in ledger}:
        own = {row["time"]: row for row in answers if row["symbol"] == symbol and row["forced"] != "warmup"}
        own = list(own.values())
        filled = [row for row in ledger if row["symbol"] == symbol and row["time"] > own[0]["time"]]
        pairs = list(zip(own, filled, strict=False))
        assert [(a["action"], a["units"]) for a, _ in pairs] == [(b["action"], b["units"]) for _, b in pairs]
        compared += len(pairs)
    assert compared >= len(ledger) - len(SPANS) - SMALL["data.warmup_bars"]


def test_a_basket_goes_on_from_its_state_between_any_two_bars(basket, tmp_path):
    run, lines = basket
    start = ["--from", act(run, lines)[-40]["time"]]
    stops = [3, len(lines) // 2, *range(len(lines) - 20, len(lines) + 1, 5)]
    pieces = [act(run, lines[:stop], *start, "--state", tmp_path / "state.h5") for stop in stops]
    assert last_answers(row for piece in pieces for row in piece) == last_answers(act(run, lines, *start))


def test_a_basket_outlives_a_wrong_date_and_a_bad_print(basket):
    run, lines = basket
    at = len(lines) - 50
    time, *cells = lines[at].split(",")
    ahead = ",".join([str(int(time) + 90 * DAY), *cells])
    clean = act(run, lines)
    answered = {(row["time"], row["symbol"]): row for row in act(run, [*lines[:at], ahead, *lines[at:]])}
    assert [answered[row["time"], row["symbol"]] for row in clean] == clean
    cheap = ",".join([time, *(str(float(price) / 50) for price in cells[:4]), *cells[4:]])
    rows = act(run, [*lines[:at], cheap, *lines[at + 1 :]])
    assert max(abs(float(row["units"])) for row in rows) < 1.5 * max(abs(float(row["units"])) for row in clean)


def test_a_basket_is_sized_by_the_brokers_equity_and_holds_its_positions(basket):
    run, lines = basket
    rows = act(run, [lines[0], "account equity=5000000\n", *lines[1:]])
    assert rows[0]["equity"] == "5000000"
    scaled = act(run, lines, "--set", "market.capital=5000000")
    assert [float(row["units"]) for row in rows] == pytest.approx([float(row["units"]) for row in scaled])
    told = act(run, [lines[0], "account position=-7 symbol=AD\n", *lines[1:]])
    assert {row["units"] for row in told if row["symbol"] == "AD" and row["forced"] == "warmup"} == {"-7"}


@pytest.fixture(scope="module")
def resampled(tmp_path_factory):
    """Thin five-minute bars across a change of the clocks, with a roll inside a period."""
    folder, rng = tmp_path_factory.mktemp("resampled"), random.Random(3)
    bars = random_bars(2400, sigma=1e-3, seconds=300)
    for index, bar in enumerate(bars):
        bar["time"] += 62 * DAY
        bar["symbol"] = "ESH4" if index < 2101 else "ESM4"
        bar["survey"] = rng.gauss(0, 1) if index % 50 == 7 else ""
        bar["mood"] = rng.gauss(0, 1)
        bar["gap"] = rng.choice([0.01, 0.02, 0.05])
        bar["rate"] = rng.gauss(0, 1e-4) * (index % 96 == 0)
    file = write_bars(folder / "bars.csv", [bar for bar in bars if rng.random() > 0.1 or bar is bars[-1]])
    changes = {
        "data.file": file,
        "data.interval": "15m",
        "data.timezone": "America/New_York",
        "data.features": "survey,mood",
        "data.feature_lag": "1,0",
        "data.carry_forward": "survey",
        "market.spread_column": "gap",
        "market.funding_column": "rate",
    }
    train(folder / "run", SMALL | changes)
    return folder / "run", file.read_text().splitlines(keepends=True)


def test_resampled_bars_with_carried_columns_and_costs_repeat_the_ledger(resampled, tmp_path):
    run, lines = resampled
    ledger = read_csv(run / "test_ledger.csv")
    assert len({row["units"] for row in ledger}) > 2
    assert_repeats(trainer("act", run, input="".join(lines)).stdout.splitlines()[1:], ledger)
    state = ["--state", tmp_path / "state.h5"]
    pieces = [act(run, [lines[0], *lines[a:b]], *state) for a, b in [(1, 1001), (1001, 1762), (1762, 1800)]]
    assert [row for piece in pieces for row in piece] == act(run, lines[:1800])


def test_features_go_by_name_wherever_they_stand(resampled):
    run, lines = resampled
    rows = [line.rstrip().split(",") for line in lines]
    swapped = [",".join([*row[:7], row[8], row[7], *row[9:]]) + "\n" for row in rows]
    assert act(run, swapped) == act(run, lines) == act(run, lines, "--set", "data.features=mood,survey")
    renamed = lines[0].replace("mood", "other")
    assert "mood" in trainer("act", run, input="".join([renamed, *lines[1:]]), status=2).stderr


def test_the_equity_of_a_basket_too_large_to_add_up_at_each_bar_is_the_backtest_s(tmp_path):
    bars = panel_bars({f"S{i:03}": set(range(i % 3, 24)) for i in range(600)})
    file = write_bars(tmp_path / "bars.csv", sorted(bars, key=lambda bar: bar["time"]))
    changes = {"data.file": file, "data.symbols": "all", "data.warmup_bars": 4, "run.epochs": 1}
    train(tmp_path / "run", changes | {"train.policy": "sides", "fold.min_t": "none", "data.features": "signal"})
    answered = {row["time"]: float(row["equity"]) for row in act(tmp_path / "run", [file.read_text()])}
    steps = read_csv(tmp_path / "run/portfolio.csv")[:-1]  # the last pays for closing
    assert len({row["equity"] for row in steps}) > 2
    assert [answered[row["time"]] for row in steps] == pytest.approx([float(row["equity"]) for row in steps], 1e-13)
