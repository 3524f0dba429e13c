"""Stops, kills, faults and bad files: a run either goes on to the same bits, or says why not and loses nothing."""

import ctypes
import os
import random
import re
import resource
import shutil
import signal
import time
from collections import Counter

import h5py
import numpy as np
import pytest

from folders import (
    CPU,
    CUDA_FP32,
    arrays,
    contents,
    each_back_end,
    epochs_traced,
    running,
    saved_step,
    stamps,
    wait_until,
)
from harness import random_bars, read_summary, run, train, trainer, write_bars, write_config

ENDLESS = {"run.epochs": 1_000_000}


def training(out, changes, *flags):
    return running("--config", write_config(out.with_suffix(".ini"), changes), "--out", out, *flags)


def long_enough(back_end):
    """Epochs that leave a test time to step in."""
    return {"run.epochs": 12 if back_end == CPU else 120}


@pytest.fixture
def finished(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


@each_back_end
def test_signals_stop_a_run_that_then_resumes(tmp_path, back_end):
    settings = back_end | {"run.epochs": 8 if back_end == CPU else 150, "train.steps_per_epoch": 48}
    train(tmp_path / "unbroken", settings)
    out, steps = tmp_path / "run", [0]
    for number in (signal.SIGINT, signal.SIGTERM):
        before = max(epochs_traced(out), 0)
        with training(out, settings, "--resume") as process:
            wait_until(lambda before=before: epochs_traced(out) > before, process)
            process.send_signal(number)
            assert process.wait() == 128 + number
        steps.append(saved_step(out))
        assert steps[-1] > steps[-2]
        assert epochs_traced(out) == steps[-1] // 48
        assert not (out / "summary.json").exists()
    train(out, settings, "--resume")
    assert read_summary(out)["timings"]["first_step"] == steps[-1]
    assert contents(out) == contents(tmp_path / "unbroken")


def test_a_signal_does_not_wait_for_the_epoch(tmp_path):
    out, settings = tmp_path / "run", {"train.steps_per_epoch": 10**8}
    steps = [0]
    for _ in range(2):
        (out / "isv.csv").unlink(missing_ok=True)
        with training(out, settings, "--resume") as process:
            wait_until(lambda: epochs_traced(out) == 0, process)
            time.sleep(0.2)
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        steps.append(saved_step(out))
    assert 0 < steps[1] < steps[2]
    assert not (out / "best.h5").exists()


def where_killed(out, process):
    if process.returncode != -signal.SIGKILL:
        return "too late"
    if any(out.glob("*.h5.*.tmp")):
        return "inside a checkpoint's write"
    return "between writes" if (out / "last.h5").exists() else "before any checkpoint"


@each_back_end
def test_kills_at_random_moments(tmp_path, back_end):
    """TRAINER_KILLS sets how many runs are killed. Each is killed again while it resumes. `-s` shows where kills fell.

    Of every three, one is killed after its first checkpoint, one at any time from its start, and one inside a write.
    """
    settings, rng = back_end | long_enough(back_end) | {"run.checkpoint_seconds": 0}, random.Random(1)
    train(tmp_path / "unbroken", settings | {"run.checkpoint_seconds": 1e6})
    expected = contents(tmp_path / "unbroken", ["checkpoint_seconds"])
    timings = read_summary(tmp_path / "unbroken")["timings"]
    out, fell = tmp_path / "run", Counter()
    for trial in range(int(os.environ.get("TRAINER_KILLS", "3"))):
        with training(out, settings) as process:
            if trial % 3 != 1:
                wait_until((out / "last.h5").exists, process)
            time.sleep(rng.uniform(0, timings["total" if trial % 3 == 1 else "training"]))
            while trial % 3 == 2 and process.poll() is None and not any(out.glob("last.h5.*.tmp")):
                time.sleep(0.0001)
        fell[where_killed(out, process)] += 1
        with training(out, settings, "--resume") as process:
            time.sleep(rng.uniform(0, timings["total"] / 2))
        fell["resuming" if process.returncode == -signal.SIGKILL else "too late on resuming"] += 1
        train(out, settings, "--resume")
        assert contents(out, ["checkpoint_seconds"]) == expected, trial
        shutil.rmtree(out)
    print(dict(fell))


@each_back_end
def test_epochs_may_be_raised(tmp_path, back_end):
    train(tmp_path / "unbroken", back_end | {"run.epochs": 4})
    train(tmp_path / "run", back_end)
    train(tmp_path / "run", back_end | {"run.epochs": 4, "run.precision": "auto"}, "--resume")
    assert read_summary(tmp_path / "run")["timings"]["first_step"] == 32
    assert contents(tmp_path / "run") == contents(tmp_path / "unbroken")


@pytest.mark.gpu
def test_fp32_moves_between_gpu_and_cpu(tmp_path):
    out = tmp_path / "run"
    train(tmp_path / "unbroken", {"run.epochs": 6})
    train(out, CUDA_FP32)
    train(out, {"run.epochs": 4}, "--resume")
    train(out, {"run.epochs": 6, "run.device": "cuda"}, "--resume")
    assert read_summary(out)["device"].startswith("cuda")
    assert contents(out, ["device"]) == contents(tmp_path / "unbroken", ["device"])


def test_the_other_files_are_rebuilt_from_the_checkpoint(finished, tiny_run):
    for path in finished.iterdir():
        if path.name != "last.h5":
            path.unlink()
    train(finished, {}, "--resume")
    assert read_summary(finished)["timings"]["first_step"] == 32
    assert contents(finished) == contents(tiny_run)


@pytest.mark.parametrize("checkpoint", [True, False])
def test_other_changes_are_refused_by_name(finished, checkpoint):
    if not checkpoint:
        (finished / "last.h5").unlink()
    before = stamps(finished)
    for key, value in {
        "run.epochs": 1,
        "run.seed": 2,
        "train.gamma": 0.9,
        "isv.dd_floor": 0.2,
        "data.bars": 4001,
    }.items():
        assert key in train(finished, {key: value}, "--resume", status=2).stderr
    assert stamps(finished) == before


def test_the_data_may_move_but_not_change(tmp_path):
    out, bars = tmp_path / "run", random_bars(2000)
    train(tmp_path / "unbroken", {"data.file": write_bars(tmp_path / "a.csv", bars), "run.epochs": 3})
    train(out, {"data.file": tmp_path / "a.csv"})
    moved = {"data.file": write_bars(tmp_path / "b.csv", bars), "run.threads": 2, "run.checkpoint_seconds": 5}
    train(out, moved | {"run.epochs": 3}, "--resume")
    changed = ["file", "threads", "checkpoint_seconds"]
    assert contents(out, changed) == contents(tmp_path / "unbroken", changed)
    bars[-1]["volume"] += 1
    write_bars(tmp_path / "b.csv", bars)
    assert "data has changed" in train(out, moved | {"run.epochs": 4}, "--resume", status=2).stderr


def cutting(count):
    return lambda path: os.truncate(path, path.stat().st_size - count)


def flip_a_bit(path):
    with h5py.File(path) as file:
        at = file["weights/encoder.w"].id.get_chunk_info(0).byte_offset + 100
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def make_foreign(path):
    with h5py.File(path, "w") as file:
        file["weights/encoder.w"] = [1.0]


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1


def edit_a_weight(path):
    with h5py.File(path, "r+") as file:
        file["weights/encoder.w"][0, 0] = 0.5


def replacing(name, **dataset):
    def damage(path):
        with h5py.File(path, "r+") as file:
            del file.attrs["checksum"], file[name]
            if dataset:
                file.create_dataset(name, **dataset)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cutting(1), "truncated"),
        (cutting(500_000), "truncated"),
        (flip_a_bit, "corrupted"),
        (edit_a_weight, "checksum"),
        (make_foreign, "foreign"),
        (make_newer, "newer"),
        (lambda path: path.write_text("epoch,step\n"), "not an HDF5 file"),
        (lambda path: shutil.copy(path.with_name("best.h5"), path), "kind 'best'"),
        (replacing("weights/encoder.w", shape=(2**31, 2**31), dtype="f4", chunks=(8, 8)), "more than the file"),
        (replacing("weights/encoder.w", data=np.zeros((3, 3), "f4")), "float32[3][3]"),
        (replacing("adam_m/encoder.w"), "adam_m/encoder.w is missing"),
        (replacing("replay/packed", data=np.full(500, 7, "i4")), "replay/packed is no ring"),
        (replacing("state/step", data=2**62), "state/step"),
        (replacing("state/step", data=16), "trace/metrics"),
    ],
)
def test_a_bad_checkpoint_is_refused_with_the_cause(finished, damage, cause):
    damage(finished / "last.h5")
    before = stamps(finished)
    said = train(finished, {"run.epochs": 3}, "--resume", status=2).stderr
    assert cause in said
    assert str(finished) in said
    assert "HDF5-DIAG" not in said
    assert stamps(finished) == before


