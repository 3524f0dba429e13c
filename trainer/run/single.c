#include "trainer/run/single.h"

#include "trainer/fold/plan.h"
#include "trainer/run/reread.h"

static int open_folder(Run *run, bool planning, Error *error) {
    run->alone = true;
    if (!planning) return run_open(run, error);
    if (run->old_run != OLD_RUN_RESUMED) return STATUS_OK;
    TRY(run_inherit(run->folder, &run->settings, error));
    return run_survey(run->folder, &run->settings, &run->stored, error);
}

static int prepare_fold(SingleRun *single, Error *error) {
    Run *run = &single->run;
    TRY(batch_load(&run->settings, &single->dataset, &single->timings, single->listener, error));
    run->dataset = &single->dataset;
    TRY(reread_check(run->folder, &run->stored, &run->settings, run->dataset, &(Rereading){0}, single->listener,
                     error));
    TRY(fold_prepare_kept(&run->settings, run->dataset, &(KeptTimes){.own = run->stored.times}, &run->fold, error));
    return run->stored.step || run_needs_only_test(run) ? run_read_scaling(run->folder, run->dataset, &run->fold, error)
                                                        : STATUS_OK;
}

int single_open(SingleRun *single, bool planning, Error *error) {
    single->timings.started = system_seconds();
    TRY(open_folder(&single->run, planning, error));
    system_set_threads((int)single->run.settings.run.threads);
    device_search_begin(&single->device, &single->run.settings);
    TRY(device_search_end(&single->device, prepare_fold(single, error), &single->timings, single->listener, error));
    tell_notes(single->listener, TOLD_WARNING, &single->run.fold.warnings);
    return STATUS_OK;
}

int single_describe_plan(const SingleRun *single, Text *text, Error *error) {
    const Run *run = &single->run;
    return fold_describe(&run->settings, run->dataset, &run->fold, &single->device.placement, 1, text, error);
}

int single_train(SingleRun *single, Error *error) {
    Run *run = &single->run;
    int status = batch_train(run, 1, &single->device.placement, single->timings, single->listener, error);
    if (status > STATUS_SIGNAL) {
        Error cause = *error;
        error_set(error, "%s: %s. Continue with --resume", run->folder, cause.text);
    }
    if (status || !run->fault.place) return status;
    fault_describe(run->fault, error);
    error_prefix(error, "%s", run->folder);
    return STATUS_FAILED;
}

void single_close(SingleRun *single) {
    run_close(&single->run);
    if (single->run.dataset) dataset_free(&single->dataset);
}
