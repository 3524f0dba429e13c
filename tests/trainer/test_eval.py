"""trainer eval, and the figures of a backtest."""

import shutil
import sys

import h5py
import numpy as np
import pytest
from scipy import stats

from harness import random_bars, read_csv, read_summary, run, sets, shared, train, trainer, write_bars
from traded import BARS, SETTINGS, TEST_START, WARMUP, make_bars, stamp, traded_run


@pytest.fixture
def saved(tmp_path_factory):
    return traded_run(tmp_path_factory.getbasetemp())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def times(folder):
    return [row["time"] for row in read_csv(folder / "test_ledger.csv")]


@pytest.mark.parametrize("checkpoint", ["best.h5", "last.h5", "."])
def test_it_repeats_the_runs_test_to_the_bit(saved, out, checkpoint):
    done = trainer("eval", saved.folder / checkpoint, "--out", out)
    for name in ("test_ledger.csv", "trades.csv", "config.ini"):
        assert (out / name).read_bytes() == (saved.folder / name).read_bytes()
    assert read_summary(out)["baselines"]["buy_and_hold"] == read_summary(saved.folder)["baselines"]["buy_and_hold"]
    for key in ("test", "best_epoch", "validation_t", "data_hash"):
        assert read_summary(out)[key] == read_summary(saved.folder)[key]
    assert "buy-and-hold" in done.stdout
    assert "warning" not in done.stderr


@pytest.mark.gpu
def test_without_a_gpu_it_repeats_the_ledger_of_a_policy_trained_on_one(tmp_path, out):
    default_widths = {f"network.{key}": None for key in ("width", "aux_h1", "aux_h2", "aux_head")}  # for bf16
    train(tmp_path / "run", default_widths | {"run.device": "cuda"})
    trainer("eval", tmp_path / "run/best.h5", "--out", out, env={"CUDA_VISIBLE_DEVICES": ""})
    assert read_summary(out)["test"]["trades"] > 0
    assert (out / "test_ledger.csv").read_bytes() == (tmp_path / "run/test_ledger.csv").read_bytes()


def test_the_same_bars_in_another_file_have_the_same_test_range(saved, tmp_path, out):
    trainer("eval", saved.best, "--data", write_bars(tmp_path / "a, b.csv", saved.bars[::-1]), "--out", out)
    assert read_csv(out / "test_ledger.csv") == saved.ledger


def test_the_summary_follows_from_the_ledger(saved):
    test, ledger = read_summary(saved.folder)["test"], saved.ledger
    equity, units, market = (column(ledger, name) for name in ("equity", "units", "market_return"))
    returns = equity / np.append(1e5, equity[:-1]) - 1
    a_year = len(ledger) * 365.25 * 86400 / (saved.bars[-1]["time"] - saved.bars[TEST_START - 1]["time"])
    seconds = np.diff([bar["time"] for bar in saved.bars[TEST_START - 1 :]])
    benchmark = market - SETTINGS["market.funding_long"] / 100 * seconds / (365.25 * 86400)
    line, sharpe = stats.linregress(benchmark, returns), returns.mean() / returns.std(ddof=1)
    spread = 1 - stats.skew(returns) * sharpe + (stats.kurtosis(returns) + 2) / 4 * sharpe**2
    costs, traded = column(ledger, "cost").sum(), column(ledger, "traded").sum()
    expected = {
        "sharpe": sharpe * a_year**0.5,
        "sortino": returns.mean() / np.sqrt(np.mean(np.minimum(returns, 0) ** 2)) * a_year**0.5,
        "psr": stats.norm.cdf(sharpe * np.sqrt((len(returns) - 1) / spread)),
        "alpha": line.intercept * a_year,
        "alpha_t": line.intercept / line.intercept_stderr,
        "beta": line.slope,
        "break_even_bps": 1e4 * (equity[-1] - 1e5 + costs) / traded,
        "mean_exposure": np.mean(5 * units * column(ledger, "close") / equity),
        "time_short": np.mean(units < 0),
        "closing_cost": abs(units[-1]) * 0.015,
        "trades": np.sum((np.diff(np.sign(units), prepend=0) != 0) & (units != 0)),
    }
    assert {key: test[key] for key in expected} == pytest.approx(expected, rel=1e-9)
    assert np.prod(1 + market) == pytest.approx(saved.bars[-1]["close"] / 1.012 / saved.bars[TEST_START - 1]["close"])
    trades = read_csv(saved.folder / "trades.csv")
    assert len(trades) == test["trades"]
    assert column(trades, "pnl").sum() == pytest.approx(equity[-1] - 1e5)
    assert column(trades, "costs").sum() == pytest.approx(costs)


def test_the_referee_agrees_under_other_costs_on_another_range(saved, tmp_path, out):
    costs = sets({"market.cost_bps": 1, "market.commission": 0.2, "market.allow_short": "false"})
    trainer("eval", saved.best, *costs, "--from", stamp(saved.bars[700]), "--out", out)
    (tmp_path / "bars.csv").write_text(trainer("bars", saved.file).stdout)
    assert (
        "agree over 300 bars" in run(sys.executable, shared("referee/check_run.py"), out, tmp_path / "bars.csv").stdout
    )
    units = column(read_csv(out / "test_ledger.csv"), "units")
    assert units.min() == 0 < units.max()


