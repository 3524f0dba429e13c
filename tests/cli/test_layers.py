"""Each layer includes only what docs/architecture.md allows it."""

import re

import pytest

from harness import ROOT

pytestmark = pytest.mark.tooling

MAY_INCLUDE = {
    "kernels": set(),
    "isv": {"kernels"},
    "env": {"isv", "kernels"},
    "checkpoints": {"kernels"},
    "trainer": {"checkpoints", "env", "isv", "kernels"},
}

# A header from outside the project, and the paths that may include it.
CONFINED = {
    r"hdf5.*|H5.*": r"checkpoints/.*",
    r"ini\.h": r"trainer/.*",
    r"cuda.*|curand.*|.*\.cuh": r"(kernels|isv|env)/.*",
    r"(cublas|cudnn|cutlass|cute/).*": r"",
    r"sys/.*|(unistd|fcntl|dirent|glob|pthread|sched|poll|ftw)\.h": r"kernels/system.*",
}


def may_include(path, header):
    layer, folder = path.split("/")[0], header.split("/")[0]
    if folder == ".." or (folder in MAY_INCLUDE and folder not in MAY_INCLUDE[layer] | {layer}):
        return False
    return all(re.fullmatch(paths, path) for name, paths in CONFINED.items() if re.fullmatch(name, header))


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_includes(layer):
    includes = [
        (source.relative_to(ROOT).as_posix(), header)
        for source in (ROOT / layer).rglob("*.[ch]*")
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [pair for pair in includes if not may_include(*pair)] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("kernels/a.c", "isv/slots.h"),
        ("isv/a.c", "../env/market.h"),
        ("checkpoints/a.c", "env/market.h"),
        ("trainer/a.c", "hdf5.h"),
        ("trainer/a.c", "cuda_runtime.h"),
        ("trainer/a.c", "kernels/tile.cuh"),
        ("kernels/a.cu", "cublas_v2.h"),
        ("env/a.c", "unistd.h"),
    ],
)
def test_a_breach_is_noticed(path, header):
    assert not may_include(path, header)
