#include "trainer/run/epochs.h"

#include "trainer/run/rungs.h"

// Work is enqueued about this far beyond the epoch being trained: enough to ride out a stall of the host, and little
// enough to stop soon after a signal.
static const double LEAD_SECONDS = 0.25;

int batch_note(Batch *batch, int status, const Error *error) {
    monitor_enter(batch->monitor);
    if (status && !batch->status) {
        batch->status = status;
        batch->error = *error;
    }
    monitor_wake(batch->monitor);
    monitor_leave(batch->monitor);
    return status;
}

static int note_fault(Batch *batch, Run *run, Fault fault, Error *error) {
    monitor_enter(batch->monitor);
    bool first = !run->fault.place;
    if (first) {
        run->fault = fault;
        batch->sound--;
    }
    monitor_leave(batch->monitor);
    return first ? run_write_fault(run, error) : STATUS_OK;
}

int batch_threads(const Batch *batch) {
    return (int)most(settings_threads(&batch->runs->settings) / least(batch->count, batch->workers), 1);
}

static int gather(Batch *batch, int index, int64_t step, ArrayList *state, bool *whole, Error *error) {
    Run *run = &batch->runs[index];
    int64_t epochs = step / run->settings.train.steps_per_epoch;
    EpochRecord standing = {0};
    monitor_enter(batch->monitor);
    bool traced = !batch->status && run->history.epochs >= epochs; // a trace ends at its run's fault
    int status = traced ? history_export(&run->history, epochs, state, error) : STATUS_OK;
    if (traced && epochs) standing = history_standing(&run->history, epochs);
    monitor_leave(batch->monitor);
    if (status || !traced) return status;

    Fault fault = {0};
    TRY(rungs_export(batch->engine, index, batch->rungs, state, &fault, error));
    if (fault.place) return note_fault(batch, run, fault, error);
    TRY(policy_describe(&run->settings, run->dataset, &run->fold, epochs ? &standing : NULL, &run->baselines, state,
                        error));
    if (epochs && settings_have_ladder(&run->settings)) TRY(run_weigh(run, batch_threads(batch), state, error));
    uint64_t terms = dataset_hashes(run->dataset).terms;
    if (terms) TRY(arrays_add(state, "state", "terms_hash", scalar_of(ARRAY_I64), &terms, error));
    *whole = true;
    return STATUS_OK;
}

int batch_gather(Batch *batch, int index, int64_t step, ArrayList *state, Error *error) {
    bool whole = false;
    int status = gather(batch, index, step, state, &whole, error);
    if (!whole) arrays_free(state);
    return status;
}

// The tracer.

static int trace_run(Batch *batch, int index, Error *error) {
    Run *run = &batch->runs[index];
    const EpochRecord *record = &batch->records[index];
    if (record->fault.place) return note_fault(batch, run, record->fault, error);
    monitor_enter(batch->monitor);
    int status = history_add(&run->history, record, error);
    monitor_leave(batch->monitor);
    TRY(status);
    return history_append(&run->history, run->folder, error);
}

static int trace_epoch(Batch *batch, int64_t epoch, Error *error) {
    TRY(engine_records(batch->engine, epoch, batch->records, error));
    for (int index = 0; index < batch->count; index++) {
        batch->records[index] = rungs_merge_records(batch->records + (ptrdiff_t)index * batch->rungs, batch->rungs);
        TRY(trace_run(batch, index, error));
    }
    progress_tell(&batch->progress, batch->records, batch->count);
    return STATUS_OK;
}

static void begin_run(void *context, int index) {
    Batch *batch = context;
    Error error;
    batch_note(batch, run_begin(&batch->runs[index], &error), &error);
}

static void tracer(void *context) {
    Batch *batch = context;
    Error error;
    system_parallel(batch->count, system_threads(), begin_run, batch);
    monitor_enter(batch->monitor);
    while (!batch->status && !(batch->ending && batch->traced == batch->enqueued)) {
        if (batch->traced == batch->enqueued) {
            monitor_wait(batch->monitor);
            continue;
        }
        monitor_leave(batch->monitor);
        batch_note(batch, trace_epoch(batch, batch->traced + 1, &error), &error);
        monitor_enter(batch->monitor);
        batch->traced++;
        monitor_wake(batch->monitor);
    }
    monitor_leave(batch->monitor);
}

