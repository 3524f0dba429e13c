// What comes before and after the epoch loop: the engine's start, the last checkpoints and the backtests.
#include "trainer/run/batch.h"

#include "checkpoints/checkpoint.h"
#include "trainer/policy/explain.h"
#include "trainer/run/direct.h"
#include "trainer/run/epochs.h"
#include "trainer/run/reread.h"
#include "trainer/run/rungs.h"

#include <stdlib.h>

// Each worker holds a run's state about three times over while it saves.
static int count_workers(const Batch *batch, const MemoryPlan *plan) {
    size_t affordable = system_free_memory() / (4 * plan->snapshot * (size_t)batch->rungs + 1);
    return (int)most(
        1, least(settings_threads(&batch->runs[0].settings), affordable > INT32_MAX ? INT32_MAX : affordable));
}

static int create_engine(Batch *batch, Error *error) {
    int count = batch->count * batch->rungs;
    RunSpec *specs = calloc(count, sizeof *specs);
    if (!specs) return FAIL(error, "out of memory for %d runs", batch->count);
    EngineShape shape = settings_engine_shape(&batch->runs[0].settings, count, &batch->runs[0].fold.spec);
    for (int i = 0; i < count; i++) {
        const Run *run = &batch->runs[i / batch->rungs];
        specs[i] = ladder_spec(&run->settings, &run->fold.spec, i % batch->rungs);
        engine_shape_fit(&shape, &specs[i]);
    }
    const Market *market = &batch->runs[0].dataset->market;
    MemoryPlan plan = {0};
    int status = engine_plan(&plan, batch->placement, &shape, market, error);
    if (!status) status = engine_create(&batch->engine, batch->placement, &shape, market, specs, error);
    batch->workers = count_workers(batch, &plan);
    free(specs);
    return status;
}

static int resume_engine(Batch *batch, Error *error) {
    ArrayList *saved = calloc((size_t)batch->count * batch->rungs, sizeof *saved);
    if (!saved) return FAIL(error, "out of memory for %d runs", batch->count);
    int status = STATUS_OK;
    for (int i = 0; i < batch->count && !status; i++) {
        ArrayList *own = saved + (ptrdiff_t)i * batch->rungs;
        status = run_restore(&batch->runs[i], own, error);
        if (!status && run_is_outdated(&batch->runs[i].stored, batch->runs[i].dataset))
            status = reread_restart(&batch->runs[i], own, error);
        if (!status) status = rungs_split(own, batch->rungs, error);
    }
    if (!status) {
        status = engine_start(batch->engine, saved, error);
        if (status)
            error_prefix(error, "cannot resume %s%s", batch->runs[0].folder, batch->count > 1 ? " and others" : "");
    }
    for (int i = 0; i < batch->count * batch->rungs; i++) arrays_free(&saved[i]);
    free(saved);
    if (!status) tell(batch->listener, TOLD_NOTE, "resuming at step %lld", (long long)batch->runs[0].stored.step);
    return status;
}

// No folder is touched until all that could refuse the runs has passed.
static int start(Batch *batch, Error *error) {
    TRY(monitor_create(&batch->monitor, error));
    batch->records = calloc((size_t)batch->count * batch->rungs, sizeof *batch->records);
    if (!batch->records) return FAIL(error, "out of memory for %d runs", batch->count);
    TRY(create_engine(batch, error));
    TRY(fitting_begin(&batch->fitting, batch->runs, batch->count, error));
    return batch->runs[0].stored.step ? resume_engine(batch, error) : engine_start(batch->engine, NULL, error);
}

// One run's last checkpoint, its backtest and its explanation, which run side by side.
enum { END_CHECKPOINT, END_BACKTEST, END_EXPLANATION, END_PARTS };

typedef struct {
    Batch *batch;
    int index;
    int threads; // the run's share
    ArrayList state;
    int status[END_PARTS];
} Ending;

static int try_policy(const Ending *ending, int part, Error *error) {
    Run *run = &ending->batch->runs[ending->index];
    Policy policy;
    TRY(policy_import(&policy, &ending->state, error));
    const BacktestOptions options = {.groundwork = run->groundwork, .without_ledger = run->without_ledger};
    int status = part == END_BACKTEST ? backtest_run_with((Relay){&policy, 1}, run->dataset, run->fold.test, options,
                                                          ending->threads, run->folder, &run->backtest, error)
                                      : explain_write(&policy, run->dataset, ending->threads, run->folder, error);
    policy_free(&policy);
    return status;
}

