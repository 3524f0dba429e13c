// Trades a range of bars under one equity, in fp32 on the CPU, so that any machine repeats it exactly. The same
// decisions are then put through the verdict's checks, beside the baselines.
#pragma once
#include "base/text/json.h"
#include "trainer/backtest/groundwork.h"
#include "trainer/backtest/scrutiny/forecasts.h"
#include "trainer/backtest/scrutiny/signal.h"
#include "trainer/backtest/scrutiny/slow_columns.h"
#include "trainer/backtest/statistics.h"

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
    bool has_baselines; // momentum and linear
    // What `buy_and_hold` holds.
    BenchmarkKind benchmark;
    char benchmark_name[BENCHMARK_NAME_BYTES];

    bool cost_stated, cost_raised, averaged, financing_stated, survivors;
    double price_step;     // NaN where the instruments differ
    double least_cost_bps; // half a step, over the traded bars
    int64_t doubted_bars, vanished;
    SlowColumns slow;
    SignalChecks signal;
    Forecasts forecasts; // of the value of holding
} Backtest;

// Trades every bar of `steps`, which begins at step 1 or later, deciding at the close before. `actions` is NULL, or has
// the decision for each bar of the market, so that the policies need no networks. Replaces the BACKTEST_FILES in
// `folder`, each atomically; for an empty range they hold their headers alone. Threads may call this at once.
int backtest_run(Relay relay, const Dataset *dataset, Range steps, const int8_t *actions, int threads,
                 const char *folder, Backtest *result, Error *error);

typedef struct {
    const int8_t *actions;        // as above
    const Groundwork *groundwork; // of the same steps, where that is laid already
    bool without_ledger;          // or trades; for a basket, whose equity is in another file
} BacktestOptions;

int backtest_run_with(Relay relay, const Dataset *dataset, Range steps, BacktestOptions options, int threads,
                      const char *folder, Backtest *result, Error *error);

// Adds the members `test`, `baselines` and `checks` to the open object; all are null where there is no test.
void backtest_json(const Backtest *result, const Settings *settings, Json *json);
// A table of the main figures beside the baselines', and what forced the account flat.
void backtest_describe(const Backtest *result, Text *out);
