#include "trainer/sweep/winner.h"

#include <stdlib.h>

enum { RANKING_VERSION = 2 };

// What a key of the grid is about.
typedef enum { AXIS_CHOICE, AXIS_COST, AXIS_SIZE } AxisKind;

static AxisKind axis_kind(const char *key) {
    if (names_find("market.allow_short, market.session, market.session_zone, risk.hedge, risk.rebalance", key) >= 0)
        return AXIS_CHOICE;
    if (names_find("market.capital, market.multiplier, market.lot", key) >= 0) return AXIS_SIZE;
    if (!strncmp(key, "risk.", strlen("risk."))) return AXIS_SIZE;
    return strncmp(key, "market.", strlen("market.")) ? AXIS_CHOICE : AXIS_COST;
}

static const char *grid_value(const JsonValue *grid, const char *key) { return json_as_text(json_member(grid, key)); }

// Numbers rise, and come before words such as "none".
static int compare_values(const char *a, const char *b) {
    char *a_end = NULL, *b_end = NULL;
    double x = strtod(a, &a_end), y = strtod(b, &b_end);
    if ((a_end == a) != (b_end == b)) return a_end == a ? 1 : -1;
    return x < y ? -1 : x > y ? 1 : strcmp(a, b);
}

static int compare_grids(const JsonValue *a, const JsonValue *b, AxisKind kind) {
    for (int64_t axis = 0; axis < json_count(a); axis++) {
        const char *key = json_key(a, axis);
        int order = axis_kind(key) == kind ? compare_values(grid_value(a, key), grid_value(b, key)) : 0;
        if (order) return order;
    }
    return 0;
}

static double interquartile_mean(double *scores, int count) {
    qsort(scores, (size_t)count, sizeof *scores, ascending_doubles);
    int dropped = count / 4;
    double sum = 0;
    for (int i = dropped; i < count - dropped; i++) sum += scores[i];
    return count ? sum / (count - 2 * dropped) : (double)NAN;
}

// `runs` are one seed's. Another shard may be restarting a run meanwhile, so a summary that has gone is no fault.
static int read_seed(const Ranking *ranking, const char *const *runs, bool *finished, double *score, Error *error) {
    char path[PATH_BYTES];
    *finished = true;
    for (int fold = ranking->fold_count - 1; fold >= 0 && *finished; fold--) {
        TRY(system_join(path, ranking->folder, runs[fold], error));
        *finished = folder_holds(path, SUMMARY_FILE);
    }
    if (!*finished) return STATUS_OK;
    JsonValue *summary = NULL;
    int status = json_load(path, SUMMARY_FILE, &summary, error);
    *finished = !status;
    if (status) return folder_holds(path, SUMMARY_FILE) ? status : STATUS_OK;
    *score = json_as_number(json_member(summary, "validation_return"));
    json_release(summary);
    return STATUS_OK;
}

static int read_configuration(const Ranking *ranking, int place, Configuration *made, Error *error) {
    const Manifest *manifest = &ranking->manifest;
    const StoredPoint *point = &manifest->points[place];
    int64_t seeds = manifest->seed_count, folds = manifest->fold_count;
    double *scores = calloc((size_t)seeds, sizeof *scores);
    *made = (Configuration){.place = place, .folder = point->folder, .grid = point->grid};
    made->seeds = calloc((size_t)seeds, sizeof *made->seeds);
    made->runs = (const char **)calloc((size_t)point->runs, sizeof *made->runs);
    int scored = 0,
        status = scores && made->seeds && made->runs ? STATUS_OK : FAIL(error, "out of memory for the sweep's ranking");
    for (int64_t seed = 0; !status && seed < seeds; seed++) {
        const char **runs = made->runs + made->seed_count * folds;
        for (int64_t fold = 0; fold < folds; fold++)
            runs[fold] = manifest_run_folder(manifest, point->first_run + fold * seeds + seed);
        bool finished = false;
        status = read_seed(ranking, runs, &finished, &scores[scored], error);
        if (status || !finished) continue;
        scored += !isnan(scores[scored]);
        made->seeds[made->seed_count++] = manifest_seed(manifest, seed);
    }
    if (!status) made->validation_return = interquartile_mean(scores, scored);
    free(scores);
    return status;
}

