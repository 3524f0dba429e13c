// A basket's positions under one equity, for backtests and live decisions alike.
//
// The agent trades each instrument in an account of its own, as in training. The portfolio follows the sides of those
// accounts, with sizes that give each instrument an equal share of risk. Sizes at one time rest on what was known
// before that time, and on the instrument's own close. So the bars of one time may come in any order, and each can be
// answered before the others have arrived.
#pragma once
#include "base/arrays.h"
#include "env/market/account.h"

// The settings of the same names. `max_drawdown` is 0 for none.
typedef struct {
    double capital, leverage, target_volatility, correlation, ruin, max_drawdown;
} PortfolioRules;

// One instrument's part.
typedef struct {
    Rules rules;
    Account account; // its units and its open trade; the equity that counts is the portfolio's
    Quote latest;
    Order order;  // what its next bar fills
    int64_t bars; // seen so far
    int64_t gap;  // seconds from the bar before the latest
    double pnl;   // so far, after costs
    bool ready;   // its latest bar is past its warm-up
    // Shares of the equity at the present time: what a new position takes, and the most that one may be worth.
    double weight, limit;
} Holding;

// Starts as {.rules = ...}.
typedef struct {
    PortfolioRules rules;
    int count;
    Holding *holdings; // in the order of their symbols, which is the order of every sum
    int64_t bars;      // seen so far, of all instruments
    int64_t time;      // the latest of them
    double equity;     // before that time: what sizes rest on
    double highest;
    int64_t halted; // FORCED_NOT, or why all positions are flat for good
} Portfolio;

// Adds an instrument before holding `at`, or after the last where `at` is the count.
int portfolio_insert(Portfolio *portfolio, int at, const Rules *rules, Error *error);
void portfolio_free(Portfolio *portfolio);

// Takes an instrument's next bar: fills its order at the open, and marks it at the close. Bars come in order of time,
// those before trading starts included. `ready` says that this one may be decided on. The order after it is to keep
// the units held, until portfolio_order says otherwise. An instrument's first bar gives a flat Fill of zeros.
Fill portfolio_fill(Portfolio *portfolio, const Isv *isv, int instrument, const Quote *quote, bool ready);
// Sizes `wish`, an order of the instrument's own account at its latest close, of which only the side counts.
Order portfolio_order(Portfolio *portfolio, int instrument, Order wish);

// With every instrument at its latest close.
double portfolio_equity(const Portfolio *portfolio);
// The value of an instrument's position at its latest close, negative when short, and the fee for closing it there.
double portfolio_position_value(const Portfolio *portfolio, int instrument);
double portfolio_closing_fee(const Portfolio *portfolio, int instrument);

// The volatility of `count` positions together, in units of one's.
RULE double joint_volatility(int count, double correlation) { return sqrt(count * (1 + (count - 1) * correlation)); }

// All but the rules, under `group`. To import, first insert the same instruments.
int portfolio_export(const Portfolio *portfolio, const char *group, ArrayList *list, Error *error);
int portfolio_import(Portfolio *portfolio, const char *group, const ArrayList *list, Error *error);
