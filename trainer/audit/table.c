// The audit's comparisons, and its table.
#include "trainer/audit/audit.h"

Placement oracle_placement(void) {
    Placement placement;
    Error error;
    engine_place(&placement, "cpu", PRECISION_FP32, 0, (NetShape){0}, &error); // which cannot fail
    return placement;
}

void worst_note(Worst *worst, double figure, const char *where) {
    if (figure <= worst->figure || worst->figure != worst->figure) return;
    worst->figure = figure;
    snprintf(worst->where, sizeof worst->where, "%s", where);
}

void table_add(AuditTable *table, const char *check, const Worst *worst, double bound) {
    bool passes = worst->figure <= bound;
    *(passes ? &table->passed : &table->failed) += 1;
    char found[NOTE_BYTES] = "every bit";
    if (bound > 0)
        snprintf(found, sizeof found, "%.2e, at most %.0e (%s)", worst->figure, bound, worst->where);
    else if (!passes)
        snprintf(found, sizeof found, "%.0f words differ (%s)", worst->figure, worst->where);
    tell(table->listener, TOLD_RESULT, "%-4s  %-11s %-13s %-22s %s", passes ? "ok" : "FAIL", table->trial, table->path,
         check, found);
}

double relative_error(const float *got, const float *wanted, int64_t count) {
    double apart = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        double difference = (double)got[i] - wanted[i];
        apart += difference * difference;
        size += (double)wanted[i] * wanted[i];
    }
    return sqrt(size == 0 ? apart : apart / size);
}

int64_t differing_words(const void *a, const void *b, size_t bytes) {
    int64_t count = 0;
    if (!memcmp(a, b, bytes)) return 0;
    for (size_t at = 0; at < bytes; at += 4)
        count += memcmp((const char *)a + at, (const char *)b + at, bytes - at < 4 ? bytes - at : 4) != 0;
    return count;
}

void compare_states(const ArrayList *a, const ArrayList *b, const char *prefix, Worst *worst) {
    int compared = 0;
    for (const Array *array = a->items; array < a->items + a->count; array++) {
        if (strncmp(array->name, prefix, strlen(prefix)) != 0) continue;
        const Array *other = arrays_find(b, NULL, array->name);
        size_t bytes = array_bytes(array->shape);
        bool alike = other && array_bytes(other->shape) == bytes;
        worst_note(worst, alike ? (double)differing_words(array->data, other->data, bytes) : NAN, array->name);
        compared++;
    }
    if (!compared) worst_note(worst, NAN, "nothing to compare");
    if (a->count != b->count) worst_note(worst, NAN, "the count of arrays");
}
