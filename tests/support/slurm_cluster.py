"""A real Slurm of one node, for the length of a test.

It runs without authentication, so it gets a network namespace of its own that has only loopback: nothing else can reach
it. Its own process namespace ends every daemon and job with it.
"""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from harness import run

SETTINGS = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=main Nodes=localhost Default=YES State=UP
"""

UNSHARE = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
# Slurm resolves addresses with AI_ADDRCONFIG, for which 127.0.0.1 alone is no network.
START = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost"


def wait_for(what, condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)


@contextmanager
def slurm_cluster(folder):
    """Gives a function like harness.run, whose commands see the cluster. Skips where Slurm cannot run."""
    env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    if not all(shutil.which(name, path=env["PATH"]) for name in ("slurmctld", "slurmd", "sbatch", "ip", "nsenter")):
        pytest.skip("Slurm is not installed: Debian's slurmctld, slurmd, slurm-client and iproute2 provide it")
    if (probe := run(*UNSHARE, "sh", "-c", START, env=env, status=None)).returncode:
        pytest.skip(f"a private Slurm needs root and namespaces: {probe.stderr.strip()}")

    for name in ("state", "spool"):
        (folder / name).mkdir(parents=True)
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    start = f"{START} && touch started && {{ slurmctld -D & slurmd -D -N localhost & wait; }}"
    with (folder / "daemons.log").open("w") as log:
        holder = subprocess.Popen(
            [*UNSHARE, "sh", "-c", start], cwd=folder, env=os.environ | env, stdout=log, stderr=log
        )

    def inside(*command, **options):
        options["env"] = env | options.get("env", {})
        return run("nsenter", "--target", holder.pid, "--net", "--uts", *command, **options)

    try:
        wait_for("the namespaces", (folder / "started").exists)
        wait_for("the node", lambda: inside("sinfo", "-h", "-o", "%t", status=None).stdout == "idle\n")
        yield inside
    finally:
        holder.kill()
        holder.wait()
        print((folder / "daemons.log").read_text())
