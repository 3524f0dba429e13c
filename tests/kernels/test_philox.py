"""The host's Philox against cuRAND's header, which the device code calls. It needs the toolkit's headers, not a GPU."""

import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, run

PROGRAM = """
#include <cstdio>
#include <random>
#include <vector_types.h>
#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>
#include "kernels/maths/random.h"

int main() {
    std::mt19937_64 bits;
    int agreed = 0;
    for (int i = 0; i < 100000; i++) {
        uint64_t seed = bits(), step = bits();
        uint32_t item = bits(), purpose = i % (FOR_CHECKS + 1);
        uint4 theirs = curand_Philox4x32_10({uint32_t(step), uint32_t(step >> 32), item, purpose},
                                            {uint32_t(seed), uint32_t(seed >> 32)});
        Dice ours = roll_dice(seed, step, item, Purpose(purpose));
        agreed += !memcmp(&ours, &theirs, sizeof ours);
    }
    printf("%d", agreed);
}
"""


def cuda_headers():
    nvcc = shutil.which("nvcc")
    for toolkit in filter(None, [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).parents[1], "/usr/local/cuda"]):
        if Path(toolkit, "include/curand_philox4x32_x.h").exists():
            return Path(toolkit, "include")
    pytest.skip("curand_philox4x32_x.h is missing")


@pytest.mark.tooling
def test_the_host_rolls_the_dice_of_curand(tmp_path):
    headers, program = cuda_headers(), tmp_path / "philox"
    includes = [f"-I{folder}" for folder in (ROOT, headers, headers / "cccl")]
    run("g++", "-std=c++17", *includes, "-o", program, "-x", "c++", "-", input=PROGRAM)
    assert run(program).stdout == "100000"
