// Runs that an older release made of a file which today's reader reads differently.
#pragma once
#include "trainer/run/run.h"

// What a second reading has shown of one dataset's files. Starts as {0}.
typedef struct {
    bool done, told;
    uint64_t hash; // of the rows, taken literally
    bool decisive; // an older release would have stored that hash for them
} Rereading;

// Whether the work was done on an older release's reading, and that differs from the dataset, or lacked a key now
// given.
bool run_is_outdated(const StoredProgress *stored, const Dataset *dataset);
// As run_check_data, but takes outdated work unless the file shows that it has changed, and tells so once.
int reread_check(const char *folder, const StoredProgress *stored, const Settings *settings, const Dataset *dataset,
                 Rereading *rereading, Listener listener, Error *error);
// Replaces what rests on the older reading in a checkpoint's arrays: the envs, the replay and the epoch to beat.
int reread_restart(const Run *run, ArrayList *saved, Error *error);
// Whether the work is outdated and finished, and best.h5 is its only checkpoint.
bool reread_only_tests(const char *folder, const StoredProgress *stored, const Settings *settings,
                       const Dataset *dataset);
static inline bool run_needs_only_test(const Run *run) {
    return reread_only_tests(run->folder, &run->stored, &run->settings, run->dataset);
}
// As batch_train, for such runs: it replaces their results, and keeps their policies.
int reread_retest(Run *runs, int count, const Placement *placement, Timings timings, Error *error);
