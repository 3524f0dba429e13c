#include "trainer/live/feed/backlog.h"

#include <stdlib.h>
#include <string.h>

static size_t row_bytes(const Backlog *backlog) { return sizeof(Arrival) + (size_t)backlog->user * sizeof(double); }

int backlog_add(Backlog *backlog, const Arrival *arrival, const double *columns, Error *error) {
    if (backlog->count == backlog->capacity) {
        int64_t capacity = backlog->capacity + backlog->capacity / 2 + 64;
        char *rows = realloc(backlog->rows, (size_t)capacity * row_bytes(backlog));
        if (!rows) return FAIL(error, "out of memory for %lld bars", (long long)capacity);
        backlog->rows = rows;
        backlog->capacity = capacity;
    }
    char *row = backlog->rows + (size_t)backlog->count++ * row_bytes(backlog);
    memcpy(row, arrival, sizeof *arrival);
    memcpy(row + sizeof *arrival, columns, (size_t)backlog->user * sizeof *columns);
    return STATUS_OK;
}

const Arrival *backlog_at(const Backlog *backlog, int64_t index, const double **columns) {
    const Arrival *arrival = (const void *)(backlog->rows + (size_t)index * row_bytes(backlog));
    if (columns) *columns = (const void *)(arrival + 1);
    return arrival;
}

static int by_time(const void *first, const void *second) {
    const Arrival *a = first, *b = second;
    if (a->bar.time != b->bar.time) return a->bar.time > b->bar.time ? 1 : -1;
    return (a->line > b->line) - (a->line < b->line);
}

void backlog_sort(Backlog *backlog) {
    if (backlog->count) qsort(backlog->rows, (size_t)backlog->count, row_bytes(backlog), by_time);
}

void backlog_free(Backlog *backlog) {
    free(backlog->rows);
    *backlog = (Backlog){.user = backlog->user};
}
