"""Choosing a GPU, the audit, and what a run asks of CUDA."""

import itertools
import re
import shutil

import h5py
import pytest

from folders import CUDA_BF16, CUDA_FP32, arrays
from harness import TRAINER, read_summary, train, trainer
from pins import PINNED_RUN

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
CAUSE = r"built without CUDA|NVIDIA driver|no CUDA-capable device"


def test_without_a_gpu_the_audit_is_skipped_with_the_reason():
    done = trainer("audit", status=77, env=NO_GPU)
    assert re.search(f"skipped.*({CAUSE})", done.stderr)
    assert not done.stdout


def test_without_a_gpu_cuda_is_an_error_and_auto_says_why_it_took_the_cpu(tmp_path):
    assert re.search(CAUSE, train(tmp_path / "cuda", {"run.device": "cuda"}, status=1, env=NO_GPU).stderr)
    assert not (tmp_path / "cuda").exists()
    said = train(tmp_path / "auto", {"run.device": "auto"}, env=NO_GPU).stderr
    assert re.search(f"auto chose the CPU, since .*({CAUSE})", said)


@pytest.mark.gpu
def test_auto_says_what_it_took(tmp_path):
    said = train(tmp_path / "wide", {"run.device": "auto", "network.width": 576}).stderr
    assert re.search("auto chose cuda:0.*fp32, since .*512", said)
    said = train(tmp_path / "default", CUDA_BF16 | {"run.device": "auto", "run.precision": "auto"}).stderr
    assert re.search("auto chose cuda:0.*bf16, since", said)
    assert read_summary(tmp_path / "default")["precision"] == "bf16"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("changes", "status", "said"),
    [
        ({"run.device": "cuda:99"}, 1, "there is no cuda:99"),
        (
            {"train.envs": 1_000_000, "train.replay_steps": 100_000},
            2,
            r"needs \d+ MB of memory on cuda:0, which has \d+",
        ),
    ],
)
def test_what_the_gpu_cannot_do_is_said_before_anything_is_written(tmp_path, changes, status, said):
    assert re.search(said, train(tmp_path / "run", CUDA_FP32 | changes, status=status).stderr)
    assert not (tmp_path / "run").exists()


def hash_on_hopper(out):
    summary = read_summary(out)
    if not re.search(r"\bG?H[12]00\b", summary["timings"]["hardware"]):
        pytest.skip("the hashes are Hopper's")
    assert summary["precision"] == "bf16"
    return summary["weights_hash"]


# Nothing else fixes these bits, so a change of them is a decision.
HOPPER_PINS = {64: "3ea193b8c4a10bdf", 128: "f1887987cee4aa6b", 256: "4a0efdf71f5d6bc8", 512: "26d0cb2d4b325cf5"}


@pytest.mark.gpu
@pytest.mark.parametrize("width", HOPPER_PINS)
def test_the_pinned_hash_of_bf16_on_hopper(tmp_path, width):
    train(tmp_path / "run", CUDA_BF16 | PINNED_RUN | {"network.width": width})
    assert hash_on_hopper(tmp_path / "run") == HOPPER_PINS[width]


@pytest.mark.gpu
def test_the_ptx_passes_the_audit_under_forced_jit():
    if "compute_75" not in trainer("info").stdout:
        pytest.skip("this build leaves out compute_75")
    table = trainer("audit", "--quick", env={"CUDA_FORCE_PTX_JIT": "1"}).stdout
    assert "no bf16 machine code" in table
    assert re.search(r"^[1-9]\d+ passed, 0 failed$", table, re.MULTILINE)


@pytest.mark.gpu
def test_an_aux_network_beyond_the_range_of_fp16_leaves_the_policy_alone(tmp_path):
    plain, swollen = tmp_path / "plain", tmp_path / "swollen"
    train(plain, CUDA_BF16)
    shutil.copytree(plain, swollen)
    with h5py.File(swollen / "last.h5", "r+") as file:
        del file.attrs["checksum"]
        file["weights/aux2.w"][...] *= 1e7
    for out in (plain, swollen):
        train(out, CUDA_BF16 | {"run.epochs": 3}, "--resume")
    wanted, got = arrays(plain / "last.h5"), arrays(swollen / "last.h5")
    weights = {name for name in wanted if name.startswith("weights/")}
    assert {name for name in weights if got[name] != wanted[name]} == {name for name in weights if "/aux" in name}


def spied_calls(tmp_path, changes):
    """The training thread's calls to the CUDA runtime, each as (function, kernel)."""
    spy, log = TRAINER.with_name("libcall_spy.so"), tmp_path / "calls.txt"
    if not spy.exists():
        pytest.skip("the build found no CUPTI")
    train(tmp_path / "run", changes, env={"CUDA_INJECTION64_PATH": str(spy), "CALL_SPY_LOG": str(log)})
    rows = [line.split() for line in log.read_text().splitlines()]
    (launcher,) = {thread for thread, function, _ in rows if function.startswith("cudaGraphLaunch")}
    return [(re.sub(r"_v\d+$", "", function), kernel) for thread, function, kernel in rows if thread == launcher]


@pytest.mark.gpu
@pytest.mark.parametrize("back_end", [CUDA_FP32, CUDA_BF16], ids=["fp32", "bf16"])
@pytest.mark.parametrize("checkpoint_seconds", [60, 0])
def test_training_is_captured_once_and_an_epoch_is_graph_launches_alone(tmp_path, back_end, checkpoint_seconds):
    epochs, launches = 5, 256 // 64 + 1  # 64 steps a launch, and then validation
    changes = {"run.epochs": epochs, "train.steps_per_epoch": 256, "run.checkpoint_seconds": checkpoint_seconds}
    calls = spied_calls(tmp_path, back_end | changes)
    functions = [function for function, _ in calls]

    begins, ends = (
        [i for i, f in enumerate(functions) if f == f"cudaStream{edge}Capture"] for edge in ("Begin", "End")
    )
    captures = [" ".join(kernel for _, kernel in calls[begin:end]) for begin, end in zip(begins, ends, strict=True)]
    assert [kernels.count("collect_envs") for kernels in captures] == [64, 0]
    assert "score_segments" in captures[1]

    at = [i for i, function in enumerate(functions) if function == "cudaGraphLaunch"]
    assert len(at) == epochs * launches
    gaps = [functions[before + 1 : after] for before, after in itertools.pairwise(at)]
    assert not any(gap for index, gap in enumerate(gaps, 1) if index % launches)
    snapshot = {"cudaMemcpyAsync", "cudaEventRecord"}
    assert set(itertools.chain(*gaps)) == (set() if checkpoint_seconds else snapshot)
