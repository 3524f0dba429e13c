// One run on the host: its folder, what an earlier process left there, and its results.
#pragma once
#include "trainer/backtest/backtest.h"
#include "trainer/backtest/calibration.h"
#include "trainer/run/folder/folder.h"
#include "trainer/run/folder/history.h"

enum { EDGE_T = 3 }; // the least validation_t that counts as an edge

// What becomes of a run that the folder already holds.
typedef enum { OLD_RUN_REFUSED, OLD_RUN_RESUMED, OLD_RUN_REPLACED } OldRun;
// As the folder tells it. RUN_MISSING is all that has not ended.
typedef enum { RUN_MISSING, RUN_DONE, RUN_FAILED, RUN_STATUSES } RunStatus;

// Of the bars, and of market.instruments' terms with the hedge's groups; {0} where they are not known.
typedef struct {
    uint64_t bars, terms;
} DataHashes;

// What a folder says of the work done so far; {0} for none.
typedef struct {
    int64_t step;   // of the checkpoint
    int64_t epochs; // of the summary
    DataHashes hashes;
    FoldTimes times;
    int64_t best_epoch; // this and the next two lines are the summary's
    double best_return, best_t;
    uint64_t weights_hash;
    bool older;                                       // a release with another reader did the work
    bool same_path, had_table, last_fold, gains_keys; // by its settings
    double written;                                   // when, by system_file_time
} StoredProgress;

// Seconds of this process's phases, some of which overlap.
#define RUN_PHASES(X)                                                                                                  \
    X(read)                                                                                                            \
    X(features)                                                                                                        \
    X(device)                                                                                                          \
    X(setup)                                                                                                           \
    X(training)                                                                                                        \
    X(checkpoint)                                                                                                      \
    X(backtest)

typedef struct {
    double started; // by system_seconds
#define X(name) double name;
    RUN_PHASES(X)
#undef X
    double device_busy; // the share of training in which the device had work
    int batch_runs;
} Timings;

// Starts as zeros. The caller sets the first group, calls run_open, and then sets the dataset and the fold.
typedef struct {
    Settings settings;
    char folder[PATH_BYTES];
    OldRun old_run;
    bool alone;          // not in a sweep
    bool without_ledger; // by run.seed_ledgers

    FileLock lock;
    StoredProgress stored;
    const Dataset *dataset;
    Fold fold;
    Baselines baselines;
    const Groundwork *groundwork; // of its test, where that could be laid before training ended
    Weighing weighing;            // of its voters, at the latest checkpoint
    History history;

    Fault fault;
    Timings timings;
    uint64_t weights_hash;
    Backtest backtest;
} Run;

RunStatus run_status(const char *folder);
const char *run_status_name(RunStatus status);
// The line in fault.txt.
int run_read_fault(const char *folder, Error *fault, Error *error);

// What an earlier process left. These take no lock and write nothing.

// Gives each key that `settings` does not name its value in the folder's run, where there is one.
int run_inherit(const char *folder, Settings *settings, Error *error);
// Refuses settings that the folder's run cannot be resumed with. Where run.precision is auto, it becomes that of the
// work done so far.
int run_survey(const char *folder, Settings *settings, StoredProgress *stored, Error *error);
// The dates of the ranges of the folder's run, unless it is known to be of other bars.
FoldTimes run_read_times(const char *folder, const Dataset *dataset);
// Gives the fold the feature scaling of the folder's checkpoint, which its weights were trained with.
int run_read_scaling(const char *folder, const Dataset *dataset, Fold *fold, Error *error);
DataHashes dataset_hashes(const Dataset *dataset);
// Those that a summary, or an object like it, gives.
DataHashes hashes_from_json(const JsonValue *object);
// Refuses data that is known to differ from what the work in `folder` was done on.
int run_check_data(const char *folder, DataHashes stored, DataHashes now, Error *error);

// Refuses a folder in which a run would replace what is not the program's own.
int run_check_folder(const char *folder, const Settings *settings, Error *error);
// Refuses one that another process is using. It takes the lock for a moment.
int run_check_idle(const char *folder, Error *error);
// Removes a run's files, unless another process is using them.
int run_discard(const char *folder, Error *error);
// Gives the config.ini of a finished run the keys of SCOPE_NOTE that `settings` has.
int run_update_notes(const char *folder, const Settings *settings, bool *changed, Error *error);

// Locks the folder where it exists, and refuses it or surveys it as `old_run` says.
int run_open(Run *run, Error *error);
// Reads last.h5 into an empty list, and takes the trace from it. The caller frees the list, whatever the status.
int run_restore(Run *run, ArrayList *saved, Error *error);
// The first change to the folder: makes it, clears what no longer holds, and writes config.ini and the traces so far.
int run_begin(Run *run, Error *error);
void run_close(Run *run);

// policy_weigh for the policy that `state` holds, and into it.
int run_weigh(Run *run, int threads, ArrayList *state, Error *error);
// Replaces last.h5, and best.h5 once an epoch has ended.
int run_save(const Run *run, const ArrayList *state, bool has_best, Error *error);
// Writes fault.txt.
int run_write_fault(const Run *run, Error *error);

// summary.json marks the run as done, so it is written last.
int run_write_summary(const Run *run, const Placement *placement, Error *error);
// The same results in words.
void run_describe(const Run *run, const Placement *placement, Text *text);
// Adds `data`, `terms_hash` and `changed_settings` to an open summary.
void summary_json_data(Json *json, const Settings *settings, const Dataset *dataset);
// `policy`, and `hedged` for all but the DQN.
void summary_json_policy(Json *json, const Settings *settings, bool hedged);
// Those that training found, and the signal's.
void summary_json_leaks(Json *json, const Settings *settings, const Leak *leaks, int count, const Backtest *backtest);
