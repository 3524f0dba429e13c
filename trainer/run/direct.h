// Runs whose policy has no networks. They need no device and no epochs, so each goes straight to its summary.
#pragma once
#include "trainer/run/run.h"

// As batch_train.
int direct_fit(Run *runs, int count, const Placement *placement, Timings timings, Error *error);
// Writes `best` as best.h5, and then its backtest and its explanation.
int direct_test(Run *run, int threads, const ArrayList *best, Error *error);
