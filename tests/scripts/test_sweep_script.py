"""scripts/sweep.sh, on this machine and under a real Slurm, against the same sweep in one process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from harness import ROOT, TRAINER, read_summary, run, trainer, write_config
from slurm_cluster import slurm_cluster, wait_for

pytestmark = pytest.mark.tooling

SCRIPT = ROOT / "scripts/sweep.sh"
ENV = {"TRAINER": str(TRAINER), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
AWKWARD = 'it\'s a "sweep" $HOME %j *'
LONG = {"run.epochs": 150, "run.checkpoint_seconds": 0.05}  # long enough to be caught midway


def results(out):
    """What must not depend on how a sweep was cut up or interrupted."""
    files = [path for path in out.rglob("*") if path.suffix == ".csv"]
    hashes = {path.parent.name: read_summary(path.parent)["weights_hash"] for path in out.glob("seed-*/summary.json")}
    return {path.relative_to(out): path.read_bytes() for path in files}, hashes


@pytest.fixture(scope="module")
def long_sweep(tmp_path_factory):
    """Its options but for --out, and its results when nothing interrupts it."""
    folder = tmp_path_factory.mktemp("long") / AWKWARD
    folder.mkdir()
    options = ["--config", write_config(folder / f"{AWKWARD}.ini", LONG), "--seeds", "1-3"]
    trainer("sweep", *options, "--out", folder / "unsharded")
    return options, results(folder / "unsharded")


def test_shards_on_cores_give_the_bits_of_one_process_and_a_report(tmp_path, tiny_config):
    options = ["--config", tiny_config.name, "--seeds", "1-2", "--grid", "train.gamma=0.9,0.95", "--set=fold.count=2"]
    trainer("sweep", *options, "--out", "unsharded", cwd=tmp_path)
    done = run(SCRIPT, *options, "--shards", 3, "--prior-trials", 5, "--out", AWKWARD, cwd=tmp_path, env=ENV)
    assert results(tmp_path / AWKWARD) == results(tmp_path / "unsharded")
    report = json.loads((tmp_path / AWKWARD / "report.json").read_text())
    assert (report["runs"], report["missing"], report["trials"]) == (8, [], 7)
    assert done.stdout.startswith(report["verdict"][:20])


def test_a_signal_stops_every_shard_and_the_same_command_goes_on(tmp_path, long_sweep):
    options, expected = long_sweep
    command = [SCRIPT, *options, "--shards", "3", "--no-report", "--out", tmp_path / "out"]
    with subprocess.Popen(command, env=os.environ | ENV) as script:
        wait_for("checkpoints", lambda: len(list(tmp_path.glob("out/*/last.h5"))) == 3)
        script.terminate()
    assert script.returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.glob("out/*/summary.json"))
    run(*command, env=ENV)
    assert results(tmp_path / "out") == expected


def test_each_shard_sees_one_of_the_visible_gpus_and_no_binding(tmp_path, tiny_config):
    two_gpus = tmp_path / "trainer"
    two_gpus.write_text(
        '#!/bin/sh\ncase "$*" in\ninfo) printf "cuda:0: A\\ncuda:1: B\\n" ;;\n'
        '*--shard*) echo "on $CUDA_VISIBLE_DEVICES$OMP_PROC_BIND" ;;\n*) exec "$REAL" "$@" ;;\nesac\n'
    )
    two_gpus.chmod(0o755)
    env = {"TRAINER": str(two_gpus), "REAL": str(TRAINER), "CUDA_VISIBLE_DEVICES": "5,7", "OMP_PROC_BIND": "true"}
    options = ["--config", tiny_config, "--seeds", "1-4", "--set", "run.device=auto", "--out", tmp_path / "out"]
    said = run(SCRIPT, *options, "--no-report", env=env).stderr
    assert sorted(line for line in said.splitlines() if line.startswith("[")) == ["[1/2] on 5", "[2/2] on 7"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "train.gama=1"], "train.gamma"),
        (["--shards", "0"], "--shards"),
        (["--sbatch", "--time=1"], "--slurm"),
        (["--force"], "--force"),
        (["--grid"], "needs a value"),
    ],
)
def test_a_bad_command_is_refused_once_before_anything_is_written(tmp_path, tiny_config, options, cause):
    command = [SCRIPT, "--config", tiny_config, "--seeds", "1-4", "--out", tmp_path / "out", *options]
    assert run(*command, env=ENV, status=2).stderr.count(cause) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("given", "env", "added", "report"),
    [
        ("--time=5", {}, "", "--time=5"),  # the default partition has no GPUs, though the cluster has
        ("-p big-gpu --qos=long -A lab", {}, "--gres=gpu:1", "-A lab"),
        ("--part=cpu,big-gpu", {}, "--gres=gpu:1", ""),
        ("--time=5", {"SBATCH_PARTITION": "big-gpu"}, "--gres=gpu:1", "--time=5"),
        ("-pbig-gpu --gres tmpdisk:10G --gpu-bind=closest", {}, "--gres=tmpdisk:10G,gpu:1", ""),
        ("-pbig-gpu --gres=tmpdisk:10G,gpu:a100:2", {}, "", ""),
        ("-pbig-gpu -G 2 --mem=4G", {}, "", "--mem=4G"),
        ("-pbig-gpu --gpus-per-task=1", {}, "", ""),
        ("-pbig-gpu --tres-per-task=cpu=4,gres/gpu=1", {}, "", ""),
        ("-pbig-gpu", {"SBATCH_GPUS": "1"}, "", ""),
        ("--partition=scratch", {}, "", "--partition=scratch"),
        ("-pbig-gpu --account=lab --time=5 | -p scratch", {}, "--gres=gpu:1", "--account=lab -p scratch"),
    ],
)
def test_gpus_are_asked_for_as_sbatch_and_the_partition_need(tmp_path, tiny_config, given, env, added, report):
    stand_ins = {
        "sinfo": "printf 'cpu* (null)\\nscratch tmpdisk:1T\\nbig-gpu gpu:a100:4(S:0-1),tmpdisk:1T\\n'",
        "sbatch": f'echo "$*${{SBATCH_GPUS:+ with GPUs}}" >>{tmp_path}/calls && echo 7',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    of_shards, _, of_report = given.partition("|")
    words = [f"--sbatch={word}" for word in of_shards.split()] + [f"--report-sbatch={w}" for w in of_report.split()]
    options = ["--config", tiny_config, "--seeds", "1", "--set", "run.device=auto", "--out", tmp_path / "out"]
    run(SCRIPT, "--slurm", *words, *options, env=ENV | env | {"PATH": f"{tmp_path}:{ENV['PATH']}"})
    array, dependent = (tmp_path / "calls").read_text().splitlines()
    job = str(ROOT / "scripts/slurm-job.sh")
    assert array.split("USR1@60")[1].split(job)[0].split() == [*of_shards.split(), *added.split()]
    assert dependent.split("afterany:7")[1].split(job)[0].split() == report.split()
    assert "with GPUs" not in dependent


def process_of_shard(shard, out):
    """The id of the trainer that does this shard of the sweep in `out`."""
    ending = [b"--out", bytes(out), b"--shard", shard.encode(), b""]
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().split(b"\0")[-5:] == ending:
                return int(path.parent.name)
    raise AssertionError(f"shard {shard} is not running")


def test_slurm_tasks_that_are_stopped_or_killed_midway_and_requeued_end_with_the_same_bits(tmp_path, long_sweep):
    options, expected = long_sweep
    out = tmp_path / AWKWARD
    with slurm_cluster(tmp_path / "slurm") as slurm:
        submitted = slurm(SCRIPT, "--slurm", "--sbatch", "--time=10", *options, "--out", out, env=ENV)
        array = submitted.stdout.split()[1].rstrip(":")
        wait_for("a checkpoint", (out / "seed-1/last.h5").exists)
        slurm("scontrol", "requeue", f"{array}_1")  # as on preemption
        wait_for("a checkpoint", (out / "seed-2/last.h5").exists)
        slurm("scancel", "--batch", "--signal=USR1", f"{array}_2")  # as near the time limit
        wait_for("a checkpoint", (out / "seed-3/last.h5").exists)
        os.kill(process_of_shard("3/3", out), signal.SIGKILL)  # with no warning, and no last checkpoint
        pending = ["squeue", "--noheader", "--array", "--states=PENDING", "--jobs", array]
        wait_for("the tasks to be requeued", lambda: len(slurm(*pending).stdout.splitlines()) == 3)
        assert not list(out.glob("seed-*/summary.json"))
        assert not (out / "report.json").exists()
        # In place of two minutes' wait. A node refuses a job that comes back in the second in which it was stopped.
        slurm("scontrol", "update", f"JobId={array}", "StartTime=now+2")
        wait_for("the queue to empty", lambda: not slurm("squeue", "--noheader").stdout)
    assert results(out) == expected
    assert all("restarts so far: 1" in (out / f"logs/shard-{task}.log").read_text() for task in (1, 2, 3))
    killed = (out / "logs/shard-3.log").read_text()
    assert "was killed" in killed
    assert "stopped by" not in killed.lower()
    assert read_summary(out / "seed-3")["timings"]["first_step"] > 0
    report = json.loads((out / "report.json").read_text())
    assert report["missing"] == []
    assert report["verdict"][:20] in (out / "logs/report.log").read_text()
