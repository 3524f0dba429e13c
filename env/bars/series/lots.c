// From each instrument's rows to its bars. Lots of neighbouring instruments are worked on side by side, each within its
// own rows and with its own tallies, and are then moved together. No result depends on the count of threads.
#include "base/system/system.h"
#include "env/bars/series/rows.h"
#include "env/time/duration.h"

#include <stdlib.h>

enum { LEAST_LOT_ROWS = 1 << 14, MOST_LOTS = 64 };

typedef struct {
    Rows rows; // a copy, for its tallies
    Mends mends;
    Resampling resampling;
    int64_t latest; // the last bar's time in all the files
    Instrument *instruments;
    int count;
    BarPlace last; // of the last instrument's last bar
    Error lack;    // of that instrument, where it was left out
} Lot;

static int find_fine_length(const Rows *rows, Range range, int64_t seconds, int64_t *fine, Error *error) {
    char wanted[TIME_TEXT], found[TIME_TEXT];
    int64_t usual = rows_interval(rows, range);
    *fine = usual;
    for (int64_t i = range.begin + 1; i < range.end; i++)
        *fine = least(*fine, rows->bars[i].time - rows->bars[i - 1].time);
    if (usual == SECONDS_A_DAY && *fine == usual - HOUR) *fine = usual; // the clocks went forward
    if (*fine <= seconds && (!usual || *fine != usual || seconds % usual == 0)) return STATUS_OK;
    return REFUSE_AT(row_place(rows, range.begin), error,
                     "data.interval = %s is no whole number of these bars, which are %s long",
                     duration_format(seconds, wanted), duration_format(usual, found));
}

static void put_period(Rows *rows, const Bar *bar, const double *columns, int64_t *end) {
    for (int i = 0; i < rows->reading->user; i++) row_columns(rows, *end)[i] = columns[i];
    rows->bars[(*end)++] = *bar;
}

// In place: a period is written only after its rows have been read.
static int resample(Rows *rows, Resampling resampling, int64_t latest, Range *range, Error *error) {
    Resampler resampler = {0};
    TRY(find_fine_length(rows, *range, resampling.seconds, &resampler.fine, error));
    double held[MOST_USER_FEATURES] = {0};
    int64_t end = range->begin;
    for (int64_t i = range->begin; i < range->end; i++) {
        Bar fine = rows->bars[i], bar;
        if (resampler_close_before(&resampler, fine.time, &bar)) put_period(rows, &bar, held, &end);
        if (resampler_add(&resampler, resampling, &fine, row_columns(rows, i), held, &bar))
            put_period(rows, &bar, held, &end);
    }
    Bar last;
    if (resampler_close_after(&resampler, latest, &last)) put_period(rows, &last, held, &end);
    if (resampler.parts) mends_add(rows->mends, MEND_UNFINISHED, row_place(rows, range->end - resampler.parts), 1);
    rows->bars[range->begin].roll = 0;
    range->end = end;
    return STATUS_OK;
}

// Sets first_complete, or says in `why` what the instrument lacks.
static bool is_usable(const Rows *rows, Instrument *instrument, Error *why) {
    Range range = instrument->bars;
    int64_t *first = &instrument->first_complete;
    *first = range.begin;
    if (!range_length(range)) {
        error_set(why, "the bars do not fill one period of data.interval");
        return false;
    }
    for (int i = 0; i < rows->reading->user; i++) {
        while (*first < range.end && isnan(row_columns(rows, *first)[i])) ++*first;
        if (*first < range.end) continue;
        char name[128];
        error_set(why, "the column '%s' is empty in every row: take it out of data.features",
                  names_at(rows->reading->options.features, i, name, sizeof name));
        return false;
    }
    return true;
}

static void add_evidence(EventEvidence *evidence, EventEvidence more) {
    for (int reading = 0; reading < EVENT_READINGS; reading++) evidence->of[reading] += more.of[reading];
}

static int join_lot(void *lots, int index, Error *error) {
    Lot *lot = (Lot *)lots + index;
    Rows *rows = &lot->rows;
    int64_t end = lot->instruments->bars.begin;
    for (Instrument *instrument = lot->instruments; instrument < lot->instruments + lot->count; instrument++) {
        Range kept = {end, end};
        TRY(rows_join(rows, instrument->bars, &kept, error));
        if (rows->any_events) add_evidence(&rows->events, rows_weigh_events(rows, kept));
        instrument->bars = kept;
        end = kept.end;
    }
    return STATUS_OK;
}

