// trainer isv: finds the runs under the given folders, groups their seeds, and shows their traces.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/inspect/trace.h"
#include "trainer/run/run.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 16, START_SECONDS = 10 };
#define POLL_SECONDS 0.2

typedef struct {
    Trace *traces;
    int count, capacity;
    int awaited; // runs that a sweep has yet to start
    int depth;
} Runs;

static void runs_free(Runs *runs) {
    for (int run = 0; run < runs->count; run++) trace_free(&runs->traces[run]);
    free(runs->traces);
}

static int add_run(Runs *runs, const char *folder, Error *error) {
    if (runs->count == runs->capacity) {
        runs->capacity = 2 * runs->capacity + 1;
        Trace *grown = realloc(runs->traces, (size_t)runs->capacity * sizeof *grown);
        if (!grown) return FAIL(error, "out of memory");
        runs->traces = grown;
    }
    return trace_read(&runs->traces[runs->count++], folder, error);
}

// How many runs the folder's sweep.json lists; 0 where there is none.
static int planned_runs(const char *folder) {
    char path[PATH_BYTES], *text = NULL;
    size_t size = 0;
    Error unused;
    int count = 0;
    if (system_join(path, folder, MANIFEST_FILE, &unused) || system_read_file(path, SIZE_MAX, &text, &size, &unused))
        return 0;
    for (const char *at = text; (at = strstr(at, "\"folder\":")); at++) count++;
    free(text);
    return count;
}

static int find_runs(const char *folder, void *context, Error *error) {
    Runs *runs = context;
    if (folder_holds(folder, CONFIG_FILE) && folder_holds(folder, "isv.csv")) return add_run(runs, folder, error);
    if (runs->depth == DEEPEST) return STATUS_OK;
    int before = runs->count, planned = planned_runs(folder);
    runs->depth++;
    TRY(system_each_folder(folder, find_runs, runs, error));
    runs->depth--;
    runs->awaited += (int)most(planned - (runs->count - before), 0);
    return STATUS_OK;
}

// With numbers by their size, so that seed-10 follows seed-9.
static int by_folder(const void *first, const void *second) {
    const char *a = ((const Trace *)first)->folder, *b = ((const Trace *)second)->folder;
    for (;; a++, b++) {
        size_t digits_a = strspn(a, "0123456789"), digits_b = strspn(b, "0123456789");
        if (digits_a && digits_b && digits_a != digits_b) return digits_a < digits_b ? -1 : 1;
        if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
    }
}

// While `patient`, a folder that holds no run yet is awaited.
static int read_runs(Words folders, bool patient, Runs *runs, Error *error) {
    for (int i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        int before = runs->count;
        PathKind kind = system_path_kind(folder);
        if (kind == PATH_FILE) return REFUSE(error, "%s is a file; give a run's folder or a sweep's", folder);
        if (kind == PATH_FOLDER) TRY(find_runs(folder, runs, error));
        if (runs->count > before)
            qsort(runs->traces + before, (size_t)(runs->count - before), sizeof(Trace), by_folder);
        else if (patient)
            runs->awaited++;
        else
            return REFUSE(error, "%s: %s", folder,
                          kind == PATH_MISSING ? "no such folder"
                                               : "no run here or below; a run's folder holds config.ini and isv.csv");
    }
    return STATUS_OK;
}

static bool same_but_for_seed(const Settings *a, const Settings *b) {
    for (int key = 0; (key = settings_difference(a, b, SCOPE_ALL, key)) >= 0; key++)
        if (strncmp(settings_key_name(key), "run.", 4) != 0) return false;
    return a->run.epochs == b->run.epochs;
}

static SeedGroup group_from(const Runs *runs, int first) {
    SeedGroup group = {runs->traces + first, 1};
    while (first + group.count < runs->count &&
           same_but_for_seed(&group.traces->settings, &group.traces[group.count].settings))
        group.count++;
    return group;
}

static int show_json(const Runs *runs, int slot, Error *error) {
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-isv");
    json_integer(&json, "format_version", 1);
    json_begin_array(&json, "runs");
    for (int run = 0; run < runs->count; run++) trace_json(&runs->traces[run], slot, &json);
    json_end(&json);
    json_end(&json);
    int status = text_check(&text, error);
    if (!status) fputs(text.data, stdout);
    text_free(&text);
    return status;
}

