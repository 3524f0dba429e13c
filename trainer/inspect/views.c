// Traces as tables and as JSON. Across seeds, a line shows the median.
#include "kernels/maths/maths.h"
#include "trainer/inspect/trace.h"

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

static int ascending(const void *a, const void *b) { return sign_of(*(const double *)a - *(const double *)b); }

// Over the runs that have reached `epoch`, of which there must be one. `sorted` has room for the group, and is left
// holding their `*count` figures.
static double median(SeedGroup group, int epoch, int slot, size_t part, double *sorted, int *count) {
    *count = 0;
    for (const Trace *trace = group.traces; trace < group.traces + group.count; trace++)
        if (epoch < trace->count)
            memcpy(&sorted[(*count)++], (const char *)&trace->epochs[epoch].slot[slot] + part, sizeof *sorted);
    qsort(sorted, (size_t)*count, sizeof *sorted, ascending);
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

void print_heading(SeedGroup group, FILE *out) {
    const Trace *first = group.traces;
    int finished = 0;
    size_t shared = strlen(first->folder);
    for (const Trace *trace = first; trace < first + group.count; trace++) {
        finished += trace->finished;
        while (strncmp(trace->folder, first->folder, shared) != 0) shared--;
    }
    if (group.count == 1) {
        fprintf(out, "%s: %d of %" PRId64 " epochs%s\n", first->folder, first->count, first->settings.run.epochs,
                finished ? "" : ", not finished");
        return;
    }
    while (shared && first->folder[shared - 1] != '/') shared--;
    fprintf(out, "%.*s*: medians of %d runs, %d finished; %d of %" PRId64 " epochs\n", (int)shared, first->folder,
            group.count, finished, longest(group), first->settings.run.epochs);
}

static void print_sparkline(SeedGroup group, int slot, double *scratch, FILE *out) {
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
        fputs(BLOCKS[share > 0 ? (int)(min_of(share, 1) * (COUNT_OF(BLOCKS) - 1) + 0.5) : 0], out);
    }
}

int print_overview(SeedGroup group, FILE *out, Error *error) {
    if (!longest(group)) return STATUS_OK;
    double *scratch = malloc((size_t)group.count * sizeof *scratch);
    if (!scratch) return FAIL(error, "out of memory");
    fprintf(out, " id  %-16s %10s %10s %10s %10s  by epoch\n", "slot", "first", "last", "least", "greatest");
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        Extremes span = {INFINITY, -INFINITY};
        for (int run = 0; run < group.count; run++) span = span_with(span, &group.traces[run], slot);
        double first = median_of(group, 0, slot, offsetof(SlotReading, value), scratch);
        double last = median_of(group, longest(group) - 1, slot, offsetof(SlotReading, value), scratch);
        fprintf(out, "%3d  %-16s %10.4g %10.4g %10.4g %10.4g  ", slot_info(slot).id, slot_info(slot).name, first, last,
                span.least, span.greatest);
        print_sparkline(group, slot, scratch, out);
        fputs("\n", out);
    }
    free(scratch);
    return STATUS_OK;
}

int print_slot(SeedGroup group, int slot, bool whole, int *printed, FILE *out, Error *error) {
    int64_t epochs = longest(group);
    for (int run = 0; whole && run < group.count; run++)
        if (!group.traces[run].finished) epochs = least(epochs, group.traces[run].count);
    double *scratch = malloc((size_t)group.count * sizeof *scratch);
    if (!scratch) return FAIL(error, "out of memory");
    if (epochs && !*printed) {
        fprintf(out, "%5s %16s %12s %10s %12s", "epoch", slot_info(slot).name, "target", "alpha", "observations");
        fputs(group.count > 1 ? "        least     greatest\n" : "\n", out);
    }
    for (; *printed < epochs; ++*printed) {
        double target = median_of(group, *printed, slot, offsetof(SlotReading, target), scratch);
        double alpha = median_of(group, *printed, slot, offsetof(SlotReading, alpha), scratch);
        double n = median_of(group, *printed, slot, offsetof(SlotReading, n), scratch);
        int count = 0;
        fprintf(out, "%5d %16.6g ", *printed + 1,
                median(group, *printed, slot, offsetof(SlotReading, value), scratch, &count));
        if (n > 0)
            fprintf(out, "%12.6g %10.4g %12.10g", target, alpha, n);
        else
            fprintf(out, "%12s %10s %12d", "-", "-", 0);
        if (group.count > 1) fprintf(out, " %12.6g %12.6g", scratch[0], scratch[count - 1]);
        fputs("\n", out);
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
static void print_flag(SeedGroup group, int slot, FlagKind kind, FILE *out) {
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
        fprintf(out, "%s: %s", flag_warns(kind) ? "warning" : "note", slot_info(slot).name);
        if (group.count > 1 && count == group.count) fprintf(out, " (all %d runs)", count);
        if (count < group.count && seeds.data)
            fprintf(out, " (%d of %d runs: seed%s %s)", count, group.count, count > 1 ? "s" : "", seeds.data);
        fprintf(out, ": %s\n", first->text);
    }
    text_free(&seeds);
}

void print_flags(SeedGroup group, int slot, FILE *out) {
    if (slot >= 0 && slot_info(slot).cadence == MIRRORED) slot--;
    for (int kind = 0; kind < FLAG_KINDS; kind++)
        for (int other = 0; other < ISV_COUNT; other++)
            if (slot < 0 || slot == other) print_flag(group, other, (FlagKind)kind, out);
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

void trace_json(const Trace *trace, int slot, Json *json) {
    json_begin_object(json, NULL);
    json_string(json, "folder", trace->folder);
    json_integer(json, "seed", trace->settings.run.seed);
    json_integer(json, "epochs", trace->count);
    json_flag(json, "finished", trace->finished);
    json_begin_object(json, "slots");
    for (int other = 0; other < ISV_COUNT; other++)
        if (slot < 0 || slot == other) slot_json(trace, other, slot >= 0, json);
    json_end(json);
    json_begin_array(json, "flags");
    for (const SlotFlag *flag = trace->flags; flag < trace->flags + trace->flag_count; flag++) {
        if (slot >= 0 && flag->slot != slot - (slot_info(slot).cadence == MIRRORED)) continue;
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
