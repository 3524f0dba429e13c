// sweep.json and sweep.csv. Both follow from the plan and the runs' folders alone, so any shard may rewrite them.
#include "base/text/json.h"
#include "trainer/sweep/sweep.h"

#include <stdlib.h>

enum { MANIFEST_VERSION = 1 };

// The columns of sweep.csv that repeat members of summary.json.
static const struct {
    const char *name;
    bool of_test;
} RESULTS[] = {
    {"best_epoch", false},   {"validation_return", false}, {"validation_t", false}, {"total_return", true},
    {"sharpe", true},        {"max_drawdown", true},       {"trades", true},        {"costs", true},
    {"weights_hash", false},
};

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

static int compare_manifest(const Sweep *sweep, const JsonValue *manifest, Error *error) {
    if (json_as_integer(json_member(manifest, "format_version")) != MANIFEST_VERSION)
        return REFUSE(error, "%s: " MANIFEST_FILE " is foreign or newer: this program reads format_version %d",
                      sweep->folder, MANIFEST_VERSION);
    int run = -1;
    const JsonValue *runs = json_member(manifest, "runs");
    for (int64_t entry = 0; entry < json_count(runs); entry++)
        TRY(find_run(sweep, json_as_text(json_member(json_element(runs, entry), "folder")), &run, error));
    return STATUS_OK;
}

int sweep_check_manifest(const Sweep *sweep, Error *error) {
    char path[PATH_BYTES];
    JsonValue *manifest = NULL;
    TRY(system_join(path, sweep->folder, MANIFEST_FILE, error));
    if (system_path_kind(path) == PATH_MISSING) return STATUS_OK;
    TRY(json_load(sweep->folder, MANIFEST_FILE, &manifest, error));
    int status = compare_manifest(sweep, manifest, error);
    json_release(manifest);
    return status;
}

static int spell_manifest(const Sweep *sweep, Text *text, Error *error) {
    Json json = {.text = text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-sweep");
    json_integer(&json, "format_version", MANIFEST_VERSION);
    json_begin_array(&json, "seeds");
    for (int seed = 0; seed < sweep->seed_count; seed++) json_integer(&json, NULL, sweep->seeds[seed]);
    json_end(&json);
    json_integer(&json, "folds", sweep->fold_count);
    json_begin_object(&json, "grid");
    for (const Axis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++) {
        json_begin_array(&json, settings_key_name(axis->key));
        for (int value = 0; value < axis->count; value++) json_string(&json, NULL, axis->values[value]);
        json_end(&json);
    }
    json_end(&json);
    json_begin_array(&json, "runs");
    int status = STATUS_OK;
    for (int run = 0; run < sweep->run_count; run++) {
        char name[PATH_BYTES];
        status = sweep_name(sweep, run, name, error);
        if (status) break;
        json_begin_object(&json, NULL);
        json_string(&json, "folder", name);
        json_integer(&json, "seed", sweep_seed(sweep, run));
        json_integer(&json, "fold", sweep_fold(sweep, run));
        json_begin_object(&json, "grid");
        for (int axis = 0; axis < sweep->axis_count; axis++)
            json_string(&json, settings_key_name(sweep->axes[axis].key), sweep_value(sweep, run, axis));
        json_end(&json);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
    return status;
}

static void add_cell(Text *text, const char *cell) {
    text_add(text, ",");
    text_csv_cell(text, cell);
}

// Another shard may be restarting the run meanwhile, so a file that cannot be read makes it missing.
static RunStatus add_results(Text *text, const char *folder) {
    JsonValue *summary = NULL;
    Error fault = {""}, unused;
    RunStatus status = run_status(folder);
    if (status == RUN_DONE && json_load(folder, SUMMARY_FILE, &summary, &unused)) status = RUN_MISSING;
    if (status == RUN_FAILED && run_read_fault(folder, &fault, &unused)) status = RUN_MISSING;
    add_cell(text, run_status_name(status));
    for (int i = 0; i < COUNT_OF(RESULTS); i++) {
        const JsonValue *object = RESULTS[i].of_test ? json_member(summary, "test") : summary;
        add_cell(text, json_as_text(json_member(object, RESULTS[i].name)));
    }
    add_cell(text, fault.text);
    json_release(summary);
    return status;
}

static int spell_table(const Sweep *sweep, Text *text, int counts[RUN_STATUSES], Error *error) {
    text_add(text, "folder,seed,fold");
    for (int axis = 0; axis < sweep->axis_count; axis++) add_cell(text, settings_key_name(sweep->axes[axis].key));
    add_cell(text, "status");
    for (int i = 0; i < COUNT_OF(RESULTS); i++) add_cell(text, RESULTS[i].name);
    text_add(text, ",fault\n");
    for (int run = 0; run < sweep->run_count; run++) {
        char name[PATH_BYTES], path[PATH_BYTES];
        TRY(sweep_name(sweep, run, name, error));
        TRY(system_join(path, sweep->folder, name, error));
        text_csv_cell(text, name);
        text_printf(text, ",%lld,%d", (long long)sweep_seed(sweep, run), sweep_fold(sweep, run));
        for (int axis = 0; axis < sweep->axis_count; axis++) add_cell(text, sweep_value(sweep, run, axis));
        counts[add_results(text, path)]++;
        text_add(text, "\n");
    }
    return STATUS_OK;
}

int sweep_write_files(const Sweep *sweep, int counts[RUN_STATUSES], Error *error) {
    char path[PATH_BYTES];
    FileLock lock;
    memset(counts, 0, RUN_STATUSES * sizeof *counts);
    TRY(system_make_folders(sweep->folder, error));
    TRY(system_join(path, sweep->folder, ".sweep.lock", error));
    TRY(system_lock(&lock, path, true, error));
    Text manifest = {0}, table = {0};
    int status = spell_manifest(sweep, &manifest, error);
    if (!status) status = folder_write_text(sweep->folder, MANIFEST_FILE, &manifest, error);
    if (!status) status = spell_table(sweep, &table, counts, error);
    if (!status) status = folder_write_text(sweep->folder, "sweep.csv", &table, error);
    text_free(&manifest);
    text_free(&table);
    system_unlock(&lock);
    return status;
}
