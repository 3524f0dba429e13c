// trainer --config F: one run, from the bars to the summary.
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/inspect/views.h"
#include "trainer/run/single.h"

// runs/CONFIG-seed-S, where CONFIG is the file's name without its folder and extension.
static int name_folder(Run *run, const Arguments *arguments, Error *error) {
    if (arguments->out) return system_join(run->folder, "", arguments->out, error);
    const char *stem = system_file_name(arguments->config), *dot = strrchr(stem, '.');
    char name[PATH_BYTES];
    snprintf(name, sizeof name, "%.*s-seed-%lld", (int)(dot && dot > stem ? (size_t)(dot - stem) : strlen(stem)), stem,
             (long long)run->settings.run.seed);
    return system_join(run->folder, "runs", name, error);
}

static int train(SingleRun *single, Text *text, Error *error) {
    system_catch_signals();
    TRY(single_train(single, error));
    run_describe(&single->run, &single->device.placement, text);
    backtest_describe(&single->run.backtest, text);
    return view_flags_of_run(single->run.folder, text, error);
}

int command_train(const Arguments *arguments, Error *error) {
    SingleRun single = {.listener = console_listener()};
    single.run.old_run = arguments->resume ? OLD_RUN_RESUMED : arguments->force ? OLD_RUN_REPLACED : OLD_RUN_REFUSED;
    TRY(settings_load(&single.run.settings, arguments->config, arguments->sets.items, arguments->sets.count, error));
    TRY(name_folder(&single.run, arguments, error));
    Text text = {0};
    int status = single_open(&single, arguments->dry_run, error);
    if (!status)
        status = arguments->dry_run ? single_describe_plan(&single, &text, error) : train(&single, &text, error);
    single_close(&single);
    return console_result(&text, status, error);
}
