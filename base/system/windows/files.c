// Files, folders and locks.
#include "base/system/windows/win32.h"

#include <bcrypt.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

WidePath wide_path(const char *path) {
    WidePath wide;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide.text, PATH_BYTES)) *wide.text = 0;
    return wide;
}

// With forward slashes, which Windows takes too, so that a stored path reads the same everywhere.
static bool narrow_path(const wchar_t *wide, char path[PATH_BYTES]) {
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, PATH_BYTES, NULL, NULL)) return false;
    for (char *at = path; (at = strchr(at, '\\'));) *at = '/';
    return true;
}

int last_cause(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_ALREADY_EXISTS:
    case ERROR_FILE_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
        return EINVAL;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

size_t native_root_length(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':') return is_separator(path[2]) ? 3 : 2;
    if (!is_separator(path[0])) return 0;
    if (!is_separator(path[1])) return 1;
    size_t length = 2;
    for (int parts = 0; parts < 2 && path[length]; length++) parts += is_separator(path[length]);
    return length;
}

PathKind system_path_kind(const char *path) {
    WidePath wide = wide_path(path);
    DWORD attributes = GetFileAttributesW(wide.text);
    if (attributes == INVALID_FILE_ATTRIBUTES) return PATH_MISSING;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? PATH_FOLDER : PATH_FILE;
}

double system_file_time(const char *path) {
    WidePath wide = wide_path(path);
    WIN32_FILE_ATTRIBUTE_DATA data;
    if (!GetFileAttributesExW(wide.text, GetFileExInfoStandard, &data)) return 0;
    return (double)((uint64_t)data.ftLastWriteTime.dwHighDateTime << 32U | data.ftLastWriteTime.dwLowDateTime) / 1e7;
}

int system_absolute(const char *path, char absolute[PATH_BYTES], Error *error) {
    WidePath wide = wide_path(*path ? path : "."), full;
    DWORD length = GetFullPathNameW(wide.text, PATH_BYTES, full.text, NULL);
    if (!length) return cannot("find", path, last_cause(), error);
    if (length < PATH_BYTES && narrow_path(full.text, absolute)) return STATUS_OK;
    return REFUSE(error, "the path %.200s... is too long", path);
}

int native_list(const char *folder, bool (*visit)(const char *name, void *context), void *context) {
    char name[PATH_BYTES];
    Error unused;
    if (system_join(name, folder, "*", &unused)) return ENAMETOOLONG;
    WidePath pattern = wide_path(name);
    WIN32_FIND_DATAW entry;
    HANDLE entries = FindFirstFileW(pattern.text, &entry);
    if (entries == INVALID_HANDLE_VALUE) return last_cause();
    for (bool more = true; more; more = FindNextFileW(entries, &entry))
        if (narrow_path(entry.cFileName, name) && !is_dots(name) && !visit(name, context)) break;
    FindClose(entries);
    return 0;
}

int native_make_folder(const char *path) {
    WidePath wide = wide_path(path);
    return CreateDirectoryW(wide.text, NULL) ? 0 : last_cause();
}

// A file that any reader has open can be neither replaced nor removed, and virus scanners open every new one.
enum { BUSY_TRIES = 100, BUSY_MILLISECONDS = 50 };

static bool is_worth_another_try(int cause, int tries, const char *path) {
    if (cause != EACCES || tries == BUSY_TRIES || system_path_kind(path) == PATH_FOLDER) return false;
    Sleep(BUSY_MILLISECONDS);
    return true;
}

int native_remove(const char *path) {
    WidePath wide = wide_path(path);
    for (int tries = 1;; tries++) {
        int cause = DeleteFileW(wide.text) ? 0 : last_cause();
        if (!is_worth_another_try(cause, tries, path)) return cause;
    }
}

int native_rename(const char *from, const char *to) {
    WidePath old = wide_path(from), new = wide_path(to);
    for (int tries = 1;; tries++) {
        int cause =
            MoveFileExW(old.text, new.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) ? 0 : last_cause();
        if (!is_worth_another_try(cause, tries, to)) return cause;
    }
}

