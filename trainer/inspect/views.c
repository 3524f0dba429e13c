// Traces as tables and as JSON. Across seeds, a line shows the median.
#include "trainer/inspect/views.h"

#include "env/study/study.h"
#include "trainer/run/folder/slot_words.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SPARK_WIDTH = 32, SEEDS_NAMED = 8 };

typedef struct {
    double least, greatest;
} Extremes;

static Extremes span_with(Extremes span, const Trace *trace, int slot) {
    for (int epoch = 0; epoch < trace->count; epoch++) {
        double value = trace->epochs[epoch].slot[slot].value;
        span = (Extremes){min_of(span.least, value), max_of(span.greatest, value)};
    }
    return span;
}

// Over the runs that have reached `epoch`, of which there must be one. `sorted` has room for the group, and is left
// holding their `*count` figures.
static double median(SeedGroup group, int epoch, int slot, size_t part, double *sorted, int *count) {
    *count = 0;
    for (const Trace *trace = group.traces; trace < group.traces + group.count; trace++)
        if (epoch < trace->count)
            memcpy(&sorted[(*count)++], (const char *)&trace->epochs[epoch].slot[slot] + part, sizeof *sorted);
    qsort(sorted, (size_t)*count, sizeof *sorted, ascending_doubles);
    return (sorted[(*count - 1) / 2] + sorted[*count / 2]) / 2;
}

static double median_of(SeedGroup group, int epoch, int slot, size_t part, double *scratch) {
    int count = 0;
    return median(group, epoch, slot, part, scratch, &count);
}

static int longest(SeedGroup group) {
    int64_t epochs = 0;
    for (int run = 0; run < group.count; run++) epochs = most(epochs, group.traces[run].count);
    return (int)epochs;
}

static void view_heading(SeedGroup group, Text *out) {
    const Trace *first = group.traces;
    int finished = 0;
    size_t shared = strlen(first->folder);
    for (const Trace *trace = first; trace < first + group.count; trace++) {
        finished += trace->finished;
        while (strncmp(trace->folder, first->folder, shared) != 0) shared--;
    }
    if (!settings_have_networks(&first->settings)) {
        text_printf(out, "%s: the policy %s trains no network, so no slot steers it\n", first->folder,
                    settings_policy_name(&first->settings));
        return;
    }
    if (group.count == 1) {
        text_printf(out, "%s: %d of %" PRId64 " epochs%s\n", first->folder, first->count, first->settings.run.epochs,
                    finished ? "" : ", not finished");
        return;
    }
    while (shared && first->folder[shared - 1] != '/') shared--;
    text_printf(out, "%.*s*: medians of %d runs, %d finished; %d of %" PRId64 " epochs\n", (int)shared, first->folder,
                group.count, finished, longest(group), first->settings.run.epochs);
}

static void view_sparkline(SeedGroup group, int slot, double *scratch, Text *out) {
    static const char *const BLOCKS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int epochs = longest(group), width = (int)least(epochs, SPARK_WIDTH);
    double heights[SPARK_WIDTH] = {0}, low = INFINITY, high = -INFINITY;
    for (int cell = 0; cell < width; cell++) {
        int begin = cell * epochs / width, end = (cell + 1) * epochs / width;
        for (int epoch = begin; epoch < end; epoch++) // a running mean, so that a constant stays one to the bit
            heights[cell] += (median_of(group, epoch, slot, offsetof(SlotReading, value), scratch) - heights[cell]) /
                             (epoch - begin + 1);
        low = min_of(low, heights[cell]);
        high = max_of(high, heights[cell]);
    }
    for (int cell = 0; cell < width; cell++) {
        double share = (heights[cell] - low) / (high - low);
        text_add(out, BLOCKS[share > 0 ? (int)(min_of(share, 1) * (COUNT_OF(BLOCKS) - 1) + 0.5) : 0]);
    }
}

static void view_meaning(SeedGroup group, int slot, Text *out) {
    bool older = group.traces->count && !group.traces->traced[slot];
    text_printf(out, "%s: %s%s\n", slot_info(slot).name, slot_meaning(slot),
                older ? ". The release that made this run had no such slot" : "");
}

