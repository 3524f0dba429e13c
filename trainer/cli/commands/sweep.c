// trainer sweep: checks every run of this shard, and then trains those that are missing, in batches.
#include "trainer/sweep/sweep.h"
#include "trainer/fold/plan.h"
#include "trainer/run/batch.h"

#include <stdlib.h>

enum { MOST_BATCH_RUNS = 512 }; // each holds a lock, and a process may often open only 1024 files

// What this shard found of one run.
typedef struct {
    bool pending;
    StoredProgress past;
    int precision; // as the run's checkpoint may have settled it
} Job;

typedef struct {
    const Arguments *arguments;
    Sweep sweep;
    Job *jobs; // [run_count]; those of other shards are never pending
    Dataset dataset;
    int market; // the point whose bars `dataset` holds, or -1
    Timings timings;
    int counts[RUN_STATUSES];
} Shard;

#define EACH_OWN_RUN(run, sweep) for (int run = (sweep)->shard; run < (sweep)->run_count; run += (sweep)->shard_count)

static void job_settings(const Shard *shard, int run, Settings *settings) {
    sweep_settings(&shard->sweep, run, settings);
    settings->run.precision = shard->jobs[run].precision;
}

static int survey_job(Shard *shard, int run, Error *error) {
    Job *job = &shard->jobs[run];
    Settings settings;
    char path[PATH_BYTES];
    sweep_settings(&shard->sweep, run, &settings);
    TRY(sweep_path(&shard->sweep, run, path, error));
    job->pending = true;
    if (!shard->arguments->force) {
        TRY(run_survey(path, &settings, &job->past, error));
        job->pending = job->past.epochs != settings.run.epochs && run_status(path) != RUN_FAILED;
    }
    job->precision = settings.run.precision;
    return STATUS_OK;
}

static void drop_market(Shard *shard) {
    if (shard->market >= 0) dataset_free(&shard->dataset);
    shard->market = -1;
}

// How many runs like this one a batch may have; refuses where not even one fits. Main memory also has to hold the
// checkpoints that are being read or written, and on the CPU the other shards.
static int batch_capacity(const Shard *shard, int run, const Fold *fold, Placement *placement, int *capacity,
                          Error *error) {
    Settings settings;
    MemoryPlan plan;
    job_settings(shard, run, &settings);
    TRY(settings_place(&settings, placement, error));
    EngineShape shape = settings_engine_shape(&settings, 1, &fold->spec);
    TRY(engine_plan(&plan, placement, &shape, &shard->dataset.market, error));
    size_t each = plan.run + plan.snapshot;
    if (plan.market + each > plan.available)
        return REFUSE(error, "one run needs %zu MB of memory on %s, and %zu MB are free",
                      (plan.market + each) / 1000000 + 1, placement->device, plan.available / 1000000);
    size_t runs = (plan.available - plan.market) / (placement->gpu < 0 ? 4 * each : each + each / 8);
    size_t resumable = shard->jobs[run].past.step ? system_free_memory() / (2 * plan.snapshot + 1) : runs;
    if (resumable < runs) runs = resumable;
    *capacity = runs > MOST_BATCH_RUNS ? MOST_BATCH_RUNS : (int)most(1, (int64_t)runs);
    return STATUS_OK;
}

static int prepare_fold(const Shard *shard, int run, Fold *fold, Error *error) {
    Settings settings;
    job_settings(shard, run, &settings);
    return fold_prepare(&settings, &shard->dataset, fold, error);
}

// What one seed shows of a fold holds for them all. A warning is printed unless it repeats the one before.
static int check_fold(const Shard *shard, int run, Notes *warned, Error *error) {
    Fold fold;
    Placement placement;
    int capacity = 0;
    TRY(prepare_fold(shard, run, &fold, error));
    for (int i = 0; i < fold.warnings.count; i++)
        if (i >= warned->count || strcmp(warned->text[i], fold.warnings.text[i]) != 0)
            fprintf(stderr, "warning: %s\n", fold.warnings.text[i]);
    *warned = fold.warnings;
    return batch_capacity(shard, run, &fold, &placement, &capacity, error);
}

