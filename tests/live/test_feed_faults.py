"""trainer act on a feed with a feed's faults: each alone, and then many at random, with restarts and kills."""

import itertools
import math
import random
import subprocess
from datetime import datetime, timezone
from subprocess import DEVNULL, PIPE

import pytest

from feeds import Feed
from harness import START, TRAINER, random_bars, read_csv, train, trainer, write_bars
from traded import BARS, stamp, traded_run

DAY = 86400


@pytest.fixture
def feed(tmp_path_factory, tmp_path):
    return Feed(traded_run(tmp_path_factory.getbasetemp()), tmp_path / "paper.h5")


def time_of(feed, index):
    return feed.saved.bars[index]["time"]


def holding_bar(feed):
    """A bar in the test range, inside the session, through which a position is held."""
    ledger = feed.saved.ledger
    return next(800 + row for row in range(105, 190) if all(float(ledger[row + k]["units"]) for k in (-1, 0, 1, 2)))


def print_at(feed, index, factor):
    bar = feed.saved.bars[index]
    close = bar["close"] * factor
    return feed.changed(index, time=bar["time"], close=close, high=max(bar["high"], close), low=min(bar["low"], close))


# Lines that may come before bar `index`, and must change nothing.
EXTRA_LINES = {
    "garbled": lambda feed, index: feed.lines[index][:25] + "\x7f#?,,x\n",
    "text": lambda feed, index: "ERROR 502: bad gateway\n",
    "cut short": lambda feed, index: feed.lines[index][:20] + "\n",
    "zero price": lambda feed, index: feed.changed(index, close=0),
    "negative price": lambda feed, index: feed.changed(index, -1),
    "late": lambda feed, index: feed.changed(index - 3, time=time_of(feed, index - 3) - 1),
    "revised": lambda feed, index: feed.changed(index - 1, 1.001),
    "revised earlier": lambda feed, index: feed.changed(index - 9, 1.001),
    "in the future": lambda feed, index: feed.changed(index, time=4_102_444_800),
}


@pytest.mark.parametrize("kind", EXTRA_LINES)
def test_a_faulty_line_is_noted_and_changes_nothing(feed, kind):
    at = holding_bar(feed)
    faulty = feed.send([*feed.lines[:at], EXTRA_LINES[kind](feed, at), *feed.lines[at:]])
    assert faulty.rows == feed.send(feed.lines).rows
    assert f"input:{at + 2}:" in faulty.stderr


@pytest.mark.parametrize(("ahead", "count"), [(7200, 1), (DAY, 1), (365 * DAY, 1), (365 * DAY, 4)])
def test_a_date_far_ahead_is_taken_back_even_after_a_restart(feed, ahead, count):
    at, lost = holding_bar(feed), 2 * (count > 1)
    wrong = [feed.changed(at + k, time=time_of(feed, at + k) + ahead) for k in range(count)]
    feed.send(feed.lines[:at] + wrong, *feed.keep)
    after = feed.send(feed.lines[at:], *feed.keep)
    assert "taken back" in after.stderr
    assert after.rows == feed.send(feed.lines[:at] + feed.lines[at + lost :]).rows[at - 799 :]


def test_two_wrong_dates_in_a_row_are_both_taken_back(feed):
    wrong = [feed.changed(950, time=time_of(feed, 950) + days * DAY) for days in (100, 200)]
    assert feed.send([*feed.lines[:950], *wrong, *feed.lines[950:]]).rows[-50:] == feed.send(feed.lines).rows[-50:]


def test_a_first_bar_with_a_wrong_date_does_not_silence_it(feed):
    first = feed.changed(0, time=START + 400 * DAY)
    assert feed.send([first, *feed.lines]).rows[1:] == feed.send(feed.lines).rows


