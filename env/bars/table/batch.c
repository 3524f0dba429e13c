// Two batches take turns: while the caller takes the rows of one, a thread fills the other and has it parsed.
#include "env/bars/table/batch.h"
#include "base/system/system.h"

#include <stdlib.h>

// More parsers than these only wait for the lines.
enum { BATCH_ROWS = 8192, BATCH_BYTES = 1 << 20, SHARE_ROWS = 256, MOST_PARSERS = 6 };

typedef struct {
    TextStream *source;
    const ColumnLayout *layout;
    int parsers, width; // of `columns`
    int count;
    bool last;        // `ending` follows its rows
    ParsedRow ending; // the place of the source's end or failure
    int status;
    Error error;
    double *columns; // [BATCH_ROWS][width]
    ParsedRow rows[BATCH_ROWS];
    char text[BATCH_BYTES + MOST_LINE_BYTES];
} RowBatch;

struct RowBatches {
    RowBatch *in_hand, *coming;
    int next;       // row in hand
    Thread *filler; // of the one that is coming
    RowBatch both[2];
    double columns[];
};

static void parse_share(void *context, int share) {
    RowBatch *batch = context;
    RowCells cells;
    for (int i = share * SHARE_ROWS; i < batch->count && i < (share + 1) * SHARE_ROWS; i++)
        if (!span_empty(batch->rows[i].line.text))
            row_parse(batch->layout, &cells, &batch->rows[i], batch->columns + i * batch->width);
}

static void fill(void *context) {
    RowBatch *batch = context;
    batch->count = 0;
    for (size_t used = 0; batch->count < BATCH_ROWS && used < BATCH_BYTES; batch->count++) {
        Line *line = &batch->rows[batch->count].line;
        batch->status = source_next(batch->source, line, &batch->error);
        if (batch->status || !line->text.at) {
            batch->last = true;
            batch->ending.line = *line;
            break;
        }
        size_t size = (size_t)span_length(line->text);
        line->text.at = memcpy(batch->text + used, line->text.at, size);
        line->text.end = line->text.at + size;
        used += size;
    }
    system_parallel((int)divide_up(batch->count, SHARE_ROWS), batch->parsers, parse_share, batch);
}

RowBatches *batches_open(TextStream *source, const ColumnLayout *layout, int threads) {
    int width = layout->user + layout->extra;
    RowBatches *batches = malloc(sizeof *batches + 2 * (size_t)BATCH_ROWS * (size_t)width * sizeof(double));
    if (!batches) return NULL;
    for (int i = 0; i < 2; i++) {
        RowBatch *batch = &batches->both[i];
        batch->source = source;
        batch->layout = layout;
        batch->parsers = (int)least(most(threads - 2, 1), MOST_PARSERS);
        batch->width = width;
        batch->count = 0;
        batch->last = false;
        batch->columns = batches->columns + i * BATCH_ROWS * width;
    }
    batches->in_hand = &batches->both[0];
    batches->coming = &batches->both[1];
    batches->next = 0;
    batches->filler = NULL;
    return batches;
}

static void take_turns(RowBatches *batches) {
    RowBatch *filled = batches->coming;
    if (batches->filler)
        system_thread_join(batches->filler);
    else
        fill(filled);
    batches->filler = NULL;
    batches->coming = batches->in_hand;
    batches->in_hand = filled;
    batches->next = 0;
    Error unused; // without a thread, the next turn fills it
    if (!filled->last) (void)system_thread_start(&batches->filler, fill, batches->coming, &unused);
}

int batches_next(RowBatches *batches, ParsedRow **row, double *columns, Error *error) {
    if (batches->next == batches->in_hand->count && !batches->in_hand->last) take_turns(batches);
    RowBatch *batch = batches->in_hand;
    if (batches->next == batch->count) {
        *row = &batch->ending;
        if (batch->status) *error = batch->error;
        return batch->status;
    }
    if (batch->width)
        memcpy(columns, batch->columns + batches->next * batch->width, (size_t)batch->width * sizeof *columns);
    *row = &batch->rows[batches->next++];
    return STATUS_OK;
}

void batches_close(RowBatches *batches) {
    if (batches) system_thread_join(batches->filler);
    free(batches);
}