static void end_part(void *context, int part) {
    Ending *ending = context;
    Run *run = &ending->batch->runs[ending->index];
    Error error;
    double started = system_seconds();
    int status = part == END_CHECKPOINT ? run_save(run, &ending->state, run->history.epochs > 0, &error)
                                        : try_policy(ending, part, &error);
    if (part == END_CHECKPOINT) run->timings.checkpoint += system_seconds() - started;
    if (part == END_BACKTEST) run->timings.backtest += system_seconds() - started;
    ending->status[part] = batch_note(ending->batch, status, &error);
}

static void end_run(void *context, int index) {
    Batch *batch = context;
    Run *run = &batch->runs[index];
    Ending ending = {.batch = batch, .index = index, .threads = batch_threads(batch)};
    Error error;
    double started = system_seconds();
    batch_note(batch, batch_gather(batch, index, engine_step(batch->engine), &ending.state, &error), &error);
    if (!ending.state.count) return;
    run->timings.checkpoint = system_seconds() - started;
    run->weights_hash = checkpoint_hash(&ending.state, "weights/");

    bool tested = run->history.epochs == run->settings.run.epochs && !system_stop_signal();
    system_parallel(tested ? END_PARTS : 1, END_PARTS, end_part, &ending);
    arrays_free(&ending.state);
    if (tested && !ending.status[END_CHECKPOINT] && !ending.status[END_BACKTEST] && !ending.status[END_EXPLANATION])
        batch_note(batch, run_write_summary(run, batch->placement, &error), &error);
}

static int end(Batch *batch, Timings timings, Error *error) {
    int64_t step = engine_step(batch->engine);
    double elapsed = 0, busy = 0;
    if (batch->traced * batch->runs[0].settings.train.steps_per_epoch > batch->runs[0].stored.step)
        TRY(engine_busy(batch->engine, &elapsed, &busy, error));
    timings.device_busy = ratio_of(busy, elapsed);
    for (int i = 0; i < batch->count; i++) batch->runs[i].timings = timings;
    if (!step || !batch->sound) return STATUS_OK;
    TRY(engine_snapshot(batch->engine, error));
    TRY(fitting_wait(&batch->fitting, error));
    system_parallel(batch->count, batch->workers, end_run, batch);
    return STATUS_OK;
}

// A signal that came too late to hold anything up is passed over.
static int report_stop(const Batch *batch, Error *error) {
    bool held_up = false;
    for (int i = 0; i < batch->count; i++) held_up |= run_status(batch->runs[i].folder) == RUN_MISSING;
    if (!system_stop_signal() || !held_up) return STATUS_OK;
    error_set(error, "stopped by signal %d at step %lld, with nothing lost", system_stop_signal(),
              (long long)engine_step(batch->engine));
    return STATUS_SIGNAL + system_stop_signal();
}

static int train(Batch *batch, Timings timings, Error *error) {
    double started = system_seconds();
    TRY(start(batch, error));
    timings.setup = system_seconds() - started;
    epochs_train(batch);
    timings.training = system_seconds() - started - timings.setup;
    if (!batch->status) TRY(end(batch, timings, error));
    if (!batch->status) return report_stop(batch, error);
    *error = batch->error;
    return batch->status;
}

int batch_train(Run *runs, int count, const Placement *placement, Timings timings, Listener listener, Error *error) {
    timings.batch_runs = count;
    if (!settings_have_networks(&runs->settings)) return direct_fit(runs, count, placement, timings, error);
    for (int i = 0; i < count; i++)
        runs[i].settings.run.precision = (int)placement->precision; // config.ini repeats the run
    if (run_needs_only_test(runs)) return reread_retest(runs, count, placement, timings, error);
    Batch batch = {.runs = runs,
                   .count = count,
                   .rungs = ladder_rungs(&runs->settings),
                   .placement = placement,
                   .listener = listener};
    int status = train(&batch, timings, error);
    if (batch.engine) engine_destroy(batch.engine);
    fitting_end(&batch.fitting);
    monitor_destroy(batch.monitor);
    free(batch.records);
    return status;
}
