"""trainer explain, and the simple rules beside the agent, on a market that one column drives."""

import json
import math
import random
import shutil

import pytest

from harness import random_bars, read_csv, read_summary, train, trainer, write_bars, write_config

LEARNING = {"data.features": "noise, driver", "train.steps_per_epoch": 150, "train.batch": 128, "run.threads": 2}
LEARNING |= {"train.replay_steps": 128, "train.gamma": 0.5, "market.cost_bps": 0.1}


def driven_bars(count=6000):
    """The next return falls as `driver` rises."""
    rng, bars, driver, level = random.Random(7), random_bars(count), 0.0, 1.0
    for bar in bars:
        opening, level = level, level * math.exp(-1.2e-4 * driver)
        driver = 0.9 * driver + rng.gauss(0, math.sqrt(1 - 0.9**2))
        ends = {"open": bar["open"] * opening, "close": bar["close"] * level}
        bar.update(ends, high=max(ends.values()), low=min(ends.values()))
        bar.update(noise=rng.gauss(0, 1), driver=50 + 10 * driver)
    return bars


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driven")
    config = write_config(folder / "a.ini", LEARNING | {"data.file": write_bars(folder / "bars.csv", driven_bars())})
    trainer("sweep", "--config", config, "--seeds", "1-2", "--out", folder / "sweep")
    return folder / "sweep"


def explained(source):
    return json.loads(trainer("explain", source, "--json").stdout)


def test_the_driver_comes_first_and_leans_short_as_it_rises(sweep):
    inputs = explained(sweep / "seed-1")["inputs"]
    importances = [each["importance"] for each in inputs]
    assert inputs[0]["name"] == "driver"
    assert importances == sorted(importances, reverse=True)
    assert sum(importances) == pytest.approx(1)
    values, leans, _ = zip(*inputs[0]["lean"], strict=True)
    assert values == pytest.approx([37.2, 44.8, 50, 55.2, 62.8], abs=3)  # percentiles, in the user's units
    assert list(leans) == sorted(leans, reverse=True)
    assert "short as it rises" in trainer("explain", sweep / "seed-1").stdout.splitlines()[1]


def test_a_policy_s_file_gives_what_its_run_stored(sweep, tmp_path):
    assert explained(shutil.copy(sweep / "seed-1/best.h5", tmp_path)) == explained(sweep / "seed-1")


def test_a_sweep_says_how_many_agree(sweep):
    first = trainer("explain", sweep).stdout.splitlines()[1]
    assert first.startswith("driver")
    assert first.endswith("2 of 2 seeds, 1 of 1 folds")


def test_the_linear_rule_finds_the_driver_too(sweep):
    baselines = read_summary(sweep / "seed-1")["baselines"]
    assert baselines["linear"]["alpha_t"] > 3
    assert baselines["linear"]["costs"] > 0
    assert baselines["linear"]["trades"] == read_summary(sweep / "seed-2")["baselines"]["linear"]["trades"]


def test_the_simple_rules_are_chosen_without_the_test_range(tmp_path):
    """Its second half is turned upside down, and their trades in the first stay as they were."""
    found = []
    for name, sign in (("same", 1), ("other", -1)):
        bars = driven_bars()
        for bar in bars[5400:]:
            bar["driver"] = 50 + sign * (bar["driver"] - 50)
            bar |= {key: bars[5399]["close"] * (bar[key] / bars[5399]["close"]) ** sign for key in ("open", "close")}
            bar |= {"high": max(bar["open"], bar["close"]), "low": min(bar["open"], bar["close"])}
        train(tmp_path / name, {"data.file": write_bars(tmp_path / "bars.csv", bars), "data.features": "noise, driver"})
        rows = [row for row in read_csv(tmp_path / name / "checks.csv") if row["series"] in ("linear", "momentum")]
        assert len(rows) == 800
        found.append(rows[:199] + rows[400:599])
    assert found[0] == found[1]
    assert any(float(row["return"]) for row in found[0])
