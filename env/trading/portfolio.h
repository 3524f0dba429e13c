// The one trading loop, which backtests, checks, baselines and live decisions all drive. For the bars of each time:
//
//     portfolio_fill (account_fill)  ->  the caller's signal  ->  portfolio_order (a sizing rule)
//
// One instrument is a portfolio of one. Sizes at one time rest on what was known before that time, and on the
// instrument's own close, so the bars of one time may come in any order.
#pragma once
#include "base/arrays.h"
#include "env/market/account.h"

typedef enum {
    SIZING_ALONE,      // the one account sizes itself: by Kelly, by fixed units or for a volatility
    SIZING_EQUAL_RISK, // every instrument that may be held has an equal share of risk
} Sizing;

// The settings of the same names. `max_drawdown` is 0 for none.
typedef struct {
    Sizing sizing;
    double capital, leverage, target_volatility, correlation, ruin, max_drawdown;
} PortfolioRules;

// One instrument's account, and the order that stands.
typedef struct {
    Rules rules;
    Account account;
    Quote latest;
    Order order; // what its next bar fills
    int side,
        next_side; // that its signal asks for, which a size under one lot does not change; and once the order fills
    int64_t bars;  // seen so far
    int64_t gap;   // seconds from the bar before the latest
    double pnl;    // so far, after costs and interest
    bool ready;    // it may be held from its latest close
    bool ended;    // by the present time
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
    double cash_rate, interest; // the latest bar's, and what the equity has earned by that
    int64_t halted;             // FORCED_NOT, or why all positions are flat for good
} Portfolio;

Holding holding_open(const Rules *rules);
// Fills the order at the bar's open and marks the account at its close. A first bar gives a flat Fill of zeros.
Fill holding_fill(Holding *holding, const Isv *isv, const Quote *quote);
// The position's value at the latest close, negative when short, and the fee for closing it there.
double holding_value(const Holding *holding);
double holding_closing_fee(const Holding *holding);

// Adds an instrument before holding `at`, or after the last where `at` is the count.
int portfolio_insert(Portfolio *portfolio, int at, const Rules *rules, Error *error);
void portfolio_free(Portfolio *portfolio);

// Takes an instrument's next bar. Bars come in order of time. The order
// after it is to keep the units held, until portfolio_order says otherwise.
Fill portfolio_fill(Portfolio *portfolio, const Isv *isv, int instrument, const Quote *quote);
// Sizes an action at the instrument's latest close.
Order portfolio_order(Portfolio *portfolio, const Isv *isv, int instrument, int action);
// Whether the instrument has ended before a bar of that time, which is then a first one again.
bool portfolio_has_ended(const Portfolio *portfolio, int instrument, int64_t time);
// With every instrument at its latest close.
double portfolio_equity(const Portfolio *portfolio);

RULE int side_after(int action, int side) { return action == ACTION_HOLD ? side : action - ACTION_FLAT; }
// The volatility of `count` positions together, in units of one's.
RULE double joint_volatility(int count, double correlation) { return sqrt(count * (1 + (count - 1) * correlation)); }

// All but the rules, under `group`. To import, first insert the same instruments.
int portfolio_export(const Portfolio *portfolio, const char *group, ArrayList *list, Error *error);
int portfolio_import(Portfolio *portfolio, const char *group, const ArrayList *list, Error *error);
