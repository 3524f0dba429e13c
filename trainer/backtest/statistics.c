#include "trainer/backtest/statistics.h"

#include "kernels/maths/maths.h"

// Welford's update, carried on to the fourth power.
void distribution_add(Distribution *sample, double x) {
    double n = ++sample->count, step = (x - sample->mean) / n, square = step * step * n * (n - 1);
    sample->mean += step;
    sample->m4 += step * (step * (square * (n * n - 3 * n + 3) + 6 * sample->m2) - 4 * sample->m3);
    sample->m3 += step * (square * (n - 2) - 3 * sample->m2);
    sample->m2 += square;
}

double ratio_of(double numerator, double denominator) {
    return denominator > 0 ? numerator / denominator : (double)NAN;
}

// 1/2 + density(x) (x + x^3 / 3 + x^5 / 15 + ...), within 1e-15. libm's erfc differs between machines.
static double normal_probability(double x) {
    if (fabs(x) > 8.5) return x > 0;
    double term = x, sum = x;
    for (int odd = 3; odd < 400; odd += 2) {
        term *= x * x / odd;
        sum += term;
    }
    return clamp(0.5 + sum * exact_exp(-x * x / 2) / sqrt(TWO_PI), 0, 1);
}

double probabilistic_sharpe(double sharpe, double count, double skew, double kurtosis) {
    double variance = 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe * sharpe;
    return normal_probability(sharpe * sqrt(ratio_of(count - 1, variance)));
}

Curve curve_start(double capital) { return (Curve){.capital = capital, .equity = capital, .peak = capital}; }

void curve_add(Curve *curve, double equity, double market_return, double cash_return) {
    double gain = curve->equity > 0 ? equity / curve->equity - 1 - cash_return : 0;
    // What is left of the interest on an idle account is rounding.
    if (fabs(gain) < 1e-9 * fabs(cash_return)) gain = 0;
    market_return -= cash_return;
    double market_deviation = market_return - curve->market.mean;
    distribution_add(&curve->returns, gain);
    distribution_add(&curve->market, market_return);
    curve->co_moment += market_deviation * (gain - curve->returns.mean);
    if (gain < 0) curve->squared_losses += gain * gain;
    curve->equity = equity;
    curve->peak = max_of(curve->peak, equity);
    curve->max_drawdown = max_of(curve->max_drawdown, 1 - equity / curve->peak);
}

static double annual_return(double growth, double years) {
    if (growth <= 0) return -1;
    double rate = ratio_of(exact_log(growth), years);
    return rate < 709 ? exact_exp(rate) - 1 : (double)NAN;
}

static void regress_on_market(const Curve *curve, CurveFigures *figures) {
    const Distribution *x = &curve->market, *y = &curve->returns;
    figures->beta = ratio_of(curve->co_moment, x->m2);
    double intercept = y->mean - figures->beta * x->mean, residual = y->m2 - figures->beta * curve->co_moment;
    if (residual < 1e-12 * y->m2) residual = 0; // a perfect fit, but for rounding
    double variance = ratio_of(residual, y->count - 2) * (1 / y->count + ratio_of(x->mean * x->mean, x->m2));
    figures->alpha = intercept * figures->bars_a_year;
    figures->alpha_t = ratio_of(intercept, sqrt(variance));
}

CurveFigures curve_figures(const Curve *curve, double years) {
    const Distribution *returns = &curve->returns;
    double n = returns->count, root_year = sqrt(ratio_of(n, years)), variance = ratio_of(returns->m2, n);
    double deviation = sqrt(ratio_of(returns->m2, n - 1)), sharpe = ratio_of(returns->mean, deviation);
    double skew = ratio_of(returns->m3, n * variance * sqrt(variance));
    CurveFigures figures = {
        .bars_a_year = ratio_of(n, years),
        .capital = curve->capital,
        .final_equity = curve->equity,
        .total_return = curve->equity / curve->capital - 1,
        .annual_return = annual_return(curve->equity / curve->capital, years),
        .volatility = deviation * root_year,
        .sharpe = sharpe * root_year,
        .sortino = ratio_of(returns->mean, sqrt(ratio_of(curve->squared_losses, n))) * root_year,
        .max_drawdown = curve->max_drawdown,
        .psr = probabilistic_sharpe(sharpe, n, skew, ratio_of(returns->m4, n * variance * variance)),
    };
    figures.calmar = ratio_of(figures.annual_return, figures.max_drawdown);
    regress_on_market(curve, &figures);
    return figures;
}
