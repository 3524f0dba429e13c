// A sweep's folder holds one experiment. It may grow, and all its shards must agree on it. Where --force replaces it,
// what was tried stays counted, since the verdict allows for every trial on these bars.
#include "checkpoints/checkpoint.h"
#include "trainer/sweep/sweep.h"

#include <stdlib.h>

// Takes out what differs between the runs of one point, or between machines.
static void generalise(Settings *settings) {
    settings->run.seed = settings->fold.index = 1;
    settings->run.threads = 0;
    snprintf(settings->run.device, sizeof settings->run.device, "auto");
}

static int find_stored(const Sweep *sweep, const Manifest *manifest, int point, const StoredPoint **stored,
                       Error *error) {
    char name[PATH_BYTES];
    TRY(sweep_point_name(sweep, point, name, error));
    *stored = manifest_find(manifest, name);
    return STATUS_OK;
}

int sweep_inherit(Sweep *sweep, const Manifest *manifest, Error *error) {
    const StoredPoint *any = NULL;
    for (int i = manifest->count - 1; i >= 0; i--)
        if (manifest->points[i].settings) any = &manifest->points[i];
    for (int point = 0; any && point < sweep->point_count; point++) {
        const StoredPoint *stored = NULL;
        Settings saved, *settings = &sweep->points[point].settings;
        TRY(find_stored(sweep, manifest, point, &stored, error));
        TRY(stored_point_settings(stored && stored->settings ? stored : any, &saved, error));
        settings_inherit(settings, &saved);
    }
    return STATUS_OK;
}

// Both lists are in the order of their grids, which seldom changes, so the search starts after the last match.
static int find_run(const Sweep *sweep, const char *wanted, int *run, Error *error) {
    for (int tried = 0; tried < sweep->run_count; tried++) {
        char name[PATH_BYTES];
        *run = (*run + 1) % sweep->run_count;
        TRY(sweep_name(sweep, *run, name, error));
        if (!strcmp(name, wanted)) return STATUS_OK;
    }
    return REFUSE(error,
                  "%s holds a sweep with the run %s, which this command leaves out. A sweep may gain seeds and grid "
                  "values but not lose them: name them all (nothing is done twice), or use another --out, or --force",
                  sweep->folder, wanted);
}

static int compare_point(const Sweep *sweep, const Point *point, const StoredPoint *stored, Error *error) {
    Settings saved, now = point->settings;
    TRY(stored_point_settings(stored, &saved, error));
    generalise(&saved);
    generalise(&now);
    if (saved.run.precision == PRECISION_AUTO || now.run.precision == PRECISION_AUTO)
        saved.run.precision = now.run.precision;
    int status = settings_check_resume(&saved, &now, error);
    if (status)
        error_prefix(error, "%s holds a sweep with other settings (use another --out, or --force)", sweep->folder);
    TRY(status);
    return run_check_data(sweep->folder, stored->hashes, point->hashes, error);
}

int sweep_compare(const Sweep *sweep, const Manifest *manifest, Error *error) {
    int run = -1;
    for (const StoredPoint *stored = manifest->points; stored < manifest->points + manifest->count; stored++) {
        for (int64_t entry = stored->first_run; entry < stored->first_run + stored->runs; entry++)
            TRY(find_run(sweep, manifest_run_folder(manifest, entry), &run, error));
        if (stored->settings) TRY(compare_point(sweep, sweep_point(sweep, run), stored, error));
    }
    return STATUS_OK;
}

int sweep_check_past(const Sweep *sweep, Error *error) {
    Manifest manifest;
    int status = manifest_read(&manifest, sweep->folder, error);
    if (!status) status = sweep_compare(sweep, &manifest, error);
    manifest_free(&manifest);
    return status;
}

// Trials, each as a hash of all that could change its results.
typedef struct {
    uint64_t *hashes;
    int64_t count;
} Trials;

static int trial_hash(Settings settings, DataHashes hashes, uint64_t *hash, Error *error) {
    generalise(&settings);
    settings.run.precision = PRECISION_AUTO;
    settings.run.checkpoint_seconds = 0;
    settings.market.cost_stated = false;
    *settings.data.file = *settings.market.instruments = *settings.data.cleared_features = 0;
    char *text = settings_text(&settings);
    if (!text) return FAIL(error, "out of memory for the settings' text");
    Array parts[] = {{"settings", vector_of(ARRAY_TEXT, (int64_t)strlen(text)), text},
                     {"data", vector_of(ARRAY_I64, 2), &hashes}};
    *hash = checkpoint_hash(&(ArrayList){parts, COUNT_OF(parts), COUNT_OF(parts)}, "");
    free(text);
    return STATUS_OK;
}

