"""The report's statistics against published answers, independent formulas, and their promised error rates."""

from math import sqrt

import numpy as np
import pytest
from scipy.stats import linregress

from isv_trainer.folders.files import read_columns
from isv_trainer.maths import stats
from isv_trainer.maths.resample import Bootstrap, Sums, cell_starts, cell_sums
from isv_trainer.maths.stats import compound
from isv_trainer.verdict import words

pytestmark = pytest.mark.tooling


def test_probabilistic_sharpe_ratio_of_bailey_and_lopez_de_prado():
    assert stats.probabilistic_sharpe(1.585 / sqrt(12), 24, -2.448, 10.164) == pytest.approx(0.9132343, abs=1e-7)


def test_deflated_sharpe_ratio_of_bailey_and_lopez_de_prado():
    benchmark = sqrt(0.5 / 250) * stats.best_by_luck(100)
    assert stats.probabilistic_sharpe(2.5 / sqrt(250), 1250, -3, 10, benchmark) == pytest.approx(0.9003968, abs=1e-7)
    assert stats.best_by_luck(1) == 0


def test_probabilistic_sharpe_ratio_takes_the_moments_of_the_returns():
    returns = np.random.default_rng(1).exponential(size=60) - 0.8
    z = (returns - returns.mean()) / returns.std()
    expected = stats.probabilistic_sharpe(returns.mean() / returns.std(ddof=1), 60, (z**3).mean(), (z**4).mean())
    assert stats.probabilistic_sharpe_of(returns) == pytest.approx(expected, rel=1e-12)
    assert np.isnan(stats.probabilistic_sharpe_of(np.zeros(60)))


def test_interquartile_mean():
    assert stats.iqm(np.array([1, 2, 4, 8, 16, 32, 64.0])) == pytest.approx(12.4)


def test_probability_of_backtest_overfitting():
    scores = np.array([[9, 1, 2, 0], [7, 2, 3, 1], [-5, 4, 1, 2], [-6, 0, 6, 3.5]])
    assert stats.overfitting_probability(scores) == pytest.approx(2 / 3)
    assert stats.overfitting_probability(scores + np.array([0, 0, 0, 100])) == 0


def test_sharpe_ratio_and_drawdown():
    returns = np.array([1, 10, -4, 2, 3, 2, 1, -10]) / 100
    assert stats.sharpe_of(returns) * sqrt(252) == pytest.approx(1.72386139617)
    assert stats.drawdown(compound(returns)).max() == pytest.approx(0.1)
    assert stats.drawdown(compound(np.array([-0.25, 0.1]))).max() == 0.25


def test_nothing_is_earned_after_everything_is_lost():
    assert compound(np.array([1, -1.5, -3, 1])).tolist() == [2, -1, -1, -1]


def cells_of(market, returns):
    return cell_sums(market, returns, cell_starts(len(market)))


def test_sums_give_the_figures_of_the_bars():
    rng = np.random.default_rng(2)
    market = rng.normal(1e-4, 1e-3, 2345)
    returns = 2e-5 + 0.6 * market + rng.normal(0, 5e-4, len(market))
    sums, line = Bootstrap([cells_of(market, returns)]).observed, linregress(market, returns)
    found = [sums.alpha(), sums.beta(), sums.r_squared(), sums.sharpe(), sums.total_return()]
    expected = [line.intercept, line.slope, line.rvalue**2, stats.sharpe_of(returns), np.prod(1 + returns) - 1]
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-9)


def test_the_interval_over_time_is_as_wide_as_theory_says_and_seeds_do_not_narrow_it():
    rng = np.random.default_rng(3)
    market, luck = rng.normal(0, 1e-3, (2, 40_000))
    estimate = Bootstrap([cells_of(market, luck)] * 8).estimate(Sums.alpha)
    assert estimate.over_seeds == pytest.approx((estimate.iqm, estimate.iqm))
    for low, high in (estimate.over_time, estimate.over_both):
        assert high - low == pytest.approx(2 * 1.96 * 1e-3 / sqrt(40_000), rel=0.2)


def test_luck_that_comes_in_long_spells_widens_the_interval():
    rng = np.random.default_rng(4)
    market, luck = rng.normal(0, 1e-3, 40_000), np.repeat(rng.normal(0, 1e-3, 400), 100)
    error = Bootstrap([cells_of(market, luck)]).estimate(Sums.alpha).standard_error
    assert error == pytest.approx(1e-3 / sqrt(400), rel=0.25)


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0%"), (0.012345, "+1.23%"), (-0.99996, "-100%"), (123.4, "+12,340%"), (np.inf, "n/a")]
)
def test_numbers_for_people(value, text):
    assert words.change(value) == text


def test_a_ledgers_numbers_are_those_of_float(tmp_path):
    texts = ["100000", "100014.55826680368", "0.00012059972630364542", "-12.5", "1.5e+21", "7.", "0"]
    (tmp_path / "ledger.csv").write_text("a,equity,b\r\n" + "".join(f'"x,y",{text},z\r\n' for text in texts))
    assert list(read_columns(tmp_path / "ledger.csv", ["equity"])["equity"]) == list(map(float, texts))
