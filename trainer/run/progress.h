// The progress line, on standard error: redrawn in place on a terminal, and otherwise a plain line an epoch.
#pragma once
#include "env/world/record.h"

typedef struct {
    int64_t first_step, epochs, steps_per_epoch;
    double started, drawn; // by system_seconds
    bool terminal, open;   // the latter: a line is drawn and not yet ended
} Progress;

Progress progress_start(int64_t first_step, int64_t epochs, int64_t steps_per_epoch);
// With several runs, it shows the mean of those that have no fault.
void progress_show(Progress *progress, const EpochRecord *records, int runs);
// Ends the line, so that other text may follow.
void progress_break(Progress *progress);
