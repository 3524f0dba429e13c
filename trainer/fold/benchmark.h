// The bars of market.benchmark, and how they line up with a dataset's steps.
#pragma once
#include "trainer/fold/dataset.h"

// Whether it names bars that the dataset lacks. `own` then becomes the settings that read them.
bool benchmark_needs_bars(const Settings *settings, const Dataset *dataset, Settings *own);
// Fills in the dataset's benchmark, whose source has been loaded where it needs one.
int benchmark_settle(const Settings *settings, Dataset *dataset, Error *error);
// Refuses one whose bars do not cover those steps: a return that is missing or a bar late would pass for alpha.
int benchmark_check(const Dataset *dataset, Range steps, Error *error);

RULE const Dataset *benchmark_bars(const Dataset *dataset) {
    return dataset->benchmark.source ? dataset->benchmark.source : dataset;
}
// The latest time of a benchmark's bar that counts toward the step.
int64_t benchmark_cutoff(const Dataset *dataset, int64_t step);
