"""What `sizes` decides for itself, and the baskets at the edge of what it can take."""

import re

import numpy as np
import pandas as pd
import pytest

from folders import arrays
from harness import START, read_summary, train, trainer, write_config
from stock_panel import DAY, days_of, make_panel, settings_for

BARS = make_panel(stocks=6, days=300, edge=0.4)
# It sees only the column that tells, and so learns at once.
QUICK = {
    "run.epochs": 1,
    "train.envs": 8,
    "train.learning_rate": 0.01,
    "train.tau": 0.2,
    "data.builtin_features": False,
}
PRICES = ["open", "high", "low", "close"]


def summary_of(folder, bars, changes, **terms):
    train(folder / "run", settings_for(folder, bars, **terms) | QUICK | changes)
    assert not [path for path in folder.glob("run/*.csv") if re.search(r"\b(nan|inf)\b", path.read_text())]
    return read_summary(folder / "run")


def with_bonds(bars):
    """Two of the instruments go against the rest."""
    bonds = bars["symbol"] < "S02"
    return bars.mask(bonds, (2500 / bars[PRICES]).rename(columns={"high": "low", "low": "high"})).fillna(bars)


def with_a_takeover(bars):
    bars = bars.copy()
    bars.loc[days_of(bars, "S00", 100), PRICES] *= 1.9
    bars.loc[days_of(bars, "S00", 100, 100), ["open", "low"]] /= 1.9
    return bars


@pytest.mark.parametrize(
    ("bars", "hedged"),
    [
        pytest.param(BARS, True, id="stocks"),
        pytest.param(with_a_takeover(BARS), True, id="stocks with a takeover"),
        pytest.param(with_bonds(BARS), False, id="stocks and bonds"),
        pytest.param(make_panel(stocks=6, days=300, market=0), False, id="nothing in common"),
    ],
)
def test_auto_hedges_what_moves_together(tmp_path, bars, hedged):
    assert summary_of(tmp_path, bars, {"train.steps_per_epoch": 1})["hedged"] == hedged


@pytest.mark.parametrize(
    ("bars", "changes"),
    [
        pytest.param(BARS[BARS["symbol"] < "S02"], {"risk.hedge": "market"}, id="a pair"),
        pytest.param(BARS[~days_of(BARS, "S00", 0, 220) & ~days_of(BARS, "S01", 10)], {}, id="no training bars"),
        pytest.param(BARS, {"fold.validation_end": "62%"}, id="six bars of validation"),
        pytest.param(BARS.assign(time=pd.to_datetime(BARS["time"] - START - 270 * DAY, unit="s")), {}, id="1969"),
        pytest.param(BARS.assign(member=1 - BARS.index.isin(range(1560, 1620))), {}, id="an empty universe"),
        pytest.param(
            BARS.assign(time=BARS["time"] + 3600 * (BARS.index % 2)), {"risk.hedge": "market"}, id="two hours"
        ),
    ],
)
def test_an_odd_basket_keeps_its_edge(tmp_path, bars, changes):
    test = summary_of(tmp_path, bars, changes)["test"]
    assert test["total_return"] > 0
    assert test["volatility"] < 0.25


def test_a_group_of_one_is_never_held_and_eval_hedges_other_symbols(tmp_path):
    summary_of(tmp_path, BARS, {"risk.hedge": "sector"}, sector=lambda symbol: "lone" if symbol == "S00" else "rest")
    held = pd.read_csv(tmp_path / "run/test_ledger.csv").query("units != 0")
    assert set(held["symbol"]) == set(BARS["symbol"]) - {"S00"}
    other = make_panel(stocks=7, days=300, edge=0.4, seed=2)
    other.assign(symbol="N" + other["symbol"]).to_csv(tmp_path / "other.csv", index=False)
    trainer("eval", tmp_path / "run", "--data", tmp_path / "other.csv", "--out", tmp_path / "out")
    test = read_summary(tmp_path / "out")["test"]
    assert test["alpha_t"] > 2
    assert abs(test["beta"]) < 0.15


