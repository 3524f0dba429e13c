// The one path from an older checkpoint to today's arrays. A step is never edited once its version is released.
//
// Three things need no step: settings carry a format of their own, and slots and traces are imported by name.
#include "trainer/stored/stored.h"

#include "base/text/text.h"
#include "checkpoints/checkpoint.h"
#include "env/bars/bars.h"
#include "isv/learner.h"
#include "kernels/net/net.h"
#include "trainer/settings/settings.h"
#include "trainer/stored/act_state.h"
#include "trainer/stored/replay.h"
#include "trainer/stored/rung_state.h"

#include <stdlib.h>

static int add_zeros(ArrayList *arrays, const char *name, int64_t count, Error *error) {
    return arrays_add(arrays, NULL, name, vector_of(ARRAY_F64, count), NULL, error);
}

// Version 1 took its rates straight from the settings, and penalised no input: what a run's first orders say.
static int add_orders(ArrayList *arrays, Error *error) {
    const Array *text = arrays_find(arrays, "policy", "settings");
    if (!text || text->shape.type != ARRAY_TEXT) return REFUSE(error, "the text policy/settings is missing");
    Settings settings;
    settings_default(&settings);
    TRY(settings_read_text(&settings, text->data, array_bytes(text->shape), "policy/settings", error));
    const IsvSettings isv = {.learner = {.learning_rate = settings.train.learning_rate, .tau = settings.train.tau}};
    const Orders orders[2] = {first_orders(&isv), first_orders(&isv)};
    return arrays_add(arrays, "state", "orders", matrix_of(ARRAY_F32, 2, ORDERS_FLOATS), orders, error);
}

// Zeros say that no input has been measured.
static int add_input_squares(ArrayList *arrays, Error *error) {
    const Array *encoder = arrays_find(arrays, "weights", "encoder.w");
    if (!encoder || encoder->shape.rank != 2) return REFUSE(error, "the matrix weights/encoder.w is missing");
    int64_t parts = encoder->shape.extent[1] / SQUARED_TOGETHER, columns = round_up(encoder->shape.extent[0], 64);
    return arrays_add(arrays, "state", "input_squares", matrix_of(ARRAY_F32, 2 * parts, columns), NULL, error);
}

static int from_version_1(const char *kind, ArrayList *arrays, Error *error) {
    if (!strcmp(kind, "last")) {
        TRY(add_orders(arrays, error));
        TRY(add_input_squares(arrays, error));
        TRY(add_zeros(arrays, "state/champion", 2, error));
    }
    if (!strcmp(kind, "act-state")) TRY(add_zeros(arrays, "features/volatility", 2, error));
    return STATUS_OK;
}

static bool is_newer_than_version_2(const char *header, int length) {
    static const char ADDED_KEYS[] =
        "market.benchmark, market.financing, market.cash_rate, market.cash_rate_column, market.funding_interval, "
        "data.encoding, data.memory, data.signal, data.survivorship_free, data.universe_column, risk.hedge, "
        "risk.max_weight, risk.rebalance, run.seed_ledgers, train.policy";
    char name[128];
    int key = 0;
    Error unused;
    snprintf(name, sizeof name, "%s%.*s", memchr(header, '.', (size_t)length) ? "" : "market.", length, header);
    return !settings_key_find(name, &key, &unused) && names_find(ADDED_KEYS, settings_key_name(key)) >= 0;
}

// Version 2 took any header of the instruments' table that it did not know for a label. Those that have since become
// keys are marked, so that they stay labels.
static int mark_labels(Array *table, Error *error) {
    Text marked = {0};
    const char *at = table->data;
    while (*at && *at != '\n') {
        size_t length = strcspn(at, "\t\n");
        if (is_newer_than_version_2(at, (int)length)) text_add(&marked, "label:");
        length += at[length] == '\t';
        text_append(&marked, at, length);
        at += length;
    }
    text_add(&marked, at);
    int status = text_check(&marked, error);
    if (status) {
        text_free(&marked);
        return status;
    }
    free(table->data);
    table->data = marked.data;
    table->shape = vector_of(ARRAY_TEXT, (int64_t)marked.length);
    return STATUS_OK;
}

static int from_version_2(const char *kind, ArrayList *arrays, Error *error) {
    for (Array *array = arrays->items; array < arrays->items + arrays->count; array++)
        if (!strcmp(array->name, "policy/instruments") && array->shape.type == ARRAY_TEXT)
            TRY(mark_labels(array, error));
    return strcmp(kind, "act-state") ? STATUS_OK : act_state_from_version_2(arrays, error);
}

// Each leads to the version after its own.
static int (*const STEPS[])(const char *kind, ArrayList *arrays,
                            Error *error) = {[1] = from_version_1, [2] = from_version_2};
_Static_assert(COUNT_OF(STEPS) == CHECKPOINT_VERSION, "a new version needs a step from the one before");

int stored_read(const char *path, const char *kind, ArrayList *arrays, Error *error) {
    CheckpointLabels labels;
    TRY(checkpoint_peek(path, kind, "", arrays, &labels, error));
    int status = STATUS_OK;
    for (int version = labels.version; version < CHECKPOINT_VERSION && !status; version++)
        status = STEPS[version](labels.kind, arrays, error);
    if (!status && kind && arrays_find(arrays, NULL, PACKED_REPLAY)) status = replay_unpack(arrays, error);
    if (!status && arrays_find(arrays, NULL, PACKED_RUNGS)) status = rung_state_unpack(arrays, error);
    if (status) {
        error_prefix(error, "%s", path);
        arrays_free(arrays);
    }
    return status;
}

static bool is_of_replay(const Array *array) { return !strncmp(array->name, "replay/", strlen("replay/")); }

// A run has a replay ring or a ladder, and never both.
int stored_write(const char *path, const char *kind, const ArrayList *arrays, Error *error) {
    bool ladder = arrays_find(arrays, "target/2", "encoder.w");
    if (!ladder && !arrays_find(arrays, "replay", "bar")) return checkpoint_write(path, kind, arrays, error);
    ArrayList borrowed = {.items = calloc((size_t)arrays->count + 1, sizeof(Array))};
    if (!borrowed.items) return FAIL(error, "cannot write %s: out of memory", path);
    Array *packed = &borrowed.items[borrowed.count++];
    for (const Array *array = arrays->items; array < arrays->items + arrays->count; array++)
        if (!(ladder ? rung_state_takes : is_of_replay)(array)) borrowed.items[borrowed.count++] = *array;
    int status = (ladder ? rung_state_pack : replay_pack)(arrays, packed, error);
    if (status) error_prefix(error, "cannot write %s", path);
    if (!status) status = checkpoint_write(path, kind, &borrowed, error);
    free(packed->data);
    free(borrowed.items);
    return status;
}
