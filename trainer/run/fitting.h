// The baselines of a batch's runs. They are fitted once for all the seeds of a fold, on the host while the device
// trains.
#pragma once
#include "trainer/run/run.h"

// Starts as {0}.
typedef struct {
    Run *runs;
    int count;
    Thread *thread;
    int status;
    Error error;
} BaselineFitting;

int fitting_begin(BaselineFitting *fitting, Run *runs, int count, Error *error);
// After this each run has its `baselines`, unless a signal came first. One thread at a time may call it.
int fitting_wait(BaselineFitting *fitting, Error *error);
