// Folders, whole files, atomic replacement and locks.
#include "base/system/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot(const char *verb, const char *path, int cause, Error *error) {
    return FAIL(error, "cannot %s %s: %s", verb, path, strerror(cause ? cause : EIO));
}

static int spell_path(char path[PATH_BYTES], const char *start, const char *middle, const char *end, Error *error) {
    int length = snprintf(path, PATH_BYTES, "%s%s%s", start, middle, end);
    if (length < 0 || length >= PATH_BYTES) return REFUSE(error, "the path %.200s... is too long", start);
    return STATUS_OK;
}

int system_join(char path[PATH_BYTES], const char *folder, const char *name, Error *error) {
    bool parted = !*folder || folder[strlen(folder) - 1] == '/';
    return spell_path(path, folder, parted ? "" : "/", name, error);
}

const char *system_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

PathKind system_path_kind(const char *path) {
    struct stat status;
    if (stat(path, &status)) return PATH_MISSING;
    return S_ISDIR(status.st_mode) ? PATH_FOLDER : PATH_FILE;
}

int system_absolute(const char *path, char absolute[PATH_BYTES], Error *error) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_BYTES], resolved[PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s", (int)(name - path), path);
    if (realpath(slash ? folder : ".", resolved)) return system_join(absolute, resolved, name, error);
    if (*path == '/') return spell_path(absolute, path, "", "", error);
    if (!getcwd(resolved, sizeof resolved)) return cannot("find", "the working directory", errno, error);
    return system_join(absolute, resolved, path, error);
}

int system_each_folder(const char *folder, int (*visit)(const char *path, void *context, Error *error), void *context,
                       Error *error) {
    DIR *entries = opendir(folder);
    if (!entries) return REFUSE(error, "cannot read %s: %s", folder, strerror(errno));
    int status = STATUS_OK;
    for (const struct dirent *entry = NULL; !status && (entry = readdir(entries));) {
        char path[PATH_BYTES];
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        status = system_join(path, folder, entry->d_name, error);
        if (!status && system_path_kind(path) == PATH_FOLDER) status = visit(path, context, error);
    }
    closedir(entries);
    return status;
}

int system_make_folders(const char *path, Error *error) {
    char part[PATH_BYTES];
    TRY(spell_path(part, path, "", "", error));
    if (!*path) return REFUSE(error, "a folder's name cannot be empty");
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] && path[end] != '/') continue;
        part[end] = 0;
        int cause = mkdir(part, 0777) ? errno : 0;
        if (cause && system_path_kind(part) != PATH_FOLDER)
            return cannot("make the folder", part, cause == EEXIST ? ENOTDIR : cause, error);
        part[end] = path[end];
    }
    return STATUS_OK;
}

int system_remove(const char *path, Error *error) {
    return unlink(path) && errno != ENOENT ? cannot("remove", path, errno, error) : STATUS_OK;
}

int system_scratch_folder(char path[PATH_BYTES], Error *error) {
    const char *parent = getenv("TMPDIR");
    TRY(system_join(path, parent && *parent ? parent : "/tmp", "trainer-XXXXXX", error));
    return mkdtemp(path) ? STATUS_OK : cannot("make", path, errno, error);
}

void system_remove_folder(const char *path) { rmdir(path); }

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

