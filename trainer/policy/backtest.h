// Trades a range of bars with one continuous account, in fp32 on the CPU, so that any machine repeats it exactly.
#pragma once
#include "base/text/json.h"
#include "trainer/policy/policy.h"
#include "trainer/policy/statistics.h"

// The reasons for a forced flat: the account's, then fold.min_t.
enum { FLAT_BY_MIN_T = FORCED_REASONS, FLAT_REASONS };

// docs/market.md defines each.
#define TRADING_FIGURES(X)                                                                                             \
    X(win_rate)                                                                                                        \
    X(costs)                                                                                                           \
    X(funding)                                                                                                         \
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
    int64_t trades, rolls_held, nights_held;
    int64_t forced[FLAT_REASONS]; // bars
} Performance;

// Plain data. {0} stands for no test.
typedef struct {
    int64_t bars;
    Period period;
    Performance test, buy_and_hold;
} Backtest;

// Trades every bar of `range`, which begins at bar 1 or later, deciding at the close before. Replaces test_ledger.csv
// and trades.csv in `folder`, each atomically; for an empty range they hold their headers alone. Threads may call this
// at once, each with its own folder.
int backtest_run(const Policy *policy, const Market *market, Range range, const char *folder, Backtest *result,
                 Error *error);

// The same with `choose` in the place of policy_choose, so the policy needs no network.
typedef int Chooser(const Policy *policy, const Market *market, int64_t bar, const Account *account);
int backtest_scripted(Chooser *choose, const Policy *policy, const Market *market, Range range, const char *folder,
                      Backtest *result, Error *error);

// Adds the members `test` and `baselines` to the open object; both are null where there is no test.
void backtest_json(const Backtest *result, Json *json);
// A table of the main figures beside buy-and-hold's, and what forced the account flat.
void backtest_print(const Backtest *result, FILE *out);
// As the summary and trades.csv spell it; "signal" for FORCED_NOT.
const char *flat_reason_name(int reason);
