// The folders that the program writes: the names of their files, and which of those files are its own to replace.
#pragma once
#include "base/system/system.h"
#include "base/text/json.h"
#include "trainer/settings/settings.h"

#define CONFIG_FILE "config.ini"
#define METRICS_FILE "metrics.csv"
#define ISV_FILE "isv.csv"
#define LAST_FILE "last.h5"
#define BEST_FILE "best.h5"
#define SUMMARY_FILE "summary.json"
#define FAULT_FILE "fault.txt"
#define SLOTS_FILE "slots.json" // beside a lone run, or a sweep
#define LOCK_FILE ".lock"
// In a sweep's folder.
#define MANIFEST_FILE "sweep.json"
#define TABLE_FILE "sweep.csv"
#define RANKING_FILE "ranking.json"
#define SWEEP_LOCK_FILE ".sweep.lock"

enum { SUMMARY_VERSION = 2 };

bool folder_holds(const char *folder, const char *name);
int folder_refuse_sweep(const char *folder, Error *error);
// Refuses a folder that another process has locked. It makes LOCK_FILE, which then stays.
int folder_lock(const char *folder, FileLock *lock, Error *error);
// Refuses a summary.json of a newer format, which also stands for the CSV files beside it.
int folder_check_version(const char *folder, Error *error);

// Each replaces its file atomically.
int folder_write_text(const char *folder, const char *name, const Text *text, Error *error);
int folder_write_settings(const char *folder, const Settings *settings, Error *error);
int folder_write_slots(const char *folder, Error *error);

// A file is the program's own only where its contents prove that; owned.c says how.

// What is to be written, as bits. FOLDER_REPORT is the report's files, which the program only ever removes.
typedef enum { FOLDER_RUN = 1, FOLDER_EVAL = 2, FOLDER_SWEEP = 4, FOLDER_REPORT = 8 } FolderKind;

// Refuses, by name, a file that such a folder would replace and that is not the program's own, or that `settings`
// name as an input. It changes nothing.
int owned_check(const char *folder, FolderKind kind, const Settings *settings, Error *error);
// The name of one of the program's own files of that kind in the folder, or NULL.
const char *owned_first(const char *folder, FolderKind kind);
// Removes the program's own files of these kinds: first those that say that the work has ended. It stops at the file
// `first_kept`, unless that is NULL.
int owned_clear(const char *folder, unsigned kinds, const char *first_kept, Error *error);
// Adds `files` to an open summary: a fingerprint of each table in the folder, by which a later change to one shows.
void owned_json(const char *folder, Json *json);
