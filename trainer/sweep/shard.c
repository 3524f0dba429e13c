// Trains a shard's pending runs, in batches that share an engine.
#include "trainer/sweep/shard.h"

#include "trainer/fold/plan.h"
#include "trainer/sweep/jobs.h"

#include <stdlib.h>

// The pending run to start the next batch with: one of the market in memory, where there is such. -1 for none.
static int next_run(const Shard *shard) {
    int next = -1;
    EACH_OWN_RUN (run, &shard->sweep) {
        if (!shard->jobs[run].pending) continue;
        if (sweep_point(&shard->sweep, run)->market == shard->market) return run;
        if (next < 0) next = run;
    }
    return next;
}

static int count_pending(const Shard *shard) {
    int pending = 0;
    EACH_OWN_RUN (run, &shard->sweep) pending += shard->jobs[run].pending;
    return pending;
}

static int size_batch(Shard *shard, int first, const Fold **fold, Placement *placement, int *capacity, Error *error) {
    TRY(shard_load_market(shard, first, (Listener){0}, error));
    TRY(run_check_data(shard->sweep.folder, sweep_point(&shard->sweep, first)->hashes, dataset_hashes(&shard->dataset),
                       error));
    TRY(shard_study(shard, first, fold, error));
    return shard_capacity(shard, first, *fold, placement, capacity, error);
}

static bool can_join(const Shard *shard, int first, int run) {
    const SweepJob *leader = &shard->jobs[first], *job = &shard->jobs[run];
    return job->pending && job->stored.step == leader->stored.step && job->precision == leader->precision &&
           job->only_tested == leader->only_tested &&
           sweep_point(&shard->sweep, run)->engine == sweep_point(&shard->sweep, first)->engine;
}

// Those of the seeds would be most of a large sweep's folder, and the report needs none. The rows are counted over the
// whole sweep, so that all its folds, batches and shards decide alike.
static bool spares_ledgers(const Shard *shard, const Run *run) {
    enum { MOST_LEDGER_ROWS = 2000000 };
    const Sweep *sweep = &shard->sweep;
    Range steps = run->fold.all_tests;
    if (!shard->dataset.basket || sweep->seed_count < 2 || run->settings.run.seed_ledgers || !range_length(steps) ||
        !settings_have_networks(&run->settings))
        return false;
    int64_t rows = range_length(dataset_choices(&shard->dataset, steps)) / run->settings.fold.count;
    return rows * sweep->run_count > MOST_LEDGER_ROWS;
}

static int open_job(Shard *shard, int index, Run *run, Error *error) {
    const Fold *fold = NULL;
    TRY(shard_study(shard, index, &fold, error));
    shard->jobs[index].pending = false;
    job_settings(shard, index, &run->settings);
    run->old_run = OLD_RUN_RESUMED;
    TRY(sweep_path(&shard->sweep, index, run->folder, error));
    TRY(run_open(run, error));
    if (run->stored.step != shard->jobs[index].stored.step)
        return REFUSE(error, "%s was changed by another process meanwhile", run->folder);
    run->dataset = &shard->dataset;
    TRY(fold_copy(fold, run->settings.run.seed, &run->fold, error));
    run->without_ledger = spares_ledgers(shard, run);
    if (run->without_ledger && !shard->told_of_ledgers)
        tell(shard->request.listener, TOLD_NOTE,
             "the seeds write no " LEDGER_FILE " or " TRADES_FILE
             ", since their ledgers would pass two million rows. The "
             "ensemble has both, `trainer eval RUN --out DIR` writes a seed's, and run.seed_ledgers = true writes them "
             "all");
    shard->told_of_ledgers |= run->without_ledger;
    return STATUS_OK;
}

static int train_batch(Shard *shard, int first, Error *error) {
    const Fold *fold = NULL;
    Placement placement;
    int capacity = 0, count = 0, status = STATUS_OK;
    TRY(size_batch(shard, first, &fold, &placement, &capacity, error));
    Run *runs = calloc(capacity, sizeof *runs);
    if (!runs) return FAIL(error, "out of memory for %d runs", capacity);
    EACH_OWN_RUN (run, &shard->sweep) {
        if (!status && count < capacity && can_join(shard, first, run))
            status = open_job(shard, run, &runs[count++], error);
    }
    if (!status) {
        tell(shard->request.listener, TOLD_NOTE, "a batch of %d on %s; %d more to follow", count, placement.device,
             count_pending(shard));
        status = batch_train(runs, count, &placement, shard->timings, shard->request.listener, error);
    }
    for (int i = 0; i < count; i++) run_close(&runs[i]);
    free(runs);
    return status;
}

static int update_notes(const Shard *shard, bool *changed, Error *error) {
    EACH_OWN_RUN (run, &shard->sweep) {
        if (shard->jobs[run].pending) continue;
        char path[PATH_BYTES];
        Settings settings;
        job_settings(shard, run, &settings);
        TRY(sweep_path(&shard->sweep, run, path, error));
        TRY(run_update_notes(path, &settings, changed, error));
    }
    return STATUS_OK;
}

static int train_batches(Shard *shard, Error *error) {
    for (int first = next_run(shard); first >= 0; first = next_run(shard)) {
        Error cause = {"stopped by a signal, with nothing lost"};
        int status = system_stop_signal() ? STATUS_SIGNAL + system_stop_signal() : train_batch(shard, first, &cause);
        int written = sweep_write_files(&shard->sweep, false, shard->counts, error);
        if (status)
            error_set(error, "%s%s", cause.text,
                      status > STATUS_SIGNAL ? ". The same command, without --force, continues" : "");
        TRY(status);
        TRY(written);
    }
    return STATUS_OK;
}

