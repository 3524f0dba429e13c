#include "trainer/sweep/experiment/manifest.h"

#include <stdlib.h>

static int copy_text(const char *text, size_t length, char **copy, Error *error) {
    Text made = {0};
    text_append(&made, text, length);
    text_add(&made, "");
    *copy = made.data;
    return text_check(&made, error);
}

static JsonValue *run_member(const Manifest *manifest, int64_t run, const char *name) {
    return json_member(json_element(json_member(manifest->json, "runs"), run), name);
}

const char *manifest_run_folder(const Manifest *manifest, int64_t run) {
    return json_as_text(run_member(manifest, run, "folder"));
}

int64_t manifest_seed(const Manifest *manifest, int64_t index) {
    return json_as_integer(json_element(json_member(manifest->json, "seeds"), index));
}

// Of a run's folder without its last `levels` levels.
static size_t point_length(const char *run_folder, int levels) {
    size_t length = strlen(run_folder);
    while (length && levels) levels -= run_folder[--length] == '/';
    return length;
}

// Version 1 kept a point's settings and its bars' hash only with the runs.
static int read_from_runs(const Manifest *manifest, const char *folder, StoredPoint *point, Error *error) {
    for (int64_t run = point->first_run; run < point->first_run + point->runs && !point->hashes.bars; run++) {
        char path[PATH_BYTES], config[PATH_BYTES];
        JsonValue *summary = NULL;
        size_t size = 0;
        Error unused;
        TRY(system_join(path, folder, manifest_run_folder(manifest, run), error));
        TRY(system_join(config, path, CONFIG_FILE, error));
        if (!point->settings && system_path_kind(config) == PATH_FILE)
            TRY(system_read_file(config, SIZE_MAX, &point->settings, &size, error));
        if (json_load(path, SUMMARY_FILE, &summary, &unused)) continue;
        point->hashes = hashes_from_json(summary);
        json_release(summary);
    }
    return STATUS_OK;
}

static int read_point(Manifest *manifest, const char *folder, int index, Error *error) {
    StoredPoint *point = &manifest->points[index];
    const char *first = manifest_run_folder(manifest, point->first_run);
    point->grid = run_member(manifest, point->first_run, "grid");
    TRY(copy_text(first, point_length(first, manifest->fold_count > 1 ? 2 : 1), &point->folder, error));
    const JsonValue *entry = json_element(json_member(manifest->json, "configurations"), index);
    if (!entry) return read_from_runs(manifest, folder, point, error);
    const char *settings = json_as_text(json_member(entry, "settings"));
    JsonValue *removed = json_member(entry, "removed_settings");
    point->removed = removed ? json_as_text(removed) : settings;
    point->hashes = hashes_from_json(entry);
    return copy_text(settings, strlen(settings), &point->settings, error);
}

int manifest_read(Manifest *manifest, const char *folder, Error *error) {
    *manifest = (Manifest){0};
    if (!folder_holds(folder, MANIFEST_FILE)) return STATUS_OK;
    TRY(json_load(folder, MANIFEST_FILE, &manifest->json, error));
    int64_t version = json_as_integer(json_member(manifest->json, "format_version"));
    if (version < 1 || version > MANIFEST_VERSION)
        return REFUSE(error, "%s: " MANIFEST_FILE " is foreign or newer: this program reads format_version %d", folder,
                      MANIFEST_VERSION);
    int64_t runs = json_count(json_member(manifest->json, "runs"));
    int64_t seeds = json_count(json_member(manifest->json, "seeds"));
    int64_t folds = json_as_integer(json_member(manifest->json, "folds"));
    int64_t each = folds >= 1 && folds <= runs && runs <= MOST_SWEEP_RUNS ? folds * seeds : 0;
    bool complete = each && runs % each == 0;
    for (int64_t run = 0; complete && run < runs; run++)
        complete = json_as_integer(run_member(manifest, run, "seed")) == manifest_seed(manifest, run % seeds) &&
                   json_as_integer(run_member(manifest, run, "fold")) == 1 + run % each / seeds;
    if (!complete)
        return REFUSE(error, "%s: " MANIFEST_FILE " does not list every seed on every fold of each configuration",
                      folder);
    *manifest =
        (Manifest){.json = manifest->json, .fold_count = (int)folds, .seed_count = (int)seeds, .run_count = runs};
    manifest->points = calloc((size_t)(runs / each), sizeof *manifest->points);
    if (!manifest->points) return FAIL(error, "out of memory for " MANIFEST_FILE);
    for (int64_t first = 0; first < runs; first += each) {
        manifest->points[manifest->count++] = (StoredPoint){.removed = "", .first_run = first, .runs = each};
        TRY(read_point(manifest, folder, manifest->count - 1, error));
    }
    return STATUS_OK;
}

void manifest_free(Manifest *manifest) {
    for (int i = 0; i < manifest->count; i++) {
        free(manifest->points[i].folder);
        free(manifest->points[i].settings);
    }
    free(manifest->points);
    json_release(manifest->json);
    *manifest = (Manifest){0};
}

const StoredPoint *manifest_find(const Manifest *manifest, const char *point_folder) {
    for (const StoredPoint *point = manifest->points; point < manifest->points + manifest->count; point++)
        if (!strcmp(point->folder, point_folder)) return point;
    return NULL;
}

int stored_point_settings(const StoredPoint *point, Settings *settings, Error *error) {
    settings_default(settings);
    return settings_read_text(settings, point->settings, strlen(point->settings), "the sweep's stored settings", error);
}
