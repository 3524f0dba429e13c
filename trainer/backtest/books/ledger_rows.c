#include "trainer/backtest/books/ledger_rows.h"

#include <stdlib.h>

int queue_open(RowQueue *queue, Error *error) {
    queue->rows = malloc((size_t)QUEUE_PARTS * ROWS_A_PART * sizeof *queue->rows);
    queue->leaving = malloc((size_t)QUEUE_PARTS * ROWS_A_PART * sizeof *queue->leaving);
    if (queue->rows && queue->leaving) return STATUS_OK;
    free(queue->rows);
    free(queue->leaving);
    return FAIL(error, "out of memory for the ledger");
}

static void spell_part(void *context, int part) {
    RowQueue *queue = context;
    const LedgerRow *first = queue->leaving + (ptrdiff_t)part * ROWS_A_PART,
                    *end = queue->leaving + least((int64_t)(part + 1) * ROWS_A_PART, queue->leaving_count);
    Text text = queue->parts[part]; // a copy, since its neighbours in the array are other threads'
    Row row;
    text.length = 0;
    for (const LedgerRow *given = first; given < end; given++) {
        row.length = 0;
        row_time(&row, given->time);
        row_word(&row, given->action);
        row_numbers(&row, given->numbers, LEDGER_NUMBERS);
        if (given->symbol) row_word(&row, given->symbol);
        row_numbers(&row, given->last, queue->last_count);
        row.text[row.length - 1] = '\n';
        text_append(&text, row.text, row.length);
    }
    queue->parts[part] = text;
}

static void write_leaving(void *context) {
    RowQueue *queue = context;
    int parts = (int)divide_up(queue->leaving_count, ROWS_A_PART);
    system_parallel(parts, queue->threads, spell_part, queue);
    for (const Text *text = queue->parts; text < queue->parts + parts; text++)
        if (!text->failed) fwrite(text->data, 1, text->length, queue->file);
}

static void flush(RowQueue *queue) {
    system_thread_join(queue->writer);
    queue->writer = NULL;
    LedgerRow *written = queue->leaving;
    queue->leaving = queue->rows;
    queue->leaving_count = queue->count;
    queue->rows = written;
    queue->count = 0;
    Error unused;
    if (queue->threads < 2 || system_thread_start(&queue->writer, write_leaving, queue, &unused)) write_leaving(queue);
}

void queue_add(RowQueue *queue, const LedgerRow *row) {
    queue->rows[queue->count++] = *row;
    if (queue->count == QUEUE_PARTS * ROWS_A_PART) flush(queue);
}

int queue_close(RowQueue *queue, Error *error) {
    int status = STATUS_OK;
    flush(queue);
    system_thread_join(queue->writer);
    for (Text *text = queue->parts; text < queue->parts + QUEUE_PARTS; text++) {
        if (text->failed) status = text_check(text, error);
        text_free(text);
    }
    free(queue->rows);
    free(queue->leaving);
    return status;
}
