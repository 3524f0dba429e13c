"""Times whole runs on the first GPU, from the command to the summary, and measures their memory from outside.

python tests/bench/whole_runs.py
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from places import ROOT, SHARED, TRAINER, output_of, read_summary

NQ = SHARED / "data/series/nq_future_1m.csv.gz"


class Card:
    """The memory in use on the card, by NVML, which takes none itself."""

    def __init__(self) -> None:
        self.nvml, self.handle = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
        if self.nvml.nvmlInit_v2() or self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.handle)):
            sys.exit("NVML finds no GPU")

    def free(self) -> int:
        total_free_used = (ctypes.c_ulonglong * 3)()
        if self.nvml.nvmlDeviceGetMemoryInfo(self.handle, total_free_used):
            sys.exit("NVML cannot read the GPU's memory")
        return total_free_used[1]

    def watch(self, *arguments: object) -> tuple[float, float, float]:
        """A trainer's seconds, and the most MB that it takes on the card and on the host."""
        before = least = self.free()
        start = time.perf_counter()
        process = subprocess.Popen(
            [TRAINER, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            least = min(least, self.free())
            time.sleep(0.005)
        if ended[1]:
            sys.exit(f"trainer {arguments} failed")
        return time.perf_counter() - start, (before - least) / 1e6, ended[2].ru_maxrss * 1024 / 1e6


def main(folder: Path) -> None:
    card, nq = Card(), ["--config", ROOT / "configs/nq.ini", "--set", f"data.file={NQ}"]
    (folder / "trend.ini").write_text("[data]\nsynthetic = trend\n")
    context = card.watch(*nq, "--dry-run")[1]
    print(f"the CUDA context takes {context:.0f} MB")
    runs = {
        "nq": nq,
        "nq, 128 epochs, a checkpoint each second": [
            *nq,
            "--set",
            "run.epochs=128",
            "--set",
            "run.checkpoint_seconds=1",
        ],
        "500,000 bars": ["--config", folder / "trend.ini", "--set", "data.bars=500_000"],
        "5,000,000 bars": ["--config", folder / "trend.ini", "--set", "data.bars=5_000_000"],
    }
    for name, arguments in runs.items():
        seconds, device, host = card.watch(*arguments, "--out", folder / name)
        print(f"{name}: {seconds:.1f} s, {device - context:.0f} MB beyond the context, {host:.0f} MB on the host")
        timings = read_summary(folder / name)["timings"]
        print(
            "   ",
            ", ".join(f"{key} {value:.3f}" for key, value in timings.items() if isinstance(value, float)),
            flush=True,
        )
    (folder / "nq.csv").write_text(output_of(TRAINER, "bars", NQ))
    print("nq:", output_of(sys.executable, SHARED / "referee/check_run.py", folder / "nq", folder / "nq.csv"), end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
