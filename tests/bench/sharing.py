"""Times a tiny run on two cores, on one thread and on two, alone and beside two other busy processes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from places import TRAINER, output_of

TINY = "[data]\nsynthetic = trend\nbars = 20000\nmemory = false\n[run]\ndevice = cpu\nepochs = 4\n"


def seconds(folder: Path, threads: int, batch: int) -> float:
    sets = [f"--set=run.threads={threads}", f"--set=train.envs={batch}", f"--set=train.batch={batch}"]
    start = time.perf_counter()
    output_of(TRAINER, "--config", folder / "tiny.ini", *sets, "--out", folder / "run", "--force")
    return time.perf_counter() - start


def main(folder: Path, args: argparse.Namespace) -> None:
    os.sched_setaffinity(0, args.cores or sorted(os.sched_getaffinity(0))[:2])
    (folder / "tiny.ini").write_text(TINY)
    for others in (0, 2):
        busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(others)]
        try:
            one, two = ([seconds(folder, threads, args.batch) for _ in range(args.repeats)] for threads in (1, 2))
        finally:
            for process in busy:
                process.kill()
        print(
            f"beside {others} busy processes: one thread {median(one):.2f} s, two {median(two):.2f} s, "
            f"and at worst {max(two):.2f} s, which is {max(two) / median(one):.2f} times one thread's"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", nargs=2, type=int)
    parser.add_argument("--batch", type=int, default=100, help="and as many envs")
    parser.add_argument("--repeats", type=int, default=7)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
