// All that can refuse a sweep, before anything is written: its folder, each run's, the bars, the folds and the memory.
#include "trainer/sweep/jobs.h"

#include "trainer/sweep/experiment/experiment.h"

enum { MOST_BATCH_RUNS = 512 }; // each holds a lock, and a process may often open only 1024 files

void job_settings(const Shard *shard, int run, Settings *settings) {
    sweep_settings(&shard->sweep, run, settings);
    settings->run.precision = shard->jobs[run].precision;
}

static int survey_job(Shard *shard, int run, Error *error) {
    SweepJob *job = &shard->jobs[run];
    Settings settings;
    char path[PATH_BYTES];
    sweep_settings(&shard->sweep, run, &settings);
    TRY(sweep_path(&shard->sweep, run, path, error));
    job->pending = true;
    if (!shard->request.force) {
        TRY(run_survey(path, &settings, &job->stored, error));
        bool done = settings_have_networks(&settings) ? job->stored.epochs == settings.run.epochs
                                                      : job->stored.hashes.bars != 0;
        job->pending = !done && run_status(path) != RUN_FAILED;
    }
    job->precision = settings.run.precision;
    return job->pending ? run_check_folder(path, &settings, error) : STATUS_OK;
}

static void drop_folds(Shard *shard) {
    while (shard->fold_count) fold_free(&shard->folds[--shard->fold_count].fold);
}

int shard_load_market(Shard *shard, int run, Listener listener, Error *error) {
    const Point *point = run < 0 ? NULL : sweep_point(&shard->sweep, run);
    if (point && point->market == shard->market) return STATUS_OK;
    drop_folds(shard);
    if (shard->market >= 0) dataset_free(&shard->dataset);
    shard->market = -1;
    if (!point) return STATUS_OK;
    TRY(batch_load(&point->settings, &shard->dataset, &shard->timings, listener, error));
    shard->market = point->market;
    return STATUS_OK;
}

static bool same_fold(const Sweep *sweep, int run, int other) {
    return run / sweep->seed_count == other / sweep->seed_count;
}

// Of any seed that has begun the fold `offset` after that run's.
static FoldTimes stored_times(const Shard *shard, int run, int offset) {
    const Sweep *sweep = &shard->sweep;
    int fold = sweep_fold(sweep, run) + offset, first = run - run % sweep->seed_count + offset * sweep->seed_count;
    FoldTimes times = {0};
    if (shard->request.force || fold < 1 || fold > sweep->fold_count) return times;
    char path[PATH_BYTES];
    Error unused;
    for (int seed = 0; seed < sweep->seed_count && !times.known; seed++)
        if (!sweep_path(sweep, first + seed, path, &unused) && system_path_kind(path) == PATH_FOLDER)
            times = run_read_times(path, &shard->dataset);
    return times;
}

static void study_fold(void *context, int index) {
    Shard *shard = context;
    StudiedFold *studied = &shard->folds[index];
    Settings settings;
    job_settings(shard, studied->run, &settings);
    KeptTimes kept = {.own = stored_times(shard, studied->run, 0)};
    if (!kept.own.known) {
        kept.previous = stored_times(shard, studied->run, -1);
        kept.next = stored_times(shard, studied->run, 1);
    }
    studied->status = fold_prepare_kept(&settings, &shard->dataset, &kept, &studied->fold, &studied->error);
    if (studied->status || shard->request.force || !shard->dataset.market.user || !settings_have_networks(&settings))
        return;
    // A fold's seeds trade as one policy, so all keep the scaling of one that has begun, whichever release found it.
    const Sweep *sweep = &shard->sweep;
    char path[PATH_BYTES];
    Error unused;
    for (int run = studied->run - studied->run % sweep->seed_count; same_fold(sweep, run, studied->run); run++)
        if (!sweep_path(sweep, run, path, &unused) && !run_read_scaling(path, &shard->dataset, &studied->fold, &unused))
            return;
}

// That run's fold and those that will be asked for next, side by side.
static void study_from(Shard *shard, int first) {
    const Sweep *sweep = &shard->sweep;
    drop_folds(shard);
    shard->folds[shard->fold_count++].run = first;
    for (int run = first; run < sweep->run_count && shard->fold_count < KEPT_FOLDS; run += sweep->shard_count) {
        bool wanted = shard->jobs[run].pending && sweep_point(sweep, run)->market == shard->market;
        if (wanted && !same_fold(sweep, run, shard->folds[shard->fold_count - 1].run))
            shard->folds[shard->fold_count++].run = run;
    }
    system_parallel(shard->fold_count, system_threads(), study_fold, shard);
}

int shard_study(Shard *shard, int run, const Fold **fold, Error *error) {
    int index = 0;
    while (index < shard->fold_count && !same_fold(&shard->sweep, run, shard->folds[index].run)) index++;
    if (index == shard->fold_count) {
        study_from(shard, run);
        index = 0;
    }
    const StudiedFold *studied = &shard->folds[index];
    *fold = &studied->fold;
    if (studied->status) *error = studied->error;
    return studied->status;
}

