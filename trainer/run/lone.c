#include "trainer/run/lone.h"

#include "trainer/fold/plan.h"

static int open_folder(Run *run, bool planning, Error *error) {
    run->alone = true;
    if (!planning) return run_open(run, error);
    if (run->old_run != OLD_RUN_RESUMED) return STATUS_OK;
    TRY(run_inherit(run->folder, &run->settings, error));
    return run_survey(run->folder, &run->settings, &run->past, error);
}

static int prepare_fold(LoneRun *lone, Error *error) {
    Run *run = &lone->run;
    TRY(batch_load(&run->settings, &lone->dataset, &lone->timings, lone->listener, error));
    run->dataset = &lone->dataset;
    TRY(run_check_data(run->folder, run->past.hashes, dataset_hashes(run->dataset), error));
    return fold_prepare(&run->settings, run->dataset, &run->fold, error);
}

int lone_open(LoneRun *lone, bool planning, Error *error) {
    lone->timings.started = system_seconds();
    TRY(open_folder(&lone->run, planning, error));
    system_set_threads((int)lone->run.settings.run.threads);
    device_search_begin(&lone->device, &lone->run.settings);
    TRY(device_search_end(&lone->device, prepare_fold(lone, error), &lone->timings, lone->listener, error));
    tell_notes(lone->listener, TOLD_WARNING, &lone->run.fold.warnings);
    return STATUS_OK;
}

int lone_describe_plan(const LoneRun *lone, Text *text, Error *error) {
    const Run *run = &lone->run;
    return fold_describe(&run->settings, run->dataset, &run->fold, &lone->device.placement, 1, text, error);
}

int lone_train(LoneRun *lone, Error *error) {
    Run *run = &lone->run;
    int status = batch_train(run, 1, &lone->device.placement, lone->timings, lone->listener, error);
    if (status > STATUS_SIGNAL) {
        Error cause = *error;
        error_set(error, "%s: %s. Continue with --resume", run->folder, cause.text);
    }
    if (status || !run->fault.place) return status;
    fault_describe(run->fault, error);
    error_prefix(error, "%s", run->folder);
    return STATUS_FAILED;
}

void lone_close(LoneRun *lone) {
    run_close(&lone->run);
    if (lone->run.dataset) dataset_free(&lone->dataset);
}
