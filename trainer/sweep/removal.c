// What a sweep may replace or remove in its folder: only ever the program's own files.
#include "trainer/sweep/sweep.h"

int sweep_check_folder(const char *folder, const Settings *settings, Error *error) {
    if (system_path_kind(folder) == PATH_FILE) return REFUSE(error, "%s is a file, and a sweep needs a folder", folder);
    bool traced = folder_holds(folder, METRICS_FILE) || folder_holds(folder, SUMMARY_FILE);
    if (traced && !folder_holds(folder, MANIFEST_FILE) && owned_first(folder, FOLDER_RUN))
        return REFUSE(error, "%s holds a single run: choose another folder with --out", folder);
    TRY(owned_check(folder, FOLDER_SWEEP, settings, error));
    char ensemble[PATH_BYTES];
    TRY(system_join(ensemble, folder, ENSEMBLE_FOLDER, error));
    if (system_path_kind(ensemble) == PATH_FILE)
        return REFUSE(error, "%s is a file, and a sweep needs a folder there", ensemble);
    return owned_check(ensemble, FOLDER_EVAL, settings, error);
}

// With the lock's file, and the folder itself where that leaves it empty.
static int remove_folder(const char *folder, FolderKind kind, Error *error) {
    char lock[PATH_BYTES];
    TRY(owned_clear(folder, kind | FOLDER_REPORT, NULL, error));
    TRY(system_join(lock, folder, kind == FOLDER_SWEEP ? SWEEP_LOCK_FILE : LOCK_FILE, error));
    TRY(system_remove(lock, error));
    system_remove_folder(folder);
    return STATUS_OK;
}

int sweep_remove_ensemble(const char *folder, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, ENSEMBLE_FOLDER, error));
    return system_path_kind(path) == PATH_FOLDER ? remove_folder(path, FOLDER_EVAL, error) : STATUS_OK;
}

static int remove_run(const char *folder, const char *name, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, name, error));
    TRY(remove_folder(path, FOLDER_RUN, error));
    for (char *slash = strrchr(path, '/'); slash && slash > path + strlen(folder); slash = strrchr(path, '/')) {
        *slash = 0;
        system_remove_folder(path);
    }
    return STATUS_OK;
}

int sweep_remove(const char *folder, Error *error) {
    Manifest manifest;
    int status = manifest_read(&manifest, folder, error);
    for (int64_t run = 0; !status && run < manifest.run_count; run++)
        status = remove_run(folder, manifest_run_folder(&manifest, run), error);
    manifest_free(&manifest);
    TRY(status);
    TRY(sweep_remove_ensemble(folder, error));
    return remove_folder(folder, FOLDER_SWEEP, error);
}

// Another shard's run goes too, unless it belongs to the new experiment.
static bool is_replaced(const Sweep *sweep, int run, const char *path) {
    Settings settings;
    StoredProgress stored;
    Error unused;
    if (run % sweep->shard_count == sweep->shard) return true;
    sweep_settings(sweep, run, &settings);
    return run_survey(path, &settings, &stored, &unused) ||
           run_check_data(path, stored.hashes, sweep_point(sweep, run)->hashes, &unused);
}

int sweep_each_replaced(const Sweep *sweep, int (*visit)(const char *folder, Error *error), Error *error) {
    for (int run = 0; run < sweep->run_count; run++) {
        char path[PATH_BYTES];
        TRY(sweep_path(sweep, run, path, error));
        if (is_replaced(sweep, run, path)) TRY(visit(path, error));
    }
    return STATUS_OK;
}
