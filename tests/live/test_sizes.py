"""trainer act under the policy sizes: a time's bars are decided on together, to the bits of the backtest."""

import itertools
import random

import pytest

from feeds import act, assert_fills, last_answers, panel_bars, panel_run
from harness import read_csv, trainer, write_bars

CASES = {
    "hedged": {},
    "by_sector": {"risk.hedge": "sector"},
    "long_only": {"market.allow_short": "false"},
    "unhedged": {"risk.hedge": "none"},
    "lots": {"market.lot": 10},
    "cash_rate": {"market.cash_rate": 4, "market.financing": "cash"},
}


@pytest.fixture
def panel(tmp_path_factory):
    return panel_run(tmp_path_factory.getbasetemp(), "hedged", ())


def by_time(lines):
    return [list(group) for _, group in itertools.groupby(lines, key=lambda line: line.split(",")[0])]


@pytest.mark.parametrize("case", CASES)
def test_it_repeats_the_ledger(tmp_path_factory, case):
    panel = panel_run(tmp_path_factory.getbasetemp(), case, tuple(CASES[case].items()))
    assert_fills(act(panel.run, panel.lines), read_csv(panel.run / "test_ledger.csv"))


def test_one_instrument_repeats_its_ledger_across_restarts(tmp_path_factory, tmp_path):
    changes = (("data.symbols", None), ("data.symbol", "A"), ("train.policy", "sizes"), ("risk.hedge", None))
    panel = panel_run(tmp_path_factory.getbasetemp(), "one", changes)
    answers, ledger = act(panel.run, panel.lines), read_csv(panel.run / "test_ledger.csv")
    assert len({row["units"] for row in ledger}) > 4
    assert [row["units"] for row in answers[:-1]] == [row["units"] for row in ledger]
    assert [float(row["equity"]) for row in answers[1:]] == pytest.approx(
        [float(row["equity"]) for row in ledger], rel=1e-13
    )
    pieces = [act(panel.run, panel.lines[:stop], "--state", tmp_path / "s.h5") for stop in (500, -200, -100, None)]
    assert [row for piece in pieces for row in piece] == answers


def test_the_order_within_a_time_changes_no_decision(panel):
    rng = random.Random(1)
    shuffled = [line for bars in by_time(panel.lines[1:]) for line in rng.sample(bars, len(bars))]
    assert last_answers(act(panel.run, [panel.lines[0], *shuffled])) == last_answers(act(panel.run, panel.lines))


def test_a_restart_within_a_time_changes_no_decision(panel, tmp_path):
    stops = [4, 1000, *range(len(panel.lines) - 500, len(panel.lines), 47), None]
    pieces = [act(panel.run, panel.lines[:stop], "--state", tmp_path / "s.h5") for stop in stops]
    assert last_answers(row for piece in pieces for row in piece) == last_answers(act(panel.run, panel.lines))
    assert act(panel.run, panel.lines, "--state", tmp_path / "s.h5") == []


def test_a_time_is_answered_at_its_last_bar_or_at_end_and_not_at_sync(panel):
    *earlier, today = next(
        times for k in itertools.count(1) if len((times := by_time(panel.lines[1:])[:-k])[-1]) == panel.alive
    )
    history = [panel.lines[0], *itertools.chain(*earlier), "end\n", "sync\n"]

    def between_syncs(lines):
        printed = trainer("act", panel.run, input="".join([*history, *lines, "sync\n"])).stdout
        return printed.split("sync\n")[1].splitlines()

    assert len(between_syncs(today)) == len(today)
    assert between_syncs(today[:-1]) == []
    assert len(between_syncs([*today[:-1], "end\n"])) == len(today) - 1


def test_later_prices_change_no_answer(panel, tmp_path):
    bars = panel_bars()
    cut = bars[-150]["time"]
    for bar in bars:
        bar |= {price: bar[price] * 1.03 for price in ("open", "high", "low", "close") if bar["time"] > cut}
    other = write_bars(tmp_path / "other.csv", bars).read_text()
    same = list(
        itertools.takewhile(
            lambda pair: pair[0] == pair[1], zip(act(panel.run, [other]), act(panel.run, panel.lines), strict=True)
        )
    )
    assert len(act(panel.run, panel.lines)) - len(same) == sum(bar["time"] > cut for bar in bars)


def test_the_values_are_the_value_of_holding(panel):
    valued = [row for row in act(panel.run, panel.lines, "--values") if row["value_long"]]
    assert len({row["value_long"] for row in valued}) > 100
    for row in valued:
        assert float(row["value_short"]) == -float(row["value_long"])
        assert (row["value_flat"], row["value_hold"], row["agreement"]) == ("0", "", "1")


def test_min_t_keeps_it_flat(panel):
    rows = act(panel.run, panel.lines, "--set", "fold.min_t=1000")
    assert {(row["units"], row["forced"]) for row in rows} == {("0", "min_t"), ("0", "warmup")}