def test_other_bars_are_traded_after_the_warm_up_and_never_look_ahead(saved, tmp_path, out):
    bars = [bar | {"time": bar["time"] + 400 * 86400} for bar in make_bars(seed=2)]
    done = trainer("eval", saved.best, "--data", write_bars(tmp_path / "new.csv", bars), "--out", out)
    assert times(out) == [stamp(bar) for bar in bars[WARMUP + 1 :]]
    assert "warning" not in done.stderr
    trainer("eval", saved.best, "--data", write_bars(tmp_path / "cut.csv", bars[:400]), "--out", tmp_path / "cut")
    assert read_csv(tmp_path / "cut/test_ledger.csv") == read_csv(out / "test_ledger.csv")[: 399 - WARMUP]


@pytest.mark.parametrize(
    ("begin", "end", "first", "last", "trained", "chosen"),
    [
        (590, 810, 590, 810, 10, 200),
        (799, None, 799, BARS, 0, 1),
        (None, 850, TEST_START, 850, 0, 0),
        (None, 300, WARMUP + 1, 300, 199, 0),
        (0, 200, WARMUP + 1, 200, 99, 0),
    ],
)
def test_from_and_to_choose_the_bars_and_seen_ones_are_warned_of(saved, out, begin, end, first, last, trained, chosen):
    flags = [
        word
        for flag, at in (("--from", begin), ("--to", end))
        if at is not None
        for word in (flag, stamp(saved.bars[at]))
    ]
    done = trainer("eval", saved.best, *flags, "--out", out)
    assert times(out) == [stamp(bar) for bar in saved.bars[first:last]]
    assert read_summary(out)["overlap"] == {"train": trained, "validation": chosen}
    assert ("trained on" in done.stderr, "chosen on" in done.stderr) == (trained > 0, chosen > 0)


def test_min_t_keeps_it_flat_and_undefined_figures_are_null(saved, out):
    trainer("eval", saved.best, "--set", "fold.min_t=1000", "--out", out)
    test = read_summary(out)["test"]
    assert {row["action"] for row in read_csv(out / "test_ledger.csv")} == {"flat"}
    assert (test["forced_flat"]["min_t"], test["sharpe"], test["break_even_bps"]) == (BARS - TEST_START, None, None)


def test_it_warns_of_bars_of_another_length_and_of_fees_that_add_up(tiny_run, tmp_path, out):
    hourly = write_bars(tmp_path / "hourly.csv", random_bars(600, seconds=3600))
    said = trainer("eval", tiny_run, "--data", hourly, "--set", "market.commission=1", "--out", out).stderr
    assert "3600 s apart" in said
    assert "market.cost_bps of 0.5 is charged too" in said


def test_a_policy_trained_for_use_on_a_file_that_then_grows_and_goes(tmp_path, out):
    bars, folder = random_bars(1500), tmp_path / "run"
    file = write_bars(tmp_path / "bars.csv", bars[:1400])
    train(folder, {"data.file": file, "fold.validation_end": "100%"})
    assert "no test range" in trainer("eval", folder, "--out", out, status=2).stderr
    write_bars(file, bars)
    assert "have changed" in trainer("eval", folder, "--from", stamp(bars[1400]), "--out", out).stderr
    assert len(times(out)) == 100
    file.unlink()
    assert "--data" in trainer("eval", folder, "--out", out, "--force", status=2).stderr
    assert len(times(out)) == 100


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "network.width=128"], "network.width"),
        (["--set", "isv.dd_floor=0.2"], "isv.dd_floor"),
        (["--set", "data.builtin_features=false"], "data.builtin_features"),
        (["--set", "data.features=mood,volume"], "data.features"),
        (["--set", "market.comission=1"], "market.commission"),
        (["--set", "data.warmup_bars=999"], "data.warmup_bars"),
        (["--from", "soon"], "--from"),
        (["--from", "2030-01-01"], "no bar"),
        (["--data", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(saved, out, flags, cause):
    assert cause in trainer("eval", saved.best, *flags, "--out", out, status=2).stderr
    assert not out.exists()


def test_only_force_overwrites_a_backtest_and_nothing_a_run(saved, tmp_path, out):
    trainer("eval", saved.best, "--out", out)
    assert "--force" in trainer("eval", saved.best, "--out", out, status=2).stderr
    trainer("eval", saved.best, "--to", stamp(saved.bars[810]), "--out", out, "--force")
    assert len(times(out)) == 10
    copy = shutil.copytree(saved.folder, tmp_path / "run")
    assert "training run" in trainer("eval", copy, "--out", copy, "--force", status=2).stderr


def test_best_h5_holds_what_the_manual_says(saved):
    with h5py.File(saved.best) as file:
        assert set(file) == {"weights", "isv", "policy"}
        policy, bars = file["policy"], saved.bars
        assert policy["settings"][()].decode() == (saved.folder / "config.ini").read_text()
        assert list(policy["train_times"]) == [bars[WARMUP]["time"], bars[599]["time"]]
        assert list(policy["test_times"]) == [bars[TEST_START]["time"], bars[-1]["time"]]
        assert policy["bar_seconds"][()] == 600
        assert policy["feature_mean"][0] == pytest.approx(np.mean([bar["mood"] for bar in bars[WARMUP - 2 : 598]]))
