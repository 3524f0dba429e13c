"""What each release stored opens whole and goes on, and its policies decide as they did. make_fixtures.py wrote it."""

import csv
import json
import shutil
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from make_fixtures import ACTS, ARCHIVES, BASKET_DATA, BASKET_SWEEP, EVALS, KEEP_EPOCH_SWEEP, SWEEP, split_feed

from folders import arrays, saved_step, stamps
from harness import ROOT, read_csv, read_summary, run, trainer

each_version = pytest.mark.parametrize("version", ARCHIVES)
DEFAULTS_OF_2 = "--set data.memory=false --set fold.min_t=none --set train.policy=sides"  # which have changed since


def cases(table):
    return [(version, name) for version in ARCHIVES for name, (since, *_) in table.items() if since <= version]


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for version, path in ARCHIVES.items():
        with tarfile.open(path) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder / str(version))
    return folder


@pytest.fixture
def stored(unpacked, version, tmp_path, monkeypatch):
    """A copy of that version's files, as the working directory."""
    monkeypatch.chdir(shutil.copytree(unpacked / str(version), tmp_path / "stored"))
    return tmp_path / "stored"


def command(words, **options):
    return trainer(*words.split(), **options)


def assert_same_table(found, released, version):
    """To the byte. Version 2 added columns at the end of version 1's."""
    found, released = found.splitlines(keepends=True), released.splitlines(keepends=True)
    if version == 1:
        columns = released[0].count(",") + 1
        found = [",".join(line.rstrip("\n").split(",")[:columns]) + "\n" for line in found]
    assert found == released


def assert_same_books(folder, released, version):
    names = ["test_ledger.csv", "trades.csv"]
    names += ["portfolio.csv", "contributions.csv"] if (released / "portfolio.csv").exists() else []
    assert len(read_csv(released / "trades.csv")) > 3
    for name in names:
        assert_same_table((folder / name).read_bytes().decode(), (released / name).read_bytes().decode(), version)


def assert_same_answers(found, released, version, name):
    """Version 2 left out of the equity the fee for closing CC, which fell silent, though its backtest paid it."""
    if name != "deployed":
        assert_same_table(found, released, version)
        return
    command(f"eval deployed.h5 {BASKET_DATA} --from 2024-11-04 --out books --force")
    fee = float([row for row in read_csv(Path("books/test_ledger.csv")) if row["symbol"] == "CC"][-1]["cost"])
    new, old = (list(csv.DictReader(text.splitlines())) for text in (found, released))
    assert float(new[-1]["equity"]) == pytest.approx(float(read_csv(Path("books/portfolio.csv"))[-1]["equity"]), 1e-14)
    for now, then in zip(new, old, strict=True):
        if now["time"] >= "2025-01-27":
            assert float(now.pop("equity")) == pytest.approx(float(then.pop("equity")) - fee, rel=1e-14)
        assert now == then


def manifest(sweep):
    return json.loads((sweep / "sweep.json").read_text())


def report(folder):
    run(sys.executable, ROOT / "scripts/report.py", folder, "--no-html")
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize(("version", "name"), cases(EVALS))
def test_eval_gives_the_release_s_books(stored, version, name):
    command(f"eval {EVALS[name][1]} --out again")
    assert_same_books(stored / "again", stored / "evals" / name, version)


@pytest.mark.parametrize(
    ("version", "policy", "books"),
    [
        *((version, "finished --set data.file=bars.csv", "finished") for version in ARCHIVES),
        (2, f"basket/fold-1/seed-2 {BASKET_DATA}", "basket/fold-1/seed-2"),
        (2, f"basket {BASKET_DATA}", "basket/ensemble"),
    ],
)
def test_eval_gives_the_books_that_training_left(stored, version, policy, books):
    command(f"eval {policy} --out again")
    assert_same_books(stored / "again", stored / books, version)


@pytest.mark.parametrize(("version", "name"), cases(ACTS))
def test_act_gives_the_release_s_answers_afresh_and_from_its_state(stored, version, name):
    _, words, feed = ACTS[name]
    released = (stored / f"acts/{name}.csv").read_text()
    assert len({row["units"] for row in csv.DictReader(released.splitlines())}) > 3
    assert_same_answers(command(f"act {words}", input=(stored / feed).read_text()).stdout, released, version, name)

    later = split_feed(stored / feed, released)[1]
    header, *answers = released.splitlines(keepends=True)
    done = command(f"act {words} --state acts/{name}.h5", input=later)
    assert_same_answers(done.stdout, header + "".join(answers[1 - later.count("\n") :]), version, name)


