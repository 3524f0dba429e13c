// trainer info: what was built in, and what it finds on this machine.
#include "trainer/cli/commands/commands.h"
#include "trainer/engine/engine.h"

#include <stdio.h>

int command_info(const Arguments *arguments, Error *error) {
    (void)arguments;
    (void)error;
    char text[8192];
    engine_describe(text, sizeof text);
    size_t length = strlen(text);
    printf("trainer %s\n%s%s", TRAINER_VERSION, text, length && text[length - 1] != '\n' ? "\n" : "");
    return STATUS_OK;
}
