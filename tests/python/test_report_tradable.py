"""The checks of survivors, slow columns, delistings and financing, on sweeps of scripted positions."""

import numpy as np
import pytest

from isv_trainer.folders.runs import Run
from isv_trainer.folders.tradability import Tradability, read_tradability
from isv_trainer.report import make_report
from made_up_sweep import config, guesses, walk, write_sweep

pytestmark = pytest.mark.tooling

MARKET = walk(400)
SKILLED = [guesses(MARKET, seed, skill=0.6) for seed in range(3)]
UNSKILLED = [guesses(MARKET, seed) for seed in range(3)]


def scaled(factor):
    return lambda exposure: factor * exposure


LOST, UNSTATED = scaled(-1), {"financing_stated": False}
SLOW = {"slow_columns": [{"column": "GDP", "bars": 63}, {"column": "cpi", "bars": 21}]}
FAULTS = {
    "survivors": {"checks": {"survivors": True}, "series": {}},
    "slow_columns": {"checks": SLOW, "series": {"delayed": LOST}},
    "late_fills": {"checks": {}, "series": {"late": LOST}},
    "delistings": {"checks": {"vanished": 2}, "series": {"delisted": LOST}},
    "financing": {"checks": UNSTATED, "series": {"financed": LOST}},
}


def judge(folder, policies=SKILLED, **script):
    return make_report(write_sweep(folder, MARKET, policies, **script)).data


def outcomes(found, passed):
    return [check["name"] for check in found["checks"] if check["passed"] is passed]


def text_of(found, name):
    return next(check["text"] for check in found["checks"] if check["name"] == name)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("survivors", "data.survivorship_free = true"),
        ("slow_columns", '"GDP" delayed by 63 bars and "cpi" delayed by 21 bars'),
        ("delistings", "6 long positions of 3 seeds"),
        ("financing", "market.financing = none"),
    ],
)
def test_the_first_line_names_the_one_check_that_fails(tmp_path, name, advice):
    found = judge(tmp_path, **FAULTS[name])
    assert (found["edge"], found["failed_check"], outcomes(found, False)) == (False, name, [name])
    assert advice in found["verdict"]


@pytest.mark.parametrize("cause", ["survivors", "slow_columns", "late_fills", "delistings"])
def test_another_cause_is_named_before_financing(tmp_path, cause):
    script = {key: FAULTS[cause][key] | FAULTS["financing"][key] for key in ("checks", "series")}
    found = judge(tmp_path, **script)
    assert (found["failed_check"], outcomes(found, False)) == (cause, [cause, "financing"])


@pytest.mark.parametrize("name", ["survivors", "slow_columns", "financing"])
def test_a_cause_is_named_before_luck_only_where_there_is_an_alpha_to_explain(tmp_path, name):
    many_trials = make_report(write_sweep(tmp_path / "a", MARKET, [SKILLED[0], *UNSKILLED[1:]], **FAULTS[name]), 10**6)
    assert "deflated_alpha" in outcomes(many_trials.data, False)
    assert many_trials.data["failed_check"] == name
    found = judge(tmp_path / "b", UNSKILLED, **FAULTS[name])
    assert found["failed_check"] == "alpha_over_time"
    assert any("list of survivors" in note for note in found["notes"]) == (name == "survivors")


@pytest.mark.parametrize(("series", "left", "rate"), [("financed", -1, 0.05), ("over_cash", -0.25, 0.04)])
def test_the_verdict_gives_the_rate_at_which_it_breaks_even(tmp_path, series, left, rate):
    found = judge(tmp_path, [SKILLED[0]] * 2, checks=UNSTATED, series={series: scaled(left)})
    assert (found["failed_check"], found["break_even_rates"][series]) == ("financing", pytest.approx(rate))
    assert f"it breaks even at {rate:.2%} a year" in found["verdict"]


def test_an_edge_that_survives_unstated_financing_says_so(tmp_path):
    found = judge(tmp_path, checks=UNSTATED, series={"financed": scaled(0.75)})
    assert (found["edge"], found["break_even_rates"]) == (True, {"financed": pytest.approx(0.4), "over_cash": None})
    assert any("breaks even at 40.0% a year" in note for note in found["notes"])


def test_the_config_vouches_for_survivors_and_clears_slow_columns_of_the_ensemble_too(tmp_path):
    script = {"checks": SLOW | {"survivors": True}, "series": {"delayed": LOST}}
    alone = write_sweep(tmp_path / "alone", MARKET, [np.sign(sum(SKILLED))], **script)
    assert outcomes(make_report(alone).data, False) == ["survivors", "slow_columns"]
    settings = {"data.survivorship_free": "true", "data.cleared_features": "gdp, CPI"}
    sweep = write_sweep(tmp_path / "sweep", MARKET, SKILLED, settings=settings, **script)
    (alone / "fold-1/seed-1").rename(sweep / "ensemble")
    found = make_report(sweep).data
    assert (found["edge"], found["ensemble"]["edge"]) == (True, True)
    assert "you cleared gdp, CPI" in text_of(found, "slow_columns")
    assert "you vouch" in text_of(found["ensemble"], "survivors")


def test_clearing_one_of_two_slow_columns_is_not_enough(tmp_path):
    found = judge(tmp_path, settings={"data.cleared_features": "GDP"}, **FAULTS["slow_columns"])
    assert found["failed_check"] == "slow_columns"
    assert "data.cleared_features = GDP, cpi. " in found["verdict"]


def test_a_column_that_is_slow_in_one_fold_alone_is_still_judged(tmp_path):
    sweep = write_sweep(tmp_path / "slow", MARKET, SKILLED, folds=2, **FAULTS["slow_columns"])
    (sweep / "fold-1").rename(tmp_path / "unused")
    (write_sweep(tmp_path / "fast", MARKET, SKILLED, folds=2) / "fold-1").rename(sweep / "fold-1")
    assert make_report(sweep).data["failed_check"] == "slow_columns"


def test_the_second_release_s_edge_is_promising_at_best(tmp_path):
    found = judge(tmp_path / "a", second_release=True, settings={"data.features": "signal"})
    assert found["verdict"].startswith("Promising, not proven. These files cannot support the checks of slow columns")
    assert outcomes(found, None) == ["slow_columns", "financing"]
    assert judge(tmp_path / "b", second_release=True, funding=(5, 1))["edge"] is True


@pytest.mark.parametrize(("instruments", "survivors"), [(49, False), (50, None)])
def test_the_second_release_s_basket_may_be_of_survivors(tmp_path, instruments, survivors):
    settings = {"data.symbols": "all", "market.funding_long": 0, "market.funding_short": 0}
    (tmp_path / "config.ini").write_text(config(settings))
    run = Run(tmp_path, "run", 1, 1, ())
    run.summary = {"checks": {}, "data": {"instruments": instruments}}
    assert read_tradability([run]) == Tradability(None, survivors, None, {})