static int finish_lot(void *lots, int index, Error *error) {
    Lot *lot = (Lot *)lots + index;
    Rows *rows = &lot->rows;
    int usable = 0;
    int64_t end = lot->instruments->bars.begin;
    for (int i = 0; i < lot->count; i++) {
        Instrument instrument = lot->instruments[i];
        Range kept = {end, end};
        TRY(rows_finish(rows, instrument.bars, &kept, error));
        lot->last = row_place(rows, kept.end - 1);
        if (lot->resampling.seconds) TRY(resample(rows, lot->resampling, lot->latest, &kept, error));
        instrument.bars = kept;
        if (!is_usable(rows, &instrument, &lot->lack)) {
            mends_describe(rows->mends, MEND_LEFT_OUT, lot->last, "%.*s", (int)strcspn(lot->lack.text, ":"),
                           lot->lack.text);
            continue;
        }
        lot->instruments[usable++] = instrument;
        end = kept.end;
    }
    lot->count = usable;
    return STATUS_OK;
}

// Returns their count. A file whose times are ends is noted by the first instrument to meet it, so those go in one lot.
static int cut_lots(const Rows *rows, const Bars *bars, Lot *lots) {
    int64_t enough = rows->any_ends ? rows->count : most(LEAST_LOT_ROWS, divide_up(rows->count, MOST_LOTS));
    int count = 0;
    for (Instrument *next = bars->instruments, *end = next + bars->instrument_count; next < end; count++) {
        Lot *lot = lots + count;
        lot->rows = *rows;
        lot->rows.mends = &lot->mends;
        lot->instruments = next++;
        while (next < end && next->bars.begin - lot->instruments->bars.begin < enough) next++;
        lot->count = (int)(next - lot->instruments);
    }
    return count;
}

// Puts the lot's bars behind those so far. Their origins are done with, and stay.
static void take_lot(Rows *rows, const Lot *lot, Bars *bars) {
    mends_merge(rows->mends, &lot->mends);
    rows->joined += lot->rows.joined;
    rows->averaged += lot->rows.averaged;
    if (!lot->count) return;
    int64_t first = lot->instruments->bars.begin, shift = first - rows->count;
    size_t count = (size_t)(lot->instruments[lot->count - 1].bars.end - first);
    memmove(rows->bars + rows->count, rows->bars + first, count * sizeof *rows->bars);
    memmove(row_columns(rows, rows->count), row_columns(rows, first),
            count * (size_t)rows->reading->user * sizeof *rows->columns);
    rows->count += (int64_t)count;
    for (int i = 0; i < lot->count; i++) {
        Instrument instrument = lot->instruments[i];
        instrument.bars = (Range){instrument.bars.begin - shift, instrument.bars.end - shift};
        instrument.first_complete -= shift;
        bars->instruments[bars->instrument_count++] = instrument;
    }
}

static int work_through(Rows *rows, Resampling resampling, Lot *lots, Bars *bars, Error *error) {
    int count = cut_lots(rows, bars, lots), threads = reading_threads(rows->reading);
    TRY(system_try_parallel(count, threads, join_lot, lots, error));
    int64_t latest = INT64_MIN;
    for (int i = 0; i < bars->instrument_count; i++)
        latest = most(latest, rows->bars[bars->instruments[i].bars.end - 1].time);
    for (const Lot *lot = lots; lot < lots + count; lot++) {
        mends_merge(rows->mends, &lot->mends);
        add_evidence(&rows->events, lot->rows.events);
    }
    for (Lot *lot = lots; lot < lots + count; lot++) {
        lot->mends = (Mends){0};
        lot->rows.events = rows->events;
        lot->resampling = resampling;
        lot->latest = latest;
    }
    TRY(system_try_parallel(count, threads, finish_lot, lots, error));
    rows->count = bars->instrument_count = 0;
    for (const Lot *lot = lots; lot < lots + count; lot++) take_lot(rows, lot, bars);
    bars->averaged = 2 * rows->averaged > rows->joined;
    if (bars->instrument_count) return STATUS_OK;
    *error = lots[count - 1].lack;
    return error_at_bar(lots[count - 1].last, STATUS_BAD_INPUT, error);
}

int rows_to_bars(Rows *rows, Resampling resampling, Bars *bars, Error *error) {
    Lot *lots = calloc(MOST_LOTS, sizeof *lots);
    if (!lots) return FAIL(error, "out of memory for reading bars");
    int status = work_through(rows, resampling, lots, bars, error);
    free(lots);
    return status;
}
