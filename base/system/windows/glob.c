// Wildcards as a POSIX shell has them, which Windows' shells leave to the program. ASCII letters match in either case.
#include "base/system/windows/win32.h"

#include <ctype.h>
#include <stdlib.h>

static int folded(char c) { return tolower((unsigned char)c); }

static const char *next_character(const char *at) {
    for (at++; ((unsigned char)*at & 0xC0U) == 0x80;) at++;
    return at;
}

// What follows the pattern's first item where that matches `c`, and else NULL.
static const char *match_one(const char *pattern, char c) {
    bool negated = *pattern == '[' && (pattern[1] == '!' || pattern[1] == '^'), found = false;
    const char *first = pattern + 1 + negated, *end = *pattern == '[' && *first ? strchr(first + 1, ']') : NULL;
    if (!end) return folded(*pattern) == folded(c) ? pattern + 1 : NULL;
    for (const char *at = first; at < end; at++) {
        int low = folded(*at);
        if (at[1] == '-' && at + 2 < end) at += 2;
        found |= folded(c) >= low && folded(c) <= folded(*at);
    }
    return found != negated ? end + 1 : NULL;
}

static bool matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *starred = NULL;
    if (*name == '.' && *pattern != '.') return false;
    while (*name) {
        const char *rest = match_one(pattern, *name);
        if (*pattern == '*') {
            after_star = ++pattern;
            starred = name;
        } else if (*pattern == '?') {
            pattern++;
            name = next_character(name);
        } else if (rest) {
            pattern = rest;
            name++;
        } else if (after_star) {
            starred = next_character(starred);
            name = starred;
            pattern = after_star;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

typedef struct {
    char **paths;
    size_t count;
    bool failed;
} Matches;

// One folder, the part of the pattern that its names must match, and the parts after that.
typedef struct {
    const char *folder, *part, *rest;
    Matches *matches;
} Level;

static void descend(const char *path, const char *rest, Matches *found);

static bool try_name(const char *name, void *context) {
    const Level *level = context;
    char path[PATH_BYTES];
    Error unused;
    if (matches(level->part, name) && !system_join(path, level->folder, name, &unused))
        descend(path, level->rest, level->matches);
    return !level->matches->failed;
}

static void keep(const char *path, Matches *found) {
    char **grown = realloc(found->paths, (found->count + 1) * sizeof *grown);
    if (grown) found->paths = grown;
    char *copy = grown ? _strdup(path) : NULL;
    if (copy) found->paths[found->count++] = copy;
    found->failed |= !copy;
}

static void descend(const char *path, const char *rest, Matches *found) {
    while (is_separator(*rest)) rest++;
    if (!*rest) {
        if (system_path_kind(path) == PATH_FILE) keep(path, found);
        return;
    }
    char part[PATH_BYTES], literal[PATH_BYTES];
    Error unused;
    size_t length = strcspn(rest, "/\\");
    snprintf(part, sizeof part, "%.*s", (int)length, rest);
    if (system_join(literal, path, part, &unused)) return;
    Level level = {path, part, rest + length, found};
    // A folder that exists under its own name is that folder: "data [2024]/*.csv".
    if (!strpbrk(part, "*?[") || system_path_kind(literal) == PATH_FOLDER)
        descend(literal, level.rest, found);
    else
        native_list(*path ? path : ".", try_name, &level);
}

static int by_bytes(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

int system_glob(const char *pattern, int (*found)(void *context, const char *path, Error *error), void *context,
                Error *error) {
    if (!strpbrk(pattern, "*?[") || strlen(pattern) >= PATH_BYTES || system_path_kind(pattern) != PATH_MISSING)
        return found(context, pattern, error);
    char root[PATH_BYTES];
    size_t length = native_root_length(pattern);
    snprintf(root, sizeof root, "%.*s", (int)length, pattern);
    Matches all = {0};
    descend(root, pattern + length, &all);
    int status = all.count ? STATUS_OK : REFUSE(error, "no file matches %s", pattern);
    if (all.failed) status = FAIL(error, "out of memory for the files that match %s", pattern);
    if (!status) qsort(all.paths, all.count, sizeof *all.paths, by_bytes);
    for (size_t i = 0; i < all.count; i++) {
        if (!status) status = found(context, all.paths[i], error);
        free(all.paths[i]);
    }
    free(all.paths);
    return status;
}
