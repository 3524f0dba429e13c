"""trainer act and orders with the lasso, a user's forecast and given weights, against their backtests to the bit."""

import csv

import pytest

from feeds import DAY, PANEL, act, assert_fills, last_answers, panel_bars
from harness import START, read_csv, train, trainer, write_bars

LATE = {"data.features": None, "data.signal": "late"}
WEIGHTS = {"data.features": None, "data.signal": "weight", "train.policy": "weights", "risk.hedge": None}
CASES = {
    "linear": {"train.policy": "linear"},
    "column": {"data.signal": "signal"},
    "late column": LATE,
    "late and lagged column": LATE | {"data.feature_lag": 2},
    "weekly column": {"data.signal": "signal", "risk.rebalance": "1w"},
    "weights": WEIGHTS,
    "weekly weights in lots": WEIGHTS | {"risk.rebalance": "1w", "market.lot": 5},
}
BEGINS = {"A": 340, "F": 360}  # within the test range, and for the others before validation


def signal_bars():
    return [
        bar
        | {
            "late": bar["signal"] if bar["time"] >= START + BEGINS.get(bar["symbol"], 200) * DAY else "",
            "weight": round(0.04 * bar["signal"], 4),
        }
        for bar in panel_bars()
    ]


@pytest.mark.parametrize("case", CASES)
def test_act_and_the_mornings_job_repeat_the_backtest(tmp_path, case):
    file, run = write_bars(tmp_path / "bars.csv", signal_bars()), tmp_path / "run"
    train(run, PANEL | {"data.file": file} | CASES[case])
    lines = file.read_text().splitlines(keepends=True)
    answers = act(run, lines)
    assert_fills(answers, read_csv(run / "test_ledger.csv"))
    assert float(answers[-1]["equity"]) == pytest.approx(float(read_csv(run / "portfolio.csv")[-1]["equity"]), 1e-13)

    state = ["--state", tmp_path / "account.h5"]
    pieces = [act(run, lines[:stop], *state) for stop in (1000, -430, -8)]
    rows = list(csv.DictReader(trainer("orders", run, "--data", file, *state).stdout.splitlines()))
    expected = last_answers(answers)
    assert last_answers(row for piece in pieces for row in piece).items() <= expected.items()
    assert [row["target"] for row in rows] == [expected[row["time"], row["symbol"]][1] for row in rows]
    assert len(rows) == 8
