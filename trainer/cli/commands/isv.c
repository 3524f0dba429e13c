// trainer isv: shows the traces of runs, once or as they grow.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/inspect/views.h"

static const double START_SECONDS = 10, POLL_SECONDS = 0.2;

typedef struct {
    const Arguments *arguments;
    int slot;
    int64_t shown; // epochs over all runs at the last showing; -1 before the first
    int rows;      // of a followed slot
    bool over;
} Watch;

static int show(Watch *watch, const TraceSet *runs, Text *out, Error *error) {
    const Arguments *arguments = watch->arguments;
    int64_t epochs = 0;
    watch->over = !runs->awaited;
    for (int run = 0; run < runs->count; run++) {
        epochs += runs->traces[run].count;
        watch->over &= runs->traces[run].finished;
    }
    watch->over |= !arguments->follow;
    if (!runs->count || (epochs == watch->shown && !watch->over)) return STATUS_OK;
    bool again = watch->shown >= 0;
    watch->shown = epochs;
    if (arguments->json) {
        view_json(runs, watch->slot, out);
        return STATUS_OK;
    }

    // One slot of one group grows by a row an epoch. Anything else is drawn afresh.
    SeedGroup group = group_from(runs, 0);
    if (arguments->follow && watch->slot >= 0 && group.count == runs->count && !runs->awaited) {
        TRY(view_slot(group, watch->slot, true, &watch->rows, out, error));
        if (watch->over) view_flags(group, watch->slot, out);
        return STATUS_OK;
    }
    if (again) text_add(out, system_is_terminal(stdout) ? "\033[H\033[2J" : "\n");
    return view_tables(runs, watch->slot, out, error);
}

int command_isv(const Arguments *arguments, Error *error) {
    Watch watch = {.arguments = arguments, .slot = -1, .shown = -1};
    if (arguments->slot) TRY(slot_find(arguments->slot, &watch.slot, error));
    for (double start = system_seconds();;) {
        TraceSet runs = {0};
        Text text = {0};
        double began = system_seconds();
        bool patient = arguments->follow && began - start < START_SECONDS;
        int status = trace_set_read(&runs, arguments->operands.items, arguments->operands.count, patient, error);
        if (!status) status = show(&watch, &runs, &text, error);
        status = console_result(&text, status, error);
        if (!status && watch.over && arguments->check) status = trace_set_check(&runs, watch.slot, error);
        trace_set_free(&runs);
        if (fflush(stdout) || status || watch.over) return status;
        // A large sweep takes a while to read, and watching it should leave the machine to the runs.
        system_sleep(POLL_SECONDS + 10 * (system_seconds() - began));
    }
}
