// Bars as the agent meets them: prices to trade at, and features to observe.
#pragma once
#include "env/bars/limits.h"
#include "kernels/maths/maths.h"
#include "kernels/net/shape.h"

#define SECONDS_A_YEAR (365.25 * 86400)

// With data.memory, the clock's harmonics follow the built-in features, and each of the user's columns has these views.
enum { BUILTIN_FEATURES = 56, CLOCK_HARMONICS = 8, MOST_BUILTIN = BUILTIN_FEATURES + CLOCK_HARMONICS };
enum { VIEW_NOW, VIEW_FAST_MEAN, VIEW_SLOW_MEAN, VIEW_DISTANCE, MEMORY_VIEWS };

// What the agent sees of its own account; account_features gives the formulas.
enum {
    ACCOUNT_LONG,
    ACCOUNT_SHORT,
    ACCOUNT_LOG_HELD,
    ACCOUNT_TRADE_SCORE,
    ACCOUNT_HOLD_DEFICIT,
    ACCOUNT_FEE,
    ACCOUNT_DRAWDOWN,
    ACCOUNT_SIZE_SHARE,
    ACCOUNT_FEATURES
};

// All that the account needs of one bar. Nothing in it comes from after the bar's close.
typedef struct {
    int64_t time;         // seconds since 1970, UTC
    double open, close;   // as traded. Where the bar `ends`, the close is what a holder gets in the end
    double level;         // the close with the gaps of all rolls so far taken out
    double sigma;         // the typical size of a bar's return, at least 1e-5
    float volatility;     // of the last month or two's returns, over a year; at least 1%
    float spread;         // ask less bid, in price points
    float funding;        // the share of its value that a long position carried into this bar pays, and a short earns
    float funding_within; // the same for the position that is held after the open's fill
    float cash_rate;      // percent a year, until the next bar
    uint16_t instrument;  // its place in the basket
    bool roll : 1;        // this bar's symbol differs from the one before
    bool shut : 1;        // by the clock, the next bar would start outside the session or reach its end
    bool outside : 1;     // it starts outside the session or reaches its end, so no position may be held through it
    bool idle : 1;        // it shows no trade: all its prices are the close before
    bool untradable : 1;  // no order fills at its open
    bool doubted : 1;     // the reader doubts it, in hindsight. Only the verdict's checks read this
    bool cold : 1;        // it only warms the features
    bool excluded : 1;    // the instrument is not in the universe at its close
    bool ends : 1;        // its row says that the instrument ends here
    bool restarts : 1;    // the instrument ended at the bar before, and begins anew
} Quote;

// Whether a position may be chosen at that close.
RULE bool is_holdable(const Quote *quote) { return !quote->cold && !quote->excluded && !quote->ends; }

// An instrument's beta to its group's common move, and the typical size of a bar's return without that.
typedef struct {
    float beta, sigma;
} Exposure;

// How far a move of 1 in its group moves it, in its own typical moves.
RULE double hedge_load(Exposure exposure) { return (double)exposure.beta / (double)exposure.sigma; }

enum { MOVES_PLAIN, MOVES_HEDGED, MOVE_KINDS };

// A basket's instruments lie end to end, each in rising order of time.
typedef struct {
    int64_t bars;
    int builtin, user; // inputs: up to MOST_BUILTIN; the user's columns, and then each further view of them all
    Quote *quotes;     // [bars]
    float *features;   // [bars][builtin]
    double *raw;       // [bars][user]: the user's columns, already lagged, not yet scaled
    // The bars at whose closes training may decide, in the order of the times at which those orders fill. NULL where
    // that is every bar past the warm-up.
    int32_t *choices;
    int64_t choice_count;
    int columns; // the user's own, which come first in `raw`
    // For the value of holding, and NULL otherwise: [bars]. A move is what a long position that is ordered at a bar's
    // close earns from the next open to the one after, over cash and in typical moves. It is NaN where none may be
    // ordered.
    Exposure *exposures;
    float *moves[MOVE_KINDS];
} Market;

// How a fold standardises the user's columns: by its training range alone.
typedef struct {
    double mean[MOST_USER_FEATURES], deviation[MOST_USER_FEATURES];
} Scaling;

// The value of holding does not depend on the account, and so does not see it.
RULE int account_columns(const Market *market) { return market->exposures ? 0 : ACCOUNT_FEATURES; }
RULE int observation_columns(const Market *market) { return market->builtin + market->user + account_columns(market); }

RULE float standardised(const Scaling *scaling, int column, double raw) {
    return (float)clamp((raw - scaling->mean[column]) / scaling->deviation[column], -8, 8);
}

// One column of an observation: the built-in features, the user's, the account's, then zeros.
RULE float observation_at(const Market *market, const Scaling *scaling, int64_t bar, const float *account, int column) {
    if (column < market->builtin) return market->features[bar * market->builtin + column];
    column -= market->builtin;
    if (column < market->user) return standardised(scaling, column, market->raw[bar * market->user + column]);
    column -= market->user;
    return column < account_columns(market) ? account[column] : 0.0F;
}

// Those of its columns that are the market's, which a CPU does faster together.
RULE void write_market_inputs(const Market *market, const Scaling *scaling, int64_t bar, float *inputs) {
    int builtin = market->builtin, user = market->user;
    for (int column = 0; column < builtin; column++) inputs[column] = market->features[bar * builtin + column];
    for (int column = 0; column < user; column++)
        inputs[builtin + column] = standardised(scaling, column, market->raw[bar * user + column]);
}

// All its columns but the zeros.
RULE void write_observation(const Market *market, const Scaling *scaling, int64_t bar, const float *account,
                            float *observation) {
    write_market_inputs(market, scaling, bar, observation);
    if (account_columns(market))
        memcpy(observation + market->builtin + market->user, account, ACCOUNT_FEATURES * sizeof *account);
}

// One column that is one of the market's.
RULE float market_input_at(const Market *market, const Scaling *scaling, int64_t bar, int column) {
    const float unseen[ACCOUNT_FEATURES] = {0};
    return observation_at(market, scaling, bar, unseen, column);
}
