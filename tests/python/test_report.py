"""The report's figures, verdict, page and errors, on sweeps of scripted positions."""

import json
import shutil
import struct
import sys
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import ROOT, run
from isv_trainer import InputError
from isv_trainer.figures import curves
from isv_trainer.page import charts
from isv_trainer.report import make_report
from made_up_sweep import guesses, held, walk, write_sweep

pytestmark = pytest.mark.tooling

MARKET = walk(1200)
SKILLED = [guesses(MARKET, seed, skill=0.3) for seed in range(5)]


def report(folder, prior_trials=0):
    return json.loads(json.dumps(make_report(folder, prior_trials).data, allow_nan=False))


def script(*arguments, **options):
    return run(sys.executable, "-W", "error::RuntimeWarning", ROOT / "scripts/report.py", *arguments, **options)


def test_folds_compound_and_each_pays_for_its_closing_trade(tmp_path):
    market = np.array([0.1, 0.0, 0.0, -0.5])
    found = report(write_sweep(tmp_path, market, [np.array([1, np.nan, -1, np.nan])], folds=2, cost_bps=100))
    first, second = 1 + 0.1 - 0.01 - 0.011, 1 + 0.5 - 0.01 - 0.005
    assert found["total_return"]["iqm"] == pytest.approx(first * second - 1)
    assert found["seeds"][0]["equity"] == [pytest.approx(first * second)]
    assert found["buy_and_hold"]["total_return"] == pytest.approx(first * (0.5 - 0.01 - 0.005) - 1)
    assert found["cost_bps"] == pytest.approx(100)
    assert found["break_even_bps"] == pytest.approx(1e4 * (0.1 + first * 0.5) / (2.1 + first * 1.5))
    assert found["verdict"].startswith("No verdict. 4 test bars")


def test_skill_is_an_edge_until_costs_pass_the_break_even(tmp_path):
    free = report(write_sweep(tmp_path / "free", MARKET, SKILLED, folds=3))
    assert free["edge"] is True
    assert len(free["days"]) == len(free["seeds"][0]["equity"]) == 50
    assert free["psr"] == free["dsr"] > 0.99
    even = report(write_sweep(tmp_path / "even", MARKET, SKILLED, folds=3, cost_bps=free["break_even_bps"]))
    assert even["edge"] is False
    assert abs(even["total_return"]["iqm"]) < 0.05 * free["total_return"]["iqm"]


def test_a_rising_market_is_no_edge(tmp_path):
    market = walk(1200, drift=1e-3)
    found = report(write_sweep(tmp_path, market, [np.maximum(guesses(market, seed), 0) for seed in range(5)]))
    assert found["total_return"]["over_both"][0] > 0
    assert found["beta"]["iqm"] == pytest.approx(0.5, abs=0.05)
    assert found["edge"] is False


def test_luck_that_all_seeds_share_is_no_edge(tmp_path):
    lucky = guesses(MARKET, 1)
    lucky *= np.sign(lucky @ MARKET)
    found = report(write_sweep(tmp_path, MARKET, [lucky] * 8))
    assert found["alpha"]["over_seeds"][0] > 0 > found["alpha"]["over_time"][0]
    assert found["edge"] is False


def test_skill_in_only_some_seeds_is_no_edge(tmp_path):
    found = report(write_sweep(tmp_path, MARKET, [*SKILLED[:3], -SKILLED[3] / 2, -SKILLED[4] / 2]))
    assert found["alpha"]["over_time"][0] > 0 > found["alpha"]["over_seeds"][0]
    assert found["edge"] is False


@pytest.mark.parametrize("exposure", [2, -1])
def test_a_held_position_is_no_edge(tmp_path, exposure):
    market = walk(1200, seed=4)
    found = report(write_sweep(tmp_path, market, [held(exposure, len(market))] * 3))
    assert found["alpha"]["iqm"] > 0
    assert "only held the market" in found["verdict"]


def test_one_seed_proves_nothing_and_staying_flat_is_said(tmp_path):
    alone = report(write_sweep(tmp_path / "alone", MARKET, SKILLED[:1]) / "fold-1/seed-1")
    assert (alone["edge"], alone["verdict"].split(".")[0]) == (False, "Promising, not proven")
    flat = report(write_sweep(tmp_path / "flat", MARKET, [0 * MARKET] * 3))
    assert flat["verdict"].startswith("No edge. It found nothing worth its costs, and stayed out: it was flat on 100%")
    assert (flat["stayed_out"], flat["notes"], flat["psr"], flat["break_even_bps"]) == (True, [], None, None)


