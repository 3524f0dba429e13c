// From a file's dates and clocks to the bars' starts in UTC, where that takes more than one row.
#include "env/bars/series/rows.h"

enum { EARLIEST_EVENING = 15 * HOUR, LEAST_DAYS = 10 };

static bool one_order(unsigned orders) { return !(orders & (orders - 1)); }

// A file that cannot tell its own order takes the one that the others agree on, as a month's first days do.
int rows_settle_dates(Rows *rows, Error *error) {
    unsigned proven = 0;
    for (File *file = rows->files; file < rows->files + rows->file_count; file++)
        if (file->dates.count && one_order(dates_orders(&file->dates))) proven |= dates_orders(&file->dates);
    for (File *file = rows->files; file < rows->files + rows->file_count; file++) {
        if (!file->dates.count) continue;
        unsigned order = dates_orders(&file->dates);
        if (one_order(proven) && (order & proven)) order = proven;
        if (!one_order(order) && file->dates.doubt.file)
            return dates_refuse(&file->dates, "nothing in the whole file", error);
        if (one_order(order) && !rows->date_order)
            rows->date_order = order == ORDER_DMY   ? DATE_ORDER_DMY
                               : order == ORDER_MDY ? DATE_ORDER_MDY
                                                    : DATE_ORDER_YMD;
        order &= -order;
        for (int64_t i = file->begin; i < file->end; i++)
            if (rows->origins[i].orders) rows->bars[i].time = stamp_in_order(rows->bars[i].time, order);
    }
    return STATUS_OK;
}

// The rows from `begin` on that have its date.
static Range same_date(const Rows *rows, int64_t begin, int64_t limit) {
    int64_t midnight = rows->bars[begin].time - time_of_day(rows->bars[begin].time), end = begin + 1;
    while (end < limit && rows->bars[end].time >= midnight && rows->bars[end].time < midnight + SECONDS_A_DAY) end++;
    return (Range){begin, end};
}

// Signs that evening bars carry the next trading day's date.
typedef struct {
    int64_t row;    // the first that shows it, or -1
    int64_t starts; // the time of day from which a bar is the evening before's
} Evenings;

// As traded, such a date starts in the evening, and steps back once to its morning.
static Evenings evenings_as_traded(const Rows *rows, Range range) {
    const Bar *bars = rows->bars;
    Evenings found = {-1, SECONDS_A_DAY};
    int64_t dates = 0, other_steps = 0;
    for (Range date = {0, range.begin}; date.end < range.end;) {
        date = same_date(rows, date.end, range.end);
        int64_t steps = 0, morning = 0, starts = time_of_day(bars[date.begin].time);
        for (int64_t i = date.end - 1; i > date.begin; i--) {
            if (bars[i].time >= bars[i - 1].time) continue;
            steps++;
            morning = i;
        }
        other_steps += date.begin > range.begin && bars[date.begin].time < bars[date.begin - 1].time;
        if (!steps || steps > 2 || starts < EARLIEST_EVENING || bars[date.end - 1].time >= bars[date.begin].time ||
            bars[morning - 1].time - bars[morning].time < 4 * HOUR) {
            other_steps += steps;
            continue;
        }
        if (!dates++) found.row = morning;
        other_steps += steps - 1;
        found.starts = least(found.starts, starts);
    }
    return 10 * other_steps <= dates ? found : (Evenings){-1, 0};
}

static double step(const Bar *bars, int64_t from, int64_t to) { return fabs(bars[to].open - bars[from].close); }