static int show_tables(const Runs *runs, int slot, Error *error) {
    for (int first = 0; first < runs->count;) {
        SeedGroup group = group_from(runs, first);
        int printed = 0;
        if (first) fputs("\n", stdout);
        print_heading(group, stdout);
        TRY(slot < 0 ? print_overview(group, stdout, error) : print_slot(group, slot, false, &printed, stdout, error));
        print_flags(group, slot, stdout);
        first += group.count;
    }
    return STATUS_OK;
}

static int check(const Runs *runs, int slot, Error *error) {
    if (slot >= 0 && slot_info(slot).cadence == MIRRORED) slot--;
    for (const Trace *trace = runs->traces; trace < runs->traces + runs->count; trace++) {
        if (!trace->count) return FAIL(error, "%s: no epoch has ended, so nothing was observed", trace->folder);
        for (const SlotFlag *flag = trace->flags; flag < trace->flags + trace->flag_count; flag++)
            if (flag->kind == FLAG_NEVER_OBSERVED && (slot < 0 || slot == flag->slot))
                return FAIL(error, "%s: %s was never observed", trace->folder, slot_info(flag->slot).name);
    }
    return STATUS_OK;
}

typedef struct {
    const Arguments *arguments;
    int slot;
    int64_t shown; // epochs over all runs at the last showing; -1 before the first
    int rows;      // of a followed slot
    bool over;
} Watch;

static int show(Watch *watch, const Runs *runs, Error *error) {
    const Arguments *arguments = watch->arguments;
    int64_t epochs = 0;
    watch->over = !runs->awaited;
    for (int run = 0; run < runs->count; run++) {
        epochs += runs->traces[run].count;
        watch->over &= runs->traces[run].finished;
    }
    watch->over |= !arguments->follow;
    if (!runs->count || (epochs == watch->shown && !watch->over)) return STATUS_OK;
    bool again = watch->shown >= 0;
    watch->shown = epochs;
    if (arguments->json) return show_json(runs, watch->slot, error);

    // One slot of one group grows by a row an epoch. Anything else is drawn afresh.
    SeedGroup group = group_from(runs, 0);
    if (arguments->follow && watch->slot >= 0 && group.count == runs->count && !runs->awaited) {
        TRY(print_slot(group, watch->slot, true, &watch->rows, stdout, error));
        if (watch->over) print_flags(group, watch->slot, stdout);
        return STATUS_OK;
    }
    if (again) fputs(system_is_terminal(stdout) ? "\033[H\033[2J" : "\n", stdout);
    return show_tables(runs, watch->slot, error);
}

static int find_slot(const char *typed, int *slot, Error *error) {
    char name[128];
    snprintf(name, sizeof name, "isv.%s", typed);
    int key = 0;
    if (!settings_key_find(name, &key, error)) {
        *slot = isv_find(strchr(settings_key_name(key), '.') + 1);
        return STATUS_OK;
    }
    Text names = {0};
    for (int other = 0; other < ISV_COUNT; other++)
        text_printf(&names, "%s%s (%d)", other ? ", " : "", slot_info(other).name, slot_info(other).id);
    error_set(error, "there is no slot %.100s; there are %s", typed, names.data ? names.data : "others");
    text_free(&names);
    return STATUS_BAD_INPUT;
}

int command_isv(const Arguments *arguments, Error *error) {
    Watch watch = {.arguments = arguments, .slot = -1, .shown = -1};
    if (arguments->slot) TRY(find_slot(arguments->slot, &watch.slot, error));
    for (double start = system_seconds();;) {
        Runs runs = {0};
        double began = system_seconds();
        int status = read_runs(arguments->operands, arguments->follow && began - start < START_SECONDS, &runs, error);
        if (!status) status = show(&watch, &runs, error);
        if (!status && watch.over && arguments->check) status = check(&runs, watch.slot, error);
        runs_free(&runs);
        if (fflush(stdout) || status || watch.over) return status;
        // A large sweep takes a while to read, and watching it should leave the machine to the runs.
        system_sleep(POLL_SECONDS + 10 * (system_seconds() - began));
    }
}
