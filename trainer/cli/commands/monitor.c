// trainer monitor: an account's journal against its backtest.
#include "trainer/live/journal/monitor.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"

enum { STATUS_ALARM = 3 };

int command_monitor(const Arguments *arguments, Error *error) {
    Text report = {0};
    bool alarm = false;
    int status =
        monitor_account(arguments->operands.items[0], arguments->backtest, arguments->json, &report, &alarm, error);
    TRY(console_result(&report, status, error));
    *error->text = 0;
    return alarm ? STATUS_ALARM : STATUS_OK;
}
