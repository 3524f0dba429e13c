"""trainer act with a broker's position and equity, under a new policy, and behind the example adapter."""

import itertools
import json
import sys

import pytest

from feeds import Feed
from harness import ROOT, TRAINER, run, train, trainer
from traded import SETTINGS, stamp, traded_run


@pytest.fixture
def feed(tmp_path_factory, tmp_path):
    return Feed(traded_run(tmp_path_factory.getbasetemp()), tmp_path / "paper.h5")


def column(rows, name):
    return [row[name] for row in rows]


def test_the_equity_at_the_start_is_the_capital(feed):
    rows = feed.send(feed.lines, *feed.start, "--equity", "20000").rows
    assert rows == feed.send(feed.lines, "--set", "market.capital=20000").rows
    assert "ruin" not in column(rows, "forced")


@pytest.mark.parametrize("as_columns", [False, True])
def test_a_broker_that_agrees_with_the_paper_changes_nothing(feed, as_columns):
    rows = feed.send(feed.lines).rows
    told = [(None, None)] * 800 + [(a["units"], b["equity"]) for a, b in itertools.pairwise(rows)]
    if as_columns:
        feed.header = feed.header.rstrip() + ",broker_position,broker_equity\n"
        form = "{line},{0},{1}\n"
    else:
        form = "account position={0} equity={1}\n{line}\n"
    lines = [
        form.format(units or "", equity or "", line=line.rstrip()) if units or as_columns else line
        for line, (units, equity) in zip(feed.lines, told, strict=True)
    ]
    assert feed.send(lines).rows == rows


def test_the_brokers_position_earns_the_next_move(feed):
    bars = feed.saved.bars
    free = ["--set", "market.commission=0", "--set", "market.slippage=0", "--set", "market.funding_long=0"]
    lines = [*feed.lines[:5], "account position=40\n", *feed.lines[5:9]]
    rows = feed.send(lines, "--from", "2000-01-01", "--set", "market.session=none", *free).rows
    assert [(row["action"], row["units"], row["forced"]) for row in rows[5:]] == [("hold", "40", "warmup")] * 4
    assert float(rows[8]["equity"]) == pytest.approx(100000 + 40 * 5 * (bars[8]["close"] - bars[5]["close"]))


def test_the_networks_see_the_position_at_the_start(feed):
    first = [feed.send(feed.lines[:800], "--values", "--position", units).rows[0] for units in ("-4", "0", "4")]
    assert len(set(column(first, "value_long"))) == 3


def test_a_real_loss_halts_it_and_a_withdrawal_does_not(feed):
    def after(line):
        return feed.send([*feed.lines[:920], line, *feed.lines[920:940]], *feed.start, "--equity", "100000").rows[121:]

    assert set(column(after("account equity=30000\n"), "forced")) == {"ruin"}
    withdrawn = after("account equity=30000 deposit=-70000\n")
    assert withdrawn[0]["equity"] == "30000"
    assert set(column(withdrawn, "forced")) == {""}


@pytest.mark.parametrize("line", ["equity=0", "equity=nan", "equity=1,000", "position=", "size=3", "position=1 x"])
def test_a_bad_account_line_is_refused_whole(feed, line):
    done = feed.send([*feed.lines[:920], f"account {line}\n", *feed.lines[920:]])
    assert "account line is passed over" in done.stderr
    assert done.rows == feed.send(feed.lines).rows


def test_json_gives_the_same_answers_and_sync_marks_a_line_without_one(feed):
    text = "".join(["sync\n", feed.header, "sync\n", *feed.lines[:810], "sync\n", "junk,1\n", "sync\n"])
    replies = [json.loads(line) for line in trainer("act", feed.saved.best, "--json", input=text).stdout.splitlines()]
    kinds = ["sync" if "sync" in reply else "answer" for reply in replies if "note" not in reply]
    assert kinds == ["sync", "sync", *["answer"] * 11, "sync", "sync"]
    assert "note" in replies[-2]
    answers = [reply for reply in replies if "action" in reply]
    for answer, row in zip(answers, feed.send(feed.lines[:810], "--values").rows, strict=True):
        assert (answer["units"], answer["equity"]) == (float(row["units"]), float(row["equity"]))
        assert answer["values"] == {name: float(row[f"value_{name}"]) for name in ("short", "flat", "long", "hold")}
        assert answer["forced"] or answer["action"] == max(answer["values"], key=answer["values"].get)
        assert answer["agreement"] == 1


@pytest.mark.parametrize("lag", [2, 1])
def test_a_retrained_policy_takes_over_the_position_and_the_equity(feed, tmp_path, lag):
    new = tmp_path / "new"
    train(new, SETTINGS | {"data.file": f'"{feed.saved.file}"', "run.seed": 2, "data.feature_lag": lag})
    old = feed.send(feed.lines).rows
    at = next(k for k in range(105, 190) if float(old[k]["units"]))
    feed.send(feed.lines[: 800 + at], *feed.keep[2:], "--from", stamp(feed.saved.bars[800]))
    saved = feed.state.read_bytes()
    assert "--take-over" in feed.send(feed.lines, *feed.keep, policy=new, status=2).stderr

    rows = feed.send(feed.lines[: 810 + at], *feed.keep, "--take-over", "--values", policy=new).rows
    assert (rows[0]["time"], rows[0]["equity"]) == (old[at + 1]["time"], old[at + 1]["equity"])
    assert rows[0]["value_long"]
    assert len(feed.send(feed.lines[: 812 + at], *feed.keep, policy=new).rows) == 2

    feed.state.write_bytes(saved)
    first = feed.send(feed.lines[800 + at : 801 + at], *feed.keep, "--take-over", "--values", policy=new).rows[0]
    assert first == rows[0] if lag == 2 else (first["units"], first["forced"]) == (old[at]["units"], "warmup")
    other = ["--take-over", "--set", "market.multiplier=50"]
    assert "market.multiplier" in feed.send([], *feed.keep, *other, policy=new, status=2).stderr


def test_the_example_adapter_follows_the_ledger_across_a_restart(feed, tmp_path):
    history = tmp_path / "history.csv"
    command = [sys.executable, ROOT / "examples/adapter.py", feed.saved.best, history, feed.state]
    trades = []
    for begin, end in [(799, 815), (815, 830)]:
        history.write_text(feed.header + "".join(feed.lines[:begin]))
        trades += run(
            *command, input="".join(feed.lines[begin:end]), env={"TRAINER": str(TRAINER)}, timeout=30
        ).stdout.splitlines()
    changes = {time: float(size) * (1 if side == "buy" else -1) for time, side, size in map(str.split, trades)}
    assert changes
    held = 0
    for bar, row in zip(feed.saved.bars[799:830], feed.saved.ledger, strict=False):
        held += changes.get(stamp(bar), 0)
        assert held == float(row["units"])
