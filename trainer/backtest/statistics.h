// The figures of an equity curve, gathered in one pass. An undefined figure is NaN.
#pragma once
#include "trainer/policy/policy.h"

// A count, a mean, and the sums of the deviations' second to fourth powers. Starts as {0}.
typedef struct {
    double count, mean, m2, m3, m4;
} Distribution;

void distribution_add(Distribution *sample, double x);

typedef struct {
    double capital, equity, peak, max_drawdown;
    Distribution returns, market; // over cash
    double squared_losses;
    double co_moment; // the sum of the products of the two deviations
} Curve;

Curve curve_start(double capital);
// One more bar: the equity at its close, and the returns of the market and of cash over it.
void curve_add(Curve *curve, double equity, double market_return, double cash_return);

// docs/market.md defines each.
#define CURVE_FIGURES(X)                                                                                               \
    X(bars_a_year)                                                                                                     \
    X(capital)                                                                                                         \
    X(final_equity)                                                                                                    \
    X(total_return)                                                                                                    \
    X(annual_return)                                                                                                   \
    X(volatility)                                                                                                      \
    X(sharpe)                                                                                                          \
    X(sortino)                                                                                                         \
    X(max_drawdown)                                                                                                    \
    X(calmar)                                                                                                          \
    X(psr)                                                                                                             \
    X(alpha)                                                                                                           \
    X(beta)                                                                                                            \
    X(alpha_t)

typedef struct {
#define X(name) double name;
    CURVE_FIGURES(X)
#undef X
} CurveFigures;

CurveFigures curve_figures(const Curve *curve, double years);

// docs/market.md defines each.
#define TRADING_FIGURES(X)                                                                                             \
    X(win_rate)                                                                                                        \
    X(costs)                                                                                                           \
    X(funding)                                                                                                         \
    X(interest)                                                                                                        \
    X(traded)                                                                                                          \
    X(break_even_bps)                                                                                                  \
    X(closing_cost)                                                                                                    \
    X(closing_traded)                                                                                                  \
    X(mean_exposure)                                                                                                   \
    X(mean_gross_exposure)                                                                                             \
    X(time_long)                                                                                                       \
    X(time_short)                                                                                                      \
    X(time_flat)

typedef struct {
    CurveFigures curve;
#define X(name) double name;
    TRADING_FIGURES(X)
#undef X
    int64_t trades, rolls_held, nights_held, unfilled;
    int64_t forced[FLAT_REASONS]; // bars
} Performance;

// NaN unless the denominator is above zero.
double ratio_of(double numerator, double denominator);
// The probability that the true Sharpe ratio is above 0. `sharpe` is of one period, and a normal's kurtosis is 3.
double probabilistic_sharpe(double sharpe, double count, double skew, double kurtosis);
