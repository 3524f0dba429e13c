"""What the CUDA build holds, read from the binary. No GPU is needed."""

import re
import shutil
from collections import defaultdict

import pytest

from harness import ROOT, TRAINER, run, trainer

pytestmark = pytest.mark.tooling

PROMISED = ["sm_80", "sm_89", "sm_90a", "sm_100", "sm_120", "compute_75"]
FP32_KERNELS = ["multiply_tiles", "work_by_warps", "collect_envs", "observe_rows", "produce", "score_segments"]


def cuobjdump(architecture, *options):
    built = re.search(r"architectures: (.*)", trainer("info").stdout)[1].split()
    if architecture not in built:
        pytest.skip(f"this build leaves out {architecture}")
    for tool in ("cuobjdump", "nvdisasm"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is missing")
    return run("cuobjdump", *options, TRAINER).stdout


def test_the_default_build_is_for_every_promised_architecture():
    default = re.search(r'set\(TRAINER_CUDA_ARCHS "(.*?)"', (ROOT / "cmake/Cuda.cmake").read_text())[1]
    assert default.split(";") == [name.replace("sm_", "").replace("compute_", "ptx") for name in PROMISED]


@pytest.mark.parametrize("architecture", PROMISED[:-1])
def test_machine_code_uses_tensor_cores_and_no_atomics(architecture):
    opcodes = defaultdict(set)
    for function in cuobjdump(architecture, "-sass", "-arch", architecture).split("Function : ")[1:]:
        opcodes[function.split()[0]] |= set(re.findall(r"\*/ +(?:@!?\w+ +)?([A-Z][A-Z0-9]*)", function))

    def kernels(name):
        found = [used for function, used in opcodes.items() if name in function]
        assert found, f"no kernel is called {name}"
        return found

    for name in [*FP32_KERNELS, "sum_gradients", "Update"]:
        assert all("STG" in used for used in kernels(name)), name
    assert all("HMMA" in used for used in kernels("_on_mma"))
    assert all(("HGMMA" in used) == (architecture == "sm_90a") for used in kernels("_on_wgmma"))
    assert not {
        code for used in opcodes.values() for code in used if re.fullmatch(r"U?(ATOM.*|RED[GS]?|REDAS|BLKRED)", code)
    }


def test_the_ptx_holds_the_fp32_path_and_no_atomics():
    ptx = cuobjdump("compute_75", "-ptx")
    assert set(re.findall(r"\.target (\w+)", ptx)) == {"sm_75"}
    entries = re.split(r"\.entry ", ptx)[1:]
    for name in FP32_KERNELS:
        assert any(name in entry.split()[0] and "st.global" in entry for entry in entries), name
    assert not re.search(r"\b(atom|red)\.", ptx)
