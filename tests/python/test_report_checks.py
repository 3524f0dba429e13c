"""The attacks on an edge, cases, baselines, ensembles and comparisons, on sweeps of scripted positions."""

import json

import numpy as np
import pytest

from isv_trainer import InputError
from isv_trainer.report import compare, make_report
from made_up_sweep import guesses, walk, write_sweep

pytestmark = pytest.mark.tooling

MARKET = walk(400)
SKILLED = [guesses(MARKET, seed, skill=0.6) for seed in range(3)]
LEAK = {"column": "Signal", "first_bar": 1, "last_bar": 4, "hit_rate": 0.61}


def a_bar_late(exposure):
    return np.append(0, exposure[:-1])


def judge(folder, policies=SKILLED, market=MARKET, **script):
    return make_report(write_sweep(folder, market, policies, **script)).data


def outcomes(found, passed):
    return [check["name"] for check in found["checks"] if check["passed"] is passed]


def edit_json(path, **members):
    path.write_text(json.dumps(json.loads(path.read_text()) | members))


def test_an_edge_passes_every_check_and_says_what_the_first_bar_holds(tmp_path):
    found = judge(tmp_path, series={"late": lambda exposure: 0.75 * exposure})
    assert (found["edge"], found["failed_check"], len(outcomes(found, True))) == (True, None, 18)
    assert all(check["figure"] is not None for check in found["checks"])
    assert found["first_bar_share"] == pytest.approx(0.25)
    assert "the first bar holds 25.0% of the profit" in found["verdict"]


@pytest.mark.parametrize(
    ("name", "script", "advice"),
    [
        ("late_fills", {"series": {"late": a_bar_late}}, "mid prices"),
        ("real_costs", {"series": {"costed": a_bar_late}, "checks": {"cost_raised": True}}, "market.slippage"),
        ("real_costs", {"checks": {"cost_stated": False}}, "break even at 9"),
        ("doubts", {"series": {"undoubted": a_bar_late}, "checks": {"doubted_bars": 7}}, "7 doubted bars"),
        ("doubts", {"checks": {"averaged": True}}, "Heikin-Ashi"),
        ("leaks", {"summary": {"leaks": [LEAK]}}, "data.cleared_features = Signal"),
    ],
)
def test_the_first_line_names_the_one_check_that_fails(tmp_path, name, script, advice):
    report = make_report(write_sweep(tmp_path, MARKET, SKILLED, **script))
    assert (report.edge, report.data["failed_check"], outcomes(report.data, False)) == (False, name, [name])
    assert advice in report.text.splitlines()[0]


def test_a_floor_that_binds_in_places_is_named_as_such(tmp_path):
    script = {"cost_bps": 2, "checks": {"cost_raised": True, "price_step": None, "least_cost_bps": 0.01}}
    found = judge(tmp_path / "lost", series={"costed": a_bar_late}, **script)
    assert found["failed_check"] == "real_costs"
    assert "on some bars" in found["verdict"]
    assert "half each instrument's price step where that is more" in found["verdict"]
    unskilled = judge(tmp_path / "noise", [guesses(MARKET, seed) for seed in range(3)], **script)
    assert "real_costs" in outcomes(unskilled, True)
    assert unskilled["edge"] is False


def test_one_seed_of_a_mirage_is_not_promising(tmp_path):
    assert judge(tmp_path, SKILLED[:1], series={"late": a_bar_late})["failed_check"] == "late_fills"


def test_the_config_clears_a_leak_and_states_a_cost(tmp_path):
    settings = {"data.cleared_features": "other, signal ; known at the close", "market.cost_stated": "true"}
    found = judge(tmp_path, summary={"leaks": [LEAK]}, checks={"cost_stated": False}, settings=settings)
    assert found["edge"] is True
    assert any(note.startswith('You cleared a suspected leak: "Signal"') for note in found["notes"])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("funding", "sides"), [((-900, 900), [0, 1]), ((-900, 0), [-1, 1])])
def test_funding_is_not_alpha(tmp_path, version, funding, sides):
    policies = [np.repeat(np.random.default_rng(seed).permutation(sides * 10), 20) * 1.0 for seed in range(3)]
    found = judge(tmp_path, policies, funding=funding, version=version)
    assert found["total_return"]["over_both"][0] > 0
    assert (found["edge"], found["failed_check"]) == (False, "benchmark")


def test_format_1_gets_the_same_figures_and_names_what_it_cannot_check(tmp_path):
    script = {"cost_bps": 1, "folds": 2, "settings": {"data.features": "signal"}}
    old, new = judge(tmp_path / "old", version=1, **script), judge(tmp_path / "new", **script)
    for name in ("total_return", "alpha", "sharpe"):
        assert old[name]["over_both"] == pytest.approx(new[name]["over_both"])
    unknown = ["slow_columns", "leaks", "real_costs", "doubts", "late_fills"]
    assert (old["edge"], outcomes(old, None)) == (False, [*unknown, "financing"])
    assert "the checks of slow columns, leaks, real costs, doubted bars, late fills and financing" in old["verdict"]


