"""A sweep's winner as one policy: in act, and through trainer deploy."""

import csv
import json

import h5py
import pytest

from feeds import assert_repeats
from harness import random_bars, read_csv, trainer, write_bars, write_config

BARS = random_bars(1100, sigma=2e-3)
SEEDS = (1, 2, 3)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy")
    changes = {"data.file": write_bars(folder / "bars.csv", BARS[:1000]), "data.warmup_bars": 50, "fold.count": 2}
    grid = ["--grid", "train.gamma=0.5,0.9", "--seeds", "1-3", "--set", "run.epochs=1"]
    trainer("sweep", "--config", write_config(folder / "a.ini", changes), *grid, "--out", folder / "sweep")
    return folder / "sweep"


def winning_gamma(sweep):
    return json.loads((sweep / "ranking.json").read_text())["configurations"][0]["grid"]["train.gamma"]


def answers(policy, sweep, *flags):
    bars = sweep.with_name("bars.csv").read_text()
    return trainer("act", policy, *flags, input=bars).stdout.splitlines()


def test_act_trades_the_latest_folds_ensemble_as_its_backtest_does(sweep):
    start = read_csv(next(sweep.glob("*/fold-2/seed-1/test_ledger.csv")))[0]["time"]
    trainer("eval", sweep, "--from", start, "--out", sweep.with_name("latest"))
    assert_repeats(answers(sweep, sweep)[1:], read_csv(sweep.with_name("latest") / "test_ledger.csv"))


def test_the_sweep_s_own_ensemble_trades_every_fold_through_one_account(sweep):
    trainer("eval", sweep, "--out", sweep.with_name("whole"))
    ledger = read_csv(sweep / "ensemble/test_ledger.csv")
    assert ledger == read_csv(sweep.with_name("whole") / "test_ledger.csv")
    folds = sorted(sweep.glob("train.gamma=0.5/fold-*/seed-1/test_ledger.csv"))
    assert [row["time"] for row in ledger] == [row["time"] for fold in folds for row in read_csv(fold)]


def test_the_values_are_the_mean_of_the_seeds_and_agreement_counts_their_sides(sweep):
    runs = [sweep / f"train.gamma={winning_gamma(sweep)}/fold-2/seed-{seed}" for seed in SEEDS]
    together, *alone = [next(csv.DictReader(answers(policy, sweep, "--values"))) for policy in (sweep, *runs)]
    for name in ("value_short", "value_flat", "value_long", "value_hold"):
        # The seeds observe a size that follows from their own ISVs, and the ensemble one from the mean ISV.
        assert float(together[name]) == pytest.approx(sum(float(row[name]) for row in alone) / 3, abs=0.02)
    sides = [(float(row["units"]) > 0) - (float(row["units"]) < 0) for row in (together, *alone)]
    assert float(together["agreement"]) == sides[1:].count(sides[0]) / 3


def test_deploy_trains_the_winner_up_to_the_last_bar_and_leaves_one_file(sweep, tmp_path):
    newer, out = write_bars(tmp_path / "newer.csv", BARS), tmp_path / "live/policy.h5"
    trainer("deploy", sweep, "--data", newer, "--out", out)
    assert list(out.parent.iterdir()) == [out]
    with h5py.File(out) as file:
        assert tuple(file["policy/seeds"]) == SEEDS
        assert list(file["policy/validation_times"]) == [BARS[900]["time"], BARS[-1]["time"]]
        assert list(file["policy/train_times"]) == [BARS[50]["time"], BARS[899]["time"]]
        assert f"gamma = {winning_gamma(sweep)}\n" in file["policy/settings"][()].decode()
    assert len(trainer("act", out, input=newer.read_text()).stdout.splitlines()) == 2

    first = out.read_bytes()
    assert "--force" in trainer("deploy", sweep, "--out", out, status=2).stderr
    trainer("deploy", sweep, "--data", newer, "--out", out, "--force")
    assert out.read_bytes() == first


def test_deploy_replaces_nothing_that_it_did_not_write(sweep):
    for file in (sweep.with_name("bars.csv"), next(sweep.rglob("best.h5"))):
        before = file.read_bytes()
        assert "did not write" in trainer("deploy", sweep, "--out", file, "--force", status=2).stderr
        assert file.read_bytes() == before
