// Runs on a made-up market, with no folder: what the benchmark, the audit and the engine's tests train.
#pragma once
#include "trainer/engine/parts.h"
#include "trainer/fold/fold.h"

enum { MOST_TRIAL_RUNS = 64 };

typedef struct {
    Settings settings;
    Dataset dataset;
    Fold fold;
    int runs;
    RunSpec specs[MOST_TRIAL_RUNS]; // they differ in their seeds
} Trial;

// `assignments` are "section.key=value" words between spaces, and `more` come after them. With `user_columns` the
// market gets that many random columns, and also rolls, spreads, funding and closed hours. With data.symbols it is cut
// into a basket.
int trial_open(Trial **trial, const char *assignments, const char *const *more, int more_count, int runs,
               int user_columns, Error *error);
void trial_close(Trial *trial);

// A started engine for `runs` of the trial's runs from `first` on; `saved` is as engine_start takes it.
int trial_engine(const Trial *trial, const Placement *placement, int first, int runs, const ArrayList *saved,
                 Engine **engine, Error *error);
// Trains until `step`, with the validations on the way.
int trial_train(Engine *engine, int64_t step, Error *error);
// Exports each of the engine's runs to states[run]. A fault is a failure.
int trial_export(Engine *engine, ArrayList *states, Error *error);
