#include "env/bars/table/batch.h"
#include "base/system/system.h"

#include <stdlib.h>

// Past eight threads, starting them costs what they save.
enum { BATCH_ROWS = 16384, BATCH_BYTES = 2 << 20, SHARE_ROWS = 256, MOST_THREADS = 8 };

struct RowBatch {
    TextStream *source;
    const ColumnLayout *layout;
    int threads, width; // of `columns`
    int count, next;
    bool last;        // `ending` follows its rows
    ParsedRow ending; // the place of the source's end or failure
    int status;
    Error error;
    ParsedRow rows[BATCH_ROWS];
    char text[BATCH_BYTES + MOST_LINE_BYTES];
    double columns[]; // [BATCH_ROWS][width]
};

RowBatch *batch_open(TextStream *source, const ColumnLayout *layout, int threads) {
    int width = layout->user + layout->extra;
    RowBatch *batch = malloc(sizeof *batch + (size_t)BATCH_ROWS * (size_t)width * sizeof(double));
    if (!batch) return NULL;
    batch->source = source;
    batch->layout = layout;
    batch->threads = (int)least(threads, MOST_THREADS);
    batch->width = width;
    batch->count = batch->next = 0;
    batch->last = false;
    return batch;
}

void batch_close(RowBatch *batch) { free(batch); }

static void parse_share(void *context, int share) {
    RowBatch *batch = context;
    RowCells cells;
    for (int i = share * SHARE_ROWS; i < batch->count && i < (share + 1) * SHARE_ROWS; i++)
        if (!span_empty(batch->rows[i].line.text))
            row_parse(batch->layout, &cells, &batch->rows[i], batch->columns + i * batch->width);
}

static void refill(RowBatch *batch) {
    batch->count = batch->next = 0;
    for (size_t used = 0; batch->count < BATCH_ROWS && used < BATCH_BYTES;) {
        Line line;
        batch->status = source_next(batch->source, &line, &batch->error);
        if (batch->status || !line.text.at) {
            batch->last = true;
            batch->ending.line = line;
            break;
        }
        size_t size = (size_t)span_length(line.text);
        char *copy = memcpy(batch->text + used, line.text.at, size);
        line.text = (Span){copy, copy + size};
        used += size;
        batch->rows[batch->count++].line = line;
    }
    system_parallel((int)divide_up(batch->count, SHARE_ROWS), batch->threads, parse_share, batch);
}

int batch_next(RowBatch *batch, ParsedRow **row, double *columns, Error *error) {
    if (batch->next == batch->count && !batch->last) refill(batch);
    if (batch->next == batch->count) {
        *row = &batch->ending;
        if (batch->status) *error = batch->error;
        return batch->status;
    }
    if (batch->width)
        memcpy(columns, batch->columns + batch->next * batch->width, (size_t)batch->width * sizeof *columns);
    *row = &batch->rows[batch->next++];
    return STATUS_OK;
}
