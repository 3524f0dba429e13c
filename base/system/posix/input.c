// Reading from files and pipes without read-ahead, and globs.
#include "base/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int system_input_open(const char *path, int *handle, Error *error) {
    if (path && system_path_kind(path) == PATH_FOLDER)
        return REFUSE(error, "%s is a folder: name a file, or several as in '%s/*.csv'", path, path);
    *handle = path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (*handle < 0) return REFUSE(error, "cannot read %s: %s", path ? path : "standard input", strerror(errno));
    return STATUS_OK;
}

int system_input_read(int handle, void *bytes, size_t size, size_t *got, Error *error) {
    // Unlike read, poll is never restarted after a signal. Its time limit covers one that lands just before it.
    struct pollfd input = {.fd = handle, .events = POLLIN};
    while (!system_stop_signal()) {
        int ready = poll(&input, 1, 250);
        if (!ready) continue;
        ssize_t count = ready < 0 ? -1 : read(handle, bytes, size);
        if (count >= 0) {
            *got = (size_t)count;
            return STATUS_OK;
        }
        if (errno != EINTR && errno != EAGAIN) return REFUSE(error, "cannot read: %s", strerror(errno));
    }
    error_set(error, "stopped by a signal");
    return STATUS_SIGNAL + system_stop_signal();
}

bool system_input_ready(int handle) { return poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, 20) > 0; }

void system_input_close(int handle) { close(handle); }

// The pattern with its longest leading folder that exists made literal: "data [2024]/*.csv" means that folder.
static void escape_folder(const char *pattern, char *escaped) {
    size_t literal = 0;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - pattern) + 1;
        memcpy(escaped, pattern, length);
        escaped[length] = 0;
        if (system_path_kind(escaped) == PATH_FOLDER) literal = length;
    }
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[]\\", pattern[i])) *escaped++ = '\\';
        *escaped++ = pattern[i];
    }
    *escaped = 0;
}

static int by_bytes(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

int system_glob(const char *pattern, int (*found)(void *context, const char *path, Error *error), void *context,
                Error *error) {
    if (!strpbrk(pattern, "*?[") || strlen(pattern) >= PATH_BYTES || system_path_kind(pattern) != PATH_MISSING)
        return found(context, pattern, error);
    char escaped[2 * PATH_BYTES];
    escape_folder(pattern, escaped);
    glob_t matches = {0};
    int status = STATUS_OK, files = 0;
    if (!glob(escaped, GLOB_NOSORT, NULL, &matches))
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), by_bytes);
    for (size_t i = 0; !status && i < matches.gl_pathc; i++)
        if (system_path_kind(matches.gl_pathv[i]) != PATH_FOLDER) {
            files++;
            status = found(context, matches.gl_pathv[i], error);
        }
    globfree(&matches);
    return files ? status : REFUSE(error, "no file matches %s", pattern);
}