def test_a_label_that_the_table_lacks_is_refused(tmp_path):
    said = train(tmp_path / "run", settings_for(tmp_path, BARS) | {"risk.hedge": "sectr"}, status=2).stderr
    assert re.search("risk.hedge is 'sectr'.*market.instruments", said)


def test_a_dry_run_tells_the_hedge_and_the_costs_of_members_alone(tmp_path):
    settings = settings_for(tmp_path, BARS.assign(member=BARS.index % 2)) | {"risk.hedge": "market"}
    said = train(tmp_path / "run", settings, "--dry-run").stdout
    assert all(words in said for words in ("one side     2 bp", "4 from the file, 0 of the account", ", hedged\n")), (
        said
    )


@pytest.mark.parametrize("policy", ["sizes", "sides"])
def test_by_default_a_run_stays_out_of_noise(tmp_path, policy):
    noise = make_panel(stocks=6, days=300, edge=0)
    summary = summary_of(tmp_path, noise, {"train.policy": policy, "fold.min_t": None})
    assert not (summary["validation_t"] or 0) >= 2
    assert (summary["test"]["trades"], summary["test"]["total_return"]) == (0, 0)
    assert summary["test"]["forced_flat"]["min_t"] > 0


def test_by_default_a_dqn_whose_training_range_proves_an_input_needs_no_proof_on_validation(tmp_path):
    short = {"train.policy": "sides", "fold.min_t": None, "fold.validation_end": "61%"}
    summary = summary_of(tmp_path, BARS, short)
    assert not (summary["validation_t"] or 0) >= 2
    assert summary["test"]["trades"] > 0
    trainer("eval", tmp_path / "run", "--set", "fold.min_t=2", "--out", tmp_path / "out")
    assert read_summary(tmp_path / "out")["test"]["trades"] == 0


def test_the_folds_of_a_sweep_stay_out_one_by_one(tmp_path):
    bars = make_panel(stocks=6, days=440, edge=0.4)
    bars.loc[bars["time"].between(START + 260 * DAY, START + 320 * DAY), "x"] *= -1  # the second fold's validation
    folds = {"fold.train_end": START + 200 * DAY, "fold.validation_end": START + 260 * DAY, "fold.count": 3}
    settings = settings_for(tmp_path, bars) | QUICK | folds | {"fold.min_t": None}
    trainer("sweep", "--config", write_config(tmp_path / "s.ini", settings), "--seeds", "1-2", "--out", tmp_path / "s")
    [book] = (pd.read_csv(path) for path in (tmp_path / "s").glob("ensemble/portfolio.csv"))
    held = (book["gross_exposure"] > 0).to_numpy().reshape(3, 60)
    assert held.mean(axis=1).tolist() == [1, 0, 1]
    returns = book["equity"].pct_change()[-59:]
    assert returns.mean() > 0
    assert returns.std() * 365.25**0.5 < 0.25


@pytest.mark.parametrize(("columns", "inputs"), [(48, 64 + 4 * 48), (49, 56 + 49)])
def test_the_memory_is_dropped_with_a_note_past_the_network_s_limit(tmp_path, columns, inputs):
    names = [f"c{column}" for column in range(columns)]
    bars = make_panel(stocks=2, days=100)
    bars = bars.join(pd.DataFrame(np.random.default_rng(1).normal(size=(len(bars), columns)), columns=names))
    own = {"data.features": ",".join(names), "data.builtin_features": True, "train.steps_per_epoch": 1}
    notes = summary_of(tmp_path, bars, own)["data"]["notes"]
    assert arrays(tmp_path / "run/best.h5")["weights/encoder.w"][0] == (inputs, 64)
    assert any("no room for their memory" in note for note in notes) == (columns == 49)


def test_a_resume_takes_other_labels_only_where_the_hedge_s_groups_stay(tmp_path):
    def resume(name, first_outside, status):
        settings = settings_for(tmp_path, BARS, sector=lambda symbol: name if symbol < first_outside else "rest")
        return train(tmp_path / "run", settings | QUICK | {"risk.hedge": "sector"}, "--resume", status=status).stderr

    resume("banks", "S03", 0)
    resume("lenders", "S03", 0)
    assert "labels that risk.hedge does not use" in resume("banks", "S02", 2)
