// All that may differ between the runs that share one graph. It lives in device memory.
#pragma once
#include "env/market/account.h"
#include "kernels/net/optimiser.h"

typedef struct {
    uint64_t seed;
    // Training decides at the closes of all but the last bar of its range, and reads no bar past it: 2 bars or more.
    // Validation trades every bar of its range, deciding at the close before: 1 bar or more, from bar 1 on.
    Range train, validation;
    Rules rules;
    OptimiserSettings optimiser;
    double gamma, epsilon_end;
    int64_t epsilon_steps;
    IsvSettings isv;
    Scaling scaling;
} RunSpec;
