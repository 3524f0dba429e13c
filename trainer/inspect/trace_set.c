#include "trainer/inspect/trace_set.h"

#include "trainer/sweep/experiment/manifest.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 16 };

void trace_set_free(TraceSet *set) {
    for (int run = 0; run < set->count; run++) trace_free(&set->traces[run]);
    free(set->traces);
}

static int add_run(TraceSet *set, const char *folder, Error *error) {
    if (set->count == set->capacity) {
        set->capacity = 2 * set->capacity + 1;
        Trace *grown = realloc(set->traces, (size_t)set->capacity * sizeof *grown);
        if (!grown) return FAIL(error, "out of memory");
        set->traces = grown;
    }
    Trace *trace = &set->traces[set->count++];
    TRY(trace_read(trace, folder, error));
    trace_find_flags(trace);
    return STATUS_OK;
}

static int find_runs(const char *folder, void *context, Error *error) {
    TraceSet *set = context;
    if (folder_holds(folder, CONFIG_FILE) && folder_holds(folder, ISV_FILE)) return add_run(set, folder, error);
    if (set->depth == DEEPEST) return STATUS_OK;
    Manifest manifest;
    Error unused;
    int64_t before = set->count, planned = manifest_read(&manifest, folder, &unused) ? 0 : manifest.run_count;
    manifest_free(&manifest);
    set->depth++;
    TRY(system_each_folder(folder, find_runs, set, error));
    set->depth--;
    set->awaited += (int)most(planned - (set->count - before), 0);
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

int trace_set_read(TraceSet *set, const char *const *folders, int count, bool patient, Error *error) {
    for (int i = 0; i < count; i++) {
        const char *folder = folders[i];
        int before = set->count;
        PathKind kind = system_path_kind(folder);
        if (kind == PATH_FILE) return REFUSE(error, "%s is a file; give a run's folder or a sweep's", folder);
        if (kind == PATH_FOLDER) TRY(find_runs(folder, set, error));
        if (set->count > before)
            qsort(set->traces + before, (size_t)(set->count - before), sizeof(Trace), by_folder);
        else if (patient)
            set->awaited++;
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

SeedGroup group_from(const TraceSet *set, int first) {
    SeedGroup group = {set->traces + first, 1};
    while (first + group.count < set->count &&
           same_but_for_seed(&group.traces->settings, &group.traces[group.count].settings))
        group.count++;
    return group;
}

int trace_set_check(const TraceSet *set, int slot, Error *error) {
    slot = flagged_slot(slot);
    for (const Trace *trace = set->traces; trace < set->traces + set->count; trace++) {
        if (!trace->count && settings_have_networks(&trace->settings))
            return FAIL(error, "%s: no epoch has ended, so nothing was observed", trace->folder);
        for (const SlotFlag *flag = trace->flags; flag < trace->flags + trace->flag_count; flag++)
            if (flag->kind == FLAG_NEVER_OBSERVED && (slot < 0 || slot == flag->slot))
                return FAIL(error, "%s: %s was never observed", trace->folder, slot_info(flag->slot).name);
    }
    return STATUS_OK;
}

int slot_find(const char *typed, int *slot, Error *error) {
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