int system_append_file(const char *path, const void *bytes, size_t size, Error *error) {
    int handle = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (handle < 0) return cannot("write", path, errno, error);
    int cause = 0;
    for (size_t done = 0; done < size && !cause;) {
        ssize_t written = write(handle, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            cause = errno;
    }
    if (close(handle) && !cause) cause = errno;
    return cause ? cannot("write", path, cause, error) : STATUS_OK;
}

enum { TAG_DIGITS = 16 };
static const char TEMPORARY_END[] = ".tmp";

// The tag is random, since machines that share a file system may share a process's number too.
int system_replace_begin(Replacement *replacement, const char *path, Error *error) {
    replacement->file = NULL;
    uint64_t random = 0;
    if (getentropy(&random, sizeof random)) return cannot("write", path, errno, error);
    char tag[TAG_DIGITS + 2];
    snprintf(tag, sizeof tag, ".%0*llx", TAG_DIGITS, (unsigned long long)random);
    TRY(spell_path(replacement->path, path, "", "", error));
    TRY(spell_path(replacement->temporary, path, tag, TEMPORARY_END, error));
    replacement->file = fopen(replacement->temporary, "wbx");
    return replacement->file ? STATUS_OK : cannot("write", path, errno, error);
}

static bool is_temporary_of(const char *name, const char *entry) {
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.') return false;
    const char *tag = entry + length + 1;
    return strspn(tag, "0123456789abcdef") == TAG_DIGITS && !strcmp(tag + TAG_DIGITS, TEMPORARY_END);
}

void system_remove_temporaries(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    DIR *entries = opendir(folder);
    if (!entries) return;
    for (const struct dirent *entry = NULL; (entry = readdir(entries));)
        if (is_temporary_of(name, entry->d_name)) unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

// Makes a rename last. Some file systems cannot sync a folder, and the file is in place by then, so this never fails.
static void sync_folder_of(const char *path) {
    char folder[PATH_BYTES] = ".";
    const char *slash = strrchr(path, '/');
    if (slash) snprintf(folder, sizeof folder, "%.*s", (int)(slash - path) + 1, path);
    int handle = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0) return;
    fsync(handle);
    close(handle);
}

int system_replace_commit(Replacement *replacement, Error *error) {
    FILE *file = replacement->file;
    replacement->file = NULL;
    bool failed = fflush(file) || ferror(file) || fsync(fileno(file));
    int cause = errno;
    if (fclose(file) && !failed) {
        failed = true;
        cause = errno;
    }
    if (!failed && rename(replacement->temporary, replacement->path)) {
        failed = true;
        cause = errno;
    }
    if (failed) {
        unlink(replacement->temporary);
        return cannot("write", replacement->path, cause, error);
    }
    sync_folder_of(replacement->path);
    return STATUS_OK;
}

void system_replace_abandon(Replacement *replacement) {
    if (!replacement->file) return;
    fclose(replacement->file);
    replacement->file = NULL;
    unlink(replacement->temporary);
}

int system_replace_file(const char *path, const void *bytes, size_t size, Error *error) {
    Replacement replacement;
    TRY(system_replace_begin(&replacement, path, error));
    fwrite(bytes, 1, size, replacement.file);
    return system_replace_commit(&replacement, error);
}

enum { KERNEL_ENOTSUPP = 524 }; // the kernel's own, which Lustre and NFS let out and errno.h lacks

int system_lock(FileLock *lock, const char *path, bool wait, Error *error) {
    *lock = (FileLock){0};
    int handle = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666); // NFS locks only what is open for writing
    if (handle < 0) return cannot("write", path, errno, error);
    int cause = EINTR;
    while (cause == EINTR) cause = flock(handle, wait ? LOCK_EX : LOCK_EX | LOCK_NB) ? errno : 0;
    // Some clusters mount their file systems without locks. Running unguarded there beats not running.
    if (!cause || cause == ENOSYS || cause == ENOLCK || cause == EOPNOTSUPP || cause == KERNEL_ENOTSUPP) {
        *lock = (FileLock){true, handle};
        return STATUS_OK;
    }
    close(handle);
    return cause == EWOULDBLOCK ? STATUS_OK : cannot("lock", path, cause, error);
}

void system_unlock(FileLock *lock) {
    if (lock->held) close(lock->handle);
    *lock = (FileLock){0};
}

size_t system_zone_file(const char *name, void *bytes, size_t size) {
    static const char *const FOLDERS[] = {"/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/etc/zoneinfo"};
    for (int i = 0; i < COUNT_OF(FOLDERS); i++) {
        char path[PATH_BYTES];
        Error unused;
        FILE *file = system_join(path, FOLDERS[i], name, &unused) ? NULL : fopen(path, "rb");
        if (!file) continue;
        size_t got = fread(bytes, 1, size, file);
        fclose(file);
        return got;
    }
    return 0;
}
