// All that may differ between the runs that share one graph. It lives in device memory.
#pragma once
#include "env/market/account.h"
#include "kernels/net/optimiser.h"

// What a run does with one instrument. Training decides at the closes of all but the last bar of its range, and reads
// no bar past it. Validation trades every bar of its range, deciding at the close before. Either may be empty.
typedef struct {
    Range train, validation;
    Rules rules;
} Member;

typedef struct {
    uint64_t seed;
    const Member *members; // on the host, one for each of the market's instruments; they outlive the engine
    int member_count;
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
