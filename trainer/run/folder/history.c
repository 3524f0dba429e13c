#include "trainer/run/folder/history.h"

#include "base/system/system.h"
#include "base/text/text.h"
#include "kernels/maths/maths.h"
#include "trainer/run/folder/folder.h"

#include <stdlib.h>

enum {
    COLUMN_epoch,
    COLUMN_step,
#define X(name, meaning) COLUMN_##name,
    EPOCH_METRICS(X)
#undef X
        COLUMN_best_epoch,
    METRIC_COLUMNS
};

static const struct {
    const char *file, *array, *header;
} NAMES[TRACES] = {{METRICS_FILE, "metrics", "metrics_columns"}, {ISV_FILE, "isv", "isv_columns"}};

static int columns_of(TraceKind kind) { return kind == TRACE_METRICS ? METRIC_COLUMNS : 1 + isv_column_count(); }

static double *row_of(const History *history, TraceKind kind, int64_t epoch) {
    return history->rows[kind] + (epoch - 1) * columns_of(kind);
}

static void add_header(Text *text, TraceKind kind) {
#define X(name, meaning) #name ","
    text_add(text, kind == TRACE_METRICS ? "epoch,step," EPOCH_METRICS(X) "best_epoch" : "epoch");
#undef X
    for (int column = 0; kind == TRACE_ISV && column < isv_column_count(); column++) {
        char name[64];
        isv_column_name(column, name);
        text_printf(text, ",%s", name);
    }
}

static int reserve(History *history, int64_t epochs, Error *error) {
    if (epochs <= history->capacity) return STATUS_OK;
    int64_t capacity = epochs + epochs / 2 + 32;
    for (TraceKind kind = 0; kind < TRACES; kind++) {
        double *rows = realloc(history->rows[kind], (size_t)capacity * columns_of(kind) * sizeof *rows);
        if (!rows) return FAIL(error, "out of memory for the trace of %lld epochs", (long long)epochs);
        history->rows[kind] = rows;
    }
    history->capacity = capacity;
    return STATUS_OK;
}

// Processors differ in the bits of the NaNs that they make, and checkpoints must not.
static double portable(double value) { return isnan(value) ? (double)NAN : value; }

int history_add(History *history, const EpochRecord *record, Error *error) {
    TRY(reserve(history, history->epochs + 1, error));
    history->epochs++;
    double *metrics = row_of(history, TRACE_METRICS, history->epochs),
           *isv = row_of(history, TRACE_ISV, history->epochs);
    metrics[COLUMN_epoch] = isv[0] = (double)record->epoch;
    metrics[COLUMN_step] = (double)record->step;
#define X(name, meaning) metrics[COLUMN_##name] = portable(record->metrics.name);
    EPOCH_METRICS(X)
#undef X
    metrics[COLUMN_best_epoch] = (double)record->best_epoch;
    for (int column = 0; column < isv_column_count(); column++)
        isv[1 + column] = portable(isv_column_value(&record->isv, column));
    return STATUS_OK;
}

void history_free(History *history) {
    for (TraceKind kind = 0; kind < TRACES; kind++) free(history->rows[kind]);
    *history = (History){0};
}

EpochRecord history_standing(const History *history, int64_t epoch) {
    int64_t best_epoch = (int64_t)row_of(history, TRACE_METRICS, epoch)[COLUMN_best_epoch];
    const double *best = row_of(history, TRACE_METRICS, best_epoch);
    return (EpochRecord){.epoch = epoch,
                         .best_epoch = best_epoch,
                         .best_return = best[COLUMN_validation_return],
                         .best_t = best[COLUMN_validation_t]};
}

static int write_rows(const History *history, TraceKind kind, const char *folder, bool whole, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, NAMES[kind].file, error));
    Text text = {0};
    if (whole) {
        add_header(&text, kind);
        text_add(&text, "\n");
    }
    for (int64_t epoch = whole ? 1 : history->epochs; epoch <= history->epochs; epoch++) {
        const double *row = row_of(history, kind, epoch);
        for (int column = 0, columns = columns_of(kind); column < columns; column++) {
            text_csv_number(&text, row[column]);
            text_add(&text, column + 1 < columns ? "," : "\n");
        }
    }
    int status = text_check(&text, error);
    if (!status) status = (whole ? system_replace_file : system_append_file)(path, text.data, text.length, error);
    text_free(&text);
    return status;
}

