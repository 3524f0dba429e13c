// Files, folders and locks.
#include "base/system/native.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

size_t native_root_length(const char *path) { return *path == '/'; }

PathKind system_path_kind(const char *path) {
    struct stat status;
    if (stat(path, &status)) return PATH_MISSING;
    return S_ISDIR(status.st_mode) ? PATH_FOLDER : PATH_FILE;
}

double system_file_time(const char *path) {
    struct stat status;
    return stat(path, &status) ? 0 : (double)status.st_mtime;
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

int native_list(const char *folder, bool (*visit)(const char *name, void *context), void *context) {
    DIR *entries = opendir(folder);
    if (!entries) return errno;
    for (const struct dirent *entry = NULL; (entry = readdir(entries));)
        if (!is_dots(entry->d_name) && !visit(entry->d_name, context)) break;
    closedir(entries);
    return 0;
}

int native_make_folder(const char *path) { return mkdir(path, 0777) ? errno : 0; }
int native_remove(const char *path) { return unlink(path) ? errno : 0; }
int native_random(uint64_t *random) { return getentropy(random, sizeof *random) ? errno : 0; }
FILE *native_create(const char *path) { return fopen(path, "wbx"); }
int native_sync(FILE *file) { return fsync(fileno(file)) ? errno : 0; }

int system_scratch_folder(char path[PATH_BYTES], Error *error) {
    const char *parent = getenv("TMPDIR");
    TRY(system_join(path, parent && *parent ? parent : "/tmp", "trainer-XXXXXX", error));
    return mkdtemp(path) ? STATUS_OK : cannot("make", path, errno, error);
}

void system_remove_folder(const char *path) { rmdir(path); }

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

int native_rename(const char *from, const char *to) {
    if (rename(from, to)) return errno;
    sync_folder_of(to);
    return 0;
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
    const char *named = getenv("TZDIR"); // as the C library has it
    const char *const FOLDERS[] = {named && *named ? named : "/usr/share/zoneinfo", "/usr/share/zoneinfo",
                                   "/usr/lib/zoneinfo", "/etc/zoneinfo"};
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
