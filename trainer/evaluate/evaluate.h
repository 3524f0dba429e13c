// Backtests a saved policy, or a sweep's winning ensemble, into a folder of its own.
#pragma once
#include "trainer/backtest/backtest.h"

typedef struct {
    const char *source; // a policy's file, a run's folder or a sweep's
    const char *out;
    const char *data, *from, *to; // NULL where not given
    const char *const *assignments;
    int assignment_count;
    bool force; // an earlier backtest in `out` may be replaced
    Listener listener;
} EvalRequest;

// A sweep is traded through one account, each bar by the ensemble of the latest fold that was chosen before it.
int evaluate(const EvalRequest *request, Backtest *result, Error *error);
// The same for a finished sweep, into its ensemble's folder, unless it has no test range. `dataset` is the winner's,
// or NULL to have it read.
int evaluate_ensemble(const char *sweep, const Dataset *dataset, Error *error);
