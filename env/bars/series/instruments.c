// From the rows of all the files to instruments that lie end to end.
#include "env/bars/resample.h"
#include "env/bars/series/rows.h"
#include "env/time/duration.h"
#include "env/time/hours.h"

#include <stdlib.h>

// Whether the file's symbols take turns in time, as the contracts of one future do.
static bool holds_one_future(const Rows *rows, const File *file, uint16_t *seen_in) {
    int64_t symbols = 0, forward = 0, backward = 0, steps_back = 0;
    for (int64_t i = file->begin; i < file->end; i++) {
        uint16_t *seen = &seen_in[rows->origins[i].symbol], mark = (uint16_t)(file - rows->files + 1);
        symbols += *seen != mark;
        *seen = mark;
        if (i == file->begin) continue;
        const Bar *bar = &rows->bars[i];
        steps_back += bar->time < bar[-1].time;
        if (bar->symbol == bar[-1].symbol) continue;
        forward += bar->time >= bar[-1].time;
        backward += bar->time <= bar[-1].time;
    }
    bool newest_first = 2 * steps_back > file->end - file->begin;
    return symbols > 1 && !(newest_first ? forward : backward) && forward + backward <= 3 * symbols;
}

static int name_futures_by_file(Rows *rows, Error *error) {
    uint16_t *seen_in = calloc(MOST_SYMBOLS + 1, sizeof *seen_in);
    if (!seen_in) return FAIL(error, "out of memory for reading bars");
    for (const File *file = rows->files; file < rows->files + rows->file_count; file++) {
        if (!holds_one_future(rows, file, seen_in)) continue;
        int number = symbols_add(&rows->reading.symbols, span_of(file->stem.text));
        for (int64_t i = file->begin; i < file->end; i++) rows->origins[i].symbol = (uint16_t)number;
    }
    free(seen_in);
    return STATUS_OK;
}

static int by_symbol(const void *a, const void *b) {
    return strcmp(((const Instrument *)a)->symbol, ((const Instrument *)b)->symbol);
}

static int check_listed(const Rows *rows, const int64_t *counts, Error *error) {
    const Symbols *symbols = &rows->reading.symbols;
    for (int number = 1; number <= rows->reading.listed; number++) {
        if (counts[number]) continue;
        char others[900];
        symbols_list(symbols, rows->reading.listed + 1, others, sizeof others);
        return REFUSE_AT(((BarPlace){.file = rows->files[0].name}), error, "no bar has '%s' of data.symbols%s%s",
                         symbols->name[number].text, *others ? ". The symbols that it leaves out are " : "", others);
    }
    return STATUS_OK;
}

// Lists the instruments in order, and turns each symbol's count of rows into the place of its first.
static int lay_out(const Rows *rows, int64_t *counts, Bars *bars, Error *error) {
    const Symbols *symbols = &rows->reading.symbols;
    BarPlace place = {.file = rows->files[0].name};
    int count = 0;
    for (int number = 1; number <= symbols->count; number++) count += counts[number] > 0;
    if (counts[0] || count > MOST_INSTRUMENTS)
        return REFUSE_AT(place, error, "more instruments than the limit of %d", MOST_INSTRUMENTS);
    if (!(bars->instruments = calloc((size_t)count + 1, sizeof *bars->instruments)))
        return FAIL(error, "out of memory for reading bars");
    for (int number = 1; number <= symbols->count; number++) {
        if (!counts[number]) continue;
        if (strlen(symbols->name[number].text) >= SYMBOL_BYTES)
            return REFUSE_AT(place, error, "the symbol '%s' is longer than the limit of %d bytes",
                             symbols->name[number].text, SYMBOL_BYTES - 1);
        Instrument *instrument = &bars->instruments[bars->instrument_count++];
        reading_instrument_name(&rows->reading, number, instrument->symbol);
        instrument->first_complete = number; // until it has a place
    }
    qsort(bars->instruments, (size_t)count, sizeof *bars->instruments, by_symbol);
    int64_t begin = 0;
    for (Instrument *instrument = bars->instruments; instrument < bars->instruments + count; instrument++) {
        int64_t *own = &counts[instrument->first_complete];
        instrument->bars = (Range){begin, begin + *own};
        *own = begin;
        begin = instrument->bars.end;
    }
    return STATUS_OK;
}

