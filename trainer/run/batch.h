// Trains runs that share one engine, from wherever they stand to their summaries. A lone run is a batch of one.
#pragma once
#include "trainer/run/run.h"

// The runs are open and prepared, stand at one step, and agree on every key of SCOPE_MARKET and SCOPE_ENGINE.
// `timings` has the phases so far. A numerical fault is no failure: it is left in that run's `fault` and fault.txt.
// After a signal that the caller has caught, the runs are saved and the status is STATUS_SIGNAL plus its number.
int batch_train(Run *runs, int count, const Placement *placement, Timings timings, Listener listener, Error *error);

// Finds the device on a thread of its own, since that can take as long as reading the bars. Starts as {0}.
typedef struct {
    Settings settings;
    Thread *thread;
    Placement placement;
    double seconds;
    int status;
    Error error;
} DeviceSearch;

void device_search_begin(DeviceSearch *search, const Settings *settings);
// Waits for it, and tells what `auto` chose. A failure in `status`, of the work beside it, is returned ahead of its
// own.
int device_search_end(DeviceSearch *search, int status, Timings *timings, Listener listener, Error *error);
// dataset_load, which also tells what was mended and fills in those phases of `timings`.
int batch_load(const Settings *settings, Dataset *dataset, Timings *timings, Listener listener, Error *error);