static void view_row(SeedGroup group, int slot, double *scratch, Text *out) {
    Extremes span = {INFINITY, -INFINITY};
    for (int run = 0; run < group.count; run++) span = span_with(span, &group.traces[run], slot);
    double first = median_of(group, 0, slot, offsetof(SlotReading, value), scratch);
    double last = median_of(group, longest(group) - 1, slot, offsetof(SlotReading, value), scratch);
    text_printf(out, "%3d  %-16s %10.4g %10.4g %10.4g %10.4g  ", slot_info(slot).id, slot_info(slot).name, first, last,
                span.least, span.greatest);
    view_sparkline(group, slot, scratch, out);
    text_add(out, "\n");
}

static int view_overview(SeedGroup group, Text *out, Error *error) {
    if (!longest(group)) return STATUS_OK;
    double *scratch = malloc((size_t)group.count * sizeof *scratch);
    if (!scratch) return FAIL(error, "out of memory");
    text_printf(out, " id  %-16s %10s %10s %10s %10s  by epoch\n", "slot", "first", "last", "least", "greatest");
    const Trace *trace = group.traces;
    for (int slot = 0; slot < ISV_COUNT; slot++)
        if (trace->traced[slot] && slot_steers(&trace->settings, slot)) view_row(group, slot, scratch, out);
    for (int slot = 0, shown = 0; slot < ISV_COUNT; slot++) {
        if (!trace->traced[slot] || slot_steers(&trace->settings, slot)) continue;
        if (!shown++) text_add(out, "These steer none of this run's decisions:\n");
        view_row(group, slot, scratch, out);
    }
    free(scratch);
    for (int slot = 0; slot < ISV_COUNT; slot++)
        if (is_learners(slot) && group.traces->traced[slot]) view_meaning(group, slot, out);
    return STATUS_OK;
}

int view_slot(SeedGroup group, int slot, bool complete, int *shown, Text *out, Error *error) {
    int64_t epochs = longest(group);
    for (int run = 0; complete && run < group.count; run++)
        if (!group.traces[run].finished) epochs = least(epochs, group.traces[run].count);
    double *scratch = malloc((size_t)group.count * sizeof *scratch);
    if (!scratch) return FAIL(error, "out of memory");
    if (epochs && !*shown) {
        text_printf(out, "%5s %16s %12s %10s %12s", "epoch", slot_info(slot).name, "target", "alpha", "observations");
        text_add(out, group.count > 1 ? "        least     greatest\n" : "\n");
    }
    for (; *shown < epochs; ++*shown) {
        double target = median_of(group, *shown, slot, offsetof(SlotReading, target), scratch);
        double alpha = median_of(group, *shown, slot, offsetof(SlotReading, alpha), scratch);
        double n = median_of(group, *shown, slot, offsetof(SlotReading, n), scratch);
        int count = 0;
        text_printf(out, "%5d %16.6g ", *shown + 1,
                    median(group, *shown, slot, offsetof(SlotReading, value), scratch, &count));
        if (n > 0)
            text_printf(out, "%12.6g %10.4g %12.10g", target, alpha, n);
        else
            text_printf(out, "%12s %10s %12d", "-", "-", 0);
        if (group.count > 1) text_printf(out, " %12.6g %12.6g", scratch[0], scratch[count - 1]);
        text_add(out, "\n");
    }
    free(scratch);
    return STATUS_OK;
}

static const SlotFlag *flag_of(const Trace *trace, int slot, FlagKind kind) {
    for (const SlotFlag *flag = trace->flags; flag < trace->flags + trace->flag_count; flag++)
        if (flag->slot == slot && flag->kind == kind) return flag;
    return NULL;
}

// Once for the group, in the words of the first run that has it.
static void view_flag(SeedGroup group, int slot, FlagKind kind, Text *out) {
    const SlotFlag *first = NULL;
    int count = 0;
    Text seeds = {0};
    for (const Trace *trace = group.traces; trace < group.traces + group.count; trace++) {
        if (!flag_of(trace, slot, kind)) continue;
        if (!first) first = flag_of(trace, slot, kind);
        if (count < SEEDS_NAMED) text_printf(&seeds, "%s%" PRId64, count ? ", " : "", trace->settings.run.seed);
        if (count++ == SEEDS_NAMED) text_add(&seeds, ", ...");
    }
    if (first) {
        text_printf(out, "%s: %s", flag_warns(kind) ? "warning" : "note", slot_info(slot).name);
        if (group.count > 1 && count == group.count) text_printf(out, " (all %d runs)", count);
        if (count < group.count && seeds.data)
            text_printf(out, " (%d of %d runs: seed%s %s)", count, group.count, count > 1 ? "s" : "", seeds.data);
        text_printf(out, ": %s\n", first->text);
    }
    text_free(&seeds);
}

