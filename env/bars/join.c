#include "env/bars/rows.h"

#include <stdlib.h>

static bool one_order(unsigned orders) { return !(orders & (orders - 1)); }

// A file that cannot tell its own order takes the one that the others agree on, as a month's first days do.
static int settle_dates(Rows *rows, Error *error) {
    unsigned proven = 0;
    for (File *file = rows->files; file < rows->files + rows->file_count; file++)
        if (file->dates.count && one_order(dates_orders(&file->dates))) proven |= dates_orders(&file->dates);
    for (File *file = rows->files; file < rows->files + rows->file_count; file++) {
        if (!file->dates.count) continue;
        unsigned order = dates_orders(&file->dates);
        if (one_order(proven) && (order & proven)) order = proven;
        if (!one_order(order) && file->dates.doubt.file)
            return dates_refuse(&file->dates, "nothing in the whole file", error);
        order &= -order;
        for (int64_t i = file->begin; i < file->end; i++)
            if (rows->origins[i].orders) rows->bars[i].time = stamp_in_order(rows->bars[i].time, order);
    }
    return STATUS_OK;
}

static void swap_rows(Rows *rows, int64_t a, int64_t b) {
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

static void put_oldest_first(Rows *rows, const File *file) {
    int64_t trend = 0;
    for (int64_t i = file->begin + 1; i < file->end; i++)
        trend += (rows->bars[i].time > rows->bars[i - 1].time) - (rows->bars[i].time < rows->bars[i - 1].time);
    if (trend >= 0) return;
    mends_add(&rows->reading.mends, MEND_REVERSED, row_place(rows, file->begin), file->end - file->begin);
    for (int64_t a = file->begin, b = file->end - 1; a < b; a++, b--) swap_rows(rows, a, b);
}

static int settle_zone(Rows *rows, const File *file, Error *error) {
    const Zone *zone = file->zone ? file->zone : &rows->reading.zone;
    int64_t before = INT64_MIN, latest = INT64_MIN;
    for (int64_t i = file->begin; i < file->end; i++) {
        TRY(time_to_utc(zone, rows->bars[i].time, rows->origins[i], before, row_place(rows, i), &rows->bars[i].time,
                        error));
        before = rows->bars[i].time;
        if (before < latest) rows->origins[i].flags |= ROW_LATE;
        latest = most(latest, before);
    }
    return STATUS_OK;
}

// Columns taken by their order must behave as open, high, low and close do: the middle two hold the outer two, and
// a bar opens nearer the close before it than it closes to the open before it. Names are believed, with a note.
static int check_order(Rows *rows, const File *file, Error *error) {
    int64_t widened = 0, first = file->begin, forward = 0, backward = 0, count = file->end - file->begin;
    for (int64_t i = file->end - 1; i >= file->begin; i--) {
        const Bar *bar = &rows->bars[i];
        if (rows->origins[i].flags & ROW_WIDENED) {
            widened++;
            first = i;
        }
        if (i == file->begin) continue;
        double gap = fabs(bar->open - bar[-1].close), swapped = fabs(bar->close - bar[-1].open);
        forward += gap < swapped;
        backward += swapped < gap;
    }
    bool outside = widened > 1 + count / 20 || 2 * widened > count;
    bool reversed = backward >= 8 + 3 * forward;
    if (reversed && !file->by_order) mends_add(&rows->reading.mends, MEND_SWAPPED, row_place(rows, file->begin), 1);
    if (!file->by_order || !(outside || reversed)) return STATUS_OK;
    return REFUSE_AT(row_place(rows, first), error,
                     "no name tells the columns, and the prices do not bear out open, high, low, close: %s. "
                     "Give their order in data.columns, as in time,open,close,high,low,volume",
                     outside ? "the high and low often fail to hold the other two" : "the first looks like the close");
}

static void merge(const Bar *bars, const uint32_t *from, uint32_t *to, int64_t begin, int64_t middle, int64_t end) {
    for (int64_t left = begin, right = middle, at = begin; at < end; at++)
        to[at] = right == end || (left < middle && bars[from[left]].time <= bars[from[right]].time) ? from[left++]
                                                                                                    : from[right++];
}

static int64_t run_end(const Rows *rows, const uint32_t *order, int64_t at) {
    if (at < rows->count) at++;
    while (at < rows->count && rows->bars[order[at - 1]].time <= rows->bars[order[at]].time) at++;
    return at;
}

static int64_t first_out_of_place(const Rows *rows) {
    int64_t first = rows->count, earliest = INT64_MAX;
    for (int64_t i = rows->count - 1; i >= 0; i--) {
        if (rows->bars[i].time > earliest) first = i;
        earliest = least(earliest, rows->bars[i].time);
    }
    return first;
}

// A stable merge of the runs that are already in order, so that a few files cost a few passes.
static int sort_by_time(Rows *rows, Error *error) {
    int64_t first = first_out_of_place(rows);
    if (first == rows->count) return STATUS_OK;
    uint32_t *memory = calloc(2 * (size_t)rows->count, sizeof *memory);
    if (!memory) return REFUSE(error, "there is no memory to sort %lld bars", (long long)rows->count);
    uint32_t *order = memory, *spare = memory + rows->count;
    for (int64_t i = first; i < rows->count; i++) order[i] = (uint32_t)i;
    while (run_end(rows, order, first) < rows->count) {
        for (int64_t begin = first, end; begin < rows->count; begin = end) {
            int64_t middle = run_end(rows, order, begin);
            end = run_end(rows, order, middle);
            merge(rows->bars, order, spare, begin, middle, end);
        }
        uint32_t *merged = spare;
        spare = order;
        order = merged;
    }
    // Each cycle of the permutation is walked once, so that no second copy of the bars is needed.
    for (int64_t start = first; start < rows->count; start++)
        for (int64_t at = start, next; order[at] != at; at = next) {
            next = order[at];
            order[at] = (uint32_t)at;
            if (next == start) break;
            swap_rows(rows, at, next);
        }
    free(memory);
    return STATUS_OK;
}

// A continuous future may go back and forth once around a roll. Symbols that keep alternating are mixed.
static int check_symbols(const Rows *rows, Error *error) {
    int64_t changes = 0;
    for (int64_t i = 1; i < rows->count && rows->reading.symbols.count > 1; i++) {
        const Bar *bar = &rows->bars[i];
        if (bar->symbol == bar[-1].symbol || !bar->symbol || !bar[-1].symbol) continue;
        if (bar->time != bar[-1].time && ++changes <= 3 * (int64_t)rows->reading.symbols.count) continue;
        char list[900];
        reading_list_symbols(&rows->reading, list, sizeof list);
        return REFUSE_AT(row_place(rows, i), error,
                         "there are several symbols at once: %s. Choose one with data.symbol", list);
    }
    return STATUS_OK;
}

static int refuse_conflict(const Rows *rows, int64_t kept, int64_t other, Error *error) {
    char time[TIME_TEXT];
    Place first = row_place(rows, kept);
    bool local = rows->origins[other].offset == NO_OFFSET && (rows->origins[other].flags & ROW_CLOCKED);
    return REFUSE_AT(row_place(rows, other), error,
                     "two different bars at one time, %s: this one and that at line %u of %s. Remove the wrong one%s",
                     time_format(rows->bars[kept].time, time), first.line, first.file,
                     local ? ", or, if daylight saving repeats this hour, name the file's zone in data.timezone"
                           : ", or, if a column tells symbols or times apart, name it in data.columns");
}

static int keep_one_of_each(Rows *rows, Error *error) {
    BarReading *reading = &rows->reading;
    int64_t kept = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        Bar *before = kept ? &rows->bars[kept - 1] : NULL;
        const double *before_columns = row_columns(rows, kept ? kept - 1 : 0);
        if (before && before->time == rows->bars[i].time) {
            if (!rows_agree(before, before_columns, &rows->bars[i], row_columns(rows, i), reading->user))
                return refuse_conflict(rows, kept - 1, i, error);
            before->roll |= rows->bars[i].roll;
            mends_add(&reading->mends, MEND_DUPLICATE, row_place(rows, i), 1);
            continue;
        }
        if (rows->origins[i].flags & ROW_LATE) mends_add(&reading->mends, MEND_SORTED, row_place(rows, i), 1);
        TRY(row_follow(reading, before, before_columns, &rows->bars[i], row_columns(rows, i), rows->origins[i],
                       row_place(rows, i), error));
        if (kept < i) swap_rows(rows, kept, i);
        kept++;
    }
    rows->count = kept;
    rows->bars[0].roll = 0;
    return STATUS_OK;
}

int rows_join(Rows *rows, Error *error) {
    TRY(settle_dates(rows, error));
    for (const File *file = rows->files; file < rows->files + rows->file_count; file++) {
        put_oldest_first(rows, file);
        TRY(settle_zone(rows, file, error));
        TRY(check_order(rows, file, error));
    }
    TRY(sort_by_time(rows, error));
    TRY(check_symbols(rows, error));
    if (rows->faulty) return *error = rows->fault, STATUS_BAD_INPUT;
    return keep_one_of_each(rows, error);
}
