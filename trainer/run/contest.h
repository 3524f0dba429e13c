// The rivals of a batch's runs. They are fitted once for all the seeds of a fold, on the host while the device trains.
#pragma once
#include "trainer/run/run.h"

// Starts as {0}.
typedef struct {
    const Run *runs;
    int count;
    int *leaders;    // [count]: the first run with the same fold and rules
    Rivals **rivals; // [count], of the leaders
    Thread *thread;
    int status;
    Error error;
} Contest;

int contest_begin(Contest *contest, const Run *runs, int count, Error *error);
// Waits for the fits.
int contest_wait(Contest *contest, Error *error);
// After that; NULL for a run with no test range.
const Rivals *contest_rivals(const Contest *contest, int run);
void contest_free(Contest *contest);