// The saver.

static void save_run(void *context, int index) {
    Batch *batch = context;
    ArrayList state = {0};
    Error error;
    int status = batch_gather(batch, index, batch->snapshot, &state, &error);
    if (state.count) status = run_save(&batch->runs[index], &state, true, &error);
    arrays_free(&state);
    batch_note(batch, status, &error);
}

static void saver(void *context) {
    Batch *batch = context;
    int64_t steps_per_epoch = batch->runs[0].settings.train.steps_per_epoch;
    monitor_enter(batch->monitor);
    while (!batch->status && (batch->snapshot || !batch->ending)) {
        if (!batch->snapshot || batch->traced < batch->snapshot / steps_per_epoch) {
            monitor_wait(batch->monitor);
            continue;
        }
        monitor_leave(batch->monitor);
        Error error;
        batch_note(batch, fitting_wait(&batch->fitting, &error), &error);
        system_parallel(batch->count, batch->workers, save_run, batch);
        monitor_enter(batch->monitor);
        batch->snapshot = 0;
    }
    monitor_leave(batch->monitor);
}

// The training thread.

// Hands an epoch to the tracer. Returns whether the saver is free.
static bool announce_epoch(Batch *batch, int64_t epoch) {
    monitor_enter(batch->monitor);
    batch->enqueued = epoch;
    bool idle = !batch->snapshot;
    monitor_wake(batch->monitor);
    monitor_leave(batch->monitor);
    return idle;
}

static int take_snapshot(Batch *batch, Error *error) {
    TRY(engine_snapshot(batch->engine, error));
    monitor_enter(batch->monitor);
    batch->snapshot = engine_step(batch->engine);
    monitor_wake(batch->monitor);
    monitor_leave(batch->monitor);
    return STATUS_OK;
}

// Waits until there is room for another epoch. Returns whether one is still wanted.
static bool await_room(Batch *batch, int64_t first_epoch, double started) {
    monitor_enter(batch->monitor);
    double pace = (double)(batch->traced - first_epoch) / (system_seconds() - started + 1e-9); // epochs a second
    int64_t lead = least(1 + (int64_t)(LEAD_SECONDS * pace), ENGINE_RING - 2);
    while (!batch->status && batch->sound && batch->enqueued - batch->traced > lead) monitor_wait(batch->monitor);
    bool wanted = !batch->status && batch->sound;
    monitor_leave(batch->monitor);
    return wanted;
}

static int enqueue_epochs(Batch *batch, Error *error) {
    const Settings *settings = &batch->runs[0].settings;
    int64_t steps_per_epoch = settings->train.steps_per_epoch, last_step = settings->run.epochs * steps_per_epoch;
    int64_t step = engine_step(batch->engine), first_epoch = step / steps_per_epoch;
    double started = system_seconds(), saved = started;
    while (step < last_step && !system_stop_signal()) {
        TRY(engine_advance(batch->engine, error));
        step = engine_step(batch->engine);
        if (step % steps_per_epoch) continue;
        bool idle = announce_epoch(batch, step / steps_per_epoch);
        if (idle && step < last_step && system_seconds() - saved >= settings->run.checkpoint_seconds) {
            TRY(take_snapshot(batch, error));
            saved = system_seconds();
        }
        if (!await_room(batch, first_epoch, started)) break;
    }
    return STATUS_OK;
}

void epochs_train(Batch *batch) {
    const Settings *settings = &batch->runs[0].settings;
    int64_t step = engine_step(batch->engine);
    batch->enqueued = batch->traced = step / settings->train.steps_per_epoch;
    batch->sound = batch->count;
    batch->progress = (Progress){batch->listener,      step,
                                 settings->run.epochs, settings->train.steps_per_epoch,
                                 system_seconds(),     settings_sizes(settings)};

    Thread *tracing = NULL, *saving = NULL;
    Error error;
    int status = system_thread_start(&tracing, tracer, batch, &error);
    if (!status) status = system_thread_start(&saving, saver, batch, &error);
    if (!status) status = enqueue_epochs(batch, &error);
    monitor_enter(batch->monitor);
    batch->ending = true;
    monitor_leave(batch->monitor);
    batch_note(batch, status, &error);
    system_thread_join(tracing);
    system_thread_join(saving);
}