// Once sorted, only the prices show it: an evening opens where the day before closed, and closes where its own day
// opens.
static Evenings evenings_as_sorted(const Rows *rows, Range range) {
    const Bar *bars = rows->bars;
    int64_t dates = 0, matches = 0, first = -1, before = -1, by_minute[SECONDS_A_DAY / 60] = {0}, commonest = 0;
    for (Range date = {0, range.begin}; date.end < range.end;) {
        date = same_date(rows, date.end, range.end);
        int64_t cut = -1;
        for (int64_t i = date.end - 1; i > date.begin && time_of_day(bars[i].time) >= EARLIEST_EVENING; i--)
            if (cut < 0 || step(bars, i - 1, i) > step(bars, cut - 1, cut)) cut = i;
        if (cut >= 0 && before >= 0) {
            double moved = step(bars, before - 1, cut) + step(bars, date.end - 1, date.begin);
            dates++;
            if (3 * moved < step(bars, cut - 1, cut) + step(bars, date.begin - 1, date.begin)) {
                int64_t minute = time_of_day(bars[cut].time) / 60;
                if (!matches++) first = cut;
                if (++by_minute[minute] > by_minute[commonest]) commonest = minute;
            }
        }
        before = cut;
    }
    return (Evenings){dates >= LEAST_DAYS && 2 * matches > dates ? first : -1, 60 * commonest};
}

int rows_settle_evenings(Rows *rows, Range range, Error *error) {
    DateKind kind = rows->reading->options.dates;
    const Origin *first = &rows->origins[range.begin];
    if (kind == DATES_CALENDAR || (kind == DATES_AUTO && first->offset == 0)) return STATUS_OK;
    Evenings evenings = evenings_as_traded(rows, range);
    if (evenings.row < 0) evenings = evenings_as_sorted(rows, range);
    if (kind == DATES_AUTO && evenings.row < 0) return STATUS_OK;
    if (kind == DATES_AUTO)
        return REFUSE_AT(row_place(rows, evenings.row), error,
                         "the evening's bars seem to carry the next trading day's date, so that sorting would put them "
                         "behind their own future. Set data.dates = trading if these are trading-day dates, or "
                         "calendar if they are not");
    int64_t starts = evenings.row < 0 ? USUAL_EVENING : evenings.starts;
    bool night_session = true;
    for (int64_t i = range.begin; i < range.end; i++) night_session &= !at_dawn(rows->bars[i].time);
    for (int64_t i = range.begin; i < range.end; i++) {
        int64_t local = rows->bars[i].time;
        if (!(rows->origins[i].flags & ROW_CLOCKED)) continue;
        rows->bars[i].time = time_from_trading_date(local, time_of_day(local) >= starts, night_session);
        if (rows->bars[i].time != local) mends_add(rows->mends, MEND_EVENINGS, row_place(rows, i), 1);
    }
    return STATUS_OK;
}

int rows_settle_zone(Rows *rows, Range range, Error *error) {
    const File *file = row_file(rows, range.begin);
    const Zone *zone = file->zone ? file->zone : &rows->reading->zone;
    int64_t before = INT64_MIN, latest = INT64_MIN;
    for (int64_t i = range.begin; i < range.end; i++) {
        int64_t local = rows->bars[i].time;
        if (!time_has_fixed_offset(zone, local, &rows->origins[i], &rows->bars[i].time))
            TRY(time_to_utc(zone, local, rows->origins[i], before, row_place(rows, i), &rows->bars[i].time, error));
        before = rows->bars[i].time;
        rows->origins[i].shift = (int16_t)((local - before) / 60);
        if (before < latest) rows->origins[i].flags |= ROW_LATE;
        latest = most(latest, before);
    }
    for (int64_t i = range.end - 1; i >= range.begin && rows->bars[i].time == latest; i--)
        rows->origins[i].flags |= ROW_LAST;
    return STATUS_OK;
}

void rows_move_to_starts(Rows *rows, Range range, int64_t interval) {
    int64_t before = INT64_MIN;
    for (int64_t i = range.begin; i < range.end && interval; i++) {
        File *file = &rows->files[rows->origins[i].file];
        int64_t end = rows->bars[i].time;
        bool moved = file->ends && (rows->origins[i].flags & ROW_CLOCKED);
        if (moved) rows->bars[i].time = time_from_end(end, interval, before);
        if (moved && !file->moved) mends_add(rows->mends, MEND_ENDS, row_place(rows, i), 1);
        file->moved |= moved;
        if (i > range.begin) rows->bars[i].time = most(rows->bars[i].time, rows->bars[i - 1].time + 1);
        before = end;
    }
}
