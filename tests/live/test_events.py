"""trainer act across splits and dividends, at the end of its history, and at the end of a longer period."""

import csv
import itertools
import sys
import time

import pytest

from feeds import DAY, act, as_traded, csv_lines, panel_bars, panel_run
from harness import ROOT, START, TRAINER, random_bars, read_csv, run, train, trainer, write_bars

SIDES = (("train.policy", "sides"), ("risk.hedge", None))
KINDS = {"hedged": (), "equal_risk": SIDES, "alone": (*SIDES, ("data.symbols", None), ("data.symbol", "A"))}
SPLITS = {("A", 150): 2, ("A", 360): 4, ("C", 370): 0.1}
DIVIDENDS = {(symbol, day): 0.012 for symbol in "AB" for day in (50, 200, 335, 360, 385)}


@pytest.fixture(params=KINDS)
def panel(request, tmp_path_factory):
    return panel_run(tmp_path_factory.getbasetemp(), request.param, KINDS[request.param])


@pytest.fixture
def hedged(tmp_path_factory):
    return panel_run(tmp_path_factory.getbasetemp(), "hedged", ())


def day_of(bar):
    return (bar["time"] - START) // DAY


def plain(bar):
    return {name: cell for name, cell in bar.items() if name not in ("split", "dividend", "factor")}


def assert_same_account(answers, clean, rel=1e-6):
    """The units are those of other shares until the last event, and the same from then on."""
    assert [(row["time"], row["action"], row["forced"]) for row in answers] == [
        (row["time"], row["action"], row["forced"]) for row in clean
    ]
    assert [float(row["equity"]) for row in answers] == pytest.approx([float(row["equity"]) for row in clean], rel=rel)
    assert len({row["equity"] for row in clean}) > 20
    assert [float(row["units"]) for row in answers[-8:]] == pytest.approx(
        [float(row["units"]) for row in clean[-8:]], rel=100 * rel
    )


@pytest.mark.parametrize("way", ["columns", "factor", "lines", "both"])
def test_splits_and_dividends_give_the_account_of_adjusted_bars(panel, way):
    raw = as_traded(panel_bars(), SPLITS, DIVIDENDS)
    bars = {
        "factor": [
            plain(bar) | {"adj_factor": bar["factor"]} for bar in as_traded(panel_bars(), SPLITS, DIVIDENDS, True)
        ],
        "lines": map(plain, raw),
    }
    header, *lines = csv_lines(list(bars.get(way, raw)))
    for at, bar in enumerate(raw if way in ("lines", "both") else []):
        told = [f"{name}={bar[name]}" for name, none in (("split", 1), ("dividend", 0)) if bar[name] != none]
        if told and (bar["symbol"] == "A" or "alone" not in str(panel.run)):
            lines[at] = f"account {' '.join(told)} symbol={bar['symbol']}\n{lines[at]}"
    # A factor cannot part a split from a dividend of the same day, so the volumes are restated by both.
    assert_same_account(
        act(panel.run, [header, *lines]), act(panel.run, panel.lines), 1e-4 if way == "factor" else 1e-6
    )


def test_crsp_s_returns_tell_the_splits_and_dividends_in_a_file_and_in_a_feed(hedged, tmp_path):
    closes, bars = {}, []
    for clean, raw in zip(panel_bars(), as_traded(panel_bars(), SPLITS, DIVIDENDS), strict=True):
        before, closes[raw["symbol"]] = closes.get(raw["symbol"]), clean["close"]
        named = {"PRC" if name == "close" else name: cell for name, cell in plain(raw).items()}
        bars.append(named | {"RET": clean["close"] / before - 1 if before else "C"})
    assert_same_account(act(hedged.run, csv_lines(bars)), act(hedged.run, hedged.lines), 1e-4)

    def closes_read(rows):
        printed = trainer("bars", write_bars(tmp_path / "bars.csv", rows), "--set", "data.symbols=all").stdout
        return [float(row["close"]) for row in csv.DictReader(printed.splitlines())]

    assert closes_read(bars) == pytest.approx(closes_read(panel_bars()), rel=1e-5)


