"""Writes a sweep's folder for scripted positions, so that a test knows what the report should find in it."""

import json

import numpy as np

from harness import START

CAPITAL, BAR_SECONDS = 1000.0, 3600


def walk(bars, seed=1, drift=0.0):
    """The market's returns."""
    return np.random.default_rng(seed).normal(drift, 2e-3, bars)


def guesses(market, seed, skill=0.0):
    """An exposure for each bar, which is on the right side with a probability of (1 + skill) / 2."""
    right = np.random.default_rng([seed, 1]).random(len(market)) < (1 + skill) / 2
    return np.sign(market) * np.where(right, 1, -1)


def account(close, exposure, cost_bps):
    """Rows of units, cost, equity and notional traded, and the summary. A NaN exposure keeps the units."""
    rows, equity, held = [], CAPITAL, 0.0
    for opening, closing, wanted in zip(close[:-1], close[1:], exposure, strict=True):
        units = held if np.isnan(wanted) else wanted * max(equity, 0) / opening
        traded = abs(units - held) * opening
        equity += units * (closing - opening) - traded * cost_bps / 1e4
        rows.append((units, traded * cost_bps / 1e4, equity, traded))
        held = units
    sides = np.sign([0] + [row[0] for row in rows])
    return rows, {
        "bars": len(rows),
        "capital": CAPITAL,
        "final_equity": equity,
        "closing_traded": abs(held) * close[-1],
        "closing_cost": abs(held) * close[-1] * cost_bps / 1e4,
        "trades": int(np.sum((sides[1:] != sides[:-1]) & (sides[1:] != 0))),
    }


def held(exposure, bars):
    """Bought once and kept."""
    return np.append(exposure, np.full(bars - 1, np.nan))


def write_run(folder, seed, fold, first, close, exposure, cost_bps, validation):
    rows, test = account(close, exposure, cost_bps)
    times = (START + BAR_SECONDS * (first + np.arange(len(rows)))).astype("datetime64[s]").astype(str)
    ledger = [
        f"{time}Z,hold,{units},{opening},{cost},{equity},{closing},{closing / opening - 1},{traded}\n"
        for time, (units, cost, equity, traded), opening, closing in zip(times, rows, close, close[1:], strict=False)
    ]
    baselines = {"buy_and_hold": account(close, held(1, len(rows)), cost_bps)[1]}
    files = {
        "config.ini": f"[run]\nseed = {seed}\n[fold]\nindex = {fold}\n[risk]\nruin = 0.5\n",
        "metrics.csv": f"epoch,q_loss,validation_return\n1,0.5,{validation}\n2,0.4,{validation - 1}\n",
        "isv.csv": "epoch,dd_floor,dd_floor.target,dd_floor.n\n1,0.25,,0\n2,0.1,0.05,1\n",
        "test_ledger.csv": "time,action,units,fill_price,cost,equity,close,market_return,traded\n" + "".join(ledger),
        "summary.json": json.dumps(
            {
                "format": "isv-trainer-summary",
                "format_version": 1,
                "best_epoch": 1,
                "test": test,
                "baselines": baselines,
            }
        ),
    }
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def write_sweep(out, market, policies, folds=1, cost_bps=0.0, validation=None):
    """`policies` has an exposure array for each seed, or is a dict of such lists, by the value of the grid's key.

    `validation` has, by that value, each fold's score.
    """
    close, runs = 100 * np.cumprod(np.append(1, 1 + market)), []
    for value, seeds in (policies if isinstance(policies, dict) else {None: policies}).items():
        for fold, bars in enumerate(np.split(np.arange(len(market)), folds), 1):
            for seed, exposure in enumerate(seeds, 1):
                name = (f"grid-{list(policies).index(value)}/" if value else "") + f"fold-{fold}/seed-{seed}"
                score = validation[value][fold - 1] if validation else 0.0
                write_run(
                    out / name, seed, fold, bars[0], close[bars[0] : bars[-1] + 2], exposure[bars], cost_bps, score
                )
                runs.append({"folder": name, "seed": seed, "fold": fold, "grid": {"key": value} if value else {}})
    (out / "sweep.json").write_text(json.dumps({"format": "isv-trainer-sweep", "format_version": 1, "runs": runs}))
    return out