static int compare_configurations(const void *first, const void *second) {
    const Configuration *a = first, *b = second;
    double x = a->validation_return, y = b->validation_return;
    int order = -compare_grids(a->grid, b->grid, AXIS_COST);
    if (!order) order = compare_grids(a->grid, b->grid, AXIS_SIZE);
    if (!order) order = isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x < y) - (x > y);
    return order ? order : a->place - b->place;
}

static int rank(Ranking *ranking, Error *error) {
    TRY(manifest_read(&ranking->manifest, ranking->folder, error));
    if (!ranking->manifest.count) return REFUSE(error, "%s holds no " MANIFEST_FILE, ranking->folder);
    ranking->count = ranking->manifest.count;
    ranking->fold_count = ranking->manifest.fold_count;
    ranking->configurations = calloc((size_t)ranking->count, sizeof *ranking->configurations);
    if (!ranking->configurations) return FAIL(error, "out of memory for the sweep's ranking");
    for (int i = 0; i < ranking->count; i++) TRY(read_configuration(ranking, i, &ranking->configurations[i], error));
    qsort(ranking->configurations, (size_t)ranking->count, sizeof *ranking->configurations, compare_configurations);
    return STATUS_OK;
}

bool is_sweep_folder(const char *path) { return folder_holds(path, MANIFEST_FILE); }

int ranking_read(Ranking *ranking, const char *folder, Error *error) {
    *ranking = (Ranking){.folder = folder};
    int status = rank(ranking, error);
    if (status) ranking_free(ranking);
    return status;
}

void ranking_free(Ranking *ranking) {
    for (int i = 0; ranking->configurations && i < ranking->count; i++) {
        free(ranking->configurations[i].seeds);
        free((void *)ranking->configurations[i].runs);
    }
    free(ranking->configurations);
    manifest_free(&ranking->manifest);
    *ranking = (Ranking){0};
}

void ranking_json(const Ranking *ranking, Json *json) {
    const JsonValue *grid = ranking->configurations->grid;
    json_begin_object(json, NULL);
    json_string(json, "format", "isv-trainer-ranking");
    json_integer(json, "format_version", RANKING_VERSION);
    json_begin_array(json, "case_keys");
    for (int64_t axis = 0; axis < json_count(grid); axis++)
        if (axis_kind(json_key(grid, axis)) != AXIS_CHOICE) json_string(json, NULL, json_key(grid, axis));
    json_end(json);
    json_begin_array(json, "configurations");
    for (const Configuration *each = ranking->configurations; each < ranking->configurations + ranking->count; each++) {
        json_begin_object(json, NULL);
        json_copy(json, "grid", each->grid);
        json_number(json, "validation_return", each->validation_return);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

// On how many of the keys that make cases the configuration has the value that the user named.
static int count_matches(const Configuration *configuration, const Settings *wished) {
    int matches = 0;
    for (int key = 0; key < settings_key_count(); key++) {
        const char *name = settings_key_name(key);
        if (!wished->named[key] || axis_kind(name) == AXIS_CHOICE || !json_member(configuration->grid, name)) continue;
        SettingTEXT value;
        settings_value(wished, key, value, sizeof value);
        matches += !strcmp(value, grid_value(configuration->grid, name));
    }
    return matches;
}

int ranking_pick(const Ranking *ranking, const char *const *assignments, int count, int *configuration, Error *error) {
    Settings wished;
    settings_default(&wished);
    for (int i = 0; i < count; i++) TRY(settings_assign(&wished, assignments[i], error));
    *configuration = 0;
    for (int i = 0, best = 0; i < ranking->count; i++) {
        int matches = count_matches(&ranking->configurations[i], &wished);
        if (matches > best) *configuration = i;
        if (matches > best) best = matches;
    }
    return STATUS_OK;
}
