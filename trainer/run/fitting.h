// The baselines of a batch's runs. They are fitted and traded once for all the seeds of a fold, on the host while the
// device trains.
#pragma once
#include "trainer/run/run.h"

// Starts as {0}.
typedef struct {
    Run *runs;
    int count;
    Groundwork *groundworks; // [count], of which each fold's first seed has one
    Thread *thread;
    int status;
    Error error;
} BaselineFitting;

int fitting_begin(BaselineFitting *fitting, Run *runs, int count, Error *error);
// After this each run has its `baselines`, unless a signal came first. One thread at a time may call it.
int fitting_wait(BaselineFitting *fitting, Error *error);
// Waits too, and takes the runs' `groundwork` away again.
void fitting_end(BaselineFitting *fitting);
