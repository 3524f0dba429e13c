"""Writes a sweep's folder for scripted positions, so that a test knows what the report should find in it."""

import json
from dataclasses import dataclass, field

import numpy as np

from harness import START

CAPITAL, BAR_SECONDS, YEAR = 1000.0, 3600, 365.25 * 86400
CELLS = "series,time,bars,market,market_squares,return,products,squares,log_growth\n"
CHECKS = {
    "cost_stated": True,
    "price_step": 0.01,
    "least_cost_bps": 0.5,
    "cost_raised": False,
    "doubted_bars": 0,
    "averaged": False,
}
TRADABILITY = {"financing_stated": True, "survivors": False, "vanished": 0, "slow_columns": []}


def walk(bars, seed=1, drift=0.0):
    """The market's returns."""
    return np.random.default_rng(seed).normal(drift, 2e-3, bars)


def guesses(market, seed, skill=0.0):
    """An exposure for each bar, which is on the right side with a probability of (1 + skill) / 2."""
    right = np.random.default_rng([seed, 1]).random(len(market)) < (1 + skill) / 2
    return np.sign(market) * np.where(right, 1, -1)


def account(close, exposure, cost_bps, funding=(0, 0)):
    """Rows of units, cost, equity and notional traded, and the summary. A NaN exposure keeps the units.

    `funding` is what a long and a short pay, in percent a year.
    """
    rows, equity, held, funded = [], CAPITAL, 0.0, 0.0
    for opening, closing, wanted in zip(close[:-1], close[1:], exposure, strict=True):
        units = held if np.isnan(wanted) else wanted * max(equity, 0) / opening
        traded = abs(units - held) * opening
        paid = abs(held) * opening * funding[int(held < 0)] / 100 * BAR_SECONDS / YEAR
        cost = traded * cost_bps / 1e4 + paid
        equity += units * (closing - opening) - cost
        rows.append((units, cost, equity, traded))
        held = units
        funded += paid
    units, costs, curve, turned = np.array(rows).T
    sides = np.sign(np.append(0, units))
    exposures = units * close[1:] / curve
    return rows, {
        "bars": len(rows),
        "capital": CAPITAL,
        "final_equity": equity,
        "costs": costs.sum(),
        "funding": funded,
        "traded": turned.sum(),
        "closing_traded": abs(held) * close[-1],
        "closing_cost": abs(held) * close[-1] * cost_bps / 1e4,
        "trades": int(np.sum((sides[1:] != sides[:-1]) & (sides[1:] != 0))),
        "max_drawdown": (1 - curve / np.maximum.accumulate(np.maximum(curve, CAPITAL))).max(),
        "time_flat": np.mean(units == 0),
        "mean_exposure": exposures.mean(),
        "mean_gross_exposure": np.abs(exposures).mean(),
        "forced_flat": {"ruin": 0},
    }


def held(exposure, bars):
    """Bought once and kept."""
    return np.append(exposure, np.full(bars - 1, np.nan))


@dataclass
class Script:
    """What all runs of a sweep share."""

    cost_bps: float = 0.0
    funding: tuple = (0, 0)
    version: int = 2
    second_release: bool = False  # of format 2, without what TRADABILITY has
    series: dict = field(default_factory=dict)  # of checks.csv: each a function from the policy's exposure to its own
    checks: dict = field(default_factory=dict)  # these three are laid over the usual members and settings
    summary: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)


def cells(name, times, benchmark, rows, test):
    equity = np.array([CAPITAL] + [row[2] for row in rows])
    equity[-1] -= test["closing_cost"]
    x, y = benchmark, np.where(equity[:-1] > 0, equity[1:] / equity[:-1] - 1, 0)
    terms = np.array([1 + 0 * x, x, x * x, y, x * y, y * y, np.log(np.maximum(1 + y, 1e-6))])
    starts = np.arange(min(len(x), 400)) * len(x) // min(len(x), 400)
    sums, ends = np.add.reduceat(terms, starts, axis=1).T.tolist(), np.append(starts[1:], len(x)) - 1
    return "".join(f"{name},{times[end]}Z,{','.join(map(repr, row))}\n" for end, row in zip(ends, sums, strict=True))


