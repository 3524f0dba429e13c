"""The program replaces only what it wrote. Anything else is refused by name, and nothing is touched."""

import shutil

import pytest

from folders import stamps
from harness import random_bars, read_summary, train, trainer, write_bars, write_config

MINE = "date,note\n2024-01-02,bought\n"
RUN_FILES = ["trades.csv", "metrics.csv", "summary.json", "config.ini", "best.h5", "test_ledger.csv", "fault.txt"]


def assert_refused(folder, name, command, cause=""):
    before = stamps(folder)
    said = command().stderr
    assert name in said
    assert cause in said
    assert "--force" not in said
    assert stamps(folder) == before


@pytest.mark.parametrize("name", RUN_FILES)
@pytest.mark.parametrize("beside_a_run", [False, True])
def test_a_file_of_the_user_s_stops_a_run(tmp_path, tiny_run, name, beside_a_run):
    out = tmp_path / "out"
    if beside_a_run:
        shutil.copytree(tiny_run, out)
    out.mkdir(exist_ok=True)
    (out / name).write_text("[run]\nseed = 1\n" if name == "config.ini" else MINE)
    for flags in ([], ["--force"], ["--resume"]):
        assert_refused(out, name, lambda flags=flags: train(out, {}, *flags, status=2))


@pytest.mark.parametrize(("name", "added"), [("trades.csv", "total,,,\n"), ("config.ini", "; why I chose these\n")])
def test_a_file_that_the_user_added_to_is_theirs(tmp_path, tiny_run, name, added):
    out = shutil.copytree(tiny_run, tmp_path / "out")
    (out / name).write_text((out / name).read_text() + added)
    assert_refused(out, name, lambda: train(out, {}, "--force", status=2), "not as the program wrote it")


def test_a_copy_of_a_run_s_table_proves_nothing_in_another_folder(tmp_path, tiny_run):
    out = tmp_path / "out"
    out.mkdir()
    shutil.copy(tiny_run / "trades.csv", out)
    assert_refused(out, "trades.csv", lambda: train(out, {}, "--force", status=2))


def test_the_bars_being_read_are_never_replaced(tmp_path, tiny_run):
    out = shutil.copytree(tiny_run, tmp_path / "out")
    ledger = {"data.file": out / "test_*.csv"}
    assert_refused(out, "test_ledger.csv", lambda: train(out, ledger, "--force", status=2), "is being read")
    own = {"data.file": write_bars(out / "trades.csv", random_bars(2000))}
    assert_refused(out, "trades.csv", lambda: train(out, own, "--force", status=2), "is being read")


def test_force_leaves_what_it_would_not_write_and_takes_a_broken_checkpoint(tmp_path, tiny_run):
    out = shutil.copytree(tiny_run, tmp_path / "out")
    for name in ("portfolio.csv", "report.html"):
        (out / name).write_text(MINE)
    (out / "last.h5").write_bytes((out / "last.h5").read_bytes()[:5000])
    train(out, {"run.seed": 2}, "--force")
    assert read_summary(out)["seed"] == 2
    assert (out / "portfolio.csv").read_text() == (out / "report.html").read_text() == MINE


@pytest.mark.parametrize(
    "name", ["sweep.csv", "sweep.json", "ranking.json", "seed-2/trades.csv", "ensemble/trades.csv"]
)
def test_a_file_of_the_user_s_stops_a_sweep(tmp_path, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text(MINE)
    words = ["sweep", "--config", write_config(tmp_path / "a.ini"), "--seeds", "1-2", "--out", out]
    for flags in ([], ["--force"]):
        assert_refused(out, name, lambda flags=flags: trainer(*words, *flags, status=2))


@pytest.mark.parametrize("name", ["trades.csv", "summary.json", "config.ini"])
def test_a_file_of_the_user_s_stops_eval(tmp_path, tiny_run, name):
    (tmp_path / name).write_text(MINE)
    assert_refused(tmp_path, name, lambda: trainer("eval", tiny_run, "--out", tmp_path, "--force", status=2))
