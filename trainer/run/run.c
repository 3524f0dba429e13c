// A run's folder. Its files change in an order that leaves it resumable wherever the process is killed.
#include "trainer/run/run.h"

#include "trainer/settings/keys.h"
#include "trainer/stored/stored.h"

static int check_kind(const char *folder, Error *error) {
    if (system_path_kind(folder) == PATH_FILE) return REFUSE(error, "%s is a file, and a run needs a folder", folder);
    return folder_refuse_sweep(folder, error);
}

// A folder without a lock's file has no process at work in it.
static int lock_if_used(const char *folder, FileLock *lock, Error *error) {
    return folder_holds(folder, LOCK_FILE) ? folder_lock(folder, lock, error) : STATUS_OK;
}

int run_check_folder(const char *folder, const Settings *settings, Error *error) {
    TRY(check_kind(folder, error));
    return owned_check(folder, FOLDER_RUN, settings, error);
}

int run_check_idle(const char *folder, Error *error) {
    FileLock lock = {0};
    TRY(lock_if_used(folder, &lock, error));
    system_unlock(&lock);
    return STATUS_OK;
}

int run_open(Run *run, Error *error) {
    TRY(check_kind(run->folder, error));
    TRY(lock_if_used(run->folder, &run->lock, error));
    if (run->old_run == OLD_RUN_RESUMED) {
        if (run->alone) TRY(run_inherit(run->folder, &run->settings, error));
        TRY(run_survey(run->folder, &run->settings, &run->stored, error));
    }
    TRY(owned_check(run->folder, FOLDER_RUN, &run->settings, error));
    const char *old = run->old_run == OLD_RUN_REFUSED ? owned_first(run->folder, FOLDER_RUN) : NULL;
    if (!old) return STATUS_OK;
    return REFUSE(error,
                  "%s already holds a run (%s exists). Continue it with --resume, overwrite it with --force, or choose "
                  "another folder with --out",
                  run->folder, old);
}

int run_restore(Run *run, ArrayList *saved, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, run->folder, LAST_FILE, error));
    TRY(stored_read(path, "last", saved, error));
    int status = history_import(&run->history, run->stored.step / run->settings.train.steps_per_epoch, saved, error);
    if (status) error_prefix(error, "%s", path);
    return status;
}

// A folder without a lock's file was not locked when it was opened. If it has one now, another process came between.
static int claim_folder(Run *run, Error *error) {
    if (run->lock.held) return STATUS_OK;
    if (folder_holds(run->folder, LOCK_FILE)) return REFUSE(error, "%s is in use by another process", run->folder);
    TRY(system_make_folders(run->folder, error));
    return folder_lock(run->folder, &run->lock, error);
}

int run_discard(const char *folder, Error *error) {
    if (!owned_first(folder, FOLDER_RUN)) return STATUS_OK;
    FileLock lock;
    TRY(folder_lock(folder, &lock, error));
    int status = owned_clear(folder, FOLDER_RUN | FOLDER_REPORT, NULL, error);
    system_unlock(&lock);
    return status;
}

int run_update_notes(const char *folder, const Settings *settings, bool *changed, Error *error) {
    char path[PATH_BYTES];
    Settings stored;
    TRY(system_join(path, folder, CONFIG_FILE, error));
    if (system_path_kind(path) == PATH_MISSING) return STATUS_OK;
    settings_default(&stored);
    TRY(settings_read_file(&stored, path, error));
    if (settings_difference(&stored, settings, SCOPE_NOTE, 0) < 0) return STATUS_OK;
    TRY(run_check_folder(folder, settings, error));
    for (const Key *key = SETTING_KEYS; key < SETTING_KEYS + KEY_COUNT; key++)
        if (key->scope & SCOPE_NOTE)
            memcpy((char *)&stored + key->offset, (const char *)settings + key->offset, key->size);
    *changed = true;
    return folder_write_settings(folder, &stored, error);
}

int run_begin(Run *run, Error *error) {
    TRY(claim_folder(run, error));
    TRY(owned_clear(run->folder, FOLDER_RUN | FOLDER_REPORT, run->stored.step ? LAST_FILE : CONFIG_FILE, error));
    TRY(folder_write_settings(run->folder, &run->settings, error));
    if (run->alone) TRY(folder_write_slots(run->folder, error));
    return history_write(&run->history, run->folder, error);
}

void run_close(Run *run) {
    system_unlock(&run->lock);
    history_free(&run->history);
    fold_free(&run->fold);
}

int run_weigh(Run *run, int threads, ArrayList *state, Error *error) {
    Policy policy;
    TRY(policy_import(&policy, state, error));
    int status = policy_weigh(&policy, run->dataset, threads, &run->weighing, error);
    policy_restate(&policy, state);
    policy_free(&policy);
    return status;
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
