"""Judges signals whose worth is known on a planted universe, and times the judging of a real panel."""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from places import ROOT, SHARED, TRAINER, output_of

sys.path.insert(0, str(SHARED / "markets"))
import stocks

TERMS = ["data.symbols=all", "data.warmup_bars=128", "market.capital=1e8", "market.cash_rate=0"]
PLANTED = [f"fold.train_end={stocks.TERMS[0]}", f"fold.validation_end={stocks.TERMS[1]}", "market.cost_bps=5"]
REAL = ["fold.train_end=2017-01-01", "fold.validation_end=2019-01-01", "market.cost_bps=10", "data.signal=reversal"]
MOST_SECONDS, LEAST_SHARE = 15, 0.95


def write(frame: pd.DataFrame, path: Path) -> Path:
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def judge(bars: Path, settings: list[str], *report: str) -> tuple[Path, str]:
    out = bars.with_suffix("")
    sets = [f"--set={setting}" for setting in [f"data.file={bars}", *TERMS, *settings]]
    output_of(TRAINER, "--config", "/dev/null", *sets, "--out", out, "--force")
    output_of(sys.executable, ROOT / "scripts/report.py", *report, out)
    return out, json.loads((out / "report.json").read_text())["verdict"]


def planted(folder: Path, history: int) -> pd.DataFrame:
    frame = stocks.generate(stocks.KINDS["edge"], history).drop(columns=stocks.COLUMNS)
    shape = stocks.DAYS, stocks.STOCKS
    np.save(folder / "planted.npy", frame["forecast"].to_numpy().reshape(shape))
    frame["noise"] = stocks.wander(np.random.default_rng([history, 1]), shape, 0.95).ravel()
    frame["tomorrow"] = (frame.groupby("symbol")["close"].shift(-1) / frame["close"] - 1).fillna(0)
    return frame.astype(dict.fromkeys(frame.select_dtypes(float), "float32"))


def known_signals(folder: Path, histories: int, settings: list[str]) -> bool:
    held = True
    for history in range(1, histories + 1):
        bars = write(planted(folder, history), folder / "planted.csv")
        for signal in ("forecast", "tomorrow", "noise") if history == 1 else ("noise",):
            out, verdict = judge(bars, [*PLANTED, f"data.signal={signal}", *settings], "--no-html")
            held &= verdict.startswith("An edge") == (signal == "forecast")
            held &= signal != "tomorrow" or "leak" in verdict
            print(f"history {history}, {signal}: {verdict[:110]}", flush=True)
            if signal == "forecast":
                print(f"  a share of {(share := stocks.score(bars, out)):.3f}, for at least {LEAST_SHARE}", flush=True)
                held &= share >= LEAST_SHARE
    return held


def real_panel(folder: Path, panel: Path, settings: list[str]) -> bool:
    """A week's reversal is made to trade, so that the page has all its parts."""
    frame = pd.read_csv(panel)
    frame["reversal"] = -frame.groupby("symbol")["close"].pct_change(5).astype("float32")
    bars = write(frame, folder / "panel.csv")
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    judge(bars, [*REAL, "fold.min_t=none", *settings])
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{panel.name}, with the page: {seconds:.1f} s, for at most {MOST_SECONDS}; {processor:.1f} s of processor")
    return seconds < MOST_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=10)
    parser.add_argument("--panel", type=Path, help="china300, as ../shared/markets/panels.py writes it")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = [known_signals(Path(scratch), args.histories, args.set)]
        if args.panel:
            results.append(real_panel(Path(scratch), args.panel, args.set))
    sys.exit(0 if all(results) else "a target was missed")
