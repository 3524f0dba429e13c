// Trades a range of bars with one continuous account, or a basket under one equity, in fp32 on the CPU, so that any
// machine repeats it exactly. The same decisions are then put through the verdict's checks, beside the baselines.
#pragma once
#include "base/text/json.h"
#include "trainer/backtest/rivals.h"
#include "trainer/backtest/statistics.h"
#include "trainer/policy/policy.h"

#define LEDGER_FILE "test_ledger.csv"
#define TRADES_FILE "trades.csv"
#define CHECKS_FILE "checks.csv"
#define PORTFOLIO_FILE "portfolio.csv"         // of a basket
#define CONTRIBUTIONS_FILE "contributions.csv" // likewise
#define BACKTEST_FILES LEDGER_FILE, TRADES_FILE, CHECKS_FILE, PORTFOLIO_FILE, CONTRIBUTIONS_FILE

// The baselines, as summaries name them.
#define BASELINES(X) X(buy_and_hold) X(momentum) X(linear)

// Plain data. {0} stands for no test.
typedef struct {
    int64_t bars; // steps, for a basket
    Period period;
    Performance test;
#define X(name) Performance name;
    BASELINES(X)
#undef X
    bool has_momentum, has_linear;

    bool cost_stated, cost_raised, averaged;
    double price_step;     // of one instrument; NaN for a basket
    double least_cost_bps; // half a step, over the traded bars
    int64_t doubted_bars;
} Backtest;

// Policies that take turns, as a sweep's folds do. Each decides from its `first_decision` on, and the first also before
// that. They have the same settings, but for the fold.
typedef struct {
    const Policy *policies;
    int count;
} Relay;

// Trades every bar of `steps`, which begins at step 1 or later, deciding at the close before. Replaces the
// BACKTEST_FILES in `folder`, each atomically; for an empty range they hold their headers alone. `rivals` may be NULL.
// Threads may call this at once, each with its own folder.
int backtest_relay(Relay relay, const Dataset *dataset, Range steps, const Rivals *rivals, int threads,
                   const char *folder, Backtest *result, Error *error);
int backtest_run(const Policy *policy, const Dataset *dataset, Range steps, const Rivals *rivals, int threads,
                 const char *folder, Backtest *result, Error *error);
// The same with the decisions given, an action for each bar of the market, so that the policies need no networks.
int backtest_actions(Relay relay, const Dataset *dataset, Range steps, const int8_t *actions, const Rivals *rivals,
                     int threads, const char *folder, Backtest *result, Error *error);

// Adds the members `test`, `baselines` and `checks` to the open object; all are null where there is no test.
void backtest_json(const Backtest *result, Json *json);
// A table of the main figures beside the baselines', and what forced the account flat.
void backtest_describe(const Backtest *result, Text *out);
