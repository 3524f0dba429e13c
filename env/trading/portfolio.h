// The one trading loop, which backtests, checks, baselines and live decisions all drive. For the bars of each time:
//
//     portfolio_fill (account_fill)  ->  the caller's signal  ->  portfolio_order (a sizing rule)
//
// One instrument is a portfolio of one. Sizes at one time rest on what was known before that time, and on the
// closes of that time, so the bars of one time may come in any order.
#pragma once
#include "base/arrays.h"
#include "env/market/holding.h"
#include "env/trading/timetable.h"

typedef enum {
    SIZING_ALONE,      // the one account sizes itself: by Kelly, by fixed units or for a volatility
    SIZING_EQUAL_RISK, // every instrument that may be held has an equal share of risk
    SIZING_BY_VALUE,   // by the value of holding, for all the bars of a time together
} Sizing;

// The settings of the same names. `max_drawdown` is 0 for none, and `max_weight` for auto.
typedef struct {
    Sizing sizing;
    double capital, leverage, target_volatility, correlation, ruin, max_drawdown, max_weight;
    bool given_weights; // in sizing by value, each value is a share of the equity, and is held as it stands
    Timetable rebalance;
} PortfolioRules;

// Whether a holding may trade. Only the check of late fills overrules the timetable.
typedef enum { TURN_BY_TIMETABLE, TURN_NOW, TURN_LATER } RebalanceTurn;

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
    RebalanceTurn turn;
    // Shares of the equity at the present time: what a new position takes, and the most that one may be worth.
    double weight, limit;

    // For sizing by value.
    int group;   // of the hedge
    bool valued; // at the present time, so that its position may change
    double value;
    Exposure exposure;
    double change;              // its return over the latest bar
    double probe, probe_weight; // a position that measures the portfolio's variance; hedged, for each unit of return
} Holding;

// How a policy's values are to be sized. Plain doubles.
typedef struct {
    double hedged;   // 1 or 0
    double ahead;    // the seconds that a value looks ahead
    double variance; // of the probes on the validation range; 0 while that is being measured
} Calibration;

// Exponential sums, whose ratio it is.
typedef struct {
    double squares, seconds;
} Variance;

// One holding, while the positions of a time are found. Weights are shares of the equity.
typedef struct {
    int group, instrument;
    bool free; // its position may change
    double value, sigma, load, probe, held, weight, cap;
    Frictions frictions;
} Leg;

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

    Calibration calibration;
    Variance variance;
    int64_t probing, probed; // whether there are probes, and the time at which they were set
    Leg *legs;               // room for `count`
} Portfolio;

Holding holding_open(const Rules *rules);
// Fills the order at the bar's open and marks the account at its close. A first bar gives a flat Fill of zeros.
Fill holding_fill(Holding *holding, const Isv *isv, const Quote *quote);
// The position's value at the latest close, negative when short, and the fee for closing it there.
double holding_value(const Holding *holding);
double holding_closing_fee(const Holding *holding);
// After a split or a dividend, which divides the price by `divisor` and gives `shares` for each. The equity stays as it
// is: a dividend buys more units, as adjusted bars have it, but is kept as cash where they come in lots.
void holding_restate(Holding *holding, double divisor, double shares);

// Adds an instrument before holding `at`, or after the last where `at` is the count.
int portfolio_insert(Portfolio *portfolio, int at, const Rules *rules, Error *error);
void portfolio_free(Portfolio *portfolio);

// Takes an instrument's next bar. Bars come in order of time. The order
// after it is to keep the units held, until portfolio_order says otherwise.
Fill portfolio_fill(Portfolio *portfolio, const Isv *isv, int instrument, const Quote *quote);
// Sizes an action at the instrument's latest close.
Order portfolio_order(Portfolio *portfolio, const Isv *isv, int instrument, int action);
// Brings `equity`, `highest` and `halted` up to the latest closes.
void portfolio_mark(Portfolio *portfolio);

// Sizing by value has these in the place of portfolio_order. The first is called once for each policy.
void portfolio_calibrate(Portfolio *portfolio, Calibration calibration);
RULE void holding_take_value(Holding *holding, double value, Exposure exposure) {
    holding->valued = true;
    holding->value = value;
    holding->exposure = exposure;
}
// Gives the orders of the present time. Until it is `final`, which it must be once before a later time, it changes
// nothing else, and can be called again when more bars have come.
void portfolio_rebalance(Portfolio *portfolio, bool final);

// Whether the instrument has ended before a bar of that time, which is then a first one again.
bool portfolio_has_ended(const Portfolio *portfolio, int instrument, int64_t time);
// Whether nobody could trade at its latest bar, or it has missed bars since.
bool holding_is_halted(const Portfolio *portfolio, const Holding *holding);
// With every instrument at its latest close.
double portfolio_equity(const Portfolio *portfolio);

// Whether risk.rebalance lets it trade at its latest close. What forces an account flat does not ask.
static inline bool holding_is_due(const Portfolio *portfolio, const Holding *holding) {
    if (holding->turn) return holding->turn == TURN_NOW;
    return timetable_is_due(&portfolio->rules.rebalance, holding->latest.time, holding->gap);
}

RULE int side_after(int action, int side) { return action == ACTION_HOLD ? side : action - ACTION_FLAT; }
// The volatility of `count` positions together, in units of one's.
RULE double joint_volatility(int count, double correlation) { return sqrt(count * (1 + (count - 1) * correlation)); }

// All but the rules, under `group`. To import, first insert the same instruments.
int portfolio_export(const Portfolio *portfolio, const char *group, ArrayList *list, Error *error);
int portfolio_import(Portfolio *portfolio, const char *group, const ArrayList *list, Error *error);
