"""A sweep to which a later release has added seeds gets one report."""

import shutil
import tarfile

import pytest

from harness import ROOT, read_csv, trainer
from isv_trainer.folders import cells
from isv_trainer.report import make_report
from made_up_sweep import guesses, walk, write_sweep

pytestmark = pytest.mark.tooling

MARKET = walk(1500)
SKILLED = [guesses(MARKET, seed, skill=0.4) for seed in range(3)]


def unknown(found):
    return [check["name"] for check in found["checks"] if check["passed"] is None]


def mixed(folder, folds=1, **script):
    """Seed 1 is of format 1, and has a setting that the others lack."""
    old = write_sweep(folder / "old", MARKET, SKILLED, folds, version=1, cost_bps=1, settings={"data.reader": 1})
    new = write_sweep(folder / "new", MARKET, SKILLED, folds, cost_bps=1, **script)
    for run in old.glob("*/seed-1"):
        shutil.rmtree(new / run.relative_to(old))
        shutil.copytree(run, new / run.relative_to(old))
    return new


@pytest.mark.parametrize("most_cells", [cells.MOST_CELLS, 120], ids=["cut alike", "cut otherwise"])
def test_a_seed_added_to_the_first_releases_sweep(tmp_path, monkeypatch, most_cells):
    monkeypatch.setattr(cells, "MOST_CELLS", most_cells)
    with tarfile.open(ROOT / "tests/stored/first-release.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    words = ["--config=user.ini", "--grid=train.gamma=0.9,0.95", "--seeds=1-3", "--set=run.epochs=2", "--out=sweep"]
    trainer("sweep", *words, cwd=tmp_path)
    report = make_report(tmp_path / "sweep")
    found, rows = report.data, read_csv(tmp_path / "sweep/sweep.csv")
    assert (found["runs"], len(found["seeds"]), found["edge"]) == (6, 3, False)
    assert "late_fills" in unknown(found)
    assert "leaks" not in unknown(found)
    assert set(found["baselines"]) >= {"momentum", "linear"}
    gamma = found["configurations"][0]["grid"]["train.gamma"]
    expected = [float(row["total_return"]) for row in rows if row["train.gamma"] == gamma]
    assert [seed["total_return"] for seed in found["seeds"]] == pytest.approx(expected, abs=1e-4)
    if most_cells == 120:
        assert "<h2>Equity" in report.write()[-1].read_text()


@pytest.mark.parametrize("folds", [1, 3])
def test_a_long_test_gets_the_intervals_of_one_release(tmp_path, folds):
    found = make_report(mixed(tmp_path, folds)).data
    alike = make_report(write_sweep(tmp_path / "alike", MARKET, SKILLED, folds, cost_bps=1)).data
    assert found["alpha"]["over_both"] == pytest.approx(alike["alpha"]["over_both"])
    assert (alike["edge"], found["edge"], unknown(found)) == (True, False, ["late_fills", "financing"])


def test_what_newer_seeds_found_of_the_bars_holds_for_all(tmp_path):
    leak = {"column": "signal", "first_bar": 1, "last_bar": 1, "hit_rate": 0.7}
    assert make_report(mixed(tmp_path / "a", summary={"leaks": [leak]})).data["failed_check"] == "leaks"
    assert make_report(mixed(tmp_path / "b", checks={"averaged": True})).data["failed_check"] == "doubts"
    found = make_report(mixed(tmp_path / "c", checks={"doubted_bars": 2, "cost_raised": True})).data
    assert unknown(found) == ["real_costs", "doubts", "late_fills", "financing"]


def test_a_key_that_the_oldest_seed_lacks_must_agree_among_the_others(tmp_path):
    path = mixed(tmp_path, settings={"train.newer": "this"}) / "fold-1/seed-3/config.ini"
    assert make_report(tmp_path / "new").data["failed_check"] != "one_experiment"
    path.write_text(path.read_text().replace("this", "that"))
    assert "train.newer is this in fold-1/seed-2 and that in" in make_report(tmp_path / "new").data["verdict"]