void view_flags(SeedGroup group, int slot, Text *out) {
    slot = flagged_slot(slot);
    for (int kind = 0; kind < FLAG_KINDS; kind++)
        for (int other = 0; other < ISV_COUNT; other++)
            if (slot < 0 || slot == other) view_flag(group, other, (FlagKind)kind, out);
}

int view_flags_of_run(const char *folder, Text *out, Error *error) {
    TraceSet set = {0};
    int status = trace_set_read(&set, &folder, 1, false, error);
    if (!status) view_flags(group_from(&set, 0), -1, out);
    trace_set_free(&set);
    return status;
}

int view_tables(const TraceSet *set, int slot, Text *out, Error *error) {
    for (int first = 0; first < set->count;) {
        SeedGroup group = group_from(set, first);
        int shown = 0;
        if (first) text_add(out, "\n");
        view_heading(group, out);
        TRY(slot < 0 ? view_overview(group, out, error) : view_slot(group, slot, false, &shown, out, error));
        if (slot >= 0) view_meaning(group, slot, out);
        view_flags(group, slot, out);
        first += group.count;
    }
    return STATUS_OK;
}

static void slot_json(const Trace *trace, int slot, bool by_epoch, Json *json) {
    SlotReading none = {NAN, NAN, NAN, 0}, last = trace->count ? trace->epochs[trace->count - 1].slot[slot] : none;
    Extremes span = span_with((Extremes){INFINITY, -INFINITY}, trace, slot);
    json_begin_object(json, slot_info(slot).name);
    json_integer(json, "id", slot_info(slot).id);
    json_number(json, "first", trace->count ? trace->epochs[0].slot[slot].value : NAN);
    json_number(json, "last", last.value);
    json_number(json, "least", span.least);
    json_number(json, "greatest", span.greatest);
    json_number(json, "observations", last.n);
    json_flag(json, "steers", slot_steers(&trace->settings, slot));
    json_flag(json, "pinned", trace->isv.pinned[slot]);
    if (by_epoch) {
        json_begin_array(json, "epochs");
        for (int epoch = 0; epoch < trace->count; epoch++) {
            SlotReading reading = trace->epochs[epoch].slot[slot];
            json_begin_object(json, NULL);
            json_integer(json, "epoch", epoch + 1);
            json_number(json, "value", reading.value);
            json_number(json, "target", reading.n > 0 ? reading.target : NAN);
            json_number(json, "alpha", reading.n > 0 ? reading.alpha : NAN);
            json_number(json, "observations", reading.n);
            json_end(json);
        }
        json_end(json);
    }
    json_end(json);
}

static void trace_json(const Trace *trace, int slot, Json *json) {
    json_begin_object(json, NULL);
    json_string(json, "folder", trace->folder);
    json_integer(json, "seed", trace->settings.run.seed);
    json_integer(json, "epochs", trace->count);
    json_flag(json, "finished", trace->finished);
    json_begin_object(json, "slots");
    for (int other = 0; other < ISV_COUNT; other++)
        if (slot < 0 ? trace->traced[other] || !trace->count : slot == other) slot_json(trace, other, slot >= 0, json);
    json_end(json);
    json_begin_array(json, "flags");
    for (const SlotFlag *flag = trace->flags; flag < trace->flags + trace->flag_count; flag++) {
        if (slot >= 0 && flag->slot != flagged_slot(slot)) continue;
        json_begin_object(json, NULL);
        json_string(json, "slot", slot_info(flag->slot).name);
        json_string(json, "level", flag_warns(flag->kind) ? "warning" : "note");
        json_string(json, "kind", flag_name(flag->kind));
        json_string(json, "message", flag->text);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

void view_json(const TraceSet *set, int slot, Text *out) {
    Json json = {.text = out};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-isv");
    json_integer(&json, "format_version", 1);
    slots_json(&json);
    json_begin_array(&json, "runs");
    for (int run = 0; run < set->count; run++) trace_json(&set->traces[run], slot, &json);
    json_end(&json);
    json_end(&json);
}
