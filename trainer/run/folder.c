// A run's folder. Its files change in an order that leaves it resumable wherever the process is killed.
#include "base/text/json.h"
#include "checkpoints/checkpoint.h"
#include "trainer/run/run.h"
#include "trainer/settings/keys.h"
#include "trainer/stored/stored.h"

#include <stdlib.h>

#define LOCK_FILE ".lock"

// In the order of removal: first what says that the run has ended, last what says that there is one.
static const char *const FILES[] = {SUMMARY_FILE, FAULT_FILE,    "test_ledger.csv", "trades.csv", LAST_FILE,
                                    BEST_FILE,    "metrics.csv", "isv.csv",         CONFIG_FILE};

bool folder_holds(const char *folder, const char *name) {
    char path[PATH_BYTES];
    Error unused;
    return !system_join(path, folder, name, &unused) && system_path_kind(path) != PATH_MISSING;
}

int folder_refuse_sweep(const char *folder, Error *error) {
    if (!folder_holds(folder, MANIFEST_FILE)) return STATUS_OK;
    return REFUSE(error, "%s holds a sweep: choose another folder with --out", folder);
}

int folder_write_text(const char *folder, const char *name, const Text *text, Error *error) {
    char path[PATH_BYTES];
    TRY(text_check(text, error));
    TRY(system_join(path, folder, name, error));
    return system_replace_file(path, text->data, text->length, error);
}

int folder_write_settings(const char *folder, const Settings *settings, Error *error) {
    char *spelt = settings_text(settings);
    Text text = {.data = spelt, .length = spelt ? strlen(spelt) : 0, .failed = !spelt};
    int status = folder_write_text(folder, CONFIG_FILE, &text, error);
    text_free(&text);
    return status;
}

int folder_check_version(const char *folder, Error *error) {
    JsonValue *summary = NULL;
    Error unused;
    if (json_load(folder, SUMMARY_FILE, &summary, &unused)) return STATUS_OK;
    long long version = json_as_integer(json_member(summary, "format_version"));
    json_release(summary);
    if (version <= SUMMARY_VERSION) return STATUS_OK;
    return REFUSE(error,
                  "%s: a newer ISV Trainer wrote " SUMMARY_FILE ": its format version is %lld, and this one reads %d",
                  folder, version, SUMMARY_VERSION);
}

RunStatus run_status(const char *folder) {
    return folder_holds(folder, SUMMARY_FILE) ? RUN_DONE : folder_holds(folder, FAULT_FILE) ? RUN_FAILED : RUN_MISSING;
}

const char *run_status_name(RunStatus status) {
    return status == RUN_DONE ? "done" : status == RUN_FAILED ? "failed" : "missing";
}

int run_read_fault(const char *folder, Error *fault, Error *error) {
    char path[PATH_BYTES], *text = NULL;
    size_t size = 0;
    TRY(system_join(path, folder, FAULT_FILE, error));
    TRY(system_read_file(path, 2 * sizeof fault->text, &text, &size, error));
    error_set(fault, "%.*s", (int)strcspn(text, "\r\n"), text);
    free(text);
    return STATUS_OK;
}

static int refuse_old_run(const char *folder, Error *error) {
    for (int i = COUNT_OF(FILES) - 1; i >= 0; i--)
        if (folder_holds(folder, FILES[i]))
            return REFUSE(error,
                          "%s already holds a run (%s exists). Continue it with --resume, overwrite it with --force, "
                          "or choose another folder with --out",
                          folder, FILES[i]);
    return STATUS_OK;
}

static int read_saved(const ArrayList *arrays, Settings *saved, StoredProgress *past, Error *error) {
    TRY(arrays_read(arrays, "state", "step", scalar_of(ARRAY_I64), &past->step, error));
    TRY(arrays_read(arrays, "policy", "data_hash", scalar_of(ARRAY_I64), &past->data_hash, error));
    past->has_data_hash = true;
    const Array *text = arrays_find(arrays, "policy", "settings");
    if (!text || text->shape.type != ARRAY_TEXT) return REFUSE(error, "the text policy/settings is missing");
    TRY(settings_read_text(saved, text->data, array_bytes(text->shape), "policy/settings", error));
    if (past->step < 1 || past->step > saved->run.epochs * saved->train.steps_per_epoch)
        return REFUSE(error, "state/step is %lld, which lies outside the run", (long long)past->step);
    return STATUS_OK;
}

static int survey_checkpoint(const char *folder, Settings *saved, StoredProgress *past, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, LAST_FILE, error));
    ArrayList arrays = {0};
    TRY(checkpoint_peek(path, "last", "policy/", &arrays, NULL, error));
    TRY(checkpoint_peek(path, "last", "state/step", &arrays, NULL, error));
    int status = read_saved(&arrays, saved, past, error);
    if (status) error_prefix(error, "%s", path);
    arrays_free(&arrays);
    return status;
}

// The summary tells the data's hash too, for a finished run whose last.h5 was deleted to save space.
static void survey_summary(const char *folder, StoredProgress *past) {
    JsonValue *summary = NULL;
    Error unused; // an unreadable summary counts for nothing, and is written again
    if (json_load(folder, SUMMARY_FILE, &summary, &unused)) return;
    past->epochs = json_as_integer(json_member(summary, "epochs"));
    const char *hash = json_as_text(json_member(summary, "data_hash"));
    if (*hash) {
        past->has_data_hash = true;
        past->data_hash = strtoull(hash, NULL, 16);
    }
    json_release(summary);
}