def config(settings):
    sections = {}
    for name, value in settings.items():
        sections.setdefault(name.split(".")[0], []).append(f"{name.split('.')[1]} = {value}\n")
    return "".join(f"[{section}]\n{''.join(lines)}" for section, lines in sections.items())


def write_run(folder, seed, fold, first, close, exposure, validation, script):
    def trade(wanted):
        return account(close, wanted, script.cost_bps, script.funding)

    own = trade(exposure)
    accounts = dict.fromkeys(["policy", "costed", "late", "undoubted"], own) | {"hold": trade(held(1, len(exposure)))}
    checks = CHECKS | ({} if script.second_release else TRADABILITY) | script.checks
    if not script.second_release:
        accounts |= dict.fromkeys(["delisted"] + ["financed", "over_cash"] * (not checks["financing_stated"]), own)
    accounts |= {name: trade(rule(exposure)) for name, rule in script.series.items()}
    times = (START + BAR_SECONDS * (first + np.arange(len(exposure)))).astype("datetime64[s]").astype(str)
    ledger = [
        f"{time}Z,hold,{units},{opening},{cost},{equity},{closing},{closing / opening - 1},{traded}\n"
        for time, (units, cost, equity, traded), opening, closing in zip(times, own[0], close, close[1:], strict=False)
    ]
    baselines = {"buy_and_hold": accounts["hold"][1]}
    baselines |= {name: accounts[name][1] for name in ("momentum", "linear") if name in accounts}
    summary = {"format": "isv-trainer-summary", "format_version": script.version, "best_epoch": 1}
    summary |= {
        "validation_return": validation,
        "test": own[1] | {"from": times[0], "to": times[-1]},
        "baselines": baselines,
    }
    settings = {"run.seed": seed, "fold.index": fold, "risk.ruin": 0.5}
    settings |= {"market.funding_long": script.funding[0], "market.funding_short": script.funding[1]}
    files = {
        "config.ini": config(settings | script.settings),
        "metrics.csv": f"epoch,q_loss,validation_return\n1,0.5,{validation}\n2,0.4,{validation - 1}\n",
        "isv.csv": "epoch,dd_floor,dd_floor.target,dd_floor.n\n1,0.25,,0\n2,0.1,0.05,1\n",
        "test_ledger.csv": "time,action,units,fill_price,cost,equity,close,market_return,traded\n" + "".join(ledger),
    }
    if script.version > 1:
        benchmark = close[1:] / close[:-1] - 1 - script.funding[0] / 100 * BAR_SECONDS / YEAR
        files["checks.csv"] = CELLS + "".join(cells(name, times, benchmark, *each) for name, each in accounts.items())
        summary |= {"checks": checks, "leaks": []}
    files["summary.json"] = json.dumps(summary | script.summary)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def write_sweep(out, market, policies, folds=1, validation=None, key="key", **script):
    """`policies` has an exposure array for each seed, or is a dict of such lists, by the value of the grid's `key`.

    `validation` has, by that value, each fold's score. Other options are those of Script.
    """
    close, runs, script = 100 * np.cumprod(np.append(1, 1 + market)), [], Script(**script)
    for value, seeds in (policies if isinstance(policies, dict) else {None: policies}).items():
        for fold, bars in enumerate(np.split(np.arange(len(market)), folds), 1):
            for seed, exposure in enumerate(seeds, 1):
                name = (f"grid-{list(policies).index(value)}/" if value else "") + f"fold-{fold}/seed-{seed}"
                score = validation[value][fold - 1] if validation else 0.0
                write_run(out / name, seed, fold, bars[0], close[bars[0] : bars[-1] + 2], exposure[bars], score, script)
                runs.append({"folder": name, "seed": seed, "fold": fold, "grid": {key: value} if value else {}})
    plan = {"format": "isv-trainer-sweep", "format_version": script.version, "runs": runs}
    (out / "sweep.json").write_text(json.dumps(plan))
    return out
