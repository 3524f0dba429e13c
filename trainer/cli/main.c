// The only place that prints an error or chooses the exit status.
#include "base/system/system.h"
#include "trainer/cli/command_line.h"
#include "trainer/cli/console.h"

#include <errno.h>
#include <string.h>

static int (*const COMMANDS[COMMAND_COUNT])(const Arguments *, Error *) = {
    [COMMAND_TRAIN] = command_train,     [COMMAND_SWEEP] = command_sweep,     [COMMAND_BARS] = command_bars,
    [COMMAND_EVAL] = command_eval,       [COMMAND_EXPLAIN] = command_explain, [COMMAND_ACT] = command_act,
    [COMMAND_ISV] = command_isv,         [COMMAND_INFO] = command_info,       [COMMAND_AUDIT] = command_audit,
    [COMMAND_BENCH] = command_bench,     [COMMAND_DEPLOY] = command_deploy,   [COMMAND_ORDERS] = command_orders,
    [COMMAND_MONITOR] = command_monitor,
};

static int carry_out(const CommandLine *line, Error *error) {
    if (line->wish == WISH_RUN) return COMMANDS[line->command](&line->arguments, error);
    command_line_explain(line, stdout);
    return STATUS_OK;
}

static int obey(int argc, char **argv, Error *error) {
    CommandLine line;
    int status = command_line_parse(&line, argc, argv, error);
    if (!status) status = carry_out(&line, error);
    command_line_free(&line);
    return status;
}

int main(int argc, char **argv) {
    Error error = {""};
    int status = system_start(&error);
    if (!status) status = obey(argc, argv, &error);
    console_break();

    // Results that did not reach a full disk are a failure.
    bool flushed = !fflush(stdout);
    if (!status && ferror(stdout))
        status =
            FAIL(&error, "cannot write to standard output%s%s", flushed ? "" : ": ", flushed ? "" : strerror(errno));
    if (status && *error.text) fprintf(stderr, "trainer: %s\n", error.text);
    return status;
}