@pytest.mark.parametrize("version", [2])
def test_a_stored_label_stays_one_though_its_name_has_become_a_key(stored, version):
    labels = ["financing", "Cash Rate", "funding_interval", "benchmark", "risk.hedge"]
    with h5py.File(stored / "deployed.h5", "r+") as file:
        header, *rows = file["policy/instruments"][()].decode().splitlines()
        lines = ["\t".join([header, *labels]), *(row + "\tmargin\t50\tdaily\tSPX\tnone" for row in rows)]
        del file["policy/instruments"], file.attrs["checksum"]
        file["policy/instruments"] = np.bytes_("\n".join([*lines, ""]))
    command("eval deployed.h5 --set data.file=basket.csv --from 2024-12-01 --out again")
    assert read_csv(stored / "again/test_ledger.csv") == read_csv(stored / "evals/deployed/test_ledger.csv")
    assert set(labels) < set(read_csv(stored / "again/contributions.csv")[0])


@each_version
def test_every_policy_and_every_trace_opens(stored):
    for policy in [*stored.rglob("best.h5"), *stored.rglob("last.h5"), *stored.glob("deployed.h5")]:
        trainer("act", policy, input="time,symbol,open,high,low,close,volume,signal\n2026-01-05,AA,1,1,1,1,1,0\n")
    shown = json.loads(command("isv . --json").stdout)["runs"]
    assert len(shown) == len(list(stored.rglob("isv.csv")))


@pytest.mark.parametrize(
    ("version", "config", "folder"), [(1, "user.ini", "stopped"), (2, "basket.ini", "stopped_basket/fold-2/seed-2")]
)
def test_a_stopped_run_goes_on_to_its_end_with_its_own_settings_and_scaling(stored, version, config, folder):
    out = stored / folder
    with h5py.File(out / "last.h5") as file:
        assert file.attrs["format_version"] == version
    before, step, traced = arrays(out / "last.h5"), saved_step(out), read_csv(out / "metrics.csv")
    settings = [line for line in (out / "config.ini").read_text().splitlines() if line.startswith(("tau", "gamma"))]
    command(f"--config {config} --out {folder} --resume")
    after, summary, metrics = arrays(out / "last.h5"), read_summary(out), read_csv(out / "metrics.csv")
    assert 0 < summary["timings"]["first_step"] == step < saved_step(out)
    assert len(metrics) == summary["epochs"] == 6
    assert [{key: row[key] for key in traced[0]} for row in metrics[: len(traced)]] == traced
    assert set(settings) < set((out / "config.ini").read_text().splitlines())
    assert {name for name in before if not name.startswith("replay/")} <= set(after)  # version 2 packs the replay
    for name in ("policy/feature_mean", "policy/feature_deviation"):
        assert after[name] == before[name]
    command(f"isv {folder} --check")


@pytest.mark.parametrize("version", [2])
def test_a_stopped_sweep_goes_on_to_its_end(stored):
    sweep = stored / "stopped_basket"
    finished, step = stamps(sweep / "fold-1/seed-1"), saved_step(sweep / "fold-2/seed-2")
    command(f"{BASKET_SWEEP} --seeds 1-2 --out stopped_basket")
    assert [row["status"] for row in read_csv(sweep / "sweep.csv")] == ["done"] * 4
    assert stamps(sweep / "fold-1/seed-1") == finished
    assert read_summary(sweep / "fold-2/seed-2")["timings"]["first_step"] == step
    assert (report(sweep)["runs"], manifest(sweep)["earlier_trials"]) == (4, 0)


@pytest.mark.parametrize("version", [2])
def test_a_basket_s_sweep_that_has_moved_still_gets_its_ensemble(stored):
    command(f"{BASKET_SWEEP} --seeds 1-3 --out basket")
    assert read_summary(stored / "basket/ensemble")["test"]["trades"] > 3