@pytest.mark.parametrize(("factor", "count"), [(0.2, 1), (0.9, 1), (10, 1), (0.01, 12)])
def test_bad_prints_hold_the_position_and_leave_no_trace(feed, factor, count):
    at = holding_bar(feed)
    prints = [print_at(feed, at, factor)] if count == 1 else [feed.changed(at + k, factor) for k in range(count)]
    rows = feed.send([*feed.lines[:at], *prints, *feed.lines[at + count :]]).rows
    before, held = rows[at - 800], rows[at - 799 : at - 799 + count]
    assert {(row["units"], row["equity"], row["forced"]) for row in held} == {
        (before["units"], before["equity"], "bad_print")
    }
    assert [row for row in rows if row not in held] == feed.send(feed.lines[:at] + feed.lines[at + count :]).rows


def test_a_bad_close_that_the_next_open_repeats_earns_nothing(feed):
    at = holding_bar(feed)
    bad = feed.saved.bars[at]["close"] * 0.2
    lines = [*feed.lines[:at], print_at(feed, at, 0.2), feed.changed(at + 1, open=bad, low=bad), *feed.lines[at + 2 :]]
    equities = [float(row["equity"]) for row in feed.send(lines).rows]
    assert max(abs(math.log(a / b)) for a, b in itertools.pairwise(equities)) < 0.02


@pytest.mark.parametrize(("factor", "doubted"), [(1.04, 0), (1.15, 1), (1.75, 30)])
def test_a_price_that_stays_is_believed(feed, factor, doubted):
    at = holding_bar(feed)
    lines = feed.lines[:at] + [feed.changed(index, factor) for index in range(at, BARS)]
    rows = feed.send(lines, "--set", "market.session=none").rows
    assert [row["time"] for row in rows if row["forced"] == "bad_print"] == [
        stamp(bar) for bar in feed.saved.bars[at : at + doubted]
    ]
    assert "bad_print" not in feed.send(lines, "--max-move", "none").stdout


def test_a_bad_print_does_not_carry_a_position_past_the_session(feed):
    rows = feed.send(feed.lines).rows
    last = next(k for k in range(1, len(rows)) if rows[k]["forced"] == "session" and not rows[k - 1]["forced"])
    answer = feed.send([*feed.lines[: 799 + last], print_at(feed, 799 + last, 0.2)]).rows[-1]
    assert (answer["units"], answer["forced"]) == ("0", "session")


def test_empty_cells_never_add_to_the_position_even_after_a_restart(feed):
    feed.send(feed.lines[:905], "--state", feed.state, "--from", stamp(feed.saved.bars[903]))
    lines = [feed.changed(index, mood="") if index < 930 else feed.lines[index] for index in range(905, 940)]
    done = feed.send(lines, "--state", feed.state)
    blind = done.rows[:27]  # and two more, for the column's lag
    assert {row["forced"] for row in blind} == {"empty_cell"}
    assert "mood" in done.stderr
    assert "empty_cell" not in [row["forced"] for row in done.rows[27:]]
    units = [float(row["units"]) for row in blind]
    assert all(b in (0, a) or 0 < b / a < 1 for a, b in itertools.pairwise(units))
    assert any(float(row["units"]) for row in done.rows[27:])


def test_a_long_gap_is_noted(feed):
    assert "input:902: a gap of 144 bars since 2024-01-08T05:50:00Z" in feed.send(feed.lines).stderr


@pytest.mark.parametrize("good", [0, 850])
def test_a_feed_of_garbage_ends_it_with_the_cause(feed, good):
    done = feed.send(feed.lines[:good] + [feed.changed(900, close="oops")] * 300, status=2)
    assert "oops" in done.stderr.splitlines()[-1]
    assert len(done.rows) == max(good - 799, 0)


def test_a_feed_that_runs_backward_ends_it(feed):
    feed.send(feed.lines[::-1], status=2)


def halves(bar):
    first = bar | {"close": bar["open"], "high": bar["open"], "low": bar["open"], "volume": 0}
    return [first, bar | {"time": bar["time"] + 300}]


def as_lines(bars):
    return [",".join(map(str, bar.values())) + "\n" for bar in bars]


