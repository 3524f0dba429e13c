"""How the commands find the trainer and their packages."""

import os
import subprocess
import sys
import venv

import pytest

from harness import ROOT, TRAINER
from isv_trainer import environment

pytestmark = pytest.mark.tooling


def start(*command, **variables):
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=20, check=False)


@pytest.mark.parametrize("built", [True, False])
def test_the_launcher_does_not_start_itself_for_ever(tmp_path, built):
    package = tmp_path / "site/isv_trainer"
    (package / "bundle").mkdir(parents=True)
    for name in ("__init__.py", "__main__.py", "environment.py", "partitions.py"):
        (package / name).write_bytes((ROOT / "python/isv_trainer" / name).read_bytes())
    if built:
        (package / "bundle/trainer").symlink_to(TRAINER)
    launcher = tmp_path / "trainer"
    launcher.write_text(f'#!/bin/sh\ncd "{package.parent}" && exec "{sys.executable}" -m isv_trainer "$@"\n')
    launcher.chmod(0o755)
    done = start(launcher, "--help", TRAINER=str(launcher), PATH=str(tmp_path))
    assert (done.returncode, "sweep" in done.stdout, "this launcher" in done.stderr) == (1 - built, built, not built)


def test_the_report_runs_in_the_environment_that_was_set_up_and_names_what_it_lacks(tmp_path):
    venv.create(tmp_path / "isv-trainer/venv", symlinks=True)
    done = start(sys.executable, ROOT / "scripts/report.py", tmp_path, XDG_DATA_HOME=str(tmp_path))
    assert done.returncode == 2
    assert done.stderr.startswith("Python lacks ")
    assert done.stderr.endswith("report.py --setup\n")


def test_the_package_tzdata_serves_only_where_the_system_has_no_zones(tmp_path, monkeypatch):
    (tmp_path / "tzdata").mkdir()
    (tmp_path / "tzdata/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tzdata", raising=False)
    monkeypatch.delenv("TZDIR", raising=False)
    monkeypatch.setattr(environment, "SYSTEM_ZONES", tmp_path)
    assert "TZDIR" not in environment.trainer_variables()
    monkeypatch.setattr(environment, "SYSTEM_ZONES", tmp_path / "absent")
    assert environment.trainer_variables()["TZDIR"] == str(tmp_path / "tzdata/zoneinfo")
