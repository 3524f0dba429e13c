"""The policy `sizes` as a user meets it: what it learns, and a ladder of networks that is one run."""

import json
import signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from folders import CUDA_BF16, CUDA_FP32, FILES, arrays, each_back_end, epochs_traced, running, saved_step, wait_until
from harness import START, read_csv, read_summary, train, trainer, write_config
from stock_panel import DAY, days_of, make_panel, model_of, settings_for, show, wide, with_comings_and_goings

BARS = with_comings_and_goings(make_panel(stocks=10, edge=0.25))
TRAIN_END, TEST_START = 240, 330  # days; a new year starts on day 366
LEARNING = {
    "fold.train_end": START + TRAIN_END * DAY,
    "fold.validation_end": START + TEST_START * DAY,
    "fold.min_t": "auto",
    "train.envs": 8,
    "train.learning_rate": 0.01,
    "train.tau": 0.2,
}
PRICES = ["open", "high", "low", "close"]
RESULTS = ["test_ledger.csv", "portfolio.csv", "checks.csv", "metrics.csv", "isv.csv", "explain.json"]


def trained(folder, bars, changes=None):
    settings = settings_for(folder, bars) | LEARNING | (changes or {})
    train(folder / "run", settings)
    return SimpleNamespace(folder=folder / "run", settings=settings, summary=read_summary(folder / "run"))


def results(out):
    """With every array of the state but the settings, which name the threads and the device."""
    return {name: (out / name).read_text() for name in RESULTS} | arrays(out / "last.h5") | {"policy/settings": None}


@pytest.fixture(scope="module")
def ladder(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("ladder"), BARS)


@pytest.fixture(scope="module")
def values(ladder, tmp_path_factory):
    return wide(show("values", tmp_path_factory.mktemp("values"), ladder.settings, ladder.folder))


def test_it_learns_an_edge_between_stocks_and_earns_it_without_beta(ladder):
    summary = ladder.summary
    assert (summary["policy"], summary["hedged"], summary["validation_edge"]) == ("sizes", True, True)
    assert summary["test"]["alpha_t"] > 4
    assert abs(summary["test"]["beta"]) < 0.1
    assert summary["test"]["volatility"] == pytest.approx(0.1, rel=0.3)
    assert summary["baselines"]["linear"]["alpha_t"] > 4
    assert abs(summary["baselines"]["linear"]["beta"]) < 0.1


def test_the_ladder_is_one_run_and_a_column_with_its_memory_one_input(ladder):
    others = {"portfolio.csv", "contributions.csv", "slots.json", ".lock"}
    assert {path.name for path in ladder.folder.iterdir()} == FILES | others
    assert len(read_csv(ladder.folder / "metrics.csv")) == ladder.summary["epochs"]
    encoders = [value for name, value in arrays(ladder.folder / "best.h5").items() if name.endswith("/encoder.w")]
    assert len(set(encoders)) == len(ladder.summary["ladder"]) > 1
    assert {shape for shape, _ in encoders} == {(64 + 4, 64)}
    names = [each["name"] for each in json.loads((ladder.folder / "explain.json").read_text())["inputs"]]
    assert (names[0], len(names), len(set(names))) == ("x", 64 + 1, 64 + 1)


def moves_until(model, end):
    """Hedged, and 0 where they would end on that day or later."""
    return model.z.clip(-6, 6).fillna(0).mul(np.arange(len(model.z)) < end - 2, axis=0).where(model.member)


def correlation(first, second):
    return (first * second).sum().sum() / np.sqrt((first**2).sum().sum() * (second**2).sum().sum())


def test_pandas_recomputes_the_weighing_on_validation(ladder, values):
    model, closes, rungs = model_of(BARS), slice(TRAIN_END - 1, TEST_START), ladder.summary["ladder"]
    moves = moves_until(model, TEST_START)[closes]
    earned = sum(0.9**ahead * moves.shift(-ahead).fillna(0) for ahead in range(len(moves))).where(moves.notna())
    own = [getattr(values, f"rung{rung}") for rung in range(len(rungs))]
    wanted = [correlation(model.hedged(value)[closes], earned) for value in own]
    assert [rung["correlation"] for rung in rungs] == pytest.approx(wanted, abs=1e-5)
    weights = [rung["weight"] for rung in rungs]
    assert min(weights) >= 0 < weights[np.argmax(wanted)]
    np.testing.assert_allclose(values.value, sum(map(np.multiply, weights, own)), atol=1e-5)
    value = model.hedged(values.value)[closes]
    assert (value * earned).sum().sum() == pytest.approx((value**2).sum().sum(), rel=1e-4), "the value's true scale"
    gains = (value * moves).sum(axis=1)
    assert ladder.summary["validation_t"] == pytest.approx(gains.mean() / gains.sem(ddof=0), rel=1e-4)