def test_prior_trials_can_deflate_a_slight_edge_away(tmp_path):
    folder = write_sweep(tmp_path, MARKET, [guesses(MARKET, seed, skill=0.09) for seed in range(5)])
    first, many = report(folder), report(folder, prior_trials=9999)
    assert (first["edge"], many["edge"], many["trials"]) == (True, False, 10_000)
    assert many["dsr"] < first["dsr"]
    assert many["psr"] == first["psr"]


def test_a_grid_is_ranked_on_the_only_validation_that_no_test_overlaps(tmp_path):
    policies = {"best on test": SKILLED, "best on validation": [-each for each in SKILLED]}
    validation = {"best on test": [1, 9], "best on validation": [2, 0]}
    found = report(write_sweep(tmp_path, MARKET, policies, folds=2, validation=validation))
    assert [each["grid"]["key"] for each in found["configurations"]] == ["best on validation", "best on test"]
    assert (found["edge"], found["trials"], found["pbo"]) == (False, 2, 0)


def test_ruined_runs_count_and_missing_and_failed_ones_are_named(tmp_path):
    reckless = np.where(np.arange(len(MARKET)) == 10, -1.5 / MARKET, SKILLED[0])
    write_sweep(tmp_path, MARKET, [reckless, *SKILLED[1:]], folds=2)
    shutil.rmtree(tmp_path / "fold-2/seed-2")
    (tmp_path / "fold-1/seed-3/summary.json").unlink()
    (tmp_path / "fold-1/seed-3/fault.txt").write_text("the Q loss is not finite at step 7\n")
    printed, found = script(tmp_path).stdout, json.loads((tmp_path / "report.json").read_text())
    assert (found["ruined"], found["missing"]) == (["fold-1/seed-1"], ["fold-2/seed-2"])
    assert found["failed"] == {"fold-1/seed-3": "the Q loss is not finite at step 7"}
    assert [seed["seed"] for seed in found["seeds"]] == [1, 4, 5]
    assert found["seeds"][0]["equity"][-1] == found["seeds"][0]["equity"][0] < 0
    assert found["total_return"]["iqm"] == pytest.approx(np.mean([seed["total_return"] for seed in found["seeds"]]))
    assert all(word in printed for word in ("fold-1/seed-1", "fold-2/seed-2", "fold-1/seed-3", "provisional"))


def test_a_sweep_that_has_only_begun_gets_no_verdict(tmp_path):
    write_sweep(tmp_path, MARKET, SKILLED[:1])
    (tmp_path / "fold-1/seed-1/summary.json").unlink()
    with (tmp_path / "fold-1/seed-1/metrics.csv").open("a") as live:
        live.write("3,0.")
    assert script(tmp_path).stdout.startswith("No verdict. No seed has finished")
    assert "<h2>Learning" in (tmp_path / "report.html").read_text()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_keeps_the_users_text_as_text(tmp_path):
    value = '<script>alert("$x^{$")</script>'
    policies = {value: SKILLED[:3], "plain": SKILLED[2:]}  # six runs that share a best epoch
    data = {"name": "<u>bars.csv", "from": "2023-01-01", "to": "2024-03-01", "bars": 9000, "notes": ["<s>a note"]}
    summary = {"data": data, "changed_settings": {"train.gamma": "0.9"}, "version": "9.9"}
    script_of_user = {
        "summary": summary,
        "settings": {"data.features": "<i>input", "market.commission": 2, "data.builtin_features": "true"},
    }
    folder = write_sweep(tmp_path / "<b>a & b", MARKET, policies, folds=2, **script_of_user)
    lean = [[place, place / 10] for place in range(5)]
    explained = {"inputs": [{"name": "<i>input", "importance": 1, "lean": lean}]}
    (folder / "grid-0/fold-1/seed-1/explain.json").write_text(json.dumps(explained))
    script(folder, "--out", tmp_path / "elsewhere")
    page = Page((tmp_path / "elsewhere/report.html").read_text())
    assert value in page.text
    assert folder.name in page.text
    for said in ("<u>bars.csv: 9,000 bars from 2023-01-01 to 2024-03-01", "<s>a note", "train.gamma = 0.9", "9.9"):
        assert said in page.text
    for said in ("the built-in ones, <i>input", "<i>input100%", "a commission of 2", "By fold", "JanFeb"):
        assert said in page.text
    assert not page.tags & {"script", "b", "link", "i", "u", "s"}
    assert len(page.sources) == 6
    for source in page.sources:
        assert ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,"))).tag.endswith("svg")