// A stable counting sort.
static int group_by_symbol(Rows *rows, Bars *bars, Error *error) {
    int64_t *next = calloc(MOST_SYMBOLS + 1, sizeof *next);
    uint32_t *order = calloc((size_t)rows->count + 1, sizeof *order);
    int status = next && order ? STATUS_OK : FAIL(error, "out of memory for reading bars");
    for (int64_t i = 0; !status && i < rows->count; i++) next[rows->origins[i].symbol]++;
    if (!status) status = check_listed(rows, next, error);
    if (!status) status = lay_out(rows, next, bars, error);
    for (int64_t i = 0; !status && i < rows->count; i++) order[next[rows->origins[i].symbol]++] = (uint32_t)i;
    if (!status) rows_permute_all(rows, order);
    free(next);
    free(order);
    return status;
}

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
    for (int i = 0; i < rows->reading.user; i++) row_columns(rows, *end)[i] = columns[i];
    rows->bars[(*end)++] = *bar;
}

// In place: a period is written only after its rows have been read. `latest` is the last bar's time in all the files.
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
    if (resampler.parts)
        mends_add(&rows->reading.mends, MEND_UNFINISHED, row_place(rows, range->end - resampler.parts), 1);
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
    for (int i = 0; i < rows->reading.user; i++) {
        while (*first < range.end && isnan(row_columns(rows, *first)[i])) ++*first;
        if (*first < range.end) continue;
        char name[128];
        error_set(why, "the column '%s' is empty in every row: take it out of data.features",
                  names_at(rows->reading.options.features, i, name, sizeof name));
        return false;
    }
    return true;
}

static int join_each(Rows *rows, Bars *bars, Error *error) {
    int64_t end = 0;
    for (int i = 0; i < bars->instrument_count; i++) {
        Range kept = {end, end};
        TRY(rows_join(rows, bars->instruments[i].bars, &kept, error));
        if (rows->any_events) {
            EventEvidence own = rows_weigh_events(rows, kept);
            for (int reading = 0; reading < EVENT_READINGS; reading++) rows->events.of[reading] += own.of[reading];
        }
        bars->instruments[i].bars = kept;
        end = kept.end;
    }
    return STATUS_OK;
}

static int finish_each(Rows *rows, Resampling resampling, Bars *bars, Error *error) {
    int64_t latest = INT64_MIN;
    for (int i = 0; i < bars->instrument_count; i++)
        latest = most(latest, rows->bars[bars->instruments[i].bars.end - 1].time);
    int count = 0;
    int64_t end = 0;
    BarPlace last = {0};
    for (int i = 0; i < bars->instrument_count; i++) {
        Instrument instrument = bars->instruments[i];
        Range kept = {end, end};
        TRY(rows_finish(rows, instrument.bars, &kept, error));
        last = row_place(rows, kept.end - 1);
        if (resampling.seconds) TRY(resample(rows, resampling, latest, &kept, error));
        instrument.bars = kept;
        if (!is_usable(rows, &instrument, error)) {
            mends_describe(&rows->reading.mends, MEND_LEFT_OUT, last, "%.*s", (int)strcspn(error->text, ":"),
                           error->text);
            continue;
        }
        bars->instruments[count++] = instrument;
        end = kept.end;
    }
    bars->instrument_count = count;
    rows->count = end;
    return count ? STATUS_OK : error_at_bar(last, STATUS_BAD_INPUT, error);
}

int rows_to_instruments(Rows *rows, Bars *bars, Error *error) {
    const ReadOptions *options = &rows->reading.options;
    Zone zone;
    Resampling resampling = {.zone = &zone, .user = rows->reading.user};
    TRY(interval_read("data.interval", options->interval, &resampling.seconds, error));
    TRY(session_parse(options->session, &resampling.opens, &resampling.session, error));
    if (resampling.seconds) TRY(zone_load(options->session_zone, &zone, error));
    TRY(rows_settle_spellings(rows, error));
    if (rows->reading.basket && rows->file_count > 1 && !rows->reading.listed) TRY(name_futures_by_file(rows, error));
    TRY(rows_settle_zeros(rows, error));
    bars->count = rows->count;
    bars->basket = rows->reading.basket;
    TRY(bars->basket ? group_by_symbol(rows, bars, error) : bars_as_one(bars, 0, error));
    TRY(join_each(rows, bars, error));
    TRY(finish_each(rows, resampling, bars, error));
    bars->averaged = 2 * rows->averaged > rows->joined;
    return STATUS_OK;
}