def test_pandas_recomputes_the_forecasts_by_year(ladder, values):
    model, forecasts = model_of(BARS), ladder.summary["forecasts"]
    moves, value = moves_until(model, len(model.z)), model.hedged(values.value)
    year = pd.to_datetime(value.index + DAY, unit="s").year  # of the bar that a decision is for
    ledger = pd.read_csv(ladder.folder / "portfolio.csv", parse_dates=["time"], index_col="time")
    returns = ledger["equity"] / ledger["equity"].shift(fill_value=ladder.summary["test"]["capital"]) - 1
    assert [found["year"] for found in forecasts["years"]] == [2024, 2025]
    for found in forecasts["years"]:
        own = value[TEST_START - 1 : -1][year[TEST_START - 1 : -1] == found["year"]]
        assert found["bars"] == own.count().sum()
        later = [moves.shift(1 - ahead).loc[own.index].where(own.notna()) for ahead in forecasts["bars_ahead"]]
        assert found["correlations"] == pytest.approx([correlation(own, move) for move in later], abs=1e-5)
        fifth = (5 * (own.rank(axis=1) - 0.5)).floordiv(own.count(axis=1), axis=0).stack()
        gains = (1e4 * moves * model.sigma).loc[own.index].stack()
        assert found["fifths_bps"] == pytest.approx(list(gains.groupby(fifth).mean()), abs=1e-3)
        whole = returns[returns.index.year == found["year"]].sum()
        assert found["long_return"] + found["short_return"] == pytest.approx(whole)


def test_nothing_after_training_or_outside_the_universe_reaches_a_network(ladder, tmp_path):
    bars = BARS.copy()
    unseen = (bars["time"] >= START + TRAIN_END * DAY) | days_of(bars, "S02", 202)  # it is sold at the open of 201
    bars.loc[unseen, [*PRICES, "x"]] = bars.loc[unseen, [*PRICES, "x"]].mul(1 + bars["x"] / 20, axis=0)
    other = trained(tmp_path, bars).summary
    assert other["validation_t"] != ladder.summary["validation_t"]
    assert other["weights_hash"] == ladder.summary["weights_hash"]


def test_nothing_of_the_test_range_reaches_the_policy(ladder, tmp_path):
    bars = BARS.copy()
    unseen = bars["time"] >= START + TEST_START * DAY
    bars.loc[unseen, PRICES] = bars.loc[unseen, PRICES].mul(1 + bars["x"] / 20, axis=0)
    other, own = arrays(trained(tmp_path, bars).folder / "best.h5"), arrays(ladder.folder / "best.h5")
    assert {name for name in own if own[name] != other[name]} == {"policy/data_hash", "policy/settings"}


@each_back_end
def test_a_stopped_run_resumes_on_other_threads_to_the_same_bits(tmp_path, back_end):
    """A GPU has whole epochs enqueued, so only a CPU can be stopped within one."""
    on_cpu, steps = back_end["run.device"] == "cpu", 24
    length = {"train.steps_per_epoch": steps, "run.epochs": 7 if on_cpu else 150}
    settings = settings_for(tmp_path, BARS) | LEARNING | back_end | length
    out, config = tmp_path / "stopped", write_config(tmp_path / "stopped.ini", settings)
    step = 0
    while step == 0 or (on_cpu and step % steps == 0):
        with running("--config", config, "--out", out, "--resume") as process:
            wait_until(lambda step=step: epochs_traced(out) > step // steps, process)
            process.terminate()
            assert process.wait() == 128 + signal.SIGTERM
        step = saved_step(out)
    train(out, settings | {"run.threads": 2}, "--resume")
    train(tmp_path / "whole", settings)
    assert read_summary(out)["timings"]["first_step"] == step
    assert results(out) == results(tmp_path / "whole")


def test_a_sweep_s_seed_is_the_lone_run_and_eval_repeats_it(ladder, tmp_path):
    config = write_config(tmp_path / "sweep.ini", ladder.settings)
    trainer("sweep", "--config", config, "--seeds", "0-1", "--out", tmp_path / "sweep")
    assert results(tmp_path / "sweep/seed-1") == results(ladder.folder)
    assert read_summary(tmp_path / "sweep/seed-0")["weights_hash"] != ladder.summary["weights_hash"]
    for name in ("best.h5", "last.h5"):
        trainer("eval", ladder.folder / name, "--out", tmp_path / name)
        assert (tmp_path / name / "test_ledger.csv").read_text() == (ladder.folder / "test_ledger.csv").read_text()


@pytest.mark.gpu
def test_fp32_on_the_gpu_is_the_cpu_s_ladder(ladder, tmp_path):
    assert results(trained(tmp_path, BARS, CUDA_FP32).folder) == results(ladder.folder)


@pytest.mark.gpu
def test_bf16_repeats_alone_and_in_a_sweep_and_learns_the_edge(tmp_path):
    lone = trained(tmp_path, BARS, CUDA_BF16)
    config = write_config(tmp_path / "sweep.ini", lone.settings)
    trainer("sweep", "--config", config, "--seeds", "0-2", "--out", tmp_path / "sweep")
    assert results(tmp_path / "sweep/seed-1") == results(lone.folder)
    assert (lone.summary["precision"], lone.summary["test"]["alpha_t"] > 4) == ("bf16", True)