def test_tensorboard_gets_each_curve_once(tmp_path):
    event_pb2 = pytest.importorskip("tensorboardX.proto.event_pb2")
    folder = write_sweep(tmp_path / "sweep", MARKET, SKILLED[:1])
    for _ in range(2):
        script(folder, "--no-html", "--tensorboard", tmp_path / "board")
    (events,) = (tmp_path / "board/fold-1/seed-1").iterdir()
    data, points = events.read_bytes(), {}
    while data:  # a record is its length, a checksum, the event and another checksum
        (size,) = struct.unpack_from("<Q", data)
        event, data = event_pb2.Event.FromString(data[12 : 12 + size]), data[16 + size :]
        points |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert points["metrics/q_loss", 2] == pytest.approx(0.4)
    assert points["isv/dd_floor", 1] == 0.25
    assert points["test/equity", 50] == pytest.approx(1 + report(folder)["total_return"]["iqm"])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("sweep.json", lambda text: text.replace('"format_version": 2', '"format_version": 3'), "version 3"),
        ("fold-1/seed-1/summary.json", lambda text: text.replace('_version": 2', '_version": 3'), "version 3"),
        ("sweep.json", lambda text: "[]", "list"),
        ("fold-1/seed-1/summary.json", lambda text: text[:50], "line 1"),
        ("fold-1/seed-1/summary.json", lambda text: text.replace("closing_cost", "x"), "lacks 'closing_cost'"),
        ("fold-1/seed-1/test_ledger.csv", lambda text: text[: text.index("\n", 5000) + 1], "does not end"),
        ("fold-1/seed-1/test_ledger.csv", lambda text: text.replace("2024-01", "2024-13", 1), "timestamp.*2024-13"),
        ("fold-1/seed-1/test_ledger.csv", lambda text: text.replace(",equity", ",other"), "lacks 'equity'"),
        ("fold-1/seed-1/checks.csv", lambda text: text.replace("late,", "soon,"), "0 cells of the series late"),
        ("fold-1/seed-1/checks.csv", lambda text: text.replace("Z,1.0", "Z,nan"), "not finite"),
        ("fold-1/seed-1/config.ini", lambda text: "", "lacks"),
        ("fold-1/seed-1/metrics.csv", lambda text: text.replace("0.5", "half"), "half"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, name, damage, cause):
    path = write_sweep(tmp_path, MARKET[:200], [SKILLED[0][:200]]) / name
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        make_report(tmp_path).write()


def test_bad_commands_exit_2_and_write_nothing(tmp_path):
    assert "neither a sweep nor a run" in script(tmp_path, status=2).stderr
    assert "whole number" in script(tmp_path, "--prior-trials", "-1", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["report.json", "report.html"])
def test_a_report_of_the_users_own_is_not_replaced(tmp_path, name):
    found = make_report(write_sweep(tmp_path, MARKET[:200], [SKILLED[0][:200]]))
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name}: ISV Trainer did not write it"):
        found.write()
    assert {path.name: path.read_text() for path in tmp_path.glob("report.*")} == {name: "{}"}


def test_marked_bars_give_the_figures_of_all_bars(tmp_path, monkeypatch):
    exact = report(write_sweep(tmp_path, MARKET, SKILLED, cost_bps=1))
    monkeypatch.setattr(curves, "MOST_MARKS", 0)
    monkeypatch.setattr(curves, "POINTS", 10)
    marked = report(tmp_path)
    for name in ("equity", "total_return", "max_drawdown", "psr", "break_even_bps"):
        assert marked["seeds"][0][name] == pytest.approx(exact["seeds"][0][name], rel=1e-9), name


def test_months_and_folds_compound_to_the_whole(tmp_path):
    found = report(write_sweep(tmp_path, MARKET, SKILLED[:1], folds=3))
    assert [month["to"] for month in found["months"]] == ["2024-01-31T23:00:00Z", "2024-02-19T23:00:00Z"]
    assert found["folds"][0]["total_return"] == pytest.approx(np.prod(1 + (SKILLED[0] * MARKET)[:400]) - 1)
    for periods in (found["months"], found["folds"]):
        assert np.prod([1 + each["total_return"] for each in periods]) == pytest.approx(found["seeds"][0]["equity"][-1])


@pytest.mark.parametrize(("leverage", "scale"), [(1, "linear"), (5, "log")])
def test_equity_that_spans_a_decade_gets_a_log_axis(tmp_path, leverage, scale):
    evidence = make_report(write_sweep(tmp_path, MARKET, [leverage * SKILLED[0]])).analysis.case.evidence
    assert charts.equity(evidence, None).axes[0].get_yscale() == scale
