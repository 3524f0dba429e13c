// One instrument's rows, from all its files, into its bars.
#include "env/bars/series/rows.h"

// A continuous future may go back and forth once around a roll. Symbols that keep alternating are mixed.
static int check_symbols(const Rows *rows, Range range, Error *error) {
    int64_t changes = 0, symbols = rows->reading->symbols.count;
    for (int64_t i = range.begin + 1; i < range.end && symbols > 1; i++) {
        const Bar *bar = &rows->bars[i];
        if (bar->symbol == bar[-1].symbol || !bar->symbol || !bar[-1].symbol) continue;
        if (bar->time == bar[-1].time || ++changes > 3 * symbols)
            return refuse_several_symbols(rows->reading, row_place(rows, i), error);
    }
    return STATUS_OK;
}

static bool within_a_second(const Rows *rows, int64_t a, int64_t b) {
    return ((rows->origins[a].flags | rows->origins[b].flags) & ROW_FRACTIONAL) && !row_file(rows, a)->ends;
}

static int refuse_conflict(const Rows *rows, int64_t kept, int64_t other, Error *error) {
    char time[TIME_TEXT];
    BarPlace first = row_place(rows, kept);
    if (within_a_second(rows, kept, other))
        return REFUSE_AT(row_place(rows, other), error,
                         "this bar and that at line %u of %s are less than a second apart, and times count whole "
                         "seconds: export bars of a second or more",
                         first.line, first.file);
    bool local = rows->origins[other].offset == NO_OFFSET && (rows->origins[other].flags & ROW_CLOCKED);
    return REFUSE_AT(row_place(rows, other), error,
                     "two different bars at one time, %s: this one and that at line %u of %s. Remove the wrong one%s",
                     time_format(rows->bars[kept].time, time), first.line, first.file,
                     local ? ", or, if daylight saving repeats this hour, name the file's zone in data.timezone"
                           : ", or, if a column tells symbols or times apart, name it in data.columns");
}

// Whether the candle can have grown into the other.
static bool grows_into(const Bar *part, const Bar *whole) {
    return whole->high >= part->high && whole->low <= part->low &&
           (whole->volume > part->volume || (whole->volume == 0 && part->volume == 0));
}

// A download that ran while its last bar was open may give that bar again, with more trades in it. A recorded feed
// gives each bar so, one after the other.
static bool is_revision(const Rows *rows, int64_t kept, int64_t other) {
    const Origin *a = &rows->origins[kept], *b = &rows->origins[other];
    const Bar *first = &rows->bars[kept], *second = &rows->bars[other];
    if (a->file != b->file || a->contract != b->contract || first->open != second->open ||
        within_a_second(rows, kept, other))
        return false;
    if (a->flags & b->flags & ROW_LAST) return true;
    return !((a->flags | b->flags) & ROW_LATE) && (grows_into(first, second) || grows_into(second, first));
}

static bool is_fuller(const Bar *bar, const Bar *other) {
    return bar->volume != other->volume ? bar->volume > other->volume
                                        : bar->high - bar->low >= other->high - other->low;
}

// A delisting return may come in a row of its own, without prices, under the date of the last bar.
static bool merge_ending(Rows *rows, int64_t kept, int64_t other) {
    if ((rows->bars[kept].close == 0) == (rows->bars[other].close == 0)) return false;
    if (rows->bars[kept].close == 0) rows_swap(rows, kept, other);
    rows->bars[kept].ends = true;
    rows->bars[kept].ending = rows->bars[other].ending;
    return true;
}

