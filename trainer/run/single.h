// One run by itself, from its settings to its summary.
#pragma once
#include "trainer/run/batch.h"

// Starts as zeros. The caller sets the listener, and the run's settings, folder and old_run.
typedef struct {
    Run run;
    Listener listener;
    Dataset dataset;
    DeviceSearch device;
    Timings timings;
} SingleRun;

// All that can refuse the run: its folder, the bars, the fold and the device. It writes nothing. With `planning`, the
// folder is only read, and only for a resume.
int single_open(SingleRun *single, bool planning, Error *error);
// What the run would do, as a settings file.
int single_describe_plan(const SingleRun *single, Text *text, Error *error);
// To the summary. A numerical fault is a failure here.
int single_train(SingleRun *single, Error *error);
// Whatever became of the calls above.
void single_close(SingleRun *single);