// Main memory also has to hold the checkpoints that are being read or written, and on the CPU the other shards.
int shard_capacity(const Shard *shard, int run, const Fold *fold, Placement *placement, int *capacity, Error *error) {
    Settings settings;
    MemoryPlan plan;
    job_settings(shard, run, &settings);
    TRY(settings_place(&settings, placement, error));
    *capacity = KEPT_FOLDS;
    if (!settings_have_networks(&settings)) return STATUS_OK;
    EngineShape shape = settings_engine_shape(&settings, 1, &fold->spec);
    TRY(engine_plan(&plan, placement, &shape, &shard->dataset.market, error));
    plan.run *= (size_t)ladder_rungs(&settings);
    plan.snapshot *= (size_t)ladder_rungs(&settings);
    size_t each = plan.run + plan.snapshot;
    if (plan.market + each > plan.available)
        return REFUSE(error, "one run needs %zu MB of memory on %s, and %zu MB are free",
                      (plan.market + each) / 1000000 + 1, placement->device, plan.available / 1000000);
    size_t runs = (plan.available - plan.market) / (placement->gpu < 0 ? 4 * each : each + each / 8);
    size_t resumable = shard->jobs[run].stored.step ? system_free_memory() / (2 * plan.snapshot + 1) : runs;
    if (resumable < runs) runs = resumable;
    *capacity = runs > MOST_BATCH_RUNS ? MOST_BATCH_RUNS : (int)most(1, (int64_t)runs);
    return STATUS_OK;
}

// What one seed shows of a fold holds for them all. A warning is told unless it repeats the one before.
static int check_fold(Shard *shard, int run, Notes *warned, Error *error) {
    const Fold *fold = NULL;
    Placement placement;
    int capacity = 0;
    TRY(shard_study(shard, run, &fold, error));
    for (int i = 0; i < fold->warnings.count; i++)
        if (i >= warned->count || strcmp(warned->text[i], fold->warnings.text[i]) != 0)
            tell(shard->request.listener, TOLD_WARNING, "%s", fold->warnings.text[i]);
    *warned = fold->warnings;
    return shard_capacity(shard, run, fold, &placement, &capacity, error);
}

// Reads the bars and studies the first folds while the device starts.
static int enter_market(Shard *shard, int first, Error *error) {
    DeviceSearch search = {0};
    Settings settings;
    job_settings(shard, first, &settings);
    if (shard->jobs[first].pending) device_search_begin(&search, &settings);
    int status = shard_load_market(shard, first, shard->request.listener, error);
    if (!status && shard->jobs[first].pending) study_from(shard, first);
    return device_search_end(&search, status, &shard->timings, shard->request.listener, error);
}

// The first of the shard's runs on that market that is pending, or else any; -1 for none.
static int first_on_market(const Shard *shard, int market) {
    int first = -1;
    EACH_OWN_RUN (run, &shard->sweep) {
        if (sweep_point(&shard->sweep, run)->market != market) continue;
        if (shard->jobs[run].pending) return run;
        first = run;
    }
    return first;
}

// A run that finished on an older reading is tested again, so that a verdict never mixes two readings.
static int check_data(Shard *shard, int run, const char *path, Rereading *rereading, Error *error) {
    SweepJob *job = &shard->jobs[run];
    Settings settings;
    job_settings(shard, run, &settings);
    TRY(reread_check(path, &job->stored, &settings, &shard->dataset, rereading, shard->request.listener, error));
    if (job->pending || !run_is_outdated(&job->stored, &shard->dataset) || run_status(path) != RUN_DONE)
        return STATUS_OK;
    job->pending = true;
    job->only_tested = reread_only_tests(path, &job->stored, &settings, &shard->dataset);
    return run_check_folder(path, &settings, error);
}

// An older sweep.json has a hash that only its runs can vouch for, and those may all be other shards'.
static int check_other_shards(Shard *shard, int market, Rereading *rereading, Error *error) {
    const Sweep *sweep = &shard->sweep;
    if (sweep->shard_count == 1 || shard->request.force) return STATUS_OK;
    for (int run = 0; run < sweep->run_count; run++) {
        char path[PATH_BYTES];
        Settings settings;
        StoredProgress stored;
        Error unused;
        if (sweep_point(sweep, run)->market != market) continue;
        TRY(sweep_path(sweep, run, path, error));
        if (system_path_kind(path) != PATH_FOLDER) continue;
        sweep_settings(sweep, run, &settings);
        if (run_survey(path, &settings, &stored, &unused) || !stored.hashes.bars) continue;
        if (!stored.older) break;
        return reread_check(path, &stored, &settings, &shard->dataset, rereading, shard->request.listener, error);
    }
    return STATUS_OK;
}

static int check_market(Shard *shard, int market, Error *error) {
    Sweep *sweep = &shard->sweep;
    Notes warned = {0};
    Rereading rereading = {0};
    int checked = -1, first = first_on_market(shard, market);
    if (first < 0) return STATUS_OK;
    TRY(enter_market(shard, first, error));
    DataHashes hashes = dataset_hashes(&shard->dataset);
    for (Point *point = sweep->points; point < sweep->points + sweep->point_count; point++)
        if (point->market == market) point->hashes = hashes;
    TRY(check_other_shards(shard, market, &rereading, error));
    EACH_OWN_RUN (run, sweep) {
        if (sweep_point(sweep, run)->market != market) continue;
        char path[PATH_BYTES];
        TRY(sweep_path(sweep, run, path, error));
        TRY(check_data(shard, run, path, &rereading, error));
        if (!shard->jobs[run].pending || (checked >= 0 && same_fold(sweep, run, checked))) continue;
        checked = run;
        int status = check_fold(shard, run, &warned, error);
        if (status) error_prefix(error, "%s", path);
        TRY(status);
    }
    return STATUS_OK;
}

// The markets go last to first, so that the one left in memory is the first to be trained on.
int shard_check(Shard *shard, Error *error) {
    const Sweep *sweep = &shard->sweep;
    if (!shard->request.force) TRY(sweep_compare_stored(sweep, error));
    EACH_OWN_RUN (run, sweep) TRY(survey_job(shard, run, error));
    for (int point = sweep->point_count - 1; point >= 0; point--)
        if (sweep->points[point].market == point) TRY(check_market(shard, point, error));
    return shard->request.force ? STATUS_OK : sweep_compare_stored(sweep, error); // now with the bars' hashes
}