@pytest.mark.parametrize(("name", "label"), [("summary.json", '"format_version": '), ("config.ini", "format ")])
def test_a_newer_release_s_text_files_are_refused(finished, name, label):
    path = finished / name
    path.write_text(re.sub(rf"{label}\d+", f"{label}99", path.read_text(), count=1))
    before = stamps(finished)
    for command in (["isv"], ["--config", finished / "config.ini", "--set", "run.epochs=3", "--resume", "--out"]):
        said = trainer(*command, finished, status=2).stderr
        assert name in said
        assert "format version is 99" in said
    assert stamps(finished) == before


def test_resuming_never_replaces_the_user_s_own_config(tmp_path):
    config = write_config(tmp_path / "config.ini")
    before = config.read_text()
    assert "no run wrote" in trainer("--config", config, "--out", tmp_path, "--resume", status=2).stderr
    assert config.read_text() == before


def test_a_live_run_can_be_read_but_not_entered(tmp_path):
    out, settings = tmp_path / "run", ENDLESS | {"run.checkpoint_seconds": 0}
    with training(out, settings) as process:
        wait_until((out / "best.h5").exists, process)
        with h5py.File(out / "last.h5") as held:
            step = held["state/step"][()]
            wait_until(lambda: saved_step(out) > step, process)
            assert len(held["trace/metrics"][()]) == step // 16
        assert "weights/encoder.w" in arrays(out / "best.h5")
        for flags in ([], ["--resume"], ["--force"]):
            assert "in use by another process" in train(out, settings, *flags, status=2).stderr
        assert process.poll() is None


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_full_disk_leaves_the_last_good_checkpoint(finished, tmp_path, seconds):
    settings, good = {"run.epochs": 4, "run.checkpoint_seconds": seconds}, (finished / "last.h5").read_bytes()
    limit = (len(good) // 2,) * 2
    done = train(
        finished, settings, "--resume", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert "last.h5: File too large" in done.stderr
    assert (finished / "last.h5").read_bytes() == good
    assert not (finished / "summary.json").exists()
    assert not list(finished.glob("*.tmp"))
    train(finished, settings, "--resume")
    train(tmp_path / "unbroken", settings)
    assert contents(finished) == contents(tmp_path / "unbroken")


def obey_permissions():
    """Root's children give up the capability that lets them write anywhere."""
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


def test_an_unwritable_folder_is_named_and_keeps_its_run(finished):
    before = stamps(finished)
    finished.chmod(0o555)
    try:
        if run("test", "-w", finished, status=None, preexec_fn=obey_permissions).returncode == 0:
            pytest.skip("this user can write to any folder")
        said = train(finished, {"run.epochs": 3}, "--resume", status=1, preexec_fn=obey_permissions).stderr
    finally:
        finished.chmod(0o755)
    assert re.search(f"{finished}/.*: Permission denied", said)
    assert stamps(finished) == before


def test_a_folder_that_cannot_be_made_is_named(tiny_config):
    assert (
        f"{tiny_config}: Not a directory"
        in trainer("--config", tiny_config, "--out", tiny_config / "run", status=1).stderr
    )


@each_back_end
def test_a_fault_stops_the_run_and_keeps_the_checkpoint_finite(tmp_path, back_end):
    # The decay multiplies every weight by -2 a step, so that some epochs end before anything overflows.
    settings = {"train.learning_rate": 1e-3, "train.weight_decay": 3000, "train.steps_per_epoch": 2}
    out = tmp_path / "run"
    said = train(out, back_end | ENDLESS | settings | {"run.checkpoint_seconds": 0}, status=1).stderr
    fault = (out / "fault.txt").read_text()
    step = int(re.fullmatch(r"(the|a) .+ is not finite at step (\d+)\n", fault)[2])
    assert fault in said
    assert 0 < saved_step(out) <= 2 * epochs_traced(out) <= step
    assert not (out / "summary.json").exists()
    with h5py.File(out / "last.h5") as file:
        assert all(
            np.isfinite(array[()]).all() for group in ("weights", "adam_v", "isv") for array in file[group].values()
        )
