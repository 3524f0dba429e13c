"""trainer act: the ledger's decisions, through a pipe and across restarts."""

import itertools
import signal
import subprocess
import time

import pytest

from feeds import Feed, assert_repeats
from harness import read_csv, trainer
from traded import BARS, TEST_START, WARMUP, stamp, traded_run

ALL = ["--from", "2000-01-01"]


@pytest.fixture
def feed(tmp_path_factory, tmp_path):
    return Feed(traded_run(tmp_path_factory.getbasetemp()), tmp_path / "paper.h5")


@pytest.mark.parametrize("start", [TEST_START - 1, TEST_START])
def test_fed_the_whole_file_it_repeats_the_ledger(feed, start):
    answers = feed.answers(0, BARS, "--from", stamp(feed.saved.bars[start]))
    assert_repeats(answers, feed.saved.ledger)
    assert {answer.split(",")[-1] for answer in answers} == {"", "session"}


def test_without_from_it_only_warms_on_what_it_was_trained_and_chosen_on(feed):
    assert_repeats(feed.answers(0, BARS), feed.saved.ledger)


def test_from_the_start_it_answers_every_bar_and_trades_as_eval_does(feed, tmp_path):
    dearer = ["--set", "market.cost_bps=2", "--set", "risk.max_drawdown=0.01"]
    answers = feed.answers(0, BARS, *ALL, *dearer)
    assert answers[:WARMUP] == [f"{stamp(bar)},flat,0,100000,warmup" for bar in feed.saved.bars[:WARMUP]]
    trainer("eval", feed.saved.best, *dearer, "--from", "2000-01-01", "--out", tmp_path / "out")
    assert_repeats(answers[WARMUP:], read_csv(tmp_path / "out/test_ledger.csv"))
    assert answers[-1].endswith(",max_drawdown")


def test_min_t_keeps_it_flat(feed):
    answers = feed.answers(0, BARS, *feed.start, "--set", "fold.min_t=1000")
    assert {answer.split(",", 1)[1] for answer in answers} == {"flat,0,100000,min_t"}


def test_each_bar_is_answered_before_the_next_is_sent(feed):
    with feed.live(*ALL) as send:
        answers = [send(bar, bar + 1)[0] for bar in range(WARMUP + 50)]
    assert answers == feed.answers(0, WARMUP + 50, *ALL)


@pytest.mark.parametrize("fed_again", [0, BARS])
def test_a_restart_changes_no_decision(feed, fed_again):
    # In the empty cells, in the warm-up, around the first decision, at the roll, at a new episode, and at a gap.
    stops = [0, 2, 4, 50, 798, 799, 800, 801, 829, 830, 831, 863, 864, 865, 900, 901, 910]
    answers = []
    for begin, end in itertools.pairwise(stops):
        answers += feed.answers(max(begin - fed_again, 0), end, *feed.keep)
    assert answers == feed.answers(0, stops[-1], *feed.start)


def test_a_kill_loses_no_bar_and_repeats_at_most_the_last_answer(feed):
    unbroken = feed.answers(0, 820, *feed.start)
    with feed.live(*feed.keep) as send:
        assert send(0, 805, answers=6) == unbroken[:6]
    with feed.live("--state", feed.state) as send:
        assert send(805, 810, answers=5) == unbroken[6:11]
    assert feed.answers(0, 820, *feed.keep) == unbroken[10:]


def test_an_orderly_stop_repeats_nothing(feed):
    with feed.live(*feed.keep, stop=signal.SIGTERM) as send:
        answers = send(0, 805, answers=6)
    assert answers + feed.answers(0, 810, *feed.keep) == feed.answers(0, 810, *feed.start)


def test_history_is_saved_when_the_input_runs_dry(feed):
    with feed.live(*feed.keep) as send:
        send(0, 20, answers=0)
        deadline = time.monotonic() + 60
        while not feed.state.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert feed.answers(20, 810, "--state", feed.state) == feed.answers(0, 810, *feed.start)


def test_a_dropped_row_is_told_of_while_the_feed_runs(feed):
    feed.lines[5] = f"{feed.saved.bars[5]['time']},,,,,0,ESH4,1\n"
    with feed.live(*ALL, stderr=subprocess.STDOUT) as send:
        send(0, 5, answers=5)
        assert "input:7:" in send(5, 6)[0]


def test_a_wrong_state_is_refused_and_left_alone(feed, tiny_run):
    feed.act(0, 802, *feed.keep)
    before = feed.state.read_bytes()
    assert "market.lot" in feed.act(0, 810, *feed.keep, "--set", "market.lot=1", status=2).stderr
    assert "another policy" in trainer("act", tiny_run, *feed.keep, input="", status=2).stderr
    with feed.live(*feed.keep):
        assert "another process" in feed.act(0, 810, *feed.keep, status=2).stderr
    assert feed.state.read_bytes() == before
    feed.state.write_bytes(before[: len(before) // 2])
    assert "paper.h5" in feed.act(0, 810, *feed.keep, status=2).stderr
    assert feed.state.read_bytes() == before[: len(before) // 2]
