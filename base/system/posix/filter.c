// Passing a file through another program.
#include "base/system/system.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static int run_shell(const char *command, int input, FILE *output, FILE *said, Error *error) {
    char *const words[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(said), STDERR_FILENO);
    pid_t child = 0;
    int ending = 0;
    int failure = posix_spawn(&child, "/bin/sh", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, &ending, 0) < 0) failure = errno == EINTR ? 0 : errno;
    if (failure) return FAIL(error, "cannot run %s: %s", command, strerror(failure));
    if (!ending) return STATUS_OK;
    if (system_stop_signal()) {
        error_set(error, "stopped by a signal");
        return STATUS_SIGNAL + system_stop_signal();
    }

    char line[512];
    error_set(error, "%s failed, and gave no cause", command);
    rewind(said);
    while (fgets(line, sizeof line, said)) error_set(error, "%.*s", (int)strcspn(line, "\n"), line);
    return STATUS_BAD_INPUT;
}

// The output waits in a nameless file until the command has succeeded, so that half a table is never read as a whole.
int system_input_filter(int *handle, const char *command, Error *error) {
    if (lseek(*handle, 0, SEEK_SET)) return REFUSE(error, "it cannot be converted from a pipe: name the file");
    FILE *output = tmpfile();
    FILE *said = tmpfile();
    int status = output && said ? run_shell(command, *handle, output, said, error)
                                : FAIL(error, "cannot make a temporary file: %s", strerror(errno));
    if (!status && (dup2(fileno(output), *handle) < 0 || lseek(*handle, 0, SEEK_SET)))
        status = FAIL(error, "cannot read a temporary file: %s", strerror(errno));
    if (output) fclose(output);
    if (said) fclose(said);
    return status;
}
