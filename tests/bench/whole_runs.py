"""Times whole runs on the first GPU, from the command to the summary, and measures their memory from outside.

python tests/bench/whole_runs.py [WORD]...

With words, only the runs whose names hold one of them.
"""

import ctypes
import sys
import tempfile
from collections import Counter
from pathlib import Path

from places import ROOT, SHARED, TRAINER, has_panel, output_of, read_summary, watched, write_panel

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


def plan(folder: Path, words: list[str]) -> dict[str, list[object]]:
    """Each run's arguments."""
    (folder / "trend.ini").write_text("[data]\nsynthetic = trend\n")
    nq: list[object] = ["--config", ROOT / "configs/nq.ini", "--set", f"data.file={NQ}"]
    narrow = ["--set=fold.count=4", "--set=network.width=64", "--set=train.envs=1024", "--set=train.batch=1024"]
    china: list[object] = ["--config", folder / "china300.ini"]
    runs: dict[str, list[object]] = {
        "nq": nq,
        "nq again": nq,
        "nq, width 256": [*nq, "--set=network.width=256"],
        "nq, 16 seeds of 4 folds": ["sweep", *nq, "--seeds", "1-16", *narrow],
        "5,000,000 bars": ["--config", folder / "trend.ini", "--set", "data.bars=5_000_000"],
        "china300": china,
        "china300 again": china,
        "china300, 8 seeds of 7 folds": ["sweep", *china, "--seeds", "1-8", "--set=fold.count=7"],
    }
    runs = {name: arguments for name, arguments in runs.items() if not words or any(word in name for word in words)}
    for source, found in {"nq": NQ.exists(), "china300": has_panel("china300")}.items():
        for name in [name for name in runs if name.startswith(source) and not found]:
            print(f"{name}: skipped, since {SHARED} lacks its bars")
            del runs[name]
    if any(name.startswith("china300") for name in runs):
        write_panel("china300", folder)
    return runs


def print_timings(run: Path, whose: str) -> None:
    timings = read_summary(run)["timings"]
    phases = ", ".join(f"{key} {value:.3f}" for key, value in timings.items() if isinstance(value, float))
    print(f"    {whose}{phases}", flush=True)


def print_disk(out: Path) -> None:
    sizes: Counter[str] = Counter()
    for path in out.rglob("*"):
        sizes["ensemble" if "ensemble" in path.relative_to(out).parts else path.name] += path.stat().st_size
    print("    MB on disk:", ", ".join(f"{name} {size / 1e6:.1f}" for name, size in sizes.most_common(5)))


def main(folder: Path, words: list[str]) -> None:
    card, runs = Card(), plan(folder, words)
    context = card.watch("--config", folder / "trend.ini", "--dry-run")[1]
    print(f"the CUDA context takes {context:.0f} MB")
    for name, arguments in runs.items():
        out = folder / name
        seconds, device, host = card.watch(*arguments, "--out", out)
        disk = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
        print(
            f"{name}: {seconds:.2f} s; MB: {device - context:.0f} beyond the context, {host:.0f} host, {disk:.0f} disk"
        )
        print_disk(out)
        print_timings(max(out.rglob("last.h5")).parent, "")
        if (out / "ensemble").exists():
            print_timings(out / "ensemble", "ensemble: ")
    if "nq" in runs:
        (folder / "nq.csv").write_text(output_of(TRAINER, "bars", NQ))
        checked = output_of(sys.executable, SHARED / "referee/check_run.py", folder / "nq", folder / "nq.csv")
        print("nq:", checked, end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
