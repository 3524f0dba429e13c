// From the words of the command line to a command and its Arguments, and the help on both.
#pragma once
#include "trainer/cli/commands/commands.h"

#include <stdio.h>

typedef enum {
    COMMAND_TRAIN,
    COMMAND_SWEEP,
    COMMAND_EVAL,
    COMMAND_EXPLAIN,
    COMMAND_ACT,
    COMMAND_ORDERS,
    COMMAND_MONITOR,
    COMMAND_DEPLOY,
    COMMAND_BARS,
    COMMAND_ISV,
    COMMAND_AUDIT,
    COMMAND_BENCH,
    COMMAND_INFO,
    COMMAND_COUNT
} Command;

// What is asked for: the command itself, or something to read.
typedef enum { WISH_RUN, WISH_OVERVIEW, WISH_HELP, WISH_SETTINGS, WISH_VERSION } Wish;

typedef struct {
    Wish wish;
    Command command;
    Arguments arguments; // points into argv and `storage`
    const char **storage;
} CommandLine;

// Free the line whether this fails or not.
int command_line_parse(CommandLine *line, int argc, char **argv, Error *error);
void command_line_free(CommandLine *line);
// Prints what any wish but WISH_RUN asks for.
void command_line_explain(const CommandLine *line, FILE *out);