def test_columns_beside_prices_that_are_adjusted_already_change_nothing(hedged):
    often = {(symbol, day): 0.02 for symbol in "ABCDE" for day in range(25, 400, 20)}
    cells = as_traded(panel_bars(), SPLITS, often)
    bars = [
        bar | {"split": raw["split"], "dividend": raw["dividend"] * bar["close"] / raw["close"]}
        for bar, raw in zip(panel_bars(), cells, strict=True)
    ]
    found, clean = (act(hedged.run, lines)[-1] for lines in (csv_lines(bars), hedged.lines))
    assert float(found["equity"]) == pytest.approx(float(clean["equity"]), rel=2e-3)


def test_a_history_that_its_vendor_has_adjusted_since_restates_the_account(panel, tmp_path):
    before = [plain(bar) for bar in as_traded(panel_bars(), {("A", 360): 4}, {("B", 360): 0.004}) if day_of(bar) < 360]
    state = ["--state", tmp_path / "state.h5"]
    answers = act(panel.run, csv_lines(before), *state) + act(panel.run, panel.lines, *state)
    assert_same_account(answers, act(panel.run, panel.lines))


def test_an_untold_split_is_frozen_and_never_halts_the_account(panel):
    lines = csv_lines([plain(bar) for bar in as_traded(panel_bars(), {("A", 390): 10}, {})])
    answers, clean = act(panel.run, lines), act(panel.run, panel.lines)
    own = [row for row in answers if row.get("symbol", "A") == "A"][-11:]
    assert [(row["units"], row["forced"]) for row in own[1:]] == [(own[0]["units"], "split")] * 10
    assert float(answers[-1]["equity"]) == pytest.approx(float(clean[-1]["equity"]), rel=0.1)
    real = act(panel.run, [*lines, "account split=1 symbol=A\n"])
    assert [row["forced"] for row in real if row.get("symbol", "A") == "A"][-1] != "split"