int native_random(uint64_t *random) {
    return BCryptGenRandom(NULL, (PUCHAR)random, sizeof *random, BCRYPT_USE_SYSTEM_PREFERRED_RNG) ? EIO : 0;
}

static int open_file(const char *path, int flags) {
    WidePath wide = wide_path(path);
    return _wopen(wide.text, flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
}

FILE *native_create(const char *path) {
    int handle = open_file(path, _O_WRONLY | _O_CREAT | _O_EXCL);
    FILE *file = handle < 0 ? NULL : _fdopen(handle, "wb");
    if (!file && handle >= 0) _close(handle);
    return file;
}

int native_sync(FILE *file) { return _commit(_fileno(file)) ? errno : 0; }

int system_scratch_folder(char path[PATH_BYTES], Error *error) {
    WidePath wide;
    char parent[PATH_BYTES], name[32];
    uint64_t random = 0;
    if (!GetTempPathW(PATH_BYTES, wide.text) || !narrow_path(wide.text, parent) || native_random(&random))
        return cannot("find", "the folder of temporary files", last_cause(), error);
    snprintf(name, sizeof name, "trainer-%016llx", (unsigned long long)random);
    TRY(system_join(path, parent, name, error));
    int cause = native_make_folder(path);
    return cause ? cannot("make", path, cause, error) : STATUS_OK;
}

void system_remove_folder(const char *path) {
    WidePath wide = wide_path(path);
    RemoveDirectoryW(wide.text);
}

int system_append_file(const char *path, const void *bytes, size_t size, Error *error) {
    int handle = open_file(path, _O_WRONLY | _O_APPEND);
    if (handle < 0) return cannot("write", path, errno, error);
    int cause = 0;
    for (size_t done = 0; done < size && !cause;) {
        int written = _write(handle, (const char *)bytes + done, (unsigned)least((int64_t)(size - done), INT32_MAX));
        if (written > 0)
            done += (size_t)written;
        else
            cause = written ? errno : ENOSPC;
    }
    if (_close(handle) && !cause) cause = errno;
    return cause ? cannot("write", path, cause, error) : STATUS_OK;
}

// Windows' locks bar reading too, so the one locked byte lies far past the file's end.
int system_lock(FileLock *lock, const char *path, bool wait, Error *error) {
    *lock = (FileLock){0};
    WidePath wide = wide_path(path);
    HANDLE file =
        CreateFileW(wide.text, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE) return cannot("write", path, last_cause(), error);
    OVERLAPPED place = {0};
    place.OffsetHigh = 1;
    DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
    DWORD refusal = LockFileEx(file, flags, 0, 1, 0, &place) ? 0 : GetLastError();
    int cause = refusal ? last_cause() : EMFILE;
    bool granted = !refusal || refusal == ERROR_NOT_SUPPORTED || refusal == ERROR_INVALID_FUNCTION;
    int handle = granted ? _open_osfhandle((intptr_t)file, 0) : -1;
    if (handle >= 0) {
        *lock = (FileLock){true, handle};
        return STATUS_OK;
    }
    CloseHandle(file);
    return refusal == ERROR_LOCK_VIOLATION ? STATUS_OK : cannot("lock", path, cause, error);
}

void system_unlock(FileLock *lock) {
    if (lock->held) _close(lock->handle);
    *lock = (FileLock){0};
}

size_t system_zone_file(const char *name, void *bytes, size_t size) {
    for (int i = 0; i < ZONE_FILE_COUNT; i++) {
        if (strcmp(name, ZONE_FILES[i].name) != 0) continue;
        size_t got = ZONE_FILES[i].size < size ? ZONE_FILES[i].size : size;
        memcpy(bytes, ZONE_FILES[i].bytes, got);
        return got;
    }
    return 0;
}
