// trainer act: a decision for each bar on standard input.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/live/live.h"
#include "trainer/sweep/winner.h"

#include <errno.h>

static int print_lines(const Text *lines, Error *error) {
    if (fwrite(lines->data, 1, lines->length, stdout) == lines->length && !fflush(stdout)) return STATUS_OK;
    return FAIL(error, "cannot write to standard output: %s", strerror(errno));
}

int command_act(const Arguments *arguments, Error *error) {
    const LiveOptions options = {.from = arguments->from,
                                 .state = arguments->state,
                                 .position = arguments->position,
                                 .equity = arguments->equity,
                                 .feed_interval = arguments->feed_interval,
                                 .max_move = arguments->max_move,
                                 .take_over = arguments->take_over,
                                 .values = arguments->values,
                                 .json = arguments->json};
    Policy policy;
    Notes notes = {0};
    TRY(policy_open(&policy, arguments->operands.items[0], arguments->sets.items, arguments->sets.count, &notes,
                    error));
    tell_notes(console_listener(), TOLD_NOTE, &notes);
    if (options.state) system_catch_signals();
    int status = live_serve(&policy, &options, (LiveOutput){print_lines, console_listener()}, error);
    policy_free(&policy);
    return status;
}
