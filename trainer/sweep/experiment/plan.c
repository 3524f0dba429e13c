// From --seeds, --grid and --shard to the list of runs and their folders.
#include "trainer/sweep/experiment/plan.h"

#include "trainer/settings/keys.h"

#include <stdlib.h>

enum { MOST_NAME_BYTES = 200 }; // file systems allow 255

static int out_of_memory(Error *error) { return FAIL(error, "out of memory for the sweep's plan"); }

// Takes up to 16 digits, with spaces around them, off the front of the text.
static bool take_number(const char **text, int64_t *number) {
    const char *start = *text + strspn(*text, " ");
    size_t digits = strspn(start, "0123456789");
    if (!digits || digits > 16) return false;
    *number = strtoll(start, NULL, 10);
    *text = start + digits + strspn(start + digits, " ");
    return true;
}

static bool take_mark(const char **text, char mark) {
    bool found = **text == mark;
    *text += found;
    return found;
}

static int compare_seeds(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static int parse_seeds(Sweep *sweep, const char *text, Error *error) {
    do {
        int64_t first = 0, last = 0;
        bool valid = take_number(&text, &first);
        last = first;
        if (valid && take_mark(&text, '-')) valid = take_number(&text, &last) && last >= first;
        if (!valid || (*text && *text != ','))
            return REFUSE(error, "give whole numbers and rising ranges, as in 1-16 or 1,5,9-12");
        int64_t count = sweep->seed_count + last - first + 1;
        if (count > MOST_SWEEP_RUNS) return REFUSE(error, "a sweep has at most %d runs", MOST_SWEEP_RUNS);
        int64_t *seeds = realloc(sweep->seeds, (size_t)count * sizeof *seeds);
        if (!seeds) return out_of_memory(error);
        sweep->seeds = seeds;
        while (first <= last) seeds[sweep->seed_count++] = first++;
    } while (take_mark(&text, ','));
    qsort(sweep->seeds, sweep->seed_count, sizeof *sweep->seeds, compare_seeds);
    for (int i = 1; i < sweep->seed_count; i++)
        if (sweep->seeds[i] == sweep->seeds[i - 1])
            return REFUSE(error, "the seed %lld is given twice", (long long)sweep->seeds[i]);
    return STATUS_OK;
}

static int parse_shard(Sweep *sweep, const char *shard, Error *error) {
    const char *text = shard ? shard : "1/1";
    int64_t index = 0, count = 0;
    bool valid = take_number(&text, &index) && take_mark(&text, '/') && take_number(&text, &count) && !*text;
    if (!valid || index < 1 || index > count || count > MOST_SWEEP_RUNS)
        return REFUSE(error, "--shard %s: give I/N with I from 1 to N, as in 1/4", shard);
    sweep->shard = (int)index - 1;
    sweep->shard_count = (int)count;
    return STATUS_OK;
}

int assign_key(Settings *settings, int key, const char *value, Error *error) {
    Text assignment = {0};
    text_printf(&assignment, "%s=%s", settings_key_name(key), value);
    int status = text_check(&assignment, error);
    if (!status) status = settings_assign(settings, assignment.data, error);
    text_free(&assignment);
    return status;
}

// Up to the first comma outside double quotes, which count only in a value that starts with one.
static size_t value_length(const char *text) {
    size_t length = 0;
    if (text[strspn(text, " ")] != '"') return strcspn(text, ",");
    for (bool quoted = false; text[length] && (quoted || text[length] != ','); length++) quoted ^= text[length] == '"';
    return length;
}

// Every point so far becomes one for each of the values.
static int cross(Sweep *sweep, Axis *axis, const char *values, Error *error) {
    int count = 1;
    for (const char *at = values + value_length(values); *at; at += 1 + value_length(at + 1)) count++;
    if ((int64_t)count * sweep->point_count > MOST_POINTS)
        return REFUSE(error, "a grid has at most %d points", MOST_POINTS);
    axis->values = calloc(count, sizeof *axis->values);
    axis->count = count;
    if (!axis->values) return out_of_memory(error);
    Point *points = realloc(sweep->points, (size_t)count * sweep->point_count * sizeof *points);
    if (!points) return out_of_memory(error);
    sweep->points = points;
    sweep->point_count *= count;
    for (int point = sweep->point_count - 1; point > 0; point--) points[point] = points[point / count];
    for (Axis *outer = sweep->axes; outer < axis; outer++) outer->stride *= count;

    for (int value = 0; value < count; value++, values += value_length(values) + 1) {
        char *spelt = axis->values[value];
        if (snprintf(spelt, sizeof *axis->values, "%.*s", (int)value_length(values), values) >=
            (int)sizeof *axis->values)
            return REFUSE(error, "a value is too long");
        for (int point = value; axis->key >= 0 && point < sweep->point_count; point += count)
            TRY(assign_key(&points[point].settings, axis->key, spelt, error));
        if (axis->key >= 0) settings_value(&points[value].settings, axis->key, spelt, sizeof *axis->values);
        for (int other = 0; other < value; other++)
            if (!strcmp(axis->values[other], spelt)) return REFUSE(error, "the value %s is given twice", spelt);
    }
    return STATUS_OK;
}

// A stored grid over a key that no longer exists goes on: its values still name the folders, and set nothing.
static int parse_grid(Sweep *sweep, const char *text, const Manifest *stored, Error *error) {
    char name[128];
    const char *equals = strchr(text, '=');
    if (!equals) return REFUSE(error, "give section.key=a,b");
    snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    int key = -1;
    if (!key_is_removed(name) || !stored->count || !json_member(stored->points->grid, name))
        TRY(settings_key_find(name, &key, error));
    const char *known = key < 0 ? name : settings_key_name(key);
    if (key == KEY_run_seed) return REFUSE(error, "give the seeds with --seeds");
    if (key == KEY_fold_index || key == KEY_fold_count)
        return REFUSE(error, "a sweep runs every fold of one fold.count: give that with --set");
    for (int axis = 0; axis < sweep->axis_count; axis++)
        if (!strcmp(sweep->axes[axis].name, known)) return REFUSE(error, "%s has a grid already", known);
    if (sweep->axis_count == MOST_AXES) return REFUSE(error, "a sweep has at most %d grids", MOST_AXES);
    Axis *axis = &sweep->axes[sweep->axis_count++];
    *axis = (Axis){.key = key, .stride = 1};
    snprintf(axis->name, sizeof axis->name, "%.63s", known);
    TRY(cross(sweep, axis, equals + 1, error));
    for (SettingTEXT *value = axis->values; key < 0 && value < axis->values + axis->count; value++) {
        const StoredPoint *point = stored->points, *end = point + stored->count;
        while (point < end && strcmp(json_as_text(json_member(point->grid, name)), *value) != 0) point++;
        if (point == end) return REFUSE(error, "%s is no longer a setting, so its grid cannot gain %s", name, *value);
    }
    return STATUS_OK;
}

static void find_sharers(Point *points, int index) {
    Point *point = &points[index];
    point->market = point->engine = index;
    for (int other = index - 1; other >= 0; other--) {
        const Settings *settings = &points[other].settings;
        if (points[other].engine != other || settings_difference(settings, &point->settings, SCOPE_MARKET, 0) >= 0)
            continue;
        point->market = points[other].market;
        if (settings_difference(settings, &point->settings, SCOPE_ENGINE, 0) < 0) point->engine = other;
    }
}

static int check_points(Sweep *sweep, Error *error) {
    char seed[NUMBER_SIZE];
    snprintf(seed, sizeof seed, "%lld", (long long)sweep->seeds[sweep->seed_count - 1]);
    for (int point = 0; point < sweep->point_count; point++) {
        Settings *settings = &sweep->points[point].settings;
        settings->fold.index = 1;
        TRY(assign_key(settings, KEY_run_seed, seed, error)); // the table knows how large a seed may be
        TRY(settings_check(settings, error));
        find_sharers(sweep->points, point);
    }
    return STATUS_OK;
}

// A long list is shown by its start, which leaves room for the cause.
static int blame(int status, const char *flag, const char *typed, Error *error) {
    enum { SHOWN_BYTES = 100 };
    if (status) error_prefix(error, "%s %.*s%s", flag, SHOWN_BYTES, typed, strlen(typed) > SHOWN_BYTES ? "..." : "");
    return status;
}

static int inherit(Sweep *sweep, const Manifest *manifest, Error *error) {
    const StoredPoint *any = NULL;
    for (int i = manifest->count - 1; i >= 0; i--)
        if (manifest->points[i].settings) any = &manifest->points[i];
    for (int point = 0; any && point < sweep->point_count; point++) {
        char name[PATH_BYTES];
        Settings saved;
        TRY(sweep_point_name(sweep, point, name, error));
        const StoredPoint *stored = manifest_find(manifest, name);
        TRY(stored_point_settings(stored && stored->settings ? stored : any, &saved, error));
        settings_inherit(&sweep->points[point].settings, &saved);
    }
    return STATUS_OK;
}

static int make_points(Sweep *sweep, const SweepRequest *request, const Manifest *stored, Error *error) {
    for (int grid = 0; grid < request->grid_count; grid++)
        TRY(blame(parse_grid(sweep, request->grids[grid], stored, error), "--grid", request->grids[grid], error));
    TRY(inherit(sweep, stored, error));
    return check_points(sweep, error);
}

int sweep_plan(Sweep *sweep, const Settings *settings, const SweepRequest *request, Error *error) {
    *sweep = (Sweep){.folder = request->folder, .points = calloc(1, sizeof(Point)), .point_count = 1};
    if (!sweep->points) return out_of_memory(error);
    TRY(parse_shard(sweep, request->shard, error));
    TRY(blame(parse_seeds(sweep, request->seeds, error), "--seeds", request->seeds, error));
    sweep->points[0].settings = *settings;
    Manifest stored = {0};
    int status = request->force ? STATUS_OK : manifest_read(&stored, sweep->folder, error);
    if (!status) status = make_points(sweep, request, &stored, error);
    manifest_free(&stored);
    TRY(status);

    sweep->fold_count = (int)sweep->points[0].settings.fold.count;
    int64_t runs = (int64_t)sweep->point_count * sweep->fold_count * sweep->seed_count;
    if (runs > MOST_SWEEP_RUNS)
        return REFUSE(error, "a sweep has at most %d runs, and this has %lld", MOST_SWEEP_RUNS, (long long)runs);
    sweep->run_count = (int)runs;
    return STATUS_OK;
}

void sweep_free(Sweep *sweep) {
    for (int axis = 0; axis < sweep->axis_count; axis++) free(sweep->axes[axis].values);
    free(sweep->points);
    free(sweep->seeds);
}

const Point *sweep_point(const Sweep *sweep, int run) { return &sweep->points[run / sweep_point_runs(sweep)]; }
int sweep_fold(const Sweep *sweep, int run) { return 1 + run / sweep->seed_count % sweep->fold_count; }
int64_t sweep_seed(const Sweep *sweep, int run) { return sweep->seeds[run % sweep->seed_count]; }

static int value_index(const Sweep *sweep, int point, int axis) {
    return point / sweep->axes[axis].stride % sweep->axes[axis].count;
}

const char *sweep_value(const Sweep *sweep, int run, int axis) {
    return sweep->axes[axis].values[value_index(sweep, run / sweep_point_runs(sweep), axis)];
}

void sweep_settings(const Sweep *sweep, int run, Settings *settings) {
    *settings = sweep_point(sweep, run)->settings;
    settings->run.seed = sweep_seed(sweep, run);
    settings->fold.index = sweep_fold(sweep, run);
}

// A value that is too long for a name, such as a path, keeps its end and gains its place in the grid.
static void add_level(Text *name, const Sweep *sweep, int point, int axis) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._:,@";
    const char *value = sweep->axes[axis].values[value_index(sweep, point, axis)], *kept = value + strlen(value);
    for (int bytes = 0; kept > value && bytes < MOST_NAME_BYTES; kept--) bytes += strchr(PLAIN, kept[-1]) ? 1 : 3;
    text_printf(name, "%s=", sweep->axes[axis].name);
    if (kept > value) text_printf(name, "%d~", 1 + value_index(sweep, point, axis));
    for (; *kept; kept++) text_printf(name, strchr(PLAIN, *kept) ? "%c" : "%%%02X", (unsigned char)*kept);
}

