// Paths, folders, whole files and atomic replacement, on any system.
#include "base/system/native.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int cannot(const char *verb, const char *path, int cause, Error *error) {
    return FAIL(error, "cannot %s %s: %s", verb, path, strerror(cause ? cause : EIO));
}

int spell_path(char path[PATH_BYTES], const char *start, const char *middle, const char *end, Error *error) {
    int length = snprintf(path, PATH_BYTES, "%s%s%s", start, middle, end);
    if (length < 0 || length >= PATH_BYTES) return REFUSE(error, "the path %.200s... is too long", start);
    return STATUS_OK;
}

int system_join(char path[PATH_BYTES], const char *folder, const char *name, Error *error) {
    bool parted = !*folder || is_separator(folder[strlen(folder) - 1]);
    return spell_path(path, folder, parted ? "" : "/", name, error);
}

const char *system_file_name(const char *path) {
    const char *name = path + native_root_length(path);
    for (const char *at = name; *at; at++)
        if (is_separator(*at)) name = at + 1;
    return name;
}

bool system_is_absolute(const char *path) { return native_root_length(path) > 0; }

typedef struct {
    const char *folder;
    int (*visit)(const char *path, void *context, Error *error);
    void *context;
    Error *error;
    int status;
} FolderWalk;

static bool visit_folder(const char *name, void *context) {
    FolderWalk *walk = context;
    char path[PATH_BYTES];
    walk->status = system_join(path, walk->folder, name, walk->error);
    if (!walk->status && system_path_kind(path) == PATH_FOLDER)
        walk->status = walk->visit(path, walk->context, walk->error);
    return !walk->status;
}

int system_each_folder(const char *folder, int (*visit)(const char *path, void *context, Error *error), void *context,
                       Error *error) {
    FolderWalk walk = {folder, visit, context, error, STATUS_OK};
    int cause = native_list(folder, visit_folder, &walk);
    return cause ? REFUSE(error, "cannot read %s: %s", folder, strerror(cause)) : walk.status;
}

int system_make_folders(const char *path, Error *error) {
    char part[PATH_BYTES];
    TRY(spell_path(part, path, "", "", error));
    if (!*path) return REFUSE(error, "a folder's name cannot be empty");
    for (size_t end = native_root_length(path) + 1; end <= strlen(path); end++) {
        if (path[end] && !is_separator(path[end])) continue;
        part[end] = 0;
        int cause = native_make_folder(part);
        if (cause && system_path_kind(part) != PATH_FOLDER)
            return cannot("make the folder", part, cause == EEXIST ? ENOTDIR : cause, error);
        part[end] = path[end];
    }
    return STATUS_OK;
}

int system_remove(const char *path, Error *error) {
    int cause = native_remove(path);
    return cause && cause != ENOENT ? cannot("remove", path, cause, error) : STATUS_OK;
}

static int read_stream(FILE *file, const char *path, size_t most, char **bytes, size_t *size, Error *error) {
    for (size_t capacity = 4096;; capacity *= 2) {
        char *grown = realloc(*bytes, capacity + 1);
        if (!grown) return cannot("read", path, ENOMEM, error);
        *bytes = grown;
        *size += fread(grown + *size, 1, capacity - *size, file);
        grown[*size] = 0;
        if (ferror(file)) return REFUSE(error, "cannot read %s: %s", path, strerror(errno));
        if (*size > most) return REFUSE(error, "%s is longer than %zu bytes", path, most);
        if (*size < capacity) return STATUS_OK;
    }
}

int system_read_file(const char *path, size_t most, char **bytes, size_t *size, Error *error) {
    *bytes = NULL;
    *size = 0;
    FILE *file = fopen(path, "rb");
    if (!file) return REFUSE(error, "cannot read %s: %s", path, strerror(errno));
    int status = read_stream(file, path, most, bytes, size, error);
    fclose(file);
    if (status) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

enum { TAG_DIGITS = 16 };
static const char TEMPORARY_END[] = ".tmp";

// The tag is random, since machines that share a file system may share a process's number too.
int system_replace_begin(Replacement *replacement, const char *path, Error *error) {
    replacement->file = NULL;
    uint64_t random = 0;
    int cause = native_random(&random);
    if (cause) return cannot("write", path, cause, error);
    char tag[TAG_DIGITS + 2];
    snprintf(tag, sizeof tag, ".%0*llx", TAG_DIGITS, (unsigned long long)random);
    TRY(spell_path(replacement->path, path, "", "", error));
    TRY(spell_path(replacement->temporary, path, tag, TEMPORARY_END, error));
    replacement->file = native_create(replacement->temporary);
    return replacement->file ? STATUS_OK : cannot("write", path, errno, error);
}

static bool is_temporary_of(const char *name, const char *entry) {
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.') return false;
    const char *tag = entry + length + 1;
    return strspn(tag, "0123456789abcdef") == TAG_DIGITS && !strcmp(tag + TAG_DIGITS, TEMPORARY_END);
}

typedef struct {
    char folder[PATH_BYTES];
    const char *name;
} Leftovers;

static bool remove_if_temporary(const char *entry, void *context) {
    const Leftovers *leftovers = context;
    char path[PATH_BYTES];
    Error unused;
    if (is_temporary_of(leftovers->name, entry) && !system_join(path, leftovers->folder, entry, &unused))
        native_remove(path);
    return true;
}

void system_remove_temporaries(const char *path) {
    Leftovers leftovers = {.name = system_file_name(path)};
    snprintf(leftovers.folder, PATH_BYTES, "%.*s.", (int)(leftovers.name - path), path);
    native_list(leftovers.folder, remove_if_temporary, &leftovers);
}

int system_replace_commit(Replacement *replacement, Error *error) {
    FILE *file = replacement->file;
    replacement->file = NULL;
    int cause = 0;
    if (fflush(file) || ferror(file)) cause = errno ? errno : EIO;
    if (!cause) cause = native_sync(file);
    if (fclose(file) && !cause) cause = errno ? errno : EIO;
    if (!cause) cause = native_rename(replacement->temporary, replacement->path);
    if (!cause) return STATUS_OK;
    native_remove(replacement->temporary);
    return cannot("write", replacement->path, cause, error);
}

void system_replace_abandon(Replacement *replacement) {
    if (!replacement->file) return;
    fclose(replacement->file);
    replacement->file = NULL;
    native_remove(replacement->temporary);
}

int system_replace_file(const char *path, const void *bytes, size_t size, Error *error) {
    Replacement replacement;
    TRY(system_replace_begin(&replacement, path, error));
    fwrite(bytes, 1, size, replacement.file);
    return system_replace_commit(&replacement, error);
}
