"""A folder holds one experiment: what goes on keeps its settings, shards agree, and replaced trials stay counted."""

import itertools
import json

import pytest

from folders import contents, epochs_traced, running, stamps, wait_until
from harness import random_bars, read_csv, read_summary, train, trainer, write_bars, write_config

SHORT = {"run.epochs": 1, "train.steps_per_epoch": 4, "data.bars": 1500}


def sweep(out, changes, *flags, **options):
    config = write_config(out.with_suffix(".ini"), SHORT | changes)
    return trainer("sweep", "--config", config, "--out", out, *flags, **options)


def statuses(out):
    return [row["status"] for row in read_csv(out / "sweep.csv")]


def earlier_trials(out):
    return json.loads((out / "sweep.json").read_text())["earlier_trials"]


def test_a_resumed_run_keeps_the_keys_that_its_config_does_not_name(tmp_path):
    named = {"train.tau": 0.1, "market.commission": 0.01, "isv.dd_floor": 0.2}
    train(tmp_path / "unbroken", SHORT | named | {"run.epochs": 2})
    train(tmp_path / "run", SHORT | named)
    train(tmp_path / "run", SHORT | {"run.epochs": 2}, "--resume")
    assert contents(tmp_path / "run") == contents(tmp_path / "unbroken")
    assert read_summary(tmp_path / "run")["changed_settings"].items() >= {k: str(v) for k, v in named.items()}.items()


def test_shards_must_agree_and_new_runs_take_the_stored_settings(tmp_path):
    out = tmp_path / "sweep"
    sweep(out, {"train.tau": 0.1, "fold.count": 2}, "--seeds", "1", "--shard", "1/2")
    before = stamps(out)
    said = sweep(out, {"train.tau": 0.2}, "--seeds", "1", "--shard", "2/2", status=2).stderr
    assert "train.tau was 0.1 and is now 0.2" in said
    assert stamps(out) == before
    sweep(out, {}, "--seeds", "1", "--shard", "2/2")
    assert read_summary(out / "fold-2/seed-1")["changed_settings"]["train.tau"] == "0.1"

    sweep(out, {"run.epochs": 2}, "--seeds", "1", "--shard", "1/2")
    assert statuses(out) == ["done", "missing"]
    sweep(out, {"train.tau": 0.2, "fold.count": 2}, "--seeds", "1", "--shard", "2/2", "--force")
    assert statuses(out) == ["missing", "done"]
    assert not (out / "fold-1/seed-1/summary.json").exists()


def test_shards_must_read_the_same_bars(tmp_path):
    out, file = tmp_path / "sweep", tmp_path / "bars.csv"
    sweep(out, {"data.file": write_bars(file, random_bars(1500))}, "--seeds", "1-2", "--shard", "1/2")
    other = {"data.file": write_bars(file, random_bars(1500, seed=2))}
    assert "data has changed" in sweep(out, other, "--seeds", "1-2", "--shard", "2/2", status=2).stderr


def test_force_keeps_count_of_what_was_tried_and_removes_the_report(tmp_path):
    out = tmp_path / "sweep"
    sweep(out, {}, "--seeds", "1", "--grid", "train.gamma=0.8,0.9")
    (out / "report.json").write_text('{\n  "format": "isv-trainer-report"\n}')
    (out / "report.html").write_text("<html>mine</html>")
    counted = []
    for values in ("0.8,0.9", "0.7", "0.6", "0.8,0.7"):
        sweep(out, {}, "--seeds", "1", "--grid", f"train.gamma={values}", "--force")
        counted.append(earlier_trials(out))
    assert counted == [0, 2, 3, 2]
    assert not (out / "report.json").exists()
    assert (out / "report.html").exists()
    sweep(out, {}, "--seeds", "1", "--grid", "train.gamma=0.8,0.7,0.5")
    assert earlier_trials(out) == 2


def test_a_live_sweep_can_be_planned_but_not_forced(tmp_path):
    out, endless = tmp_path / "sweep", {"run.epochs": 1_000_000}
    config = write_config(tmp_path / "live.ini", SHORT | endless)
    with running("sweep", "--config", config, "--seeds", "1", "--out", out) as process:
        wait_until(lambda: epochs_traced(out / "seed-1") > 0, process)
        manifest = (out / "sweep.json").read_text()
        assert "Runs to train: 1" in sweep(out, endless, "--seeds", "1", "--dry-run").stdout
        assert "in use by another process" in sweep(out, {}, "--seeds", "1", "--force", status=2).stderr
        assert (out / "sweep.json").read_text() == manifest


def test_a_leak_is_stored_shown_and_cleared_without_training_again(tmp_path):
    bars = random_bars(1501)
    bars = [bar | {"peek": later["close"] / bar["close"] - 1} for bar, later in itertools.pairwise(bars)]
    settings = {"data.file": write_bars(tmp_path / "leaky.csv", bars), "data.features": "peek"}
    assert "'peek' looks like a leak" in train(tmp_path / "run", SHORT | settings).stdout
    summary = read_summary(tmp_path / "run")
    assert [(leak["column"], leak["last_bar"]) for leak in summary["leaks"]] == [("peek", 1)]
    assert [summary["data"][key] for key in ("name", "bars", "from")] == ["leaky.csv", 1500, "2024-01-01T00:00:00Z"]

    out = tmp_path / "sweep"
    sweep(out, settings, "--seeds", "1")
    before = stamps(out)
    sweep(out, settings | {"data.cleared_features": "peek"}, "--seeds", "1")
    assert "cleared_features = peek" in (out / "seed-1/config.ini").read_text()
    assert stamps(out)[out / "seed-1/summary.json"] == before[out / "seed-1/summary.json"]


def test_a_grid_value_is_no_formula_in_the_table(tmp_path):
    bars = [bar | {"-2+3": index % 7} for index, bar in enumerate(random_bars(1500))]
    settings = {"data.file": write_bars(tmp_path / "bars.csv", bars)}
    sweep(tmp_path / "sweep", settings, "--seeds", "1", "--grid=data.features=-2+3", "--grid=market.funding_long=-2")
    [row] = read_csv(tmp_path / "sweep/sweep.csv")
    assert (row["data.features"], row["market.funding_long"]) == ("'-2+3", "-2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seeds", "1", "--grid", "train.tau=" + "".join(f"0.{n:04}1," for n in range(900)) + "7"], "up to 1"),
        (["--seeds", "".join(f"{n}," for n in range(900)) + "5"], "the seed 5 is given twice"),
    ],
    ids=["grid", "seeds"],
)
def test_a_long_list_s_error_ends_with_its_cause(tmp_path, flags, cause):
    assert cause in sweep(tmp_path / "sweep", {}, *flags, status=2).stderr