int sweep_point_name(const Sweep *sweep, int point, char name[PATH_BYTES], Error *error) {
    Text text = {0};
    for (int axis = 0; axis < sweep->axis_count; axis++) {
        if (sweep->axes[axis].count == 1) continue;
        if (text.length) text_add(&text, "/");
        add_level(&text, sweep, point, axis);
    }
    int status = text_check(&text, error);
    if (!status) status = system_join(name, "", text.data ? text.data : "", error);
    text_free(&text);
    return status;
}

int sweep_name(const Sweep *sweep, int run, char name[PATH_BYTES], Error *error) {
    char point[PATH_BYTES], rest[64];
    TRY(sweep_point_name(sweep, run / sweep_point_runs(sweep), point, error));
    int length = sweep->fold_count > 1 ? snprintf(rest, sizeof rest, "fold-%d/", sweep_fold(sweep, run)) : 0;
    snprintf(rest + length, sizeof rest - (size_t)length, "seed-%lld", (long long)sweep_seed(sweep, run));
    return system_join(name, point, rest, error);
}

int sweep_path(const Sweep *sweep, int run, char path[PATH_BYTES], Error *error) {
    char name[PATH_BYTES];
    TRY(sweep_name(sweep, run, name, error));
    return system_join(path, sweep->folder, name, error);
}