// A run replaces its config.ini, which must not befall one that the user wrote.
static int read_own_settings(const char *path, Settings *saved, Error *error) {
    TRY(settings_read_file(saved, path, error));
    char *text = NULL;
    size_t size = 0;
    TRY(system_read_file(path, SIZE_MAX, &text, &size, error));
    bool ours = strstr(text, SETTINGS_HEADING);
    free(text);
    return ours ? STATUS_OK
                : REFUSE(
                      error,
                      "no run wrote %s, and this one would replace it: rename it, or choose another folder with --out",
                      path);
}

int run_survey(const char *folder, Settings *settings, StoredProgress *past, Error *error) {
    Settings saved;
    settings_default(&saved);
    *past = (StoredProgress){0};
    TRY(folder_check_version(folder, error));
    survey_summary(folder, past);
    if (folder_holds(folder, LAST_FILE)) {
        TRY(survey_checkpoint(folder, &saved, past, error));
    } else {
        char path[PATH_BYTES];
        TRY(system_join(path, folder, CONFIG_FILE, error));
        if (system_path_kind(path) == PATH_MISSING) return STATUS_OK;
        TRY(read_own_settings(path, &saved, error));
    }
    if (settings->run.precision == PRECISION_AUTO) {
        if (past->step) settings->run.precision = saved.run.precision;
        saved.run.precision = settings->run.precision;
    }
    int status = settings_check_resume(&saved, settings, error);
    if (status) error_prefix(error, "cannot resume %s", folder);
    return status;
}

int run_check_data(const char *folder, const StoredProgress *past, const Dataset *dataset, Error *error) {
    if (!past->has_data_hash || past->data_hash == dataset->hash) return STATUS_OK;
    return REFUSE(error,
                  "cannot resume %s: the data has changed. The bars of data.file had the hash %016llx and now have "
                  "%016llx; only their path may change",
                  folder, (unsigned long long)past->data_hash, (unsigned long long)dataset->hash);
}

// The lock's file stays: removing it would let two processes lock two files of one name.
static int lock_folder(const char *folder, FileLock *lock, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, LOCK_FILE, error));
    TRY(system_lock(lock, path, false, error));
    return lock->held ? STATUS_OK : REFUSE(error, "%s is in use by another process", folder);
}

int run_open(Run *run, Error *error) {
    PathKind kind = system_path_kind(run->folder);
    if (kind == PATH_FILE) return REFUSE(error, "%s is a file, and a run needs a folder", run->folder);
    if (kind == PATH_MISSING) return STATUS_OK;
    TRY(folder_refuse_sweep(run->folder, error));
    if (folder_holds(run->folder, LOCK_FILE)) TRY(lock_folder(run->folder, &run->lock, error));
    if (run->old_run == OLD_RUN_REFUSED) return refuse_old_run(run->folder, error);
    return run->old_run == OLD_RUN_RESUMED ? run_survey(run->folder, &run->settings, &run->past, error) : STATUS_OK;
}

int run_prepare(Run *run, const Dataset *dataset, Error *error) {
    run->dataset = dataset;
    TRY(run_check_data(run->folder, &run->past, dataset, error));
    return fold_prepare(&run->settings, dataset, &run->fold, error);
}

int run_restore(Run *run, ArrayList *saved, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, run->folder, LAST_FILE, error));
    TRY(stored_read(path, "last", saved, error));
    int status = history_import(&run->history, run->past.step / run->settings.train.steps_per_epoch, saved, error);
    if (status) error_prefix(error, "%s", path);
    return status;
}

// A folder without a lock's file was not locked when it was opened. If it has one now, another process came between.
static int claim_folder(Run *run, Error *error) {
    if (run->lock.held) return STATUS_OK;
    if (folder_holds(run->folder, LOCK_FILE)) return REFUSE(error, "%s is in use by another process", run->folder);
    TRY(system_make_folders(run->folder, error));
    return lock_folder(run->folder, &run->lock, error);
}

// Removes the files that come before `first_kept`, or all where that is empty.
static int clear_folder(const char *folder, const char *first_kept, Error *error) {
    for (int i = 0; i < COUNT_OF(FILES) && strcmp(FILES[i], first_kept) != 0; i++) {
        char path[PATH_BYTES];
        TRY(system_join(path, folder, FILES[i], error));
        TRY(system_remove(path, error));
    }
    return STATUS_OK;
}

int run_discard(const char *folder, Error *error) {
    if (system_path_kind(folder) != PATH_FOLDER) return STATUS_OK;
    FileLock lock;
    TRY(lock_folder(folder, &lock, error));
    int status = clear_folder(folder, "", error);
    system_unlock(&lock);
    return status;
}

int run_begin(Run *run, Error *error) {
    TRY(claim_folder(run, error));
    TRY(clear_folder(run->folder, run->past.step ? LAST_FILE : CONFIG_FILE, error));
    TRY(folder_write_settings(run->folder, &run->settings, error));
    return history_write(&run->history, run->folder, error);
}

void run_close(Run *run) {
    system_unlock(&run->lock);
    history_free(&run->history);
    fold_free(&run->fold);
}

int run_save(const Run *run, const ArrayList *state, bool has_best, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, run->folder, LAST_FILE, error));
    TRY(stored_write(path, "last", state, error));
    if (!has_best) return STATUS_OK;
    TRY(system_join(path, run->folder, BEST_FILE, error));
    ArrayList best = {0};
    int status = policy_export(state, &best, error);
    if (!status) status = stored_write(path, "best", &best, error);
    arrays_free(&best);
    return status;
}

int run_write_fault(const Run *run, Error *error) {
    Error cause;
    Text line = {0};
    fault_describe(run->fault, &cause);
    text_printf(&line, "%s\n", cause.text);
    int status = folder_write_text(run->folder, FAULT_FILE, &line, error);
    text_free(&line);
    return status;
}
