// Three batches go round: while the caller takes the rows of one, threads parse the next, and another fills the third
// with lines.
#include "env/bars/table/batch.h"
#include "base/cache.h"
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

enum { IN_HAND, BEING_PARSED, BEING_FILLED, BATCHES };

struct RowBatches {
    RowBatch *at[BATCHES];
    Thread *workers[BATCHES];
    int next; // row in hand
    RowBatch all[BATCHES];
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
}

static void parse(void *context) {
    RowBatch *batch = context;
    system_parallel((int)divide_up(batch->count, SHARE_ROWS), batch->parsers, parse_share, batch);
}

RowBatches *batches_open(TextStream *source, const ColumnLayout *layout, int threads) {
    int width = layout->user + layout->extra;
    RowBatches *batches = malloc(sizeof *batches + BATCHES * (size_t)BATCH_ROWS * (size_t)width * sizeof(double));
    if (!batches) return NULL;
    for (int i = 0; i < BATCHES; i++) {
        RowBatch *batch = batches->at[i] = &batches->all[i];
        batches->workers[i] = NULL;
        batch->source = source;
        batch->layout = layout;
        batch->parsers = (int)least(most(threads - BATCHES, 1), MOST_PARSERS);
        batch->width = width;
        batch->count = 0;
        batch->last = false;
        batch->columns = batches->columns + i * BATCH_ROWS * width;
    }
    batches->next = 0;
    return batches;
}

static void await_workers(RowBatches *batches) {
    for (int i = 0; i < BATCHES; i++) {
        system_thread_join(batches->workers[i]);
        batches->workers[i] = NULL;
    }
}

static void set_to_work(RowBatches *batches, int place, void (*work)(void *batch)) {
    Error unused;
    if (system_thread_start(&batches->workers[place], work, batches->at[place], &unused)) work(batches->at[place]);
}

// The first two turns bring empty batches.
static void take_turn(RowBatches *batches) {
    await_workers(batches);
    RowBatch **at = batches->at, *emptied = at[IN_HAND];
    at[IN_HAND] = at[BEING_PARSED];
    at[BEING_PARSED] = at[BEING_FILLED];
    at[BEING_FILLED] = emptied;
    emptied->count = batches->next = 0;
    if (at[IN_HAND]->last) return;
    if (!at[BEING_PARSED]->last) set_to_work(batches, BEING_FILLED, fill);
    if (at[BEING_PARSED]->count) set_to_work(batches, BEING_PARSED, parse);
}

int batches_next(RowBatches *batches, ParsedRow **row, double *columns, Error *error) {
    enum { ROWS_AHEAD = 8 };
    while (batches->next == batches->at[IN_HAND]->count && !batches->at[IN_HAND]->last) take_turn(batches);
    RowBatch *batch = batches->at[IN_HAND];
    if (batches->next == batch->count) {
        *row = &batch->ending;
        if (batch->status) *error = batch->error;
        return batch->status;
    }
    if (batch->width)
        memcpy(columns, batch->columns + batches->next * batch->width, (size_t)batch->width * sizeof *columns);
    // Other cores have written the rows, so each is asked for a little before its turn.
    int ahead = batches->next + ROWS_AHEAD;
    if (ahead + ROWS_AHEAD < batch->count) ask_for(&batch->rows[ahead + ROWS_AHEAD], sizeof(ParsedRow));
    if (ahead < batch->count) PREFETCH(batch->rows[ahead].symbol.at);
    *row = &batch->rows[batches->next++];
    return STATUS_OK;
}

void batches_close(RowBatches *batches) {
    if (batches) await_workers(batches);
    free(batches);
}
