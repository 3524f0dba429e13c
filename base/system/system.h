// Every call on the operating system that standard C lacks. posix/ and windows/ hold what differs between the two.
#pragma once
#include "base/error.h"

#include <stdio.h>
BEGIN_C

// The first call of main. On Windows it makes the standard streams binary, and refuses a CPU without FMA.
int system_start(Error *error);
// A clock that never runs backward.
double system_seconds(void);
void system_sleep(double seconds);
// Bytes of main memory that a new allocation could have, under the machine's, the control groups' and ulimit's limits.
size_t system_free_memory(void);
// The same on Linux, as the proc and sys in the folder `root` tell it.
size_t system_free_memory_under(const char *root);
// For memory from malloc that is about to be filled. Where the system has large pages, that then takes a fraction of
// the page faults. Returns `memory`, which may be NULL.
void *system_expect_filling(void *memory, size_t bytes);
// The same, where one thread or few would fill it: up to `threads` first take its page faults, by writing zeros.
void *system_take_pages(void *memory, size_t bytes, int threads);
// C11's aligned_alloc, which Windows lacks. Only system_aligned_free takes it back.
void *system_aligned_alloc(size_t alignment, size_t bytes);
void system_aligned_free(void *memory);
// Those that this process may run on.
int system_cores(void);
// How many threads the process may keep busy: the count that was set, or else OMP_NUM_THREADS, or else its cores.
int system_threads(void);
// 0 takes the setting back.
void system_set_threads(int threads);
bool system_is_terminal(FILE *stream);

// From here on SIGINT, SIGTERM and SIGHUP only ask for a stop; another, a second or more later, ends the process at
// once. A closed pipe or a limit on file size makes the write fail in place of killing the process.
void system_catch_signals(void);
// The signal that asked for a stop, or 0.
int system_stop_signal(void);

// Files and folders. Errors name the path and the cause. On Windows paths are UTF-8, and either slash parts them.

enum { PATH_BYTES = 4096 };
typedef enum { PATH_MISSING, PATH_FILE, PATH_FOLDER } PathKind;

// FOLDER/NAME. Refuses one that is too long.
int system_join(char path[PATH_BYTES], const char *folder, const char *name, Error *error);
// What follows the path's last separator.
const char *system_file_name(const char *path);
// Whether it starts at a root: a slash, or on Windows also a backslash or a drive.
bool system_is_absolute(const char *path);
PathKind system_path_kind(const char *path);
// When the file was last written, in seconds from a fixed time; 0 where it is missing.
double system_file_time(const char *path);
// From the root, with the links and dots of its folder resolved where that exists. The file itself need not.
int system_absolute(const char *path, char absolute[PATH_BYTES], Error *error);
// Calls `visit` with the path of each folder inside `folder`, in no set order, until one call fails. Links are
// followed.
int system_each_folder(const char *folder, int (*visit)(const char *path, void *context, Error *error), void *context,
                       Error *error);
// Makes the folder and any missing parents.
int system_make_folders(const char *path, Error *error);
// Makes a new, empty folder among the system's temporary files; the second call removes a folder that is empty.
int system_scratch_folder(char path[PATH_BYTES], Error *error);
void system_remove_folder(const char *path);
// A file that is already missing is no failure.
int system_remove(const char *path, Error *error);
// The whole file, followed by a zero byte, for the caller to free. Refuses one of more than `most` bytes.
int system_read_file(const char *path, size_t most, char **bytes, size_t *size, Error *error);
// Adds to the end of a file, where readers see it at once.
int system_append_file(const char *path, const void *bytes, size_t size, Error *error);

// A file's next contents, written under a name of the writer's own, as PATH.5f0c9a7e31d2b648.tmp. Whenever the machine
// stops, and however many write at once, the path holds all of the old contents or all of one writer's. A reader that
// has the old file open keeps it; Windows has the writer wait some seconds for that reader, and then fail.
typedef struct {
    FILE *file;
    char path[PATH_BYTES], temporary[PATH_BYTES];
} Replacement;

int system_replace_begin(Replacement *replacement, const char *path, Error *error);
// Reports any write to `file` that failed, and then leaves the old contents. Either way the replacement is over.
int system_replace_commit(Replacement *replacement, Error *error);
void system_replace_abandon(Replacement *replacement);
// Begins, writes and commits.
int system_replace_file(const char *path, const void *bytes, size_t size, Error *error);

// Removes what writers of `path` left when they were killed. One that is still at work then fails, and harms nothing.
void system_remove_temporaries(const char *path);

// Keeps other processes out until it is released or its process ends, however that happens. Starts as {0}.
typedef struct {
    bool held;
    int handle;
} FileLock;

// On a file system without locks it is always granted, so no file's wholeness may rest on it.
// Creates the file where it is missing. Without `wait`, another process's lock leaves `lock->held` false.
int system_lock(FileLock *lock, const char *path, bool wait, Error *error);
void system_unlock(FileLock *lock);

// The TZif file of a zone such as America/New_York: from the system's database, or on Windows from the program's own
// copy. Returns its size, or 0 where there is no such zone.
size_t system_zone_file(const char *name, void *bytes, size_t size);

// Input that may be a pipe. `path` is NULL for standard input.
int system_input_open(const char *path, int *handle, Error *error);
// Takes what has arrived, and waits only while that is nothing. `*got` is 0 at the end. A stop that
// system_catch_signals has caught ends the wait with STATUS_SIGNAL plus its number.
int system_input_read(int handle, void *bytes, size_t size, size_t *got, Error *error);
// Replaces an input that is a file by what a shell command makes of it, from standard input to standard output. Where
// the command fails, its last line is the error.
int system_input_filter(int *handle, const char *command, Error *error);
// Whether a read would return at once, now or within a few hundredths of a second.
bool system_input_ready(int handle);
void system_input_close(int handle);
// Calls found(context, path, error) for each file that the pattern matches, in the order of their names' bytes, and
// refuses one that matches none. Whatever exists under its own name, wildcards and all, is taken as it is.
int system_glob(const char *pattern, int (*found)(void *context, const char *path, Error *error), void *context,
                Error *error);

// Threads.

typedef struct Thread Thread;

int system_thread_start(Thread **thread, void (*work)(void *context), void *context, Error *error);
// Waits for its end and frees it. NULL is passed over.
void system_thread_join(Thread *thread);
// Calls work(context, i) for each i in [0, count), started in that order, on up to `threads` threads, this one
// among them, and never more than system_threads.
void system_parallel(int count, int threads, void (*work)(void *context, int index), void *context);
// The same for work that can fail. All of it is done, and the failure of the lowest i is the result.
int system_try_parallel(int count, int threads, int (*work)(void *context, int index, Error *error), void *context,
                        Error *error);

// A mutex with a condition.
typedef struct Monitor Monitor;

int monitor_create(Monitor **monitor, Error *error);
void monitor_destroy(Monitor *monitor);
void monitor_enter(Monitor *monitor);
// Leaves until another thread calls monitor_wake, or for no reason: test the condition again.
void monitor_wait(Monitor *monitor);
void monitor_wake(Monitor *monitor);
void monitor_leave(Monitor *monitor);
// The one that exists from the start, for a library that only one thread may be in.
Monitor *monitor_of_process(void);

END_C
