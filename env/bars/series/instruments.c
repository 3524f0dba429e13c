// From the rows of all the files to instruments that lie end to end.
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
        int number = symbols_add(&rows->reading->symbols, span_of(file->stem.text));
        for (int64_t i = file->begin; i < file->end; i++) rows->origins[i].symbol = (uint16_t)number;
    }
    free(seen_in);
    return STATUS_OK;
}

static int by_symbol(const void *a, const void *b) {
    return strcmp(((const Instrument *)a)->symbol, ((const Instrument *)b)->symbol);
}

static int check_listed(const Rows *rows, const int64_t *counts, Error *error) {
    const Symbols *symbols = &rows->reading->symbols;
    for (int number = 1; number <= rows->reading->listed; number++) {
        if (counts[number]) continue;
        char others[900];
        symbols_list(symbols, rows->reading->listed + 1, others, sizeof others);
        return REFUSE_AT(((BarPlace){.file = rows->files[0].name}), error, "no bar has '%s' of data.symbols%s%s",
                         symbols->name[number].text, *others ? ". The symbols that it leaves out are " : "", others);
    }
    return STATUS_OK;
}

// Lists the instruments in order, and turns each symbol's count of rows into the place of its first.
static int lay_out(const Rows *rows, int64_t *counts, Bars *bars, Error *error) {
    const Symbols *symbols = &rows->reading->symbols;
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
        reading_instrument_name(rows->reading, number, instrument->symbol);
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

int rows_to_instruments(Rows *rows, Bars *bars, Error *error) {
    const ReadOptions *options = &rows->reading->options;
    Zone zone;
    Resampling resampling = {.zone = &zone, .user = rows->reading->user};
    TRY(interval_read("data.interval", options->interval, &resampling.seconds, error));
    TRY(session_parse(options->session, &resampling.opens, &resampling.session, error));
    if (resampling.seconds) TRY(zone_load(options->session_zone, &zone, error));
    TRY(rows_settle_spellings(rows, error));
    if (rows->reading->basket && rows->file_count > 1 && !rows->reading->listed) TRY(name_futures_by_file(rows, error));
    TRY(rows_settle_zeros(rows, error));
    bars->count = rows->count;
    bars->basket = rows->reading->basket;
    TRY(bars->basket ? group_by_symbol(rows, bars, error) : bars_as_one(bars, 0, error));
    return rows_to_bars(rows, resampling, bars, error);
}
