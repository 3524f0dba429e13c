"""The `gpu` marker, and the fixtures that several files use. Plain helpers are in harness.py."""

import functools
import os
import re

import pytest

pytest.register_assert_rewrite("harness")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning threads starve a busy machine

from harness import train, trainer, write_config  # noqa: E402


@functools.cache
def why_no_gpu():
    """None where `trainer info` lists a device as cuda:N, and else what it says of CUDA."""
    info = trainer("info").stdout
    if re.search(r"\bcuda:\d", info):
        return None
    said = [" ".join(line.split()) for line in info.splitlines() if re.search("cuda|gpu", line, re.IGNORECASE)]
    return "; ".join(["no GPU", *said])


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := why_no_gpu()):
        if os.environ.get("TRAINER_REQUIRE_GPU"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.fixture
def tiny_config(tmp_path):
    return write_config(tmp_path / "tiny.ini")


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """The folder of a finished run of TINY. Copy it before changing anything in it."""
    out = tmp_path_factory.mktemp("tiny") / "run"
    train(out)
    return out
