"""From values to positions, against pandas. A column of the file stands for the network's value."""

import numpy as np
import pytest

from stock_panel import make_panel, model_of, sector_of, settings_for, show, wide, with_comings_and_goings

BARS = with_comings_and_goings(make_panel(days=600)).assign(x=lambda rows: 0.3 * rows["x"])
ROOMY = {"risk.leverage": 100, "risk.max_weight": 100, "fold.train_end": "30%", "fold.validation_end": "50%"}


def sized(folder, changes, bars=BARS, group=lambda symbol: "all"):
    """Over the test range, with the weights that are held at each close and those that are ordered there."""
    book = wide(show("positions", folder, settings_for(folder, bars) | ROOMY | changes))
    model = model_of(bars, group)
    book.model = model
    for name in ("x", "close", "member", "beta", "sigma", "load"):
        setattr(book, name, getattr(model, name).loc[book.equity.index])
    book.before, book.weight = (units * book.close.ffill() / book.equity for units in (book.held, book.ordered))
    book.gross = book.weight.abs().sum(axis=1)
    assert book.gross.min() > 0
    return book


def beta_left(book, group=lambda symbol: "all"):
    """The most in any group at any time, as a share of its gross beta."""
    betas = (book.weight * book.beta).T
    return (betas.groupby(group).sum() / betas.abs().groupby(group).sum()).abs().max().max()


def test_without_costs_weights_are_hedged_values_over_typical_moves_at_the_target_s_volatility(tmp_path):
    book = sized(tmp_path, {"market.cost_bps": 0, "risk.target_volatility": 0.2})
    wanted = (book.model.hedged(book.model.x) / book.model.sigma).loc[book.weight.index].fillna(0)
    np.testing.assert_allclose(book.weight, wanted.mul(book.gross / wanted.abs().sum(axis=1), axis=0), atol=1e-5)
    assert book.equity["S00"].pct_change().std() * 365.25**0.5 == pytest.approx(0.2, rel=0.15)


def test_the_volatility_comes_back_to_its_target_when_the_values_grow(tmp_path):
    bars = make_panel(days=1400, edge=0)
    bars.loc[len(bars) // 2 :, "x"] *= 2
    returns = sized(tmp_path, {}, bars).equity["S00"].pct_change()
    assert returns[-250:].std() * 365.25**0.5 == pytest.approx(0.1, rel=0.15)


def test_a_position_moves_only_as_far_as_brings_it_within_the_band_of_its_value(tmp_path):
    book = sized(tmp_path, {"market.cost_bps": 5})
    band, side = 1.5 * 5e-4 / book.sigma, np.sign(book.ordered - book.held)
    frames = (book.weight * book.sigma, book.x, book.load, band, side, book.member)
    checked = 0
    for risk, value, load, slack, way, member in zip(*(frame.to_numpy() for frame in frames), strict=True):
        traded, kept = member & (way != 0), member & (way == 0)
        if traded.sum() < 4:
            continue
        # All that is not known is one scale, and the hedge's shift of the values.
        known = np.column_stack([value - way * slack, load])[traded]
        scale, shift = np.linalg.lstsq(known, risk[traded])[0]
        apart = (risk - shift * load) / scale - value
        np.testing.assert_allclose(apart[traded], -(way * slack)[traded], atol=1e-5)
        assert (abs(apart[kept]) <= slack[kept] + 1e-5).all()
        checked += kept.sum()
    assert checked > 500
    assert beta_left(book) < 2e-4
    assert not book.ordered.where(~book.member, 0).any().any()


def test_a_label_leaves_no_beta_in_any_of_its_groups(tmp_path):
    assert beta_left(sized(tmp_path, {"risk.hedge": "sector"}, group=sector_of), sector_of) < 2e-4
    assert beta_left(sized(tmp_path, {"risk.hedge": "market"}), sector_of) > 0.5
    assert beta_left(sized(tmp_path, {"risk.hedge": "none"})) > 0.5


def test_the_cap_on_a_name_and_the_leverage_hold_and_leave_the_hedge_whole(tmp_path):
    capped = sized(tmp_path, {"risk.max_weight": 0.1})
    assert capped.weight.abs().max().max() == pytest.approx(0.1)
    assert beta_left(capped) < 2e-4
    levered = sized(tmp_path, {"risk.leverage": 0.5})
    assert levered.gross.between(0.45, 0.5 + 1e-9).all()
    assert beta_left(levered) < 2e-4


def test_the_leverage_counts_an_order_that_waits_for_its_instrument_s_next_bar(tmp_path):
    bars = BARS.assign(x=np.random.default_rng(1).normal(size=len(BARS)), member=1)
    book = sized(tmp_path, {"risk.leverage": 0.5}, bars.sample(frac=0.85, random_state=1).sort_index())
    assert book.gross.max() < 0.505


def test_orders_are_in_whole_lots_and_under_the_cap(tmp_path):
    book, exact = (sized(tmp_path, {"market.lot": lot, "risk.max_weight": 0.15}) for lot in (100, 0))
    assert not (book.ordered % 100).any().any()
    assert 0.145 < book.weight.abs().max().max() <= 0.15 + 1e-9
    assert np.corrcoef(book.weight.stack(), exact.weight.stack())[0, 1] > 0.98


def test_without_shorts_the_best_names_are_held_fully_invested(tmp_path):
    book = sized(tmp_path, {"market.allow_short": False, "market.cost_bps": 0})
    best = (book.model.hedged(book.model.x).clip(lower=0) / book.model.sigma).loc[book.weight.index].fillna(0)
    np.testing.assert_allclose(book.weight, best.div(best.sum(axis=1), axis=0), atol=2e-4)
    costly = sized(tmp_path, {"market.allow_short": False, "market.cost_bps": 10})
    assert costly.weight.min().min() == 0
    assert costly.gross.between(0.999, 1 + 1e-9).all()


@pytest.mark.parametrize("cost", [0, 10])
def test_without_shorts_what_the_caps_leave_goes_to_the_next_best_names(tmp_path, cost):
    book = sized(tmp_path, {"market.allow_short": False, "market.cost_bps": cost, "risk.max_weight": 0.12})
    assert book.gross.between(0.999, 1 + 1e-9).all()
    assert book.weight.max().max() <= 0.12 + 1e-9
    worst = (book.x / book.load).rank(axis=1) == 1
    assert book.weight[worst].sum(axis=1).mean() < (0.03 if cost else 1e-9)


@pytest.mark.parametrize("limit", [{"market.allow_short": False}, {"risk.leverage": 1, "risk.target_volatility": 1}])
def test_whole_lots_do_not_pass_the_limit_on_the_gross(tmp_path, limit):
    book = sized(tmp_path, limit | {"market.lot": 500})
    assert not (book.ordered % 500).any().any()
    assert 0.99 < book.gross.max() <= 1.0001


def test_without_shorts_markets_that_trade_at_other_hours_share_the_equity(tmp_path):
    late = BARS["symbol"] >= "S06"
    settings = settings_for(tmp_path, BARS.assign(time=BARS["time"] + 8 * 3600 * late)) | ROOMY
    book = wide(show("positions", tmp_path, settings | {"market.allow_short": False, "risk.hedge": "market"}))
    held = (book.ordered * wide(BARS.assign(time=BARS["time"] + 8 * 3600 * late)).close / book.equity).mean()
    assert [held[:6].sum(), held[6:].sum()] == pytest.approx([0.45, 0.55], abs=0.05)
