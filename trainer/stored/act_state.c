#include "trainer/stored/act_state.h"

#include <stdio.h>
#include <stdlib.h>

enum { OLD_BAR_CELLS = 10, NEW_BAR_CELLS = 6, QUEUED_BARS = 42, NEW_HOLDING_COLUMNS = 12, OLD_FORCED_REASONS = 5 };

// Zeros, of the shape of an array that version 2 has beside them.
static const struct {
    const char *beside, *name;
    ArrayType type;
} ADDED[] = {
    {"latest/spread", "latest/cash_rate", ARRAY_F64},
    {"latest/spread", "latest/ends", ARRAY_I32},
    {"broker/units", "broker/split", ARRAY_F64},
    {"broker/units", "broker/dividend", ARRAY_F64},
    {"answer/time", "progress/closed", ARRAY_I64},
    {"feed/fed", "feed/weekdays_since", ARRAY_I64},
    {"feed/fed", "feed/split", ARRAY_F64},
    {"feed/fed", "feed/dividend", ARRAY_F64},
    {"feed/fed", "feed/factor", ARRAY_F64},
    {"feed/fed", "feed/worthless", ARRAY_I64},
    {"feed/fed", "feed/signal_from", ARRAY_I64},
    {"resampler/bar", "history/bar", ARRAY_F64},
    {"resampler/bar", "history/figures", ARRAY_F64}, // which has as many cells as a bar
    {"broker/real", "broker/highest", ARRAY_F64},
    {"broker/real", "broker/halted", ARRAY_I64},
    {"broker/real", "broker/drift", ARRAY_F64},
    {"broker/real", "progress/dividend_evidence", ARRAY_F64},
    {"portfolio/halted", "portfolio/cash_rate", ARRAY_F64},
    {"portfolio/halted", "portfolio/interest", ARRAY_F64},
    {"portfolio/halted", "portfolio/variance.squares", ARRAY_F64},
    {"portfolio/halted", "portfolio/variance.seconds", ARRAY_F64},
    {"portfolio/halted", "portfolio/probing", ARRAY_I64},
    {"portfolio/halted", "portfolio/probed", ARRAY_I64},
};

static bool is_named(const Array *array, const char *ending, ArrayType type) {
    size_t length = strlen(array->name), tail = strlen(ending);
    return array->shape.type == type && length >= tail && !strcmp(array->name + length - tail, ending);
}

static int64_t *row_length(Array *array) { return &array->shape.extent[array->shape.rank == 2]; }

// Each row begins with `parts` parts of `width` numbers. Puts `added` zeros after the first `at` of each.
static int widen(Array *array, int64_t parts, int64_t width, int64_t at, int64_t added, Error *error) {
    int64_t old = *row_length(array), rows = array->shape.rank == 2 ? array->shape.extent[0] : 1;
    if (at > width || parts * width > old) return REFUSE(error, "the array %s is too short", array->name);
    double *wide = calloc((size_t)(rows * (old + parts * added) + 1), sizeof *wide), *to = wide;
    if (!wide) return FAIL(error, "out of memory for %s", array->name);
    for (int64_t i = 0; i < rows * old; i++) {
        *to++ = ((const double *)array->data)[i];
        if (i % old < parts * width && i % old % width == at - 1) to += added;
    }
    free(array->data);
    array->data = wide;
    *row_length(array) += parts * added;
    return STATUS_OK;
}

static int change(Array *array, Error *error) {
    int64_t length = *row_length(array);
    if (is_named(array, "answer/reason", ARRAY_I64)) {
        int64_t *reasons = array->data;
        for (size_t i = 0; i < array_bytes(array->shape) / sizeof *reasons; i++)
            if (reasons[i] >= OLD_FORCED_REASONS && reasons[i] < INT64_MAX) reasons[i]++;
    }
    if (is_named(array, "feed/cells", ARRAY_F64)) { // the queued bars with the user's columns, and those twice more
        int64_t columns = (length - (int64_t)QUEUED_BARS * OLD_BAR_CELLS) / (QUEUED_BARS + 2);
        return widen(array, QUEUED_BARS, OLD_BAR_CELLS + columns, OLD_BAR_CELLS, NEW_BAR_CELLS, error);
    }
    if (is_named(array, "resampler/bar", ARRAY_F64)) return widen(array, 1, length, length, NEW_BAR_CELLS, error);
    if (is_named(array, "portfolio/holdings", ARRAY_F64))
        return widen(array, 1, length, length, NEW_HOLDING_COLUMNS, error);
    return STATUS_OK;
}

int act_state_from_version_2(ArrayList *arrays, Error *error) {
    for (int i = 0, count = arrays->count; i < count; i++) {
        TRY(change(&arrays->items[i], error));
        const Array old = arrays->items[i];
        for (int k = 0; k < COUNT_OF(ADDED); k++) {
            if (!is_named(&old, ADDED[k].beside, old.shape.type)) continue;
            char name[sizeof old.name + 32];
            snprintf(name, sizeof name, "%.*s%s", (int)(strlen(old.name) - strlen(ADDED[k].beside)), old.name,
                     ADDED[k].name);
            ArrayShape shape = old.shape;
            shape.type = ADDED[k].type;
            TRY(arrays_add(arrays, NULL, name, shape, NULL, error));
        }
    }
    return arrays_add(arrays, "journal", "at", scalar_of(ARRAY_I64), NULL, error);
}
