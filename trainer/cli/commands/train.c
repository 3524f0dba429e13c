// trainer --config F: one run, from the bars to the summary.
#include "trainer/cli/commands/commands.h"
#include "trainer/fold/plan.h"
#include "trainer/run/batch.h"

// runs/CONFIG-seed-S, where CONFIG is the file's name without its folder and extension.
static int name_folder(Run *run, const Arguments *arguments, Error *error) {
    if (arguments->out) return system_join(run->folder, "", arguments->out, error);
    const char *slash = strrchr(arguments->config, '/'), *stem = slash ? slash + 1 : arguments->config;
    const char *dot = strrchr(stem, '.');
    char name[PATH_BYTES];
    snprintf(name, sizeof name, "%.*s-seed-%lld", (int)(dot && dot > stem ? (size_t)(dot - stem) : strlen(stem)), stem,
             (long long)run->settings.run.seed);
    return system_join(run->folder, "runs", name, error);
}

static int train(Run *run, const Placement *placement, Timings timings, Error *error) {
    int status = batch_train(run, 1, placement, timings, error);
    if (status > STATUS_SIGNAL) {
        Error cause = *error;
        error_set(error, "%s: %s. Continue with --resume", run->folder, cause.text);
    }
    TRY(status);
    if (!run->fault.place) return run_print_summary(run, placement, stdout, error);
    fault_describe(run->fault, error);
    error_prefix(error, "%s", run->folder);
    return STATUS_FAILED;
}

static int load_and_train(Run *run, bool dry_run, Timings timings, Error *error) {
    Placement placement;
    Dataset dataset;
    TRY(batch_load(&run->settings, &placement, &dataset, &timings, error));
    int status = run_prepare(run, &dataset, error);
    if (!status) {
        notes_print(&run->fold.warnings, "warning");
        Text text = {0};
        status = dry_run ? fold_describe(&run->settings, &dataset, &run->fold, &placement, 1, &text, error)
                         : train(run, &placement, timings, error);
        if (text.data) fputs(text.data, stdout);
        text_free(&text);
    }
    dataset_free(&dataset);
    return status;
}

int command_train(const Arguments *arguments, Error *error) {
    Timings timings = {.started = system_seconds()};
    if (arguments->resume && arguments->force)
        return REFUSE(error, "--resume continues a run and --force overwrites it: give only one of them");
    Run run = {.old_run = arguments->resume ? OLD_RUN_RESUMED : arguments->force ? OLD_RUN_REPLACED : OLD_RUN_REFUSED};
    TRY(settings_load(&run.settings, arguments->config, arguments->sets.items, arguments->sets.count, error));
    TRY(name_folder(&run, arguments, error));

    int status = STATUS_OK;
    if (!arguments->dry_run)
        status = run_open(&run, error);
    else if (arguments->resume)
        status = run_survey(run.folder, &run.settings, &run.past, error);
    if (!status) status = load_and_train(&run, arguments->dry_run, timings, error);
    run_close(&run);
    return status;
}
