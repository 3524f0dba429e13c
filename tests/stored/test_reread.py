"""A sweep that the second release stopped, on a file that is now read differently. make_fixtures.py wrote it."""

import json
import re
import sys
import tarfile

import h5py
import pytest
from make_fixtures import FILLED_ARCHIVE, FILLED_SWEEP, write_filled

from folders import arrays, saved_step, stamps
from harness import ROOT, read_csv, read_summary, run, trainer

STOPPED = "filled/fold-3/seed-1"
RESUME = f"--config filled.ini --out {STOPPED} --resume"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with tarfile.open(FILLED_ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    write_filled(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def command(words, **options):
    return trainer(*words.split(), **options)


def times(checkpoint):
    with h5py.File(checkpoint) as file:
        return {name: tuple(file[f"policy/{name}_times"][()]) for name in ("train", "validation", "test")}


def weights(checkpoint):
    return {name: found for name, found in arrays(checkpoint).items() if name.startswith("weights/")}


def test_a_stopped_run_goes_on_within_the_dates_that_it_had(folder):
    out = folder / STOPPED
    before, step = times(out / "last.h5"), saved_step(out)
    told = command(RESUME).stderr
    assert "older release read this data differently" in told
    assert "no hash can show" not in told
    assert read_summary(out)["timings"]["first_step"] == step
    command("--config filled.ini --set fold.index=3 --set train.policy=linear --out fresh")
    after, fresh = times(out / "last.h5"), times(folder / "fresh/best.h5")
    assert after["test"] == before["test"] != fresh["test"]
    assert after["validation"] == before["validation"]
    assert after["train"][1] == before["train"][1]

    assert "older release" not in command(f"{RESUME} --set run.epochs=7").stderr
    assert times(out / "last.h5") == after


def test_a_sweep_goes_on_gains_a_seed_and_is_judged_on_one_reading(folder):
    sweep = folder / "filled"
    finished = {out: (weights(out / "best.h5"), read_summary(out)) for out in sweep.glob("fold-1/*")}
    command(f"{FILLED_SWEEP} --seeds 1-3 --shard 2/3 --set market.financing=none")
    command(f"{FILLED_SWEEP} --seeds 1-3")
    assert [row["status"] for row in read_csv(sweep / "sweep.csv")] == ["done"] * 9
    hashes = {read_summary(path.parent)["data_hash"] for path in sweep.rglob("summary.json")}
    assert len(hashes) == 1
    for out, (networks, summary) in finished.items():
        assert weights(out / "best.h5") == networks
        assert summary["data_hash"] not in hashes
        for name in ("epochs", "best_epoch", "validation_return", "validation_t"):
            assert read_summary(out)[name] == summary[name]
        command(f"eval {out} --out again --force")
        assert (folder / "again/portfolio.csv").read_text() == (out / "portfolio.csv").read_text()

    for seed in (1, 2, 3):
        tests = [read_summary(sweep / f"fold-{fold}/seed-{seed}")["ranges"]["test"] for fold in (1, 2, 3)]
        assert [test["end"] for test in tests[:-1]] == [test["begin"] for test in tests[1:]]
    assert read_summary(sweep / "ensemble")["voters"] == 3
    run(sys.executable, ROOT / "scripts/report.py", sweep, "--no-html")
    report = json.loads((sweep / "report.json").read_text())
    assert (report["runs"], report["missing"], report["trials"]) == (9, [], 1)


@pytest.mark.parametrize(
    "words",
    [RESUME, f"{FILLED_SWEEP} --seeds 1-2", f"{FILLED_SWEEP} --seeds 1-2 --shard 3/6"],
    ids=["run", "sweep", "shard"],
)
@pytest.mark.parametrize(
    ("name", "old", "new", "refusal"),
    [
        ("basket.csv", ",1500,", ",1501,", "the data has changed"),
        ("instruments.csv", "0.02,0.01", "0.03,0.01", "terms in market.instruments have changed"),
    ],
)
def test_a_file_that_has_changed_is_still_refused(folder, words, name, old, new, refusal):
    (folder / name).write_text((folder / name).read_text().replace(old, new, 1))
    before = stamps(folder / "filled")
    assert refusal in command(words, status=2).stderr
    assert stamps(folder / "filled") == before


def test_a_column_that_the_release_passed_over_is_no_change(folder):
    bars = folder / "basket.csv"
    header, *rows = bars.read_text().splitlines()
    endings = [f"{rows[-1]},-1", "2025-02-24,AA,,,,,,,1,0,-0.3"]
    bars.write_text("\n".join([f"{header},dlret", *(f"{row}," for row in rows[:-1]), *endings, ""]))
    assert "no hash can show" not in command(RESUME).stderr


def test_where_no_hash_can_tell_the_dates_must_fit_and_a_warning_says_so(folder):
    bars = folder / "basket.csv"
    numbered = re.sub(r",([A-E])\1,", lambda symbol: f",{ord(symbol[1])},", bars.read_text())
    bars.write_text(numbered + "2025-06-02,65,90,91,89,90,100,0,1,0\n")
    assert "the data has changed" in command(RESUME, status=2).stderr
    bars.write_text(numbered)
    assert "no hash can show" in command(RESUME).stderr
