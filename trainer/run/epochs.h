// The epoch loop. The calling thread only enqueues work; a tracer thread reads each epoch's records into the traces,
// and a saver thread drains snapshots into checkpoints. They are two so that a slow disk never starves the device.
#pragma once
#include "trainer/run/fitting.h"

// The line of progress.
typedef struct {
    Listener listener;
    int64_t first_step, epochs, steps_per_epoch;
    double started; // by system_seconds
    bool scored;    // validation gives a score in units of risk, and no return
} Progress;

// With several runs, it tells the mean of those that have no fault.
void progress_tell(const Progress *progress, const EpochRecord *records, int runs);

typedef struct {
    Engine *engine;
    Run *runs;
    int count, rungs; // the engine has `rungs` runs for each
    int workers;      // threads for the runs' checkpoints and backtests
    const Placement *placement;
    Listener listener;
    BaselineFitting fitting;
    EpochRecord *records; // the tracer's, [count * rungs]
    Progress progress;    // the tracer's

    Monitor *monitor;         // guards the rest, and each run's trace and fault
    int64_t enqueued, traced; // epochs
    int64_t snapshot;         // the step of one that is not yet saved, or 0
    int sound;                // runs without a fault
    bool ending;              // nothing more will be enqueued
    int status;               // of the first failure on any thread
    Error error;
} Batch;

// Begins the runs' folders while the first steps are under way.
// Trains to the last epoch, a signal, a failure or a fault in every run, and waits for the traces and checkpoints.
void epochs_train(Batch *batch);

// Any thread may call these.

// One run's share of the threads.
int batch_threads(const Batch *batch);
// Keeps the first failure, and returns `status`.
int batch_note(Batch *batch, int status, const Error *error);
// Fills an empty list with what last.h5 holds for one run, from the snapshot taken at `step`. It leaves the list
// empty for a run with a fault, and after a failure of the batch.
int batch_gather(Batch *batch, int index, int64_t step, ArrayList *state, Error *error);
