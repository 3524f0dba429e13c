"""The report and the ablation on what the trainer really writes."""

import json
import sys

import numpy as np
import pytest

import mirage_bars
from harness import ROOT, TRAINER, read_csv, read_summary, run, train, trainer, write_bars, write_config
from isv_trainer.ablation import FAMILIES, cell
from isv_trainer.folders.study import open_study
from isv_trainer.report import make_report
from isv_trainer.verdict.words import change
from known_markets import LEAST_TRADES, SMALL, judge, walk

pytestmark = pytest.mark.tooling

QUICK = SMALL | {"run.epochs": 4, "train.batch": 64, "train.envs": 32}


def report(folder, out):
    run(sys.executable, "-W", "error::RuntimeWarning", ROOT / "scripts/report.py", folder, "--out", out)
    return json.loads((out / "report.json").read_text()), (out / "report.html").read_text()


def test_the_report_of_a_run_agrees_with_its_summary(tmp_path):
    train(tmp_path / "run", {"market.cost_bps": 0})  # so that no closing trade parts the two
    (found, page), summary = report(tmp_path / "run", tmp_path), read_summary(tmp_path / "run")
    test, (seed,) = summary["test"], found["seeds"]
    assert test["trades"] > 0
    for name in ("total_return", "alpha", "beta", "sharpe", "max_drawdown", "trades"):
        assert seed[name] == pytest.approx(test[name], rel=1e-6), name
    assert seed["break_even_bps"] == pytest.approx(
        test["break_even_bps"] * test["traded"] / (test["traded"] + test["closing_traded"])
    )
    for name in ("total_return", "sharpe", "max_drawdown"):
        assert found["buy_and_hold"][name] == pytest.approx(summary["baselines"]["buy_and_hold"][name], rel=1e-6), name
    assert page.count("<img") == 6


def test_a_run_without_a_test_range_shows_its_training(tmp_path):
    train(tmp_path / "run", {"fold.validation_end": "100%"})
    found, page = report(tmp_path / "run", tmp_path)
    assert (found["edge"], found["verdict"]) == (False, "No verdict. fold.validation_end leaves no test range.")
    assert page.count("<img") == 2


def test_bars_that_the_policy_has_seen_give_no_verdict(tmp_path, tiny_run):
    trainer("eval", tiny_run, "--from", read_summary(tiny_run)["ranges"]["validation"]["from"], "--out", tmp_path)
    run(sys.executable, ROOT / "scripts/report.py", tmp_path, "--no-html")
    verdict = json.loads((tmp_path / "report.json").read_text())["verdict"]
    assert verdict.startswith("No verdict. The policy was trained or chosen on 800 of these bars")


def test_a_grid_that_moves_validation_is_noted(tmp_path, tiny_config):
    grid = ["--grid", "fold.validation_end=70%,80%"]
    trainer("sweep", "--config", tiny_config, "--seeds", 1, *grid, "--out", tmp_path)
    assert "validated on different" in run(sys.executable, ROOT / "scripts/report.py", tmp_path, "--no-html").stdout


def test_the_verdict_finds_the_planted_trend_and_not_a_rising_walk(tmp_path):
    assert judge(tmp_path / "trend", QUICK | {"data.bars": 100_000, "run.epochs": 6}, seeds=4)["edge"] is True
    trainer("eval", next(tmp_path.glob("trend/**/sweep.json")).parent, "--out", tmp_path / "joined")
    said = run(sys.executable, ROOT / "scripts/report.py", tmp_path / "joined", "--no-html").stdout
    assert said.startswith("Promising, not proven")
    assert "But these are 4 seeds as one account" in said
    rising = judge(tmp_path / "walk", QUICK | walk(tmp_path / "walk.csv", 20_000, seed=1, rising=True), seeds=4)
    assert rising["trades"] >= LEAST_TRADES
    assert rising["total_return"]["iqm"] > 0
    assert rising["edge"] is False


@pytest.mark.parametrize(("mirage", "check"), [(mirage_bars.funding, "benchmark"), (mirage_bars.mixed_units, "doubts")])
def test_a_mirage_that_fooled_the_first_release_gets_no_edge(tmp_path, mirage, check):
    bars, settings = mirage()
    settings |= mirage_bars.SHORT_TRAINING | {"data.file": write_bars(tmp_path / "bars.csv", bars)}
    config = write_config(tmp_path / "mirage.ini", settings)
    trainer("sweep", "--config", config, "--seeds", "1-3", "--out", tmp_path / "sweep")
    found = make_report(tmp_path / "sweep").data
    assert found["total_return"]["over_both"][0] > 0
    assert (found["edge"], found["failed_check"]) == (False, check)


def test_a_sweep_without_its_ranking_gets_the_trainers_order(tmp_path, tiny_config):
    grids = ["--grid=market.cost_bps=2,10", "--grid=risk.leverage=2,1", "--grid=market.allow_short=true,false"]
    trainer("sweep", "--config", tiny_config, "--seeds", 1, *grids, "--set=run.epochs=1", "--out", tmp_path)
    stored = open_study(tmp_path).ranking
    assert [value for _, value in stored[0].case] == ["10", "1"]
    (tmp_path / "ranking.json").unlink()
    assert open_study(tmp_path).ranking == stored


def test_the_ablation_pins_each_family_and_pairs_the_seeds(tmp_path, tiny_config):
    options = ["--trainer", TRAINER, "--config", tiny_config, "--seeds", "1-3", "--set", "risk.leverage=20"]
    printed = run(sys.executable, ROOT / "scripts/ablation.py", *options, "--out", tmp_path).stdout
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("|")]
    assert len(rows) == (2 + 11) + (2 + 10)

    slots = open_study(tmp_path / "nothing-pinned").slots

    def pinned(variant):
        last = read_csv(tmp_path / variant / "seed-1/isv.csv")[-1]
        return {slot for family in FAMILIES.values() for slot in family if float(last[slot]) == slots[slot].cold}

    assert pinned("nothing-pinned") == set()
    assert pinned("kelly-priors-pinned") == set(FAMILIES["Kelly priors"])
    assert pinned("input-penalty-pinned") == {"input_penalty"}
    assert len(pinned("all-pinned")) == 10
    assert {row["learning_rate"] for row in read_csv(tmp_path / "learning-rate-pinned/seed-1/isv.csv")} == {"0.0012"}

    def returns(variant):
        tests = [read_summary(tmp_path / variant / f"seed-{seed}")["test"] for seed in (1, 2, 3)]
        return np.array([test["total_return"] - test["closing_cost"] / test["capital"] for test in tests])

    level, difference = (row[2] for row in rows if row[0] == "all pinned")
    assert level == cell(returns("all-pinned"), change)
    assert difference.strip("*") == cell(returns("all-pinned") - returns("nothing-pinned"), change)