int history_write(const History *history, const char *folder, Error *error) {
    for (TraceKind kind = 0; kind < TRACES; kind++) TRY(write_rows(history, kind, folder, true, error));
    return STATUS_OK;
}

int history_append(const History *history, const char *folder, Error *error) {
    for (TraceKind kind = 0; kind < TRACES; kind++) TRY(write_rows(history, kind, folder, false, error));
    return STATUS_OK;
}

int history_export(const History *history, int64_t epochs, ArrayList *arrays, Error *error) {
    for (TraceKind kind = 0; kind < TRACES; kind++) {
        Text header = {0};
        add_header(&header, kind);
        ArrayShape letters = vector_of(ARRAY_TEXT, (int64_t)header.length);
        int status = text_check(&header, error);
        if (!status) status = arrays_add(arrays, "trace", NAMES[kind].header, letters, header.data, error);
        text_free(&header);
        TRY(status);
        ArrayShape shape = matrix_of(ARRAY_F64, epochs, columns_of(kind));
        TRY(arrays_add(arrays, "trace", NAMES[kind].array, shape, history->rows[kind], error));
    }
    return STATUS_OK;
}

// Where `name`, which ends at a comma or a zero, stands in the header; -1 where it does not.
static int find_column(const char *header, const char *name) {
    size_t length = strcspn(name, ",");
    for (int column = 0;; column++) {
        size_t other = strcspn(header, ",");
        if (other == length && !strncmp(header, name, length)) return column;
        if (!header[other]) return -1;
        header += other + 1;
    }
}

// What a column holds for the epochs before it existed: a cold slot, or no figure.
static double missing_value(TraceKind kind, int column) {
    if (kind == TRACE_METRICS || !column) return NAN;
    Isv cold;
    isv_start(&cold, &(IsvSettings){0});
    return isv_column_value(&cold, column - 1);
}

static int import_columns(History *history, TraceKind kind, const char *names, int64_t epochs, const ArrayList *arrays,
                          Error *error) {
    const Array *header = arrays_find(arrays, "trace", NAMES[kind].header);
    if (!header || header->shape.type != ARRAY_TEXT)
        return REFUSE(error, "the text trace/%s is missing", NAMES[kind].header);
    int64_t width = 1;
    for (const char *at = header->data; *at; at++) width += *at == ',';
    const void *rows = NULL;
    TRY(arrays_view(arrays, "trace", NAMES[kind].array, matrix_of(ARRAY_F64, epochs, width), &rows, error));
    for (int column = 0; column < columns_of(kind); column++, names += strcspn(names, ",") + 1) {
        int saved = find_column(header->data, names);
        double missing = missing_value(kind, column);
        for (int64_t epoch = 1; epoch <= epochs; epoch++)
            row_of(history, kind, epoch)[column] =
                saved < 0 ? missing : ((const double *)rows)[(epoch - 1) * width + saved];
    }
    return STATUS_OK;
}

int history_import(History *history, int64_t epochs, const ArrayList *arrays, Error *error) {
    TRY(reserve(history, epochs + 1, error));
    for (TraceKind kind = 0; kind < TRACES; kind++) {
        Text names = {0};
        add_header(&names, kind);
        int status = text_check(&names, error);
        if (!status) status = import_columns(history, kind, names.data, epochs, arrays, error);
        text_free(&names);
        TRY(status);
    }
    for (int64_t epoch = 1; epoch <= epochs; epoch++) {
        double best = row_of(history, TRACE_METRICS, epoch)[COLUMN_best_epoch];
        if (!(best >= 1 && best <= (double)epoch))
            return REFUSE(error, "trace/metrics gives %g as the best of %lld epochs", best, (long long)epoch);
    }
    history->epochs = epochs;
    return STATUS_OK;
}
