"""Times whole runs on the first GPU, from the command to the summary, and measures their memory from outside.

python tests/bench/whole_runs.py
"""

import ctypes
import sys
import tempfile
from pathlib import Path

from places import ROOT, SHARED, TRAINER, output_of, read_summary, watched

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
        free = [self.free()]
        seconds, host = watched(*arguments, meanwhile=lambda: free.append(self.free()))
        return seconds, (free[0] - min(free)) / 1e6, host


def main(folder: Path) -> None:
    card, nq = Card(), ["--config", ROOT / "configs/nq.ini", "--set", f"data.file={NQ}"]
    (folder / "trend.ini").write_text("[data]\nsynthetic = trend\n")
    context = card.watch(*nq, "--dry-run")[1]
    print(f"the CUDA context takes {context:.0f} MB")
    narrow = ["--set=fold.count=4", "--set=network.width=64", "--set=train.envs=1024", "--set=train.batch=1024"]
    runs = {
        "nq": nq,
        "nq again": nq,
        "nq, width 256": [*nq, "--set=network.width=256"],
        "nq, 16 seeds of 4 folds": ["sweep", *nq, "--seeds", "1-16", *narrow],
        "5,000,000 bars": ["--config", folder / "trend.ini", "--set", "data.bars=5_000_000"],
    }
    for name, arguments in runs.items():
        seconds, device, host = card.watch(*arguments, "--out", folder / name)
        disk = sum(path.stat().st_size for path in (folder / name).rglob("*")) / 1e6
        print(
            f"{name}: {seconds:.2f} s; MB: {device - context:.0f} beyond the context, {host:.0f} host, {disk:.0f} disk"
        )
        timings = read_summary(max((folder / name).rglob("last.h5")).parent)["timings"]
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
