// trainer act, a decision for each bar on standard input; and trainer orders, the orders after a file's last bars.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/live/live.h"
#include "trainer/live/orders.h"
#include "trainer/sweep/winner.h"

#include <errno.h>

static int print_lines(const Text *lines, Error *error) {
    if (fwrite(lines->data, 1, lines->length, stdout) == lines->length && !fflush(stdout)) return STATUS_OK;
    return FAIL(error, "cannot write to standard output: %s", strerror(errno));
}

static LiveOptions options_of(const Arguments *arguments) {
    return (LiveOptions){.from = arguments->from,
                         .state = arguments->state,
                         .position = arguments->position,
                         .equity = arguments->equity,
                         .feed_interval = arguments->feed_interval,
                         .max_move = arguments->max_move,
                         .take_over = arguments->take_over,
                         .values = arguments->values,
                         .json = arguments->json,
                         .data = arguments->data,
                         .positions = arguments->positions,
                         .deposit = arguments->deposit,
                         .splits = arguments->splits.items,
                         .split_count = arguments->splits.count,
                         .end_period = arguments->end_period};
}

static int open_policy(Policy *policy, const Arguments *arguments, Error *error) {
    Notes notes = {0};
    TRY(policy_open(policy, arguments->operands.items[0], arguments->sets.items, arguments->sets.count, &notes, error));
    tell_notes(console_listener(), TOLD_NOTE, &notes);
    if (arguments->state) system_catch_signals();
    return STATUS_OK;
}

int command_act(const Arguments *arguments, Error *error) {
    const LiveOptions options = options_of(arguments);
    Policy policy;
    TRY(open_policy(&policy, arguments, error));
    int status = live_serve(&policy, &options, (LiveOutput){print_lines, console_listener()}, error);
    policy_free(&policy);
    return status;
}

int command_orders(const Arguments *arguments, Error *error) {
    const LiveOptions options = options_of(arguments);
    Policy policy;
    Text table = {0};
    TRY(open_policy(&policy, arguments, error));
    int status = orders_make(&policy, &options, console_listener(), &table, error);
    policy_free(&policy);
    return console_result(&table, status, error);
}