def test_finer_bars_are_resampled(feed):
    whole, finer = feed.send(feed.lines).rows, as_lines(half for bar in feed.saved.bars for half in halves(bar))
    assert feed.send(finer).rows == whole
    assert feed.send(feed.lines[:700] + finer[1400:], "--feed-interval", "5m").rows == whole
    pieces = [feed.send(finer[begin:end], *feed.keep).rows for begin, end in [(0, 2), (2, 1621), (1621, 1640)]]
    assert [row for piece in pieces for row in piece] == whole[:21]
    assert [row["time"] for row in feed.send(feed.lines[:700] + finer[1400:]).rows] == [row["time"] for row in whole]


@pytest.mark.parametrize(("start", "step", "named"), [(0, 3, "30m"), (600, 6, "1h")])
def test_coarser_bars_are_refused(feed, start, step, named):
    done = feed.send(feed.lines[:start] + feed.lines[start:800:step], status=2)
    assert f"bars of {named}, and the policy was trained on bars of 10m" in done.stderr
    assert not done.rows


def test_dates_are_read_in_the_order_that_training_found(tmp_path):
    bars = random_bars(1000, sigma=2e-3, seconds=3600)
    for bar in bars:
        bar["time"] = datetime.fromtimestamp(bar["time"], timezone.utc).strftime("%d/%m/%Y %H:%M")
    file = write_bars(tmp_path / "bars.csv", bars)
    train(tmp_path / "run", {"data.file": file, "data.warmup_bars": 50})
    header, *lines = file.read_text().splitlines(keepends=True)
    answers = trainer("act", tmp_path / "run", input=header + "".join(lines[800:])).stdout.splitlines()[1:]
    assert [line[:20] for line in answers] == [row["time"] for row in read_csv(tmp_path / "run/test_ledger.csv")]


def faulty_feed(feed, seed):
    """The bars with faults among them, and the same without the faults or the bars that those replaced."""
    rng, faulty, clean = random.Random(seed), feed.lines[:20], feed.lines[:20]
    for index in range(20, BARS):
        draw, bar = rng.random(), feed.saved.bars[index]
        in_session = 2 * 3600 < bar["time"] % DAY < 22 * 3600
        settled = faulty[-1] is clean[-1] and index not in (800, 801, 900, 901)
        if draw < 0.08:
            faulty.append(rng.choice(list(EXTRA_LINES.values()))(feed, index))
        elif draw < 0.1 and settled:
            faulty.append(feed.changed(index, time=bar["time"] + rng.randint(2, 300) * DAY))
        elif draw < 0.13 and settled and in_session:
            faulty.append(print_at(feed, index, rng.choice([0.01, 0.2, 0.5, 3, 100])))
            continue
        faulty.append(feed.lines[index])
        clean.append(feed.lines[index])
    return faulty, clean


@pytest.mark.parametrize("seed", range(8))
def test_random_faults_leave_the_decisions_of_the_bars_that_were_sound(feed, seed):
    faulty, clean = faulty_feed(feed, seed)
    expected = feed.send(clean).rows
    answered = {row["time"]: row for row in feed.send(faulty).rows}
    assert len(expected) > 150
    assert [answered.get(row["time"]) for row in expected] == expected


@pytest.mark.parametrize("seed", [1])
def test_kills_at_any_moment_lose_and_change_no_answer(feed, seed):
    """Each start is fed everything again, and is killed while it is busy."""
    rng, (faulty, clean) = random.Random(seed), faulty_feed(feed, seed)
    file = feed.state.with_name("feed.csv")
    file.write_text(feed.header + "".join(faulty))
    flags, heard, status = ["--from", stamp(feed.saved.bars[940])], {}, None
    command = [TRAINER, "act", feed.saved.best, "--state", feed.state, *flags]
    for _ in range(30):
        enough = len(heard) + rng.randint(5, 25)
        with file.open() as bars, subprocess.Popen(command, stdin=bars, stdout=PIPE, stderr=DEVNULL, text=True) as act:
            for line in act.stdout:
                heard.setdefault(line.split(",")[0], set()).add(line.rstrip())
                if len(heard) == enough:
                    act.kill()
        if not (status := act.returncode):
            break
    assert status == 0
    expected = feed.send(clean, *flags).stdout.splitlines()
    assert [heard.get(line.split(",")[0]) for line in expected] == [{line} for line in expected]
