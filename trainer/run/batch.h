// Trains runs that share one engine, from wherever they stand to their summaries. A lone run is a batch of one.
#pragma once
#include "trainer/run/run.h"

// The runs are open and prepared, stand at one step, and agree on every key of SCOPE_MARKET and SCOPE_ENGINE.
// `timings` has the phases so far. A numerical fault is no failure: it is left in that run's `fault` and fault.txt.
// After a signal, the runs are saved and the status is STATUS_SIGNAL plus its number.
int batch_train(Run *runs, int count, const Placement *placement, Timings timings, Error *error);

// Finds the device on one thread while another reads the bars, since each can take a second. Prints what was chosen
// and what was mended. Fills in those phases of `timings`. After a failure there is nothing to free.
int batch_load(const Settings *settings, Placement *placement, Dataset *dataset, Timings *timings, Error *error);
// Each line, after its label, on standard error.
void notes_print(const Notes *notes, const char *label);
