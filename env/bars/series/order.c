// Moving rows about.
#include "env/bars/series/rows.h"

#include "base/system/system.h"

#include <stdlib.h>

void rows_swap(Rows *rows, int64_t a, int64_t b) {
    Bar bar = rows->bars[a];
    Origin origin = rows->origins[a];
    rows->bars[a] = rows->bars[b];
    rows->origins[a] = rows->origins[b];
    rows->bars[b] = bar;
    rows->origins[b] = origin;
    for (int i = 0; i < rows->reading->user; i++) {
        double value = row_columns(rows, a)[i];
        row_columns(rows, a)[i] = row_columns(rows, b)[i];
        row_columns(rows, b)[i] = value;
    }
}

// Each cycle of the permutation is walked once, so that no second copy of the bars is needed.
void rows_permute(Rows *rows, Range range, uint32_t *order) {
    for (int64_t start = 0; start < range_length(range); start++)
        for (int64_t at = start, next; order[at] != at; at = next) {
            next = order[at];
            order[at] = (uint32_t)at;
            if (next == start) break;
            rows_swap(rows, range.begin + at, range.begin + next);
        }
}

enum { ROWS_A_TASK = 1 << 15 };

typedef struct {
    const Rows *rows;
    const uint32_t *order;
    Bar *bars;
    Origin *origins;
    double *columns;
} RowCopy;

static void copy_rows(void *context, int task) {
    const RowCopy *copy = context;
    const Rows *rows = copy->rows;
    int user = rows->reading->user;
    for (int64_t to = (int64_t)task * ROWS_A_TASK, end = least(to + ROWS_A_TASK, rows->count); to < end; to++) {
        int64_t from = copy->order[to];
        copy->bars[to] = rows->bars[from];
        copy->origins[to] = rows->origins[from];
        for (int i = 0; i < user; i++) copy->columns[to * user + i] = row_columns(rows, from)[i];
    }
}

// Each step of a cycle waits for memory, so a copy is several times as fast where there is room for one.
void rows_permute_all(Rows *rows, uint32_t *order) {
    int64_t first = 0;
    while (first < rows->count && order[first] == first) first++;
    if (first == rows->count) return;
    size_t count = (size_t)rows->count + 1, columns = (count * (size_t)rows->reading->user + 1) * sizeof(double);
    RowCopy copy = {rows, order, NULL, NULL, NULL};
    if (2 * (count * (sizeof(Bar) + sizeof(Origin)) + columns) < system_free_memory()) {
        copy.bars = system_expect_filling(malloc(count * sizeof(Bar)), count * sizeof(Bar));
        copy.origins = system_expect_filling(malloc(count * sizeof(Origin)), count * sizeof(Origin));
        copy.columns = malloc(columns);
    }
    if (copy.bars && copy.origins && copy.columns) {
        system_parallel((int)divide_up(rows->count, ROWS_A_TASK), reading_threads(rows->reading), copy_rows, &copy);
        RowCopy old = {rows, order, rows->bars, rows->origins, rows->columns};
        rows->bars = copy.bars;
        rows->origins = copy.origins;
        rows->columns = copy.columns;
        rows->capacity = (int64_t)count;
        copy = old;
    } else {
        rows_permute(rows, (Range){0, rows->count}, order);
    }
    free(copy.bars);
    free(copy.origins);
    free(copy.columns);
}

void rows_put_oldest_first(Rows *rows, Range range) {
    int64_t trend = 0;
    for (int64_t i = range.begin + 1; i < range.end && trend < range.end - i; i++)
        trend += (rows->bars[i].time > rows->bars[i - 1].time) - (rows->bars[i].time < rows->bars[i - 1].time);
    if (trend >= 0) return;
    mends_add(rows->mends, MEND_REVERSED, row_place(rows, range.begin), range_length(range));
    for (int64_t i = 0; i < range_length(range) / 2; i++) rows_swap(rows, range.begin + i, range.end - 1 - i);
}

static void merge(const Bar *bars, const uint32_t *from, uint32_t *to, int64_t begin, int64_t middle, int64_t end) {
    for (int64_t left = begin, right = middle, at = begin; at < end; at++)
        to[at] = right == end || (left < middle && bars[from[left]].time <= bars[from[right]].time) ? from[left++]
                                                                                                    : from[right++];
}

static int64_t run_end(const Bar *bars, const uint32_t *order, int64_t at, int64_t count) {
    if (at < count) at++;
    while (at < count && bars[order[at - 1]].time <= bars[order[at]].time) at++;
    return at;
}

static int64_t first_out_of_place(const Rows *rows, Range range) {
    int64_t first = range.end, earliest = INT64_MAX;
    for (int64_t i = range.end - 1; i >= range.begin; i--) {
        if (rows->bars[i].time > earliest) first = i;
        earliest = least(earliest, rows->bars[i].time);
    }
    return first;
}

// A stable merge of the runs that are already in order, so that a few files cost a few passes.
int rows_sort(Rows *rows, Range range, Error *error) {
    range.begin = first_out_of_place(rows, range);
    int64_t count = range_length(range);
    if (!count) return STATUS_OK;
    uint32_t *memory = calloc(2 * (size_t)count, sizeof *memory);
    if (!memory) return REFUSE(error, "there is no memory to sort %lld bars", (long long)count);
    uint32_t *order = memory, *spare = memory + count;
    const Bar *bars = rows->bars + range.begin;
    for (int64_t i = 0; i < count; i++) order[i] = (uint32_t)i;
    while (run_end(bars, order, 0, count) < count) {
        for (int64_t begin = 0, end; begin < count; begin = end) {
            int64_t middle = run_end(bars, order, begin, count);
            end = run_end(bars, order, middle, count);
            merge(bars, order, spare, begin, middle, end);
        }
        uint32_t *merged = spare;
        spare = order;
        order = merged;
    }
    rows_permute(rows, range, order);
    free(memory);
    return STATUS_OK;
}

static int by_size(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int64_t rows_interval(const Rows *rows, Range range) {
    enum { MOST_GAPS = 1024 };
    int64_t gaps[MOST_GAPS], all = range_length(range) - 1, count = least(all, MOST_GAPS), best = 0, longest = 0;
    for (int64_t i = 0; i < count; i++) {
        // Evenly spread, and shifted by turns so as not to keep in step with the week.
        int64_t at = range.begin + i * all / count + i % (all / count);
        gaps[i] = rows->bars[at + 1].time - rows->bars[at].time;
    }
    // Most often one gap has a majority, which needs no sorting to be found.
    int64_t leader = 0, lead = 0, votes = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!lead) leader = gaps[i];
        lead += gaps[i] == leader ? 1 : -1;
    }
    for (int64_t i = 0; i < count; i++) votes += gaps[i] == leader;
    if (2 * votes > count) return leader;
    if (count > 0) qsort(gaps, (size_t)count, sizeof *gaps, by_size);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && gaps[end] == gaps[begin]) end++;
        if (end - begin > longest) best = gaps[begin];
        longest = most(longest, end - begin);
    }
    return best;
}