def test_a_single_gap_is_not_holding_the_market(tmp_path):
    market = np.where(np.arange(len(MARKET)) == 200, 0.5, MARKET)
    found = judge(tmp_path, [np.where(market == 0.5, 1, each) for each in SKILLED], market)
    assert np.corrcoef(market, np.where(market == 0.5, 1, SKILLED[0]) * market)[0, 1] ** 2 > 0.95
    assert found["r_squared"] < 0.1
    assert found["edge"] is True


def test_runs_with_other_settings_are_not_one_experiment(tmp_path):
    path = write_sweep(tmp_path, MARKET, SKILLED, settings={"train.gamma": 0.9}) / "fold-1/seed-2/config.ini"
    path.write_text(path.read_text().replace("0.9", "0.5"))
    found = make_report(tmp_path).data
    assert (found["edge"], found["failed_check"]) == (False, "one_experiment")
    assert "train.gamma is 0.9 in fold-1/seed-1 and 0.5 in fold-1/seed-2" in found["verdict"]


def test_costs_are_cases_and_replaced_trials_still_count(tmp_path):
    policies, validation = {"2": SKILLED, "10": [-each for each in SKILLED]}, {"2": [9], "10": [1]}
    write_sweep(tmp_path, MARKET, policies, key="market.cost_bps", validation=validation)
    edit_json(tmp_path / "sweep.json", earlier_trials=5)
    found = make_report(tmp_path).data
    assert [(case["case"]["market.cost_bps"], case["edge"]) for case in found["cases"]] == [("10", False), ("2", True)]
    assert (found["edge"], found["pbo"], found["trials"]) == (False, None, 7)


def test_the_agent_is_paired_with_the_best_simple_rule(tmp_path):
    rules = {"momentum": lambda exposure: -exposure, "linear": lambda exposure: 0.5 * SKILLED[0]}
    found = judge(tmp_path, [SKILLED[0]] * 2, series=rules)
    assert (found["best_baseline"], found["beats_baselines"]) == ("linear", False)
    assert found["baselines"]["linear"]["lead"]["interval"] == pytest.approx([0, 0], abs=1e-6)
    assert found["baselines"]["momentum"]["lead"]["iqm"] == pytest.approx(2 * found["sharpe"]["iqm"])


@pytest.mark.parametrize(("exposure", "edge"), [(np.sign(sum(SKILLED)), True), (np.ones(len(MARKET)), False)])
def test_the_ensemble_must_pass_too(tmp_path, exposure, edge):
    write_sweep(tmp_path, MARKET, SKILLED, folds=2)
    scratch = write_sweep(tmp_path / "scratch", MARKET, [exposure])
    (scratch / "fold-1/seed-1").rename(tmp_path / "ensemble")
    found = make_report(tmp_path).data
    assert (found["edge"], found["ensemble"]["edge"], outcomes(found, False)) == (edge, edge, [])
    assert found["ensemble"]["equity"][-1] == pytest.approx(np.prod(1 + exposure * MARKET))
    assert make_report(tmp_path / "ensemble").data["total_return"]["iqm"] == found["ensemble"]["total_return"]["iqm"]


def test_a_comparison_pairs_the_histories_and_counts_every_trial(tmp_path):
    helped = [np.where(np.arange(len(MARKET)) % 3, each, np.sign(MARKET)) for each in SKILLED]
    folders = [
        write_sweep(tmp_path / "a", MARKET, SKILLED),
        write_sweep(tmp_path / "same", MARKET, SKILLED, folds=2),
        write_sweep(tmp_path / "helped", MARKET, helped),
    ]
    comparison = compare(*folders, prior_trials=4)
    first, same, better = comparison.data["sweeps"]
    assert [each["report"]["trials"] for each in (first, same, better)] == [7, 7, 7]
    assert same["differences"]["alpha"]["interval"] == pytest.approx([0, 0], abs=1e-9)
    gain = better["report"]["sharpe"]["iqm"] - first["report"]["sharpe"]["iqm"]
    assert (better["differences"]["sharpe"]["iqm"], better["better"]) == (pytest.approx(gain), True)
    assert "helped did better than a" in comparison.verdict
    assert comparison.write() == [tmp_path / "helped/comparison" / name for name in ("report.json", "report.html")]


def test_sweeps_on_other_bars_are_not_compared(tmp_path):
    first = write_sweep(tmp_path / "a", MARKET, SKILLED[:1])
    with pytest.raises(InputError, match="their prices do not"):
        compare(first, write_sweep(tmp_path / "b", walk(400, seed=2), SKILLED[:1]))
    with pytest.raises(InputError, match="200 from 2024-01-01T00:00:00Z, against 400"):
        compare(first, write_sweep(tmp_path / "c", MARKET[:200], [SKILLED[0][:200]]))
    with pytest.raises(InputError, match="named twice"):
        compare(first, first)
