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
} LoneRun;

// All that can refuse the run: its folder, the bars, the fold and the device. It writes nothing. With `planning`, the
// folder is only read, and only for a resume.
int lone_open(LoneRun *lone, bool planning, Error *error);
// What the run would do, as a settings file.
int lone_describe_plan(const LoneRun *lone, Text *text, Error *error);
// To the summary. A numerical fault is a failure here.
int lone_train(LoneRun *lone, Error *error);
// Whatever became of the calls above.
void lone_close(LoneRun *lone);
