// trainer deploy: trains a sweep's winner up to the last bar, and leaves one file.
#include "trainer/deploy/deploy.h"
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"

int command_deploy(const Arguments *arguments, Error *error) {
    const DeployRequest request = {.sweep = arguments->operands.items[0],
                                   .out = arguments->out,
                                   .data = arguments->data,
                                   .seeds = arguments->seeds,
                                   .sets = arguments->sets.items,
                                   .set_count = arguments->sets.count,
                                   .force = arguments->force,
                                   .listener = console_listener()};
    Text result = {0};
    system_catch_signals();
    int status = deploy_winner(&request, &result, error);
    console_break();
    return console_result(&result, status, error);
}
