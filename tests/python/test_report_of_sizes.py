"""The report, the API and the ablation on policies that size by value, against the trainer's own files."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import isv_trainer as isv
from harness import ROOT, TRAINER, random_bars, read_summary, run, train, trainer, write_bars, write_config
from isv_trainer import ablation
from isv_trainer.folders.study import open_study
from isv_trainer.report import compare, make_report

pytestmark = pytest.mark.tooling

PANEL = {"data.symbols": "all", "data.warmup_bars": 64, "market.cost_bps": 1, "run.epochs": 1}
PANEL |= {"data.features": "hint", "data.builtin_features": "false", "risk.hedge": "market", "train.batch": 64}
PANEL |= {"fold.train_end": "40%", "fold.validation_end": "60%", "data.memory": "false", "train.learning_rate": 0.005}


def hinted_bars(seed):
    """Daily, with a column that tells of the next few moves."""
    bars, noise = random_bars(1500, seed, sigma=0.01, seconds=86400), np.random.default_rng(seed).normal(size=1500)
    moves = np.diff(np.log([bar["close"] for bar in bars])) / 0.01
    hints = np.convolve(np.append(moves, np.zeros(8)), np.ones(8), "valid") / 4 + noise
    return [bar | {"symbol": f"S{seed}", "hint": hint} for bar, hint in zip(bars, hints, strict=True)]


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    bars = [bar for seed in range(6) for bar in hinted_bars(seed)]
    return PANEL | {"data.file": write_bars(tmp_path_factory.mktemp("panel") / "bars.csv", bars)}


def sweep(out, settings, seeds="1-2"):
    trainer("sweep", "--config", write_config(out.with_suffix(".ini"), settings), "--seeds", seeds, "--out", out)
    return out


@pytest.fixture(scope="module")
def swept(panel):
    return sweep(panel["data.file"].with_name("sweep"), panel | {"fold.count": 2})


def test_folds_join_by_year_and_seeds_by_their_mean(swept):
    found = make_report(swept).data
    parts = pd.concat([each.forecasts for each in isv.load(swept).runs])
    assert parts.index.value_counts().max() == 4  # both folds of both seeds share a year
    assert [year["year"] for year in found["forecasts"]["years"]] == sorted(set(parts.index))
    for year in found["forecasts"]["years"]:
        own = parts.loc[[year["year"]]]
        assert year["bars"] == own["bars"].sum() / 2
        assert year["correlations"][3] == pytest.approx(np.average(own["correlation_5"], weights=own["bars"]))
        assert year["fifths_bps"][4] == pytest.approx(np.average(own["fifth_5_bps"], weights=own["bars"]))
        assert year["short_return"] == pytest.approx(own["short_return"].sum() / 2)
    assert found["forecasts"]["correlations"][0] > 0.03
    own = read_summary(swept / "ensemble")["forecasts"]["years"]
    assert found["ensemble"]["forecasts"]["years"][0]["fifths_bps"] == pytest.approx(own[0]["fifths_bps"])
    ladders = pd.concat([each.ladder for each in isv.load(swept).runs]).groupby("rung")
    assert [rung["weight"] for rung in found["ladder"]] == pytest.approx(list(ladders["weight"].mean()))
    assert [rung["runs"] for rung in found["ladder"]] == list(ladders["weight"].agg(np.count_nonzero))


def test_each_year_agrees_with_the_portfolio(swept):
    tested = isv.load(swept / "ensemble")
    found, book, test = tested.report().data, tested.portfolio, tested.summary["test"]
    book["turnover"] = book["traded"] / book["equity"].shift(fill_value=test["capital"])
    assert [year["year"] for year in found["years"]] == [2026, 2027, 2028]
    for year in found["years"][:-1]:  # the last pays for closing
        own, returns = book.loc[str(year["year"])], tested.returns.loc[str(year["year"])]
        assert year["days"] == len(own)
        assert year["total_return"] == pytest.approx((1 + returns).prod() - 1)
        assert year["volatility"] == pytest.approx(returns.std() * 365.25**0.5)
        assert year["sharpe"] == pytest.approx(returns.mean() / returns.std() * 365.25**0.5)
        assert year["turnover"] == pytest.approx(own["turnover"].sum())
        assert year["net_exposure"] == pytest.approx(own["net_exposure"].mean())
    assert found["gross_exposure"] == pytest.approx(test["mean_gross_exposure"])
    assert found["annual_turnover"] == pytest.approx(book["turnover"].mean() * 365.25)
    for name in ("annual_return", "volatility"):
        assert found[name] == pytest.approx(test[name], rel=0.01)


def test_the_page_speaks_of_values_and_reads_no_ledger(swept, tmp_path):
    copy = shutil.copytree(swept, tmp_path / "copy", ignore=shutil.ignore_patterns("test_ledger.csv", "trades.csv"))
    report = make_report(copy)
    for words in ("What the values foretold", "Moves are hedged", "The ladder", "By year", "equal-risk portfolio"):
        assert words in report.html
    for words in ("buy-and-hold", "leans long", "kelly"):
        assert words not in (report.html + report.text).lower()
    assert report.data["policy"] == "sizes"
    assert report.data["buy_and_hold"]["name"] == "equal-risk portfolio"
    from isv_trainer import tensorboard  # here, so that this file is collected where its package is missing

    tensorboard.export(open_study(copy), tmp_path / "events")
    assert len(list((tmp_path / "events").rglob("events.out.*"))) == 4


def test_runs_that_validation_keeps_out_found_nothing(swept, panel, tmp_path):
    out = make_report(sweep(tmp_path / "out", panel | {"fold.count": 2, "fold.min_t": 50}))
    assert out.verdict.startswith(
        "No edge. It found nothing worth its costs, and stayed out: validation showed no edge"
    )
    assert (out.data["stayed_out"], len(out.data["kept_out"])) == (True, 4)
    assert "nan" not in out.text.split()
    assert "By year" in out.html
    assert "did better than out" in compare(tmp_path / "out", swept).verdict

    mixed = shutil.copytree(swept, tmp_path / "mixed", ignore=shutil.ignore_patterns("ensemble", "seed-2"))
    for fold in ("fold-1", "fold-2"):
        shutil.copytree(tmp_path / "out" / fold / "seed-2", mixed / fold / "seed-2")
        shutil.copy(swept / fold / "seed-2/config.ini", mixed / fold / "seed-2")
    report = make_report(mixed)
    traded, flat = report.data["seeds"]
    assert (flat["total_return"], flat["sharpe"], flat["psr"]) == (0, 0, None)
    assert report.data["sharpe"]["iqm"] == pytest.approx(traded["sharpe"] / 2)
    assert (report.edge, report.data["stayed_out"]) == (False, False)
    assert "2 of 4 runs found nothing on validation, and stayed out" in report.text
    assert "Of seed 1, the median" in report.html
    json.dumps(report.data, allow_nan=False)


def test_one_instrument_is_sized_too(tmp_path):
    train(tmp_path / "run", {"train.policy": "sizes", "market.cost_bps": 0.1})
    report = make_report(tmp_path / "run")
    for words in ("Moves are not hedged", "The units held", "buy-and-hold", "The ladder"):
        assert words in report.html
    assert report.data["annual_return"] is None  # of a test of some hours
    assert "return a year" not in report.text


def test_a_long_only_policy_leans_against_flat(tmp_path):
    train(tmp_path / "run", {"market.allow_short": "false"})
    report = make_report(tmp_path / "run")
    assert "long against flat" in report.html
    assert (report.data["forecasts"], report.data["ladder"]) == (None, [])
    assert isv.load(tmp_path / "run").forecasts.empty


def test_the_ablation_pins_what_sizes_reads_and_nothing_else_matters(panel, tmp_path):
    config = write_config(tmp_path / "panel.ini", panel | {"run.epochs": 2})
    options = ["--trainer", TRAINER, "--config", config, "--seeds", "1", "--out", tmp_path]
    printed = run(sys.executable, ROOT / "scripts/ablation.py", *options).stdout
    assert "Kelly" not in printed
    hashes = {path.parts[-2]: read_summary(path)["weights_hash"] for path in tmp_path.glob("*/seed-1")}
    assert len(hashes) == 6
    assert len({hashes[name] for name in ("nothing-pinned", "input-penalty-pinned", "all-pinned")}) == 3

    slots = open_study(tmp_path / "nothing-pinned").slots
    others = [family for family in ablation.FAMILIES if family not in ablation.FAMILIES_OF_SIZES]
    pins = {f"isv.{slot}": slots[slot].high for family in others for slot in ablation.FAMILIES[family]}
    train(tmp_path / "others", panel | {"run.epochs": 2, "run.seed": 1} | pins)
    assert read_summary(tmp_path / "others")["test"] == read_summary(tmp_path / "nothing-pinned/seed-1")["test"]
