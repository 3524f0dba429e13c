// A sweep's own files. They follow from the plan and the runs' folders, so any shard may rewrite them.
#include "trainer/sweep/experiment/experiment.h"
#include "trainer/sweep/sweep.h"
#include "trainer/sweep/winner.h"

enum { MOST_REWRITES = 4 };

// The columns of sweep.csv that repeat members of summary.json.
static const struct {
    const char *name;
    bool of_test;
} RESULTS[] = {
    {"best_epoch", false},   {"validation_return", false}, {"validation_t", false}, {"total_return", true},
    {"sharpe", true},        {"max_drawdown", true},       {"trades", true},        {"costs", true},
    {"weights_hash", false},
};

static int spell_manifest(const Sweep *sweep, const Manifest *previous, bool replacing, Text *text, Error *error) {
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
        json_begin_array(&json, axis->name);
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
            json_string(&json, sweep->axes[axis].name, sweep_value(sweep, run, axis));
        json_end(&json);
        json_end(&json);
    }
    json_end(&json);
    if (!status) status = sweep_json_experiment(sweep, previous, replacing, &json, error);
    json_end(&json);
    return status;
}

static void add_cell(Text *text, const char *cell) {
    text_add(text, ",");
    text_csv_cell(text, cell);
}

// Another shard may be restarting the run meanwhile, so a file that cannot be read makes it missing. So do too
// few epochs, where the sweep has gained some since.
static RunStatus add_results(Text *text, const char *folder, int64_t epochs) {
    JsonValue *summary = NULL;
    Error fault = {""}, unused;
    RunStatus status = run_status(folder);
    if (status == RUN_DONE && json_load(folder, SUMMARY_FILE, &summary, &unused)) status = RUN_MISSING;
    if (status == RUN_DONE && json_as_integer(json_member(summary, "epochs")) != epochs) status = RUN_MISSING;
    if (status == RUN_FAILED && run_read_fault(folder, &fault, &unused)) status = RUN_MISSING;
    add_cell(text, run_status_name(status));
    for (int i = 0; i < COUNT_OF(RESULTS); i++) {
        const JsonValue *object = RESULTS[i].of_test ? json_member(summary, "test") : summary;
        add_cell(text, status == RUN_DONE ? json_as_text(json_member(object, RESULTS[i].name)) : "");
    }
    add_cell(text, fault.text);
    json_release(summary);
    return status;
}

static int spell_table(const Sweep *sweep, Text *text, int counts[RUN_STATUSES], Error *error) {
    text_add(text, "folder,seed,fold");
    for (int axis = 0; axis < sweep->axis_count; axis++) add_cell(text, sweep->axes[axis].name);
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
        counts[add_results(text, path, settings_epochs(&sweep_point(sweep, run)->settings))]++;
        text_add(text, "\n");
    }
    return STATUS_OK;
}

// A manifest that cannot be read is replaced like any other.
static int write_manifest(const Sweep *sweep, bool replacing, Error *error) {
    Manifest previous;
    Text text = {0};
    int status = manifest_read(&previous, sweep->folder, error);
    if (status && replacing) manifest_free(&previous);
    if (!replacing && !status) status = sweep_compare(sweep, &previous, error); // another shard may have come first
    if (replacing || !status) status = spell_manifest(sweep, &previous, replacing, &text, error);
    if (!status) status = folder_write_text(sweep->folder, MANIFEST_FILE, &text, error);
    text_free(&text);
    manifest_free(&previous);
    return status;
}

static int write_ranking(const Sweep *sweep, Error *error) {
    Ranking ranking;
    Text text = {0};
    TRY(ranking_read(&ranking, sweep->folder, error));
    ranking_json(&ranking, &(Json){.text = &text});
    ranking_free(&ranking);
    int status = folder_write_text(sweep->folder, RANKING_FILE, &text, error);
    text_free(&text);
    return status;
}

// Without locks, another shard may finish a run and write these between this one's reading and its writing. So they
// are written until they still hold afterwards.
static int write_results(const Sweep *sweep, int counts[RUN_STATUSES], Error *error) {
    Text written = {0};
    int status = STATUS_OK;
    for (int round = 0; round < MOST_REWRITES && !status; round++) {
        Text table = {0};
        memset(counts, 0, RUN_STATUSES * sizeof *counts);
        status = spell_table(sweep, &table, counts, error);
        if (!status) status = text_check(&table, error);
        bool holds = !status && written.data && !strcmp(written.data, table.data);
        text_free(&written);
        written = table;
        if (holds) break;
        if (!status) status = folder_write_text(sweep->folder, TABLE_FILE, &table, error);
        if (!status) status = write_ranking(sweep, error);
    }
    text_free(&written);
    return status;
}

// The manifest counts the old runs as trials before they go. They go before any new results come, so that a sweep which
// is stopped never holds a mixture.
static int write_files(const Sweep *sweep, bool replacing, int counts[RUN_STATUSES], Error *error) {
    if (replacing) {
        TRY(sweep_each_replaced(sweep, run_check_idle, error));
        TRY(owned_clear(sweep->folder, FOLDER_REPORT, NULL, error));
        TRY(sweep_remove_ensemble(sweep->folder, error));
    }
    TRY(write_manifest(sweep, replacing, error));
    if (replacing) TRY(sweep_each_replaced(sweep, run_discard, error));
    if (replacing || !folder_holds(sweep->folder, SLOTS_FILE)) TRY(folder_write_slots(sweep->folder, error));
    return write_results(sweep, counts, error);
}

int sweep_lock(const Sweep *sweep, FileLock *lock, Error *error) {
    char path[PATH_BYTES];
    TRY(system_make_folders(sweep->folder, error));
    TRY(system_join(path, sweep->folder, SWEEP_LOCK_FILE, error));
    return system_lock(lock, path, true, error);
}

int sweep_write_files(const Sweep *sweep, bool replacing, int counts[RUN_STATUSES], Error *error) {
    FileLock lock;
    TRY(sweep_lock(sweep, &lock, error));
    int status = write_files(sweep, replacing, counts, error);
    system_unlock(&lock);
    return status;
}