// Moves the rows that are kept to `kept->begin` and on.
static int keep_one_of_each(Rows *rows, Range range, Range *kept, Error *error) {
    Mends *mends = rows->mends;
    for (int64_t i = range.begin; i < range.end; i++) {
        int64_t last = kept->end - 1;
        if (last < kept->begin || rows->bars[last].time != rows->bars[i].time) {
            if (rows->origins[i].flags & ROW_LATE) mends_add(mends, MEND_SORTED, row_place(rows, i), 1);
            if (kept->end < i) rows_swap(rows, kept->end, i);
            kept->end++;
            continue;
        }
        if (merge_ending(rows, last, i)) continue;
        bool same = rows_agree(&rows->bars[last], row_columns(rows, last), &rows->bars[i], row_columns(rows, i),
                               rows->reading->user);
        if (!same && !is_revision(rows, last, i)) return refuse_conflict(rows, last, i, error);
        mends_add(mends, same ? MEND_DUPLICATE : MEND_REVISED, row_place(rows, i), 1);
        if (!same && is_fuller(&rows->bars[i], &rows->bars[last])) rows_swap(rows, last, i);
        rows->bars[last].roll |= rows->bars[i].roll;
    }
    return STATUS_OK;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// Some vendors end a regular series with the bar in progress, stamped with the time of its latest trade.
static bool ends_unfinished(const Rows *rows, Range range) {
    enum { LEAST_GAPS = 4, MOST_GAPS = 512, QUARTER = HOUR / 4 };
    const Bar *last = &rows->bars[range.end - 1];
    int64_t count = least(range_length(range) - 2, MOST_GAPS), grid = SECONDS_A_DAY, shortest = INT64_MAX, usual = 0;
    if (count < LEAST_GAPS || last->ends) return false;
    for (const Bar *bar = last - count; bar < last; bar++) {
        grid = common_divisor(grid, bar->time - bar[-1].time);
        shortest = least(shortest, bar->time - bar[-1].time);
    }
    for (const Bar *bar = last - count; bar < last; bar++) usual += 5 * (bar->time - bar[-1].time) <= 6 * shortest;
    int64_t gap = last->time - last[-1].time;
    bool daylight_saving = grid > HOUR && (gap % grid == HOUR || gap % grid == grid - HOUR);
    bool off_grid = gap % grid && !daylight_saving && (gap < 2 * shortest || gap % QUARTER);
    return 2 * usual >= count && shortest >= 60 && (off_grid || (5 * gap < 4 * shortest && !daylight_saving));
}

static void mark_contract_rolls(Rows *rows, Range range) {
    ContractTally whole = {0}, tally = {0};
    bool any = false;
    for (int64_t i = range.begin + 1; i < range.end && !any; i++)
        any = rows->origins[i].contract != rows->origins[i - 1].contract &&
              rows->bars[i].symbol == rows->bars[i - 1].symbol;
    for (int64_t i = range.begin; i < range.end && any; i++) contract_changes(&whole, &rows->bars[i], rows->origins[i]);
    for (int64_t i = range.begin; i < range.end && any; i++) {
        if (!contract_changes(&tally, &rows->bars[i], rows->origins[i])) continue;
        if (contracts_roll(rows->reading, &whole, row_file(rows, i)->numbered, rows->origins[i]))
            rows->bars[i].roll = 1;
        else
            mends_add(rows->mends, MEND_CONTRACT, row_place(rows, i), 1);
    }
}

// The first spread that is known serves the bars before it.
static int fill_first_spreads(Rows *rows, Range range, Error *error) {
    int64_t known = range.begin;
    while (known < range.end && isnan(rows->bars[known].spread)) known++;
    if (known == range.end)
        return REFUSE_AT(row_place(rows, range.begin), error,
                         "market.spread_column is empty or negative in every row of this instrument");
    for (int64_t i = range.begin; i < known; i++) rows->bars[i].spread = rows->bars[known].spread;
    return STATUS_OK;
}

static int put_in_order(Rows *rows, Range range, Error *error) {
    for (Range part = {0, range.begin}; part.end < range.end;) {
        part.begin = part.end;
        if (rows->file_count == 1) part.end = range.end;
        while (part.end < range.end && rows->origins[part.end].file == rows->origins[part.begin].file) part.end++;
        rows_put_oldest_first(rows, part);
        TRY(rows_settle_evenings(rows, part, error));
        TRY(rows_settle_zone(rows, part, error));
        TRY(rows_check_columns(rows, part, error));
    }
    TRY(rows_sort(rows, range, error));
    TRY(check_symbols(rows, range, error));
    if (rows->faulty) *error = rows->fault;
    return rows->faulty ? STATUS_BAD_INPUT : STATUS_OK;
}

// A factor holds until the next is given.
static void carry_factors(Rows *rows, Range range) {
    for (int64_t i = range.begin + 1; i < range.end; i++)
        if (rows->origins[i].factor == 0) rows->origins[i].factor = rows->origins[i - 1].factor;
}

static int mend_endings(Rows *rows, Range range, Error *error) {
    if (rows->bars[range.begin].open == 0)
        return REFUSE_AT(row_place(rows, range.begin), error, "the instrument ends here, before it has had a price");
    for (int64_t i = range.begin; i < range.end; i++)
        if (rows->bars[i].close == 0) row_mend_ending(&rows->bars[i], rows->bars[most(i - 1, range.begin)].close);
    return STATUS_OK;
}

int rows_join(Rows *rows, Range range, Range *kept, Error *error) {
    TRY(put_in_order(rows, range, error));
    TRY(keep_one_of_each(rows, range, kept, error));
    if (rows->any_zero) TRY(mend_endings(rows, *kept, error));
    if (ends_unfinished(rows, *kept)) mends_add(rows->mends, MEND_UNFINISHED, row_place(rows, --kept->end), 1);
    TRY(rows_check_prices(rows, *kept, error));
    int64_t interval = rows_interval(rows, *kept);
    if (rows->any_ends) rows_move_to_starts(rows, *kept, interval);
    mark_contract_rolls(rows, *kept);
    if (rows->any_events) carry_factors(rows, *kept);
    for (int64_t i = kept->begin; i < kept->end; i++)
        row_follow(&rows->reading->symbols, rows->mends, i > kept->begin ? &rows->bars[i - 1] : NULL, &rows->bars[i],
                   rows->origins[i], row_place(rows, i));
    rows->bars[kept->begin].roll = 0;
    return fill_first_spreads(rows, *kept, error);
}