def test_told_figures_overrule_a_halt_on_paper_but_not_a_real_one(panel):
    def forced(*told):
        lines = dict(zip((370, 380, 390), told, strict=False))
        header, *rows = panel.lines
        days = itertools.groupby(rows, lambda line: (int(line.split(",")[0]) - START) // DAY)
        feed = [text for day, bars in days for text in (lines.get(day, ""), *bars)]
        return act(panel.run, [header, *feed], "--set", "risk.max_drawdown=0.3")[-1]["forced"]

    wild = "account position=-1000000 symbol=A\n"
    assert forced(wild) in ("ruin", "max_drawdown")
    assert forced(wild, "account position=0 equity=90000 symbol=A\n") == ""
    assert forced("account equity=100000\n", "account equity=60000\n", "account equity=100000\n") == "max_drawdown"


def test_history_only_warms_and_the_account_applies_to_the_first_live_bar(panel):
    header, *lines = panel.lines
    last = [line for line in lines if line.startswith(lines[-1].split(",")[0])]
    start = act(panel.run, panel.lines)[-1]["time"]
    expected = act(panel.run, panel.lines, "--from", start, "--equity", "50000")
    assert expected[0]["equity"] == "50000"
    assert act(panel.run, panel.lines, "--equity", "50000") == expected
    marked = ["account equity=50000\n", "history\n", header, *lines[: -len(last)], "live\n", *last]
    assert act(panel.run, marked) == expected


def test_with_the_flags_a_bar_that_closes_after_the_start_is_live(tmp_path_factory):
    alone = panel_run(tmp_path_factory.getbasetemp(), "alone", KINDS["alone"])
    bars = [bar for bar in panel_bars() if bar["symbol"] == "A"]
    ahead = int(time.time()) + DAY // 2 - bars[-1]["time"]
    answers = act(alone.run, csv_lines([bar | {"time": bar["time"] + ahead} for bar in bars]), "--equity", "50000")
    assert (len(answers), answers[0]["equity"]) == (2, "50000")


@pytest.mark.parametrize(
    "order", [lambda bar: bar["symbol"], lambda bar: -bar["time"]], ids=["by symbol", "newest first"]
)
def test_a_basket_that_runs_backwards_stops_with_the_cause(hedged, order):
    said = trainer("act", hedged.run, input="".join(csv_lines(sorted(panel_bars(), key=order))), status=2).stderr
    assert "runs backwards in time" in said
    assert len(said.splitlines()) < 10


def test_an_instrument_that_falls_silent_gets_one_closing_answer(hedged):
    own = [row for row in act(hedged.run, hedged.lines) if row["symbol"] == "H"]
    assert float(own[-2]["units"])
    assert (own[-1]["time"], own[-1]["units"], own[-1]["forced"]) == ("2024-12-26T00:00:00Z", "0", "universe")


def test_the_example_adapter_trades_a_basket_by_symbol(hedged, tmp_path):
    header, *lines = hedged.lines
    live = next(at for at, line in enumerate(lines) if int(line.split(",")[0]) >= START + 390 * DAY)
    (tmp_path / "history.csv").write_text("".join([header, *lines[:live]]))
    command = [
        sys.executable,
        ROOT / "examples/adapter.py",
        hedged.run,
        tmp_path / "history.csv",
        tmp_path / "state.h5",
    ]
    held = {}
    for line in run(*command, input="".join(lines[live:]), env={"TRAINER": str(TRAINER)}).stdout.splitlines():
        _, side, size, symbol = line.split()
        held[symbol] = held.get(symbol, 0) + float(size) * (1 if side == "buy" else -1)
    expected = {
        row["symbol"]: float(row["units"]) for row in act(hedged.run, hedged.lines, "--from", START + 390 * DAY)
    }
    assert len(held) > 5
    assert held == pytest.approx(expected)


def answered(policy, lines, *marks):
    """The time of the last answer that has left before the next bar."""
    return (
        trainer("act", policy, input="".join([*lines, *marks, "sync\n"]))
        .stdout.split("\nsync")[0]
        .splitlines()[-1][:10]
    )


def test_a_week_is_answered_on_friday_or_at_a_line_that_ends_it(tmp_path):
    bars = [bar for bar in random_bars(2100, sigma=0.01, seconds=DAY) if day_of(bar) % 7 < 5]
    lines = write_bars(tmp_path / "bars.csv", bars).read_text().splitlines(keepends=True)
    changes = {"data.interval": "1w", "data.warmup_bars": 20, "train.policy": "sizes", "fold.min_t": "none"}
    train(tmp_path / "run", {"data.file": tmp_path / "bars.csv"} | changes)
    ledger = read_csv(tmp_path / "run/test_ledger.csv")
    assert answered(tmp_path / "run", lines[:-5]) == "2029-09-17"
    assert answered(tmp_path / "run", lines[:-1], "end\n") == "2029-09-17"
    assert answered(tmp_path / "run", lines[:-1], "end period\n") == "2029-09-24"
    assert [row["units"] for row in act(tmp_path / "run", lines)[: len(ledger)]] == [row["units"] for row in ledger]
    raw = as_traded([bar | {"symbol": "A"} for bar in bars], {("A", 2004): 3}, {})
    assert_same_account(act(tmp_path / "run", csv_lines(raw)), act(tmp_path / "run", lines))


def test_a_day_is_answered_at_its_sessions_last_bar(tmp_path):
    bars = [bar for bar in random_bars(24 * 300, seconds=3600) if 10 <= bar["time"] % DAY // 3600 < 16]
    lines = write_bars(tmp_path / "bars.csv", bars).read_text().splitlines(keepends=True)
    changes = {"data.interval": "1d", "data.warmup_bars": 20, "market.session": "10:00-16:00"}
    train(tmp_path / "run", {"data.file": tmp_path / "bars.csv"} | changes)
    assert answered(tmp_path / "run", lines) == "2024-10-26"
    assert answered(tmp_path / "run", lines[:-1]) == "2024-10-25"