static int check_market(Shard *shard, int market, Error *error) {
    const Sweep *sweep = &shard->sweep;
    Notes warned = {0};
    int checked = -1; // the latest point and fold, as one number
    EACH_OWN_RUN (run, sweep) {
        if (sweep_point(sweep, run)->market != market) continue;
        char path[PATH_BYTES];
        TRY(sweep_path(sweep, run, path, error));
        if (shard->market != market) {
            Settings settings;
            Placement placement;
            job_settings(shard, run, &settings);
            drop_market(shard);
            TRY(batch_load(&settings, &placement, &shard->dataset, &shard->timings, error));
            shard->market = market;
        }
        TRY(run_check_data(path, &shard->jobs[run].past, &shard->dataset, error));
        if (!shard->jobs[run].pending || run / sweep->seed_count == checked) continue;
        checked = run / sweep->seed_count;
        int status = check_fold(shard, run, &warned, error);
        if (status) error_prefix(error, "%s", path);
        TRY(status);
    }
    return STATUS_OK;
}

// All that can refuse the sweep, before anything is written. The markets go last to first, so that the one left in
// memory is the first to be trained on.
static int check(Shard *shard, Error *error) {
    const Sweep *sweep = &shard->sweep;
    if (system_path_kind(sweep->folder) == PATH_FILE)
        return REFUSE(error, "%s is a file, and a sweep needs a folder", sweep->folder);
    if (folder_holds(sweep->folder, "metrics.csv") || folder_holds(sweep->folder, SUMMARY_FILE))
        return REFUSE(error, "%s holds a single run: choose another folder with --out", sweep->folder);
    if (!shard->arguments->force) TRY(sweep_check_manifest(sweep, error));
    EACH_OWN_RUN (run, sweep) TRY(survey_job(shard, run, error));
    for (int point = sweep->point_count - 1; point >= 0; point--)
        if (sweep->points[point].market == point) TRY(check_market(shard, point, error));
    return STATUS_OK;
}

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

static int size_batch(Shard *shard, int first, Fold *fold, Placement *placement, int *capacity, Error *error) {
    const Point *point = sweep_point(&shard->sweep, first);
    if (shard->market != point->market) {
        drop_market(shard);
        TRY(dataset_load(&point->settings, NULL, &shard->dataset, error));
        shard->market = point->market;
        shard->timings.read = shard->dataset.read_seconds;
        shard->timings.features = shard->dataset.feature_seconds;
    }
    TRY(prepare_fold(shard, first, fold, error));
    return batch_capacity(shard, first, fold, placement, capacity, error);
}

static bool can_join(const Shard *shard, int first, int run) {
    const Job *leader = &shard->jobs[first], *job = &shard->jobs[run];
    return job->pending && job->past.step == leader->past.step && job->precision == leader->precision &&
           sweep_point(&shard->sweep, run)->engine == sweep_point(&shard->sweep, first)->engine;
}

static int open_job(Shard *shard, int index, Run *run, Error *error) {
    shard->jobs[index].pending = false;
    job_settings(shard, index, &run->settings);
    run->old_run = OLD_RUN_RESUMED;
    TRY(sweep_path(&shard->sweep, index, run->folder, error));
    TRY(run_open(run, error));
    if (run->past.step != shard->jobs[index].past.step)
        return REFUSE(error, "%s was changed by another process meanwhile", run->folder);
    return run_prepare(run, &shard->dataset, error);
}

static int count_pending(const Shard *shard) {
    int pending = 0;
    EACH_OWN_RUN (run, &shard->sweep) pending += shard->jobs[run].pending;
    return pending;
}

static int train_batch(Shard *shard, int first, Error *error) {
    Fold fold;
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
        fprintf(stderr, "a batch of %d on %s; %d more to follow\n", count, placement.device, count_pending(shard));
        status = batch_train(runs, count, &placement, shard->timings, error);
    }
    for (int i = 0; i < count; i++) run_close(&runs[i]);
    free(runs);
    return status;
}

