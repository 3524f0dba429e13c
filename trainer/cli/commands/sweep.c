// trainer sweep: trains the runs of this shard that are missing.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/evaluate/evaluate.h"
#include "trainer/sweep/shard.h"

static int train(Shard *shard, Text *text, Error *error) {
    system_catch_signals();
    TRY(shard_train(shard, error));
    TRY(shard_finish(shard, evaluate_ensemble, error));
    return shard_report(shard, text, error);
}

int command_sweep(const Arguments *arguments, Error *error) {
    const SweepRequest request = {.folder = arguments->out,
                                  .seeds = arguments->seeds,
                                  .shard = arguments->shard,
                                  .grids = arguments->grids.items,
                                  .grid_count = arguments->grids.count,
                                  .force = arguments->force,
                                  .listener = console_listener()};
    Settings settings;
    Shard *shard = NULL;
    Text text = {0};
    TRY(settings_load(&settings, arguments->config, arguments->sets.items, arguments->sets.count, error));
    TRY(shard_open(&shard, &settings, &request, error));
    int status = arguments->dry_run ? shard_describe(shard, &text, error) : train(shard, &text, error);
    shard_close(shard);
    return console_result(&text, status, error);
}