int shard_train(Shard *shard, Error *error) {
    bool changed = count_pending(shard) > 0;
    TRY(sweep_write_files(&shard->sweep, shard->request.force, shard->counts, error));
    TRY(update_notes(shard, &changed, error));
    if (changed) TRY(sweep_remove_ensemble(shard->sweep.folder, error));
    return train_batches(shard, error);
}

int shard_finish(const Shard *shard, int (*finish)(const char *folder, const Dataset *dataset, Error *error),
                 Error *error) {
    const Sweep *sweep = &shard->sweep;
    if (shard->counts[RUN_DONE] < sweep->run_count || sweep->seed_count < 2) return STATUS_OK;
    bool shared = shard->market >= 0;
    for (int point = 0; point < sweep->point_count; point++) shared &= sweep->points[point].market == shard->market;
    char ensemble[PATH_BYTES];
    FileLock lock;
    TRY(system_join(ensemble, sweep->folder, ENSEMBLE_FOLDER, error));
    TRY(sweep_lock(sweep, &lock, error));
    int status = folder_holds(ensemble, SUMMARY_FILE) ? STATUS_OK
                                                      : finish(sweep->folder, shared ? &shard->dataset : NULL, error);
    system_unlock(&lock);
    if (status != STATUS_BAD_INPUT) return status;
    tell(shard->request.listener, TOLD_WARNING, "the sweep has no ensemble: %s", error->text);
    return STATUS_OK;
}

int shard_report(const Shard *shard, Text *text, Error *error) {
    const Sweep *sweep = &shard->sweep;
    int failed = 0;
    EACH_OWN_RUN (run, sweep) {
        char path[PATH_BYTES];
        Error fault;
        TRY(sweep_path(sweep, run, path, error));
        if (run_status(path) != RUN_FAILED) continue;
        TRY(run_read_fault(path, &fault, error));
        text_printf(text, "%s failed: %s\n", path, fault.text);
        failed++;
    }
    text_printf(text, "%s: %d done, %d failed, %d missing, in %.1f s. The results are in " TABLE_FILE "\n",
                sweep->folder, shard->counts[RUN_DONE], shard->counts[RUN_FAILED], shard->counts[RUN_MISSING],
                system_seconds() - shard->timings.started);
    return failed ? FAIL(error, "a value that was not finite stopped %d of the runs", failed) : STATUS_OK;
}

static int describe_batch(Shard *shard, int first, Text *text, Error *error) {
    const Fold *fold = NULL;
    Placement placement;
    Settings settings;
    int capacity = 0, count = 0;
    TRY(size_batch(shard, first, &fold, &placement, &capacity, error));
    EACH_OWN_RUN (run, &shard->sweep) count += count < capacity && can_join(shard, first, run);
    job_settings(shard, first, &settings);
    return fold_describe(&settings, &shard->dataset, fold, &placement, count, text, error);
}

int shard_describe(Shard *shard, Text *text, Error *error) {
    if (next_run(shard) >= 0) TRY(describe_batch(shard, next_run(shard), text, error));
    text_printf(text, "\nRuns to train: %d of the sweep's %d\n", count_pending(shard), shard->sweep.run_count);
    EACH_OWN_RUN (run, &shard->sweep) {
        char path[PATH_BYTES];
        TRY(sweep_path(&shard->sweep, run, path, error));
        const SweepJob *job = &shard->jobs[run];
        const char *fate = !job->pending      ? run_status_name(run_status(path))
                           : job->only_tested ? "test"
                           : job->stored.step ? "resume"
                                              : "start";
        text_printf(text, "  %-7s %s\n", fate, path);
    }
    return STATUS_OK;
}

static int plan_and_check(Shard *shard, const Settings *settings, Error *error) {
    TRY(sweep_check_folder(shard->request.folder, settings, error));
    TRY(sweep_plan(&shard->sweep, settings, &shard->request, error));
    for (const Axis *axis = shard->sweep.axes; axis < shard->sweep.axes + shard->sweep.axis_count; axis++)
        if (axis->key < 0)
            tell(shard->request.listener, TOLD_WARNING,
                 "%s is no longer a setting: what is left trains alike under each of its values", axis->name);
    shard->jobs = calloc(shard->sweep.run_count, sizeof *shard->jobs);
    if (!shard->jobs) return FAIL(error, "out of memory for %d runs", shard->sweep.run_count);
    system_set_threads((int)settings->run.threads);
    return shard_check(shard, error);
}

int shard_open(Shard **shard, const Settings *settings, const SweepRequest *request, Error *error) {
    Shard *made = calloc(1, sizeof *made);
    if (!made) return FAIL(error, "out of memory for the sweep");
    made->request = *request;
    made->market = -1;
    made->timings.started = system_seconds();
    int status = plan_and_check(made, settings, error);
    if (status) shard_close(made);
    *shard = status ? NULL : made;
    return status;
}

void shard_close(Shard *shard) {
    Error unused;
    if (!shard) return;
    shard_load_market(shard, -1, (Listener){0}, &unused);
    free(shard->jobs);
    sweep_free(&shard->sweep);
    free(shard);
}
