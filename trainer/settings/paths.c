// data.file: a list of paths as typed, made absolute.
#include "base/system/system.h"
#include "trainer/settings/keys.h"

#include <stdlib.h>
#include <string.h>

static bool exists(const char *path) { return system_path_kind(path) != PATH_MISSING; }

static int locate(const char *item, const char *folder, char path[PATH_BYTES], Error *error) {
    const char *home = getenv("HOME") ? getenv("HOME") : getenv("USERPROFILE");
    if (home && !strncmp(item, "~/", 2)) {
        folder = home;
        item += 2;
    }
    char joined[PATH_BYTES];
    bool relative = !system_is_absolute(item) && folder && *folder;
    if (snprintf(joined, sizeof joined, "%s%s%s", relative ? folder : "", relative ? "/" : "", item) >= PATH_BYTES)
        return REFUSE(error, "the path is longer than %d bytes", PATH_BYTES - 1);
    // A relative path that was written on Windows.
    if (*item != '/' && !exists(joined))
        for (char *at = joined + strlen(joined) - strlen(item); (at = strchr(at, '\\'));) *at = '/';
    TRY(system_absolute(joined, path, error));
    return strpbrk(path, "\r\n") ? REFUSE(error, "the path holds a line break") : STATUS_OK;
}

static bool names_a_file(const char *item, const char *folder) {
    char path[PATH_BYTES];
    Error unused;
    return *item && !locate(item, folder, path, &unused) && system_path_kind(path) == PATH_FILE;
}

static int add_path(const char *item, const char *folder, char *paths, size_t size, Error *error) {
    char path[PATH_BYTES];
    if (!*item) return STATUS_OK;
    TRY(locate(item, folder, path, error));
    size_t length = strlen(paths);
    if (length + (size_t)snprintf(paths + length, size - length, "%s%s", length ? "\n" : "", path) >= size)
        return REFUSE(error, "the paths come to more than %zu bytes; name them with a glob", size - 1);
    return STATUS_OK;
}

// Commas part the files, but some vendors put one in a file's name, and some people put quotes around a whole list.
// What is on the disk settles both.
int paths_read(const char *typed, ValueOrigin source, char *paths, size_t size, Error *error) {
    SettingPATHS whole, item;
    const char *cursor = typed;
    bool more = false;
    ItemSyntax syntax = {source.comments, false, true};
    *paths = 0;
    if (!typed_item(&cursor, syntax, whole, sizeof whole, &more, error) && !more && strchr(whole, ',')) {
        if (names_a_file(whole, source.folder)) return add_path(whole, source.folder, paths, size, error);
        snprintf(item, sizeof item, "%.*s", (int)strcspn(whole, ","), whole);
        if (names_a_file(item, source.folder)) {
            typed = whole;
            syntax.comments = false;
        }
    }
    syntax.list = true;
    do {
        TRY(typed_item(&typed, syntax, item, sizeof item, &more, error));
        TRY(add_path(item, source.folder, paths, size, error));
    } while (more);
    return STATUS_OK;
}
