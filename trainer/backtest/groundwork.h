// The part of a backtest that needs none of the policy's decisions: the benchmark, the baselines and the price steps.
#pragma once
#include "trainer/backtest/books/ledger.h"

// Starts as {0}.
typedef struct {
    double *least_fees;         // [instruments]: half a price step
    BenchmarkReturn *benchmark; // [steps]
    bool has_baselines;         // momentum and linear
    ScriptBooks hold, momentum, linear;
} Groundwork;

// Whether it is the same whatever training finds, so that it can be laid before that, and for all seeds at once. An
// account that sizes itself does so by the policy's ISV.
bool groundwork_is_common(const Settings *settings);
// Of one step or more. The caller frees it, whatever the status.
int groundwork_lay(const Simulation *simulation, int threads, Groundwork *groundwork, Error *error);
void groundwork_free(Groundwork *groundwork);
