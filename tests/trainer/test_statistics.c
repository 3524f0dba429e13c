#include "tests/support/near.h"
#include "trainer/backtest/statistics.h"

static CurveFigures daily_figures(const double *percents, const double *market, int count) {
    Curve curve = curve_start(1000);
    for (int i = 0; i < count; i++) curve_add(&curve, curve.equity * (1 + percents[i] / 100), market[i] / 100, 0);
    return curve_figures(&curve, count / 252.0);
}

static const double RETURNS[] = {1, 10, -4, 2, 3, 2, 1, -10}, MARKET[] = {2, 7, -1, 0, 1, 3, -2, -6};

static void ratios_match_published_answers(void **state) {
    (void)state;
    CurveFigures figures = daily_figures(RETURNS, MARKET, 8);
    assert_near(figures.sharpe, 1.72386139617, 1e-10);
    assert_near(figures.sortino, 2.60553125167, 1e-10);
    assert_near(figures.max_drawdown, 0.1, 1e-14);
    assert_near(figures.calmar, 23.3029, 1e-4);
    // Bailey and Lopez de Prado's example.
    assert_near(probabilistic_sharpe(1.585 / sqrt(12), 24, -2.448, 10.164), 0.9132343, 1e-7);
}

static void psr_and_the_regression_match_scipy(void **state) {
    (void)state;
    CurveFigures figures = daily_figures(RETURNS, MARKET, 8);
    assert_near(figures.psr, 0.6106203604025079, 1e-12);
    assert_near(figures.beta, 1.377450980392157, 1e-12);
    assert_near(figures.alpha, -0.16058823529411892, 1e-12);
    assert_near(figures.alpha_t, -0.07061116838352056, 1e-12);
}

static void the_normal_distribution_holds_into_both_tails(void **state) {
    (void)state;
    for (int tenths = -120; tenths <= 120; tenths++) {
        double z = tenths / 10.0;
        assert_near(probabilistic_sharpe(z, 2, 0, 1), erfc(-z / sqrt(2)) / 2, 1e-14);
    }
}

static void drawdown_counts_from_the_starting_capital(void **state) {
    (void)state;
    assert_near(daily_figures((double[]){-20, 5}, MARKET, 2).max_drawdown, 0.2, 1e-15);
}

static void what_is_undefined_is_nan(void **state) {
    (void)state;
    CurveFigures flat = daily_figures((double[]){0, 0, 0}, MARKET, 3);
    assert_true(isnan(flat.sharpe) && isnan(flat.sortino) && isnan(flat.psr) && isnan(flat.calmar) &&
                isnan(flat.alpha_t));
    assert_near(fabs(flat.total_return) + fabs(flat.annual_return) + fabs(flat.beta), 0, 0);
    CurveFigures one_bar = daily_figures(RETURNS, MARKET, 1);
    assert_true(isnan(one_bar.sharpe) && isnan(one_bar.sortino) && isnan(one_bar.beta) && isnan(one_bar.psr));
    CurveFigures the_market = daily_figures(MARKET, MARKET, 8);
    assert_near(the_market.beta, 1, 1e-12);
    assert_true(isnan(the_market.alpha_t));
}

static void a_return_from_no_equity_is_zero(void **state) {
    (void)state;
    Curve curve = curve_start(100);
    curve_add(&curve, -50, 0, 0);
    curve_add(&curve, -80, 0, 0);
    assert_near(curve.returns.mean, -0.75, 0);
    CurveFigures figures = curve_figures(&curve, 1);
    assert_near(figures.max_drawdown, 1.8, 1e-15);
    assert_near(figures.annual_return, -1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ratios_match_published_answers),
        cmocka_unit_test(psr_and_the_regression_match_scipy),
        cmocka_unit_test(the_normal_distribution_holds_into_both_tails),
        cmocka_unit_test(drawdown_counts_from_the_starting_capital),
        cmocka_unit_test(what_is_undefined_is_nan),
        cmocka_unit_test(a_return_from_no_equity_is_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
