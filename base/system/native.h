// What base/system's shared files ask of posix/ or windows/. An int is 0, or a cause as errno would give it.
#pragma once
#include "base/system/system.h"

static inline bool is_separator(char c) {
#ifdef _WIN32
    return c == '/' || c == '\\';
#else
    return c == '/';
#endif
}

static inline bool is_dots(const char *name) { return !strcmp(name, ".") || !strcmp(name, ".."); }

// Of the part that names no folder of its own: /, C:\ or \\server\share\. 0 in a relative path.
size_t native_root_length(const char *path);
// Calls `visit` with each name in the folder but . and .., until it returns false.
int native_list(const char *folder, bool (*visit)(const char *name, void *context), void *context);
int native_make_folder(const char *path);
int native_remove(const char *path);
int native_random(uint64_t *random);
// A file that did not exist, for writing bytes; or NULL, with errno set.
FILE *native_create(const char *path);
int native_sync(FILE *file);
// Replaces `to` in one step, which lasts through a loss of power.
int native_rename(const char *from, const char *to);

// These two serve the other way, from files.c.
int cannot(const char *verb, const char *path, int cause, Error *error);
int spell_path(char path[PATH_BYTES], const char *start, const char *middle, const char *end, Error *error);
