#include "trainer/sweep/winner.h"

#include "trainer/run/run.h"

#include <stdlib.h>

enum { RANKING_VERSION = 2, NEWEST_MANIFEST = 2 };

// What a key of the grid is about.
typedef enum { AXIS_CHOICE, AXIS_COST, AXIS_SIZE } AxisKind;

static AxisKind axis_kind(const char *key) {
    static const char *const CHOICES[] = {"market.allow_short", "market.session", "market.session_zone"};
    static const char *const SIZES[] = {"market.capital", "market.multiplier", "market.lot"};
    for (int i = 0; i < COUNT_OF(CHOICES); i++)
        if (!strcmp(key, CHOICES[i])) return AXIS_CHOICE;
    for (int i = 0; i < COUNT_OF(SIZES); i++)
        if (!strcmp(key, SIZES[i])) return AXIS_SIZE;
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

static int compare_cases(const JsonValue *a, const JsonValue *b) {
    int order = -compare_grids(a, b, AXIS_COST);
    return order ? order : compare_grids(a, b, AXIS_SIZE);
}

static int compare_points(const JsonValue *a, const JsonValue *b) {
    int order = compare_cases(a, b);
    return order ? order : compare_grids(a, b, AXIS_CHOICE);
}

// One of sweep.json's runs.
typedef struct {
    JsonValue *grid;
    const char *folder;
    int64_t seed, fold, place;
} Listed;

static int compare_integers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_listed(const void *first, const void *second) {
    const Listed *a = first, *b = second;
    int order = compare_points(a->grid, b->grid);
    if (!order) order = compare_integers(a->seed, b->seed);
    return order ? order : compare_integers(a->fold, b->fold);
}

static int compare_scores(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double interquartile_mean(double *scores, int count) {
    qsort(scores, (size_t)count, sizeof *scores, compare_scores);
    int dropped = count / 4;
    double sum = 0;
    for (int i = dropped; i < count - dropped; i++) sum += scores[i];
    return count ? sum / (count - 2 * dropped) : (double)NAN;
}

// `folds` are one seed's. Another shard may be restarting a run meanwhile, so a summary that has gone is no fault.
static int read_seed(const Ranking *ranking, const Listed *folds, bool *finished, double *score, Error *error) {
    char path[PATH_BYTES];
    *finished = true;
    for (int fold = ranking->fold_count - 1; fold >= 0 && *finished; fold--) {
        TRY(system_join(path, ranking->folder, folds[fold].folder, error));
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

// A run's folder is that of its point, then fold-K/ where there are several, then seed-S.
static char *point_folder(const Ranking *ranking, const char *run) {
    size_t size = strlen(run) + 1;
    char *folder = malloc(size);
    if (!folder) return NULL;
    memcpy(folder, run, size);
    for (int level = ranking->fold_count > 1 ? 2 : 1; level > 0; level--) {
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = 0;
    }
    return folder;
}

// `runs` are all of one point's: [planned_seeds][fold_count].
static int read_configuration(const Ranking *ranking, const Listed *runs, Configuration *made, Error *error) {
    size_t seeds = (size_t)ranking->planned_seeds, folds = (size_t)ranking->fold_count;
    double *scores = calloc(seeds, sizeof *scores);
    made->grid = runs->grid;
    made->folder = point_folder(ranking, runs->folder);
    made->seeds = calloc(seeds, sizeof *made->seeds);
    made->runs = (const char **)calloc(seeds * folds, sizeof *made->runs);
    bool allocated = scores && made->folder && made->seeds && made->runs;
    int scored = 0, status = allocated ? STATUS_OK : FAIL(error, "out of memory for the sweep's ranking");
    for (const Listed *own = runs; !status && own < runs + seeds * folds; own += folds) {
        bool finished = false;
        status = read_seed(ranking, own, &finished, &scores[scored], error);
        if (status || !finished) continue;
        scored += !isnan(scores[scored]);
        for (size_t fold = 0; fold < folds; fold++) made->runs[made->seed_count * folds + fold] = own[fold].folder;
        made->seeds[made->seed_count++] = own->seed;
    }
    if (!status) made->validation_return = interquartile_mean(scores, scored);
    free(scores);
    return status;
}

// A configuration, and where sweep.json first lists it.
typedef struct {
    Configuration configuration;
    int64_t place;
} Entrant;

static int compare_entrants(const void *first, const void *second) {
    const Entrant *a = first, *b = second;
    double x = a->configuration.validation_return, y = b->configuration.validation_return;
    int order = compare_cases(a->configuration.grid, b->configuration.grid);
    if (!order) order = isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x < y) - (x > y);
    return order ? order : compare_integers(a->place, b->place);
}

static int refuse_manifest(const Ranking *ranking, Error *error) {
    return REFUSE(error, "%s: " MANIFEST_FILE " does not list every seed on every fold of each configuration",
                  ranking->folder);
}

// Sorts the runs as [point][seed][fold].
static int list_runs(const Ranking *ranking, Listed *listed, int64_t count, Error *error) {
    const JsonValue *runs = json_member(ranking->manifest, "runs");
    for (int64_t i = 0; i < count; i++) {
        const JsonValue *run = json_element(runs, i);
        listed[i] = (Listed){json_member(run, "grid"), json_as_text(json_member(run, "folder")),
                             json_as_integer(json_member(run, "seed")), json_as_integer(json_member(run, "fold")), i};
    }
    qsort(listed, (size_t)count, sizeof *listed, compare_listed);
    int64_t point_runs = count / ranking->count;
    for (int64_t i = 0; i < count; i++)
        if (listed[i].fold != i % ranking->fold_count + 1 ||
            compare_points(listed[i].grid, listed[i - i % point_runs].grid))
            return refuse_manifest(ranking, error);
    return STATUS_OK;
}

static int rank_runs(Ranking *ranking, int64_t run_count, Error *error) {
    int count = ranking->count;
    Listed *listed = calloc((size_t)run_count, sizeof *listed);
    Entrant *entrants = calloc((size_t)count, sizeof *entrants);
    ranking->configurations = calloc((size_t)count, sizeof *ranking->configurations);
    int status = listed && entrants && ranking->configurations ? list_runs(ranking, listed, run_count, error)
                                                               : FAIL(error, "out of memory for the sweep's ranking");
    for (int i = 0; !status && i < count; i++) {
        const Listed *own = listed + i * (run_count / count);
        status = read_configuration(ranking, own, &ranking->configurations[i], error);
        entrants[i] = (Entrant){ranking->configurations[i], own->place};
    }
    if (!status) qsort(entrants, (size_t)count, sizeof *entrants, compare_entrants);
    for (int i = 0; !status && i < count; i++) ranking->configurations[i] = entrants[i].configuration;
    free(entrants);
    free(listed);
    return status;
}

static int read_manifest(Ranking *ranking, Error *error) {
    TRY(json_load(ranking->folder, MANIFEST_FILE, &ranking->manifest, error));
    const JsonValue *manifest = ranking->manifest;
    int64_t version = json_as_integer(json_member(manifest, "format_version"));
    if (version < 1 || version > NEWEST_MANIFEST)
        return REFUSE(error, "%s: " MANIFEST_FILE " is foreign or newer: this program reads format_version %d",
                      ranking->folder, NEWEST_MANIFEST);
    int64_t runs = json_count(json_member(manifest, "runs")), seeds = json_count(json_member(manifest, "seeds"));
    int64_t folds = json_as_integer(json_member(manifest, "folds"));
    if (seeds < 1 || folds < 1 || folds > runs || runs % (seeds * folds)) return refuse_manifest(ranking, error);
    ranking->fold_count = (int)folds;
    ranking->planned_seeds = (int)seeds;
    ranking->count = (int)(runs / (seeds * folds));
    return rank_runs(ranking, runs, error);
}

bool is_sweep_folder(const char *path) { return folder_holds(path, MANIFEST_FILE); }

int ranking_read(Ranking *ranking, const char *folder, Error *error) {
    *ranking = (Ranking){.folder = folder};
    int status = read_manifest(ranking, error);
    if (status) ranking_free(ranking);
    return status;
}

void ranking_free(Ranking *ranking) {
    for (int i = 0; ranking->configurations && i < ranking->count; i++) {
        free(ranking->configurations[i].folder);
        free(ranking->configurations[i].seeds);
        free((void *)ranking->configurations[i].runs);
    }
    free(ranking->configurations);
    json_release(ranking->manifest);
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
