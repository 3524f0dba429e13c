// One run on the host: its folder, what an earlier process left there, and its results.
#pragma once
#include "base/system/system.h"
#include "trainer/policy/backtest.h"
#include "trainer/run/history.h"

#define CONFIG_FILE "config.ini"
#define LAST_FILE "last.h5"
#define BEST_FILE "best.h5"
#define SUMMARY_FILE "summary.json"
#define FAULT_FILE "fault.txt"
#define MANIFEST_FILE "sweep.json" // in a sweep's folder

enum { SUMMARY_VERSION = 1 };
enum { EDGE_T = 3 }; // the least validation_t that counts as an edge

// What becomes of a run that the folder already holds.
typedef enum { OLD_RUN_REFUSED, OLD_RUN_RESUMED, OLD_RUN_REPLACED } OldRun;
// As the folder tells it. RUN_MISSING is all that has not ended.
typedef enum { RUN_MISSING, RUN_DONE, RUN_FAILED, RUN_STATUSES } RunStatus;

// What a folder says of the work done so far; {0} for none.
typedef struct {
    int64_t step;   // of the checkpoint
    int64_t epochs; // of the summary
    bool has_data_hash;
    uint64_t data_hash;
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

// Starts as zeros. The caller sets the first group, and then calls run_open and run_prepare.
typedef struct {
    Settings settings;
    char folder[PATH_BYTES];
    OldRun old_run;

    FileLock lock;
    StoredProgress past;
    const Dataset *dataset;
    Fold fold;
    History history;

    Fault fault;
    Timings timings;
    uint64_t weights_hash;
    Backtest backtest;
} Run;

bool folder_holds(const char *folder, const char *name);
int folder_refuse_sweep(const char *folder, Error *error);
// These replace FOLDER/NAME, and FOLDER/config.ini, atomically.
int folder_write_text(const char *folder, const char *name, const Text *text, Error *error);
int folder_write_settings(const char *folder, const Settings *settings, Error *error);
// Refuses a summary.json of a newer format, which also stands for the CSV files beside it.
int folder_check_version(const char *folder, Error *error);

RunStatus run_status(const char *folder);
const char *run_status_name(RunStatus status);
// The line in fault.txt.
int run_read_fault(const char *folder, Error *fault, Error *error);
// Removes a run's files, unless another process is using them.
int run_discard(const char *folder, Error *error);
// Refuses settings that the folder's run cannot be resumed with. Where run.precision is auto, it becomes that of the
// work done so far. This takes no lock and writes nothing.
int run_survey(const char *folder, Settings *settings, StoredProgress *past, Error *error);
int run_check_data(const char *folder, const StoredProgress *past, const Dataset *dataset, Error *error);

// Locks the folder where it exists, and refuses it or surveys it as `old_run` says.
int run_open(Run *run, Error *error);
// Checks the data against the past, and works out the fold.
int run_prepare(Run *run, const Dataset *dataset, Error *error);
// Reads last.h5 into an empty list, and takes the trace from it. The caller frees the list, whatever the status.
int run_restore(Run *run, ArrayList *saved, Error *error);
// The first change to the folder: makes it, clears what no longer holds, and writes config.ini and the traces so far.
int run_begin(Run *run, Error *error);
void run_close(Run *run);

// Replaces last.h5, and best.h5 once an epoch has ended.
int run_save(const Run *run, const ArrayList *state, bool has_best, Error *error);
// Writes fault.txt.
int run_write_fault(const Run *run, Error *error);

// summary.json marks the run as done, so it is written last.
int run_write_summary(const Run *run, const Placement *placement, Error *error);
int run_print_summary(const Run *run, const Placement *placement, FILE *out, Error *error);