static void drop_trial(Trials *trials, uint64_t hash) {
    int64_t kept = 0;
    for (int64_t i = 0; i < trials->count; i++)
        if (trials->hashes[i] != hash) trials->hashes[kept++] = trials->hashes[i];
    trials->count = kept;
}

// A point counts as tried once a run of it has shown a figure.
static int add_if_tried(const Sweep *sweep, const Manifest *manifest, const StoredPoint *stored, Trials *trials,
                        Error *error) {
    bool tried = false;
    for (int64_t run = stored->first_run; run < stored->first_run + stored->runs && !tried; run++) {
        char path[PATH_BYTES];
        TRY(system_join(path, sweep->folder, manifest_run_folder(manifest, run), error));
        tried = folder_holds(path, SUMMARY_FILE) || folder_holds(path, BEST_FILE);
    }
    if (!tried || !stored->settings) return STATUS_OK;
    Settings settings;
    uint64_t hash = 0;
    TRY(stored_point_settings(stored, &settings, error));
    TRY(trial_hash(settings, stored->hashes, &hash, error));
    drop_trial(trials, hash);
    trials->hashes[trials->count++] = hash;
    return STATUS_OK;
}

// Another shard may have read bars that this one has not.
static int known_hashes(const Sweep *sweep, const Manifest *previous, int point, DataHashes *hashes, Error *error) {
    const StoredPoint *stored = NULL;
    *hashes = sweep->points[point].hashes;
    if (!hashes->bars) TRY(find_stored(sweep, previous, point, &stored, error));
    if (stored) *hashes = stored->hashes;
    return STATUS_OK;
}

// Adds the point to the open list, and takes it off the earlier trials.
static int json_point(const Sweep *sweep, const Manifest *previous, int point, Trials *earlier, Json *json,
                      Error *error) {
    char name[PATH_BYTES];
    DataHashes hashes;
    uint64_t hash = 0;
    Settings settings = sweep->points[point].settings;
    TRY(sweep_point_name(sweep, point, name, error));
    TRY(known_hashes(sweep, previous, point, &hashes, error));
    TRY(trial_hash(settings, hashes, &hash, error));
    drop_trial(earlier, hash);
    generalise(&settings);
    char *text = settings_text(&settings);
    if (!text) return FAIL(error, "out of memory for the settings' text");
    json_begin_object(json, NULL);
    json_string(json, "folder", name);
    json_hash(json, "data_hash", hashes.bars);
    json_hash(json, "terms_hash", hashes.terms);
    json_string(json, "settings", text);
    json_end(json);
    free(text);
    return STATUS_OK;
}

int sweep_json_experiment(const Sweep *sweep, const Manifest *previous, bool replacing, Json *json, Error *error) {
    const JsonValue *listed = json_member(previous->json, "earlier_hashes");
    Trials earlier = {calloc((size_t)(json_count(listed) + previous->count + 1), sizeof(uint64_t)), json_count(listed)};
    if (!earlier.hashes) return FAIL(error, "out of memory for the sweep's trials");
    for (int64_t i = 0; i < earlier.count; i++)
        earlier.hashes[i] = strtoull(json_as_text(json_element(listed, i)), NULL, 16);
    int status = STATUS_OK;
    for (int i = 0; replacing && i < previous->count && !status; i++)
        status = add_if_tried(sweep, previous, &previous->points[i], &earlier, error);

    const Manifest none = {0};
    json_begin_array(json, "configurations");
    for (int point = 0; point < sweep->point_count && !status; point++)
        status = json_point(sweep, replacing ? &none : previous, point, &earlier, json, error);
    json_end(json);
    json_integer(json, "earlier_trials", earlier.count);
    json_begin_array(json, "earlier_hashes");
    for (int64_t i = 0; i < earlier.count; i++) json_hash(json, NULL, earlier.hashes[i]);
    json_end(json);
    free(earlier.hashes);
    return status;
}
