"""What `sizes` learns from, against pandas: the risk model, the hedged moves, the lessons and the memory."""

import numpy as np
import pandas as pd
import pytest

from harness import START
from stock_panel import (
    DAY,
    WARMUP,
    days_of,
    make_panel,
    model_of,
    sector_of,
    settings_for,
    show,
    wide,
    with_comings_and_goings,
)

BARS = with_comings_and_goings(make_panel())
TRAIN_END = 300  # days
GAMMA, LOWEST, HIGHEST = 0.9, -2, 1


@pytest.mark.parametrize(("hedge", "group"), [("market", lambda symbol: "all"), ("sector", sector_of)])
def test_betas_typical_moves_and_hedged_moves(tmp_path, hedge, group):
    got, model = (
        wide(show("bars", tmp_path, settings_for(tmp_path, BARS) | {"risk.hedge": hedge})),
        model_of(BARS, group),
    )
    np.testing.assert_allclose(got.beta[WARMUP:], model.beta[WARMUP:], atol=1e-6)
    np.testing.assert_allclose(got.sigma[WARMUP:], model.sigma[WARMUP:], rtol=1e-6)
    np.testing.assert_allclose(got.plain[:-2], (model.move / got.own_sigma)[:-2], atol=1e-5)
    np.testing.assert_allclose(got.hedged[:-2], model.z[:-2], atol=1e-5)
    assert got.hedged.notna().sum().sum() > 0.8 * len(BARS)


def test_the_risk_model_knows_no_later_bar_and_a_move_none_after_its_own(tmp_path):
    """Among missing bars, so that a move may end days after those that began with it."""
    bars, cut = BARS.sample(frac=0.9, random_state=1).sort_index(), START + 250 * DAY
    whole, early = (show("bars", tmp_path, settings_for(tmp_path, rows)) for rows in (bars, bars[bars["time"] <= cut]))
    ended = whole.groupby("symbol")["time"].shift(-2) <= cut
    whole, ended = (rows[whole["time"] <= cut].reset_index(drop=True) for rows in (whole, ended))
    pd.testing.assert_frame_equal(whole[["beta", "sigma"]], early[["beta", "sigma"]], check_exact=True)
    pd.testing.assert_frame_equal(whole[ended], early[ended], check_exact=True)


@pytest.mark.parametrize("hedge", ["market", "none"])
def test_a_lesson_sums_capped_moves_until_the_range_ends_or_the_stock_leaves(tmp_path, hedge):
    bars = BARS[BARS["symbol"] < "S06"]
    settings = settings_for(tmp_path, bars) | {
        "risk.hedge": hedge,
        "fold.train_end": START + TRAIN_END * DAY,
        "train.batch": 3000,
        "reward.drift_t": 0,
        "isv.reward_neg_cap": LOWEST,
        "isv.reward_pos_cap": HIGHEST,
    }
    model = model_of(bars)
    z = model.z if hedge == "market" else model.move / wide(show("bars", tmp_path, settings)).own_sigma
    z, member, met = z.clip(LOWEST, HIGHEST).to_numpy(), model.member.to_numpy(), set()
    lessons = show("lessons", tmp_path, settings)
    for lesson in lessons.itertuples():
        day, stock = (lesson.time - START) // DAY, int(lesson.symbol[1:])
        assert member[day, stock]
        assert day < TRAIN_END - 1
        # A move ends two bars after its decision, and that bar must be a training bar.
        count = min(lesson.ahead, TRAIN_END - 2 - day)
        stays = member[day : day + count + 1, stock]
        moves = count if stays.all() else stays.argmin()
        assert abs(lesson.reward - GAMMA ** np.arange(moves) @ z[day : day + moves, stock]) < 1e-4
        assert abs(lesson.discount - stays.all() * GAMMA**moves) < 1e-6
        assert (lesson.next_symbol, lesson.next_time) == (lesson.symbol, lesson.time + moves * DAY)
        met.add("leaves" if not stays.all() else "ends" if count < lesson.ahead else lesson.ahead)
    assert met == {"leaves", "ends", 1, 4, 16}
    drawn = lessons["symbol"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(drawn, member[: TRAIN_END - 1].sum(0) / member[: TRAIN_END - 1].sum(), atol=0.01)


def test_a_total_loss_is_a_move_and_nothing_is_earned_where_no_order_fills(tmp_path):
    bars = BARS[~days_of(BARS, "S00", 151)].assign(halted=days_of(BARS, "S04", 150, 150).astype(int))
    bars.loc[days_of(bars, "S00", 150), ["low", "close"]] = 0
    got = wide(show("bars", tmp_path, settings_for(tmp_path, bars)))
    assert (got.plain * got.own_sigma)["S00"].iloc[149] == pytest.approx(-1)
    assert np.isnan(got.plain["S00"].iloc[150])
    assert (got.plain["S04"].iloc[149], got.hedged["S04"].iloc[149]) == (0, 0)


def test_each_column_has_two_means_and_a_distance_and_the_clock_its_harmonics(tmp_path):
    bars = make_panel(stocks=2).assign(time=lambda rows: START + (rows["time"] - START) // DAY * 6180)
    bars["level"] = 100 + bars["x"].cumsum()
    own = {"data.features": "x, level", "data.feature_lag": "0, 2"}
    got, given = wide(show("bars", tmp_path, settings_for(tmp_path, bars) | own)), wide(bars)
    for place, column in enumerate([given.x[2:], given.level.shift(2)[2:]]):
        fast, middle, slow = (column.ewm(halflife=half_life).mean() for half_life in (6, 16, 32))
        for view, wanted in enumerate([column, fast, slow, column - middle]):
            np.testing.assert_allclose(getattr(got, f"user{2 * view + place}")[2:], wanted, atol=1e-9)
    for place, period in enumerate([DAY / 2, DAY / 3, DAY / 4, 7 * DAY / 2]):
        angle = 2 * np.pi * given.x.index.to_numpy() / period
        np.testing.assert_allclose(getattr(got, f"harmonic{2 * place}")["S01"], np.sin(angle), atol=1e-6)
        np.testing.assert_allclose(getattr(got, f"harmonic{2 * place + 1}")["S01"], np.cos(angle), atol=1e-6)


@pytest.mark.parametrize(("financing", "percent"), [("cash", 40), ("none", 0)])
def test_a_move_is_over_the_interest_on_what_was_paid_for_it(tmp_path, financing, percent):
    settings = settings_for(tmp_path, make_panel(stocks=2)) | {"market.financing": financing}
    free, paid = (wide(show("bars", tmp_path, settings | {"market.cash_rate": rate})) for rate in (0, 40))
    interest = ((free.plain - paid.plain) * free.own_sigma)[100:200]
    np.testing.assert_allclose(interest, percent / 100 / 365.25, atol=1e-7)