// Old results go before any new ones come, so that a sweep which is stopped never holds a mixture.
static int discard_old_runs(const Sweep *sweep, Error *error) {
    EACH_OWN_RUN (run, sweep) {
        char path[PATH_BYTES];
        TRY(sweep_path(sweep, run, path, error));
        TRY(run_discard(path, error));
    }
    return STATUS_OK;
}

static int train(Shard *shard, Error *error) {
    if (shard->arguments->force) TRY(discard_old_runs(&shard->sweep, error));
    TRY(sweep_write_files(&shard->sweep, shard->counts, error));
    for (int first = next_run(shard); first >= 0; first = next_run(shard)) {
        Error cause = {"stopped by a signal, with nothing lost"};
        int status = system_stop_signal() ? STATUS_SIGNAL + system_stop_signal() : train_batch(shard, first, &cause);
        int written = sweep_write_files(&shard->sweep, shard->counts, error);
        if (status)
            error_set(error, "%s%s", cause.text,
                      status > STATUS_SIGNAL ? ". The same command, without --force, continues" : "");
        TRY(status);
        TRY(written);
    }
    return STATUS_OK;
}

static int report(const Shard *shard, Error *error) {
    const Sweep *sweep = &shard->sweep;
    int failed = 0;
    EACH_OWN_RUN (run, sweep) {
        char path[PATH_BYTES];
        Error fault;
        TRY(sweep_path(sweep, run, path, error));
        if (run_status(path) != RUN_FAILED) continue;
        TRY(run_read_fault(path, &fault, error));
        printf("%s failed: %s\n", path, fault.text);
        failed++;
    }
    printf("%s: %d done, %d failed, %d missing, in %.1f s. The results are in sweep.csv\n", sweep->folder,
           shard->counts[RUN_DONE], shard->counts[RUN_FAILED], shard->counts[RUN_MISSING],
           system_seconds() - shard->timings.started);
    return failed ? FAIL(error, "a value that was not finite stopped %d of the runs", failed) : STATUS_OK;
}

// The first batch as --dry-run describes a lone run, and then every run of the shard.
static int describe(Shard *shard, Error *error) {
    int first = next_run(shard), capacity = 0, count = 0;
    if (first >= 0) {
        Fold fold;
        Placement placement;
        Settings settings;
        TRY(size_batch(shard, first, &fold, &placement, &capacity, error));
        EACH_OWN_RUN (run, &shard->sweep) count += count < capacity && can_join(shard, first, run);
        job_settings(shard, first, &settings);
        Text text = {0};
        int status = fold_describe(&settings, &shard->dataset, &fold, &placement, count, &text, error);
        if (text.data) fputs(text.data, stdout);
        text_free(&text);
        TRY(status);
    }
    printf("\nRuns to train: %d of the sweep's %d\n", count_pending(shard), shard->sweep.run_count);
    EACH_OWN_RUN (run, &shard->sweep) {
        char path[PATH_BYTES];
        TRY(sweep_path(&shard->sweep, run, path, error));
        const Job *job = &shard->jobs[run];
        printf("  %-7s %s\n",
               !job->pending    ? run_status_name(run_status(path))
               : job->past.step ? "resume"
                                : "start",
               path);
    }
    return STATUS_OK;
}

static int carry_out(Shard *shard, Error *error) {
    TRY(sweep_plan(&shard->sweep, shard->arguments, error));
    shard->jobs = calloc(shard->sweep.run_count, sizeof *shard->jobs);
    if (!shard->jobs) return FAIL(error, "out of memory for %d runs", shard->sweep.run_count);
    TRY(check(shard, error));
    if (shard->arguments->dry_run) return describe(shard, error);
    TRY(train(shard, error));
    return report(shard, error);
}

int command_sweep(const Arguments *arguments, Error *error) {
    Shard shard = {.arguments = arguments, .market = -1, .timings.started = system_seconds()};
    int status = carry_out(&shard, error);
    drop_market(&shard);
    free(shard.jobs);
    sweep_free(&shard.sweep);
    return status;
}
