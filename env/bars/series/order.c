// Moving rows about.
#include "env/bars/series/rows.h"

#include <stdlib.h>

void rows_swap(Rows *rows, int64_t a, int64_t b) {
    Bar bar = rows->bars[a];
    Origin origin = rows->origins[a];
    rows->bars[a] = rows->bars[b];
    rows->origins[a] = rows->origins[b];
    rows->bars[b] = bar;
    rows->origins[b] = origin;
    for (int i = 0; i < rows->reading.user; i++) {
        double value = row_columns(rows, a)[i];
        row_columns(rows, a)[i] = row_columns(rows, b)[i];
        row_columns(rows, b)[i] = value;
    }
}

// Each cycle of the permutation is walked once, so that no second copy of the bars is needed. Its rows lie far
// apart, so each is asked for a little before its turn.
void rows_permute(Rows *rows, Range range, uint32_t *order) {
    enum { ROWS_AHEAD = 16 };
    for (int64_t start = 0; start < range_length(range); start++)
        for (int64_t at = start, next, ahead = start, lead = 0; order[at] != at; at = next, lead--) {
            for (; lead < ROWS_AHEAD && order[ahead] != start; lead++) {
                ahead = order[ahead];
                PREFETCH(rows->bars + range.begin + ahead);
                PREFETCH((const char *)(rows->bars + range.begin + ahead + 1) - 1);
                PREFETCH(rows->origins + range.begin + ahead);
                PREFETCH(row_columns(rows, range.begin + ahead));
            }
            next = order[at];
            order[at] = (uint32_t)at;
            if (next == start) break;
            rows_swap(rows, range.begin + at, range.begin + next);
        }
}

void rows_put_oldest_first(Rows *rows, Range range) {
    int64_t trend = 0;
    for (int64_t i = range.begin + 1; i < range.end && trend < range.end - i; i++)
        trend += (rows->bars[i].time > rows->bars[i - 1].time) - (rows->bars[i].time < rows->bars[i - 1].time);
    if (trend >= 0) return;
    mends_add(&rows->reading.mends, MEND_REVERSED, row_place(rows, range.begin), range_length(range));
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
    if (count > 0) qsort(gaps, (size_t)count, sizeof *gaps, by_size);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && gaps[end] == gaps[begin]) end++;
        if (end - begin > longest) best = gaps[begin];
        longest = most(longest, end - begin);
    }
    return best;
}
