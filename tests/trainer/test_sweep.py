"""trainer sweep: each run is the run it would be alone, and the folder always tells what is left to do."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from folders import CPU, arrays, contents, each_back_end, epochs_traced, running, stamps, wait_until
from harness import random_bars, read_csv, read_summary, train, trainer, write_bars, write_config


def command(out, changes, *flags):
    return ["sweep", "--config", write_config(out.with_suffix(".ini"), changes), "--out", out, *flags]


def sweep(out, changes, *flags, **options):
    return trainer(*command(out, changes, *flags), **options)


def manifest(out):
    return json.loads((out / "sweep.json").read_text())


def all_contents(out):
    return {run["folder"]: contents(out / run["folder"]) for run in manifest(out)["runs"]}


def statuses(out):
    return {row["folder"]: row["status"] for row in read_csv(out / "sweep.csv")}


@each_back_end
def test_a_run_has_the_same_bits_alone_or_in_any_shard(tmp_path, back_end):
    settings = back_end | {"fold.count": 2, "train.envs": 40, "train.steps_per_epoch": 8}
    flags = ["--seeds", "3,1", "--grid", "train.gamma=0.50,95%"]
    unsharded, shards = tmp_path / "unsharded", tmp_path / "shards"
    sweep(unsharded, settings, *flags)
    expected = all_contents(unsharded)
    assert list(expected) == [f"train.gamma={g}/fold-{k}/seed-{s}" for g in (0.5, 0.95) for k in (1, 2) for s in (1, 3)]
    assert len({run["summary.json"]["weights_hash"] for run in expected.values()}) == 8
    assert read_summary(unsharded / "train.gamma=0.5/fold-1/seed-1")["timings"]["batch_runs"] == 8

    words = command(shards, settings, *flags)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda shard: trainer(*words, "--shard", f"{shard}/3"), (1, 2, 3)))
    assert all_contents(shards) == expected
    assert (shards / "sweep.csv").read_text() == (unsharded / "sweep.csv").read_text()

    for run in manifest(unsharded)["runs"][:: 1 if back_end == CPU else 5]:
        alone = settings | run["grid"] | {"run.seed": run["seed"], "fold.index": run["fold"]}
        train(tmp_path / "alone", alone, "--force")
        assert contents(tmp_path / "alone") == expected[run["folder"]]


def test_a_grid_may_span_markets_and_shapes(tmp_path):
    out = tmp_path / "a 'sweep'"
    grid = {"train.envs": ["8", "24"], "data.synthetic": ["trend", "null"], "market.funding_long": ["-1"]}
    sweep(out, {}, "--seeds", "1", *(f"--grid={key}={','.join(values)}" for key, values in grid.items()))
    assert manifest(out)["grid"] == grid
    for row in read_csv(out / "sweep.csv"):
        assert row["folder"] == f"train.envs={row['train.envs']}/data.synthetic={row['data.synthetic']}/seed-1"
        train(tmp_path / "alone", {key: row[key] for key in grid}, "--force")
        assert contents(tmp_path / "alone") == contents(out / row["folder"])
        summary = read_summary(tmp_path / "alone")
        assert (row["status"], row["weights_hash"]) == ("done", summary["weights_hash"])
        assert float(row["total_return"]) == summary["test"]["total_return"]
        assert float(row["validation_t"]) == summary["validation_t"]


def test_grid_values_may_be_paths_and_lists(tmp_path):
    deep = tmp_path / ("long name " * 20)
    deep.mkdir()
    bars = [bar | {"a": index % 7, "b": index % 5} for index, bar in enumerate(random_bars(1500))]
    files = [write_bars(folder / "bars.csv", bars) for folder in (tmp_path, deep)]
    grids = ["--grid", f"data.file={files[0]},{files[1]}", "--grid", 'data.features="a,b",b']
    sweep(tmp_path / "sweep", {"data.file": files[0], "run.epochs": 1}, "--seeds", "1", *grids)
    runs = manifest(tmp_path / "sweep")["runs"]
    assert [run["folder"].count("/") for run in runs] == [2] * 4
    inputs = [arrays(tmp_path / "sweep" / run["folder"] / "best.h5")["weights/encoder.w"][0][0] for run in runs]
    assert inputs == [80, 76, 80, 76]


def test_running_again_does_only_what_is_missing(tmp_path):
    out = tmp_path / "sweep"
    sweep(out, {}, "--seeds", "1-3", "--shard", "1/2")
    assert statuses(out) == {"seed-1": "done", "seed-2": "missing", "seed-3": "done"}
    (out / "seed-3/last.h5").unlink()
    before = stamps(out / "seed-1"), stamps(out / "seed-3")
    assert "2 of the sweep's 4" in sweep(out, {}, "--seeds", "1-4", "--dry-run").stdout
    sweep(out, {}, "--seeds", "1-4")
    assert list(statuses(out).values()) == ["done"] * 4
    assert (stamps(out / "seed-1"), stamps(out / "seed-3")) == before

    before = stamps(out)
    assert "seed-4" in sweep(out, {}, "--seeds", "1-3", status=2).stderr
    assert "train.tau" in sweep(out, {"train.tau": 0.5}, "--seeds", "1-4", status=2).stderr
    assert stamps(out) == before
    sweep(out, {"train.tau": 0.5}, "--seeds", "1", "--force")
    assert statuses(out) == {"seed-1": "done"}


@each_back_end
def test_runs_that_stand_at_different_steps_all_finish(tmp_path, back_end):
    out, settings = tmp_path / "sweep", back_end | {"run.epochs": 6 if back_end == CPU else 300}
    sweep(tmp_path / "unbroken", settings, "--seeds", "1-4")
    with running(*command(out, settings, "--seeds", "1-2")) as process:
        wait_until(lambda: epochs_traced(out / "seed-2") > 0, process)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert statuses(out) == {"seed-1": "missing", "seed-2": "missing"}
    train(tmp_path / "short", back_end | {"run.seed": 3})
    shutil.move(tmp_path / "short", out / "seed-3")
    sweep(out, settings, "--seeds", "1-4")
    assert [read_summary(out / f"seed-{seed}")["timings"]["first_step"] > 0 for seed in (1, 2, 3, 4)] == [1, 1, 1, 0]
    assert all_contents(out) == all_contents(tmp_path / "unbroken")


@each_back_end
def test_a_fault_is_recorded_and_spoils_no_other_run(tmp_path, back_end):
    out, flags = tmp_path / "sweep", ["--seeds", "1", "--grid", "train.learning_rate=1e30,0.0003"]
    assert "is not finite at step" in sweep(out, back_end, *flags, status=1).stdout
    failed, sound = read_csv(out / "sweep.csv")
    assert (failed["status"], sound["status"]) == ("failed", "done")
    assert failed["fault"] + "\n" == (out / failed["folder"] / "fault.txt").read_text()
    train(tmp_path / "alone", back_end | {"train.learning_rate": 0.0003})
    assert contents(out / sound["folder"]) == contents(tmp_path / "alone")
    before = stamps(out / failed["folder"])
    sweep(out, back_end, *flags, status=1)
    assert stamps(out / failed["folder"]) == before


@pytest.mark.parametrize("window", ["expanding", "rolling"])
def test_no_fold_depends_on_its_test_bars_or_later_ones(tmp_path, window):
    def chosen(splice):
        """For each fold: its last and its best weights, its ISV trace and its first test bar."""
        out = tmp_path / f"from-{splice}"
        data = write_bars(out.with_suffix(".csv"), random_bars(3000)[:splice] + random_bars(3000, seed=2)[splice:])
        fold = {"fold.count": 3, "fold.window": window, "fold.embargo_bars": 10}
        sweep(out, {"data.file": data, "train.envs": 64, "train.steps_per_epoch": 8} | fold, "--seeds", "1")
        folds = [out / f"fold-{k}/seed-1" for k in (1, 2, 3)]
        policies = [{k: v for k, v in arrays(run / "best.h5").items() if not k.startswith("policy/")} for run in folds]
        traces = [(run / "isv.csv").read_text() + (run / "metrics.csv").read_text() for run in folds]
        summaries = [read_summary(run) for run in folds]
        hashes = [summary["weights_hash"] for summary in summaries]
        return list(zip(hashes, policies, traces, strict=True)), [s["ranges"]["test"]["begin"] for s in summaries]

    unspliced, test_begins = chosen(3000)
    for fold, begin in enumerate(test_begins, 1):
        spliced, _ = chosen(begin)
        assert [a == b for a, b in zip(spliced, unspliced, strict=True)] == [k <= fold for k in (1, 2, 3)]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        *((["--seeds", seeds], "--seeds") for seeds in ("4-1", "1,,2", "1-", "x", "1.5", "1,1", "0-99999999")),
        *((["--seeds", "1", "--shard", shard], "from 1 to N") for shard in ("0/2", "3/2", "1", "1/2x")),
        (["--seeds", "1", "--grid", "train.gama=1"], "train.gamma"),
        (["--seeds", "1", "--grid", "train.gamma"], "section.key=a,b"),
        (["--seeds", "1", "--grid", "train.gamma=0.5,7"], "train.gamma"),
        (["--seeds", "1", "--grid", "train.gamma=0.5,0.50"], "twice"),
        (["--seeds", "1", "--grid", "train.tau=0.5", "--grid", "train.tau=1"], "already"),
        (["--seeds", "1", "--grid", "run.seed=1,2"], "--seeds"),
        (["--seeds", "1", "--grid", "fold.count=1,2"], "--set"),
        (["--seeds", "1", "--grid", "data.bars=4000,100"], "data.bars=100"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(tmp_path, flags, said):
    assert said in sweep(tmp_path / "sweep", {}, *flags, status=2).stderr
    assert not (tmp_path / "sweep").exists()


def test_a_run_and_a_sweep_never_share_a_folder(tmp_path, tiny_run):
    sweep(tmp_path / "sweep", {}, "--seeds", "1")
    assert "holds a sweep" in train(tmp_path / "sweep", {}, "--force", status=2).stderr
    assert "holds a sweep" in trainer("eval", tiny_run, "--out", tmp_path / "sweep", status=2).stderr
    train(tmp_path / "run")
    assert "holds a single run" in sweep(tmp_path / "run", {}, "--seeds", "1", status=2).stderr


def test_a_quote_within_a_grid_value_joins_nothing(tmp_path):
    files = [str(write_bars(tmp_path / name, random_bars(3000))) for name in ('5".csv', "b.csv")]
    sweep(tmp_path / "sweep", {"data.file": files[1]}, "--seeds", "1", "--grid", "data.file=" + ",".join(files))
    assert manifest(tmp_path / "sweep")["grid"] == {"data.file": files}