@pytest.mark.parametrize("version", [1])
def test_a_new_seed_takes_the_scaling_of_the_seeds_that_it_will_trade_with(stored):
    older = shutil.copy(stored / "finished/best.h5", stored / "sweep/train.gamma=0.9/seed-2")  # of the same bars
    command(f"{SWEEP} --seeds 1-3 --out sweep")
    joined, fresh = (arrays(stored / f"sweep/train.gamma={gamma}/seed-3/best.h5") for gamma in (0.9, 0.95))
    for name in ("policy/feature_mean", "policy/feature_deviation"):
        assert arrays(older)[name] == joined[name] != fresh[name]


@pytest.mark.parametrize(
    ("version", "words", "folder", "trials"),
    [(1, SWEEP, "sweep", 2), (2, SWEEP, "sweep", 2), (2, BASKET_SWEEP, "basket", 1)],
)
def test_a_sweep_gains_a_seed_and_keeps_its_settings(stored, words, folder, trials):
    sweep, words = stored / folder, f"{words} --seeds 1-3 --out {folder}"
    before, rows = stamps(sweep), read_csv(sweep / "sweep.csv")
    assert "train.tau was 0.0" in command(f"{words} --set train.tau=0.5", status=2).stderr
    assert stamps(sweep) == before
    command(words)
    grown = read_csv(sweep / "sweep.csv")
    assert [{key: row[key] for key in rows[0]} for row in grown if row["seed"] != "3"] == rows
    assert [row["status"] for row in grown] == ["done"] * 6
    found = report(sweep)
    assert (found["runs"], found["missing"], found["trials"]) == (6, [], trials)


@pytest.mark.parametrize(("version", "as_2", "earlier"), [(1, True, 2), (2, True, 0), (2, False, 2)])
def test_training_a_sweep_afresh_adds_trials_only_where_the_settings_differ(stored, as_2, earlier):
    command(f"{SWEEP} {DEFAULTS_OF_2 * as_2} --seeds 1 --out sweep --force")
    assert manifest(stored / "sweep")["earlier_trials"] == earlier


@pytest.mark.parametrize("version", [2])
def test_a_grid_over_a_removed_key_goes_on_and_its_trials_stay_counted(stored):
    sweep, words = stored / "replaced", f"{KEEP_EPOCH_SWEEP} --out replaced --seeds 1-2"
    assert "train.keep_epoch" in command(f"{KEEP_EPOCH_SWEEP} --seeds 1 --out new", status=2).stderr
    assert "train.keep_epoch" in command(f"{words} --force", status=2).stderr
    assert "lowest" in command(words.replace("highest", "highest,lowest"), status=2).stderr
    command(words)
    assert [(row["folder"], row["status"]) for row in read_csv(sweep / "sweep.csv")] == [
        (f"train.keep_epoch={value}/seed-{seed}", "done") for value in ("latest", "highest") for seed in (1, 2)
    ]
    assert manifest(sweep)["earlier_trials"] == 2
    assert report(sweep)["trials"] == 4

    # All four that the folder has seen are told apart, and a return to one of them adds none.
    afresh = f"sweep --config user.ini {DEFAULTS_OF_2} --set run.epochs=1 --seeds 1 --out replaced --force"
    for change, earlier in [("train.gamma=0.9", 3), ("isv.kelly_wins=3", 3), ("run.seed=1", 3), ("train.tau=0.5", 4)]:
        command(f"{afresh} --set {change}")
        assert manifest(sweep)["earlier_trials"] == earlier, change


@pytest.mark.parametrize("version", [2])
def test_deploy_takes_a_stored_sweep(stored):
    assert "2 seeds as one policy" in command(f"deploy basket {BASKET_DATA} --out deployed.h5 --force").stdout


@pytest.mark.parametrize("version", [1])
def test_isv_shows_the_slots_that_it_had(stored):
    assert len(json.loads(command("isv finished --json --check").stdout)["runs"][0]["slots"]) == 16
    assert "had no such slot" in command("isv finished --slot learning_rate").stdout


@each_version
def test_the_report_reads_a_run_and_a_sweep(stored):
    assert report(stored / "finished")["runs"] == 1
    found, rows = report(stored / "sweep"), read_csv(stored / "sweep/sweep.csv")
    assert (found["runs"], found["missing"], found["trials"], found["edge"]) == (4, [], 2, False)
    for entry in found["configurations"]:
        returns = [float(row["total_return"]) for row in rows if row["train.gamma"] == entry["grid"]["train.gamma"]]
        assert entry["total_return"] == pytest.approx(sum(returns) / 2, abs=1e-4)
