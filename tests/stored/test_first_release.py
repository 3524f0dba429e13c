"""What the first release stored opens whole, and gives that release's results. make_fixtures.py wrote the files."""

import json
import os
import sys
import tarfile
from pathlib import Path

import h5py
import pytest
from make_fixtures import train_twice

from folders import FIRST_COLUMNS, first_columns, stamps
from harness import ROOT, read_csv, read_summary, run, trainer


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("first-release.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


def assert_same_run(folder, released):
    for name in FIRST_COLUMNS:
        assert first_columns(folder / name) == (released / name).read_bytes(), name
    for member in ("weights_hash", "data_hash", "ranges", "best_epoch", "validation_t"):
        assert read_summary(folder)[member] == read_summary(released)[member]


def test_a_stopped_run_resumes_to_the_same_bits_though_the_defaults_have_changed(stored):
    with h5py.File(stored / "stopped/last.h5") as file:
        assert file.attrs["format_version"] == 1
        step = file["state/step"][()]
    trainer("--config", "user.ini", "--out", "stopped", "--resume", cwd=stored)
    assert 0 < read_summary(stored / "stopped")["timings"]["first_step"] == step < 6 * 24
    assert_same_run(stored / "stopped", stored / "whole")
    observed = [int(row["learning_rate.n"]) > 0 for row in read_csv(stored / "stopped/isv.csv")]
    assert observed == [epoch > step // 24 for epoch in range(1, 7)]
    trainer("isv", stored / "stopped", "--check")


@pytest.mark.gpu
@pytest.mark.skipif("TRAINER_BEFORE" not in os.environ, reason="TRAINER_BEFORE does not name the first release")
def test_a_stopped_bf16_run_resumes_to_the_same_bits(tmp_path):
    """That release has bf16 at its default widths alone, where a checkpoint is too large to keep here."""
    config = "[run]\nepochs = 6\ndevice = cuda\nprecision = bf16\n[data]\nfile = bars.csv\nfeatures = signal\n"
    config += "[train]\nenvs = 45\nbatch = 270\nsteps_per_epoch = 3000\n"
    train_twice(Path(os.environ["TRAINER_BEFORE"]).resolve(), tmp_path, config)
    trainer("--config", "user.ini", "--out", "stopped", "--resume", cwd=tmp_path)
    assert 0 < read_summary(tmp_path / "stopped")["timings"]["first_step"] < 6 * 3000
    assert_same_run(tmp_path / "stopped", tmp_path / "whole")


def test_its_config_ini_repeats_its_run_and_the_user_s_gets_today_s_defaults(stored):
    trainer("--config", "whole/config.ini", "--set", "data.file=bars.csv", "--out", "again", cwd=stored)
    assert_same_run(stored / "again", stored / "whole")
    trainer("--config", "user.ini", "--out", "whole", "--force", cwd=stored)
    assert read_summary(stored / "whole")["weights_hash"] != read_summary(stored / "again")["weights_hash"]


def test_eval_repeats_its_ledger(stored):
    trainer("eval", "whole/best.h5", "--set", "data.file=bars.csv", "--out", "eval", cwd=stored)
    assert read_summary(stored / "whole")["test"]["trades"] > 3
    for name in ("test_ledger.csv", "trades.csv"):
        assert (stored / "eval" / name).read_bytes() == (stored / "whole" / name).read_bytes()


def test_act_goes_on_from_its_state(stored):
    bars = (stored / "later_bars.csv").read_text()
    (stored / "answers.csv").write_text(
        trainer("act", "whole/best.h5", "--state", "paper.h5", input=bars, cwd=stored).stdout
    )
    expected = read_csv(stored / "later_answers.csv")
    assert len({row["action"] for row in expected}) > 1
    assert [{key: row[key] for key in expected[0]} for row in read_csv(stored / "answers.csv")] == expected


def test_its_sweep_goes_on_with_its_own_settings(stored):
    words = ["sweep", "--config", "user.ini", "--grid", "train.gamma=0.9,0.95", "--seeds", "1-3", "--out", "sweep"]
    words += ["--set", "run.epochs=2"]
    before = stamps(stored / "sweep")
    assert "train.tau was 0.005" in trainer(*words, "--set", "train.tau=0.5", cwd=stored, status=2).stderr
    assert stamps(stored / "sweep") == before
    trainer(*words, cwd=stored)
    expected = {row["folder"]: row for row in read_csv(stored / "third_seed/sweep.csv")}
    rows = read_csv(stored / "sweep/sweep.csv")
    assert [row["status"] for row in rows] == ["done"] * 6
    for row in rows[2::3]:
        assert (row["weights_hash"], row["trades"]) == tuple(
            expected[row["folder"]][k] for k in ("weights_hash", "trades")
        )

    trainer(*words, "--force", cwd=stored)
    assert json.loads((stored / "sweep/sweep.json").read_text())["earlier_trials"] == 2


def test_isv_shows_the_slots_that_it_had(stored):
    shown = json.loads(trainer("isv", stored / "whole", "--json", "--check").stdout)
    assert len(shown["runs"][0]["slots"]) == 16
    assert "had no such slot" in trainer("isv", stored / "whole", "--slot", "learning_rate").stdout


def test_the_report_reads_its_sweep(stored):
    run(sys.executable, ROOT / "scripts/report.py", stored / "sweep", "--no-html")
    report = json.loads((stored / "sweep/report.json").read_text())
    assert (report["runs"], report["missing"], report["trials"], report["edge"]) == (4, [], 2, False)
    returns = {row["train.gamma"]: 0.0 for row in read_csv(stored / "sweep/sweep.csv")}
    for row in read_csv(stored / "sweep/sweep.csv"):
        returns[row["train.gamma"]] += float(row["total_return"]) / 2
    found = {entry["grid"]["train.gamma"]: entry["total_return"] for entry in report["configurations"]}
    assert found == pytest.approx(returns, abs=1e-4)
