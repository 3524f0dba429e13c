// Bars from a pipe, one at a time.
#include "env/bars/stream.h"
#include "env/bars/times.h"

#include <stdlib.h>

// How far back a row may go and still be recognised as a repeat: feeds replay their last bars after a reconnection.
enum { RECENT_BARS = 4096 };

struct BarStream {
    BarReading reading;
    BarTable *table;
    DateEvidence dates;
    int64_t count, last_local;
    Bar recent[RECENT_BARS]; // a ring, by the bar's number
    double columns[];        // [RECENT_BARS][reading.user], likewise
};

int bar_stream_open(const char *path, const ReadOptions *options, StreamOptions feed, BarStream **stream,
                    Error *error) {
    (void)feed;
    size_t user = (size_t)least(names_count(options->features), MOST_USER_FEATURES);
    BarStream *made = calloc(1, sizeof *made + RECENT_BARS * user * sizeof(double));
    if (!made) return FAIL(error, "out of memory for reading bars");
    TextStream *source = NULL;
    int status = reading_begin(&made->reading, options, error);
    if (!status) status = source_open_path(path, &source, error);
    if (status)
        source_close(source);
    else
        status = table_open(&made->reading, path ? path : "standard input", source, false, &made->table, error);
    if (status)
        free(made);
    else
        *stream = made;
    return status;
}

static const Bar *bar_at(const BarStream *stream, int64_t index) { return &stream->recent[index % RECENT_BARS]; }
static double *columns_at(BarStream *stream, int64_t index) {
    return stream->columns + index % RECENT_BARS * stream->reading.user;
}

static int settle_time(BarStream *stream, Bar *bar, Origin origin, const double *columns, Error *error) {
    Place place = stream->table->place;
    if (origin.orders) {
        TRY(dates_observe(&stream->dates, &stream->reading.options, bar->time, origin.orders, place, error));
        unsigned orders = dates_orders(&stream->dates);
        if ((orders & (orders - 1)) && stream->dates.doubt.file)
            return dates_refuse(&stream->dates, "no line so far", error);
        bar->time = stamp_in_order(bar->time, orders & -orders);
    }
    const Bar *last = stream->count ? bar_at(stream, stream->count - 1) : NULL;
    // A row that is sent twice does not start the hour that autumn repeats.
    bool again = last && bar->time == stream->last_local &&
                 rows_agree(last, columns_at(stream, stream->count - 1), bar, columns, stream->reading.user);
    stream->last_local = bar->time;
    return time_to_utc(table_zone(stream->table), bar->time, origin, last ? last->time - again : INT64_MIN, place,
                       &bar->time, error);
}

// For a bar that is no later than the last. Passes one that was given before.
static int check_repeat(BarStream *stream, const Bar *bar, const double *columns, Error *error) {
    Place place = stream->table->place;
    int64_t index = stream->count - 1;
    while (index > most(stream->count - RECENT_BARS, 0) && bar_at(stream, index)->time > bar->time) index--;
    const Bar *known = bar_at(stream, index);
    char time[TIME_TEXT], last[TIME_TEXT], list[900];
    time_format(bar->time, time);
    if (known->time != bar->time)
        return REFUSE_AT(place, error,
                         "the bar of %s comes after that of %s: a pipe's bars must come oldest first, as "
                         "'trainer bars' writes them",
                         time, time_format(bar_at(stream, stream->count - 1)->time, last));
    if (rows_agree(known, columns_at(stream, index), bar, columns, stream->reading.user))
        return mends_add(&stream->reading.mends, MEND_DUPLICATE, place, 1), STATUS_OK;
    if (known->symbol == bar->symbol)
        return REFUSE_AT(place, error, "two different bars at one time, %s: send each bar once, when it has closed",
                         time);
    reading_list_symbols(&stream->reading, list, sizeof list);
    return REFUSE_AT(place, error, "there are several symbols at once: %s. Choose one with data.symbol", list);
}

static int next_bar(BarStream *stream, Bar *bar, double *columns, bool *ended, Error *error) {
    Origin origin;
    const Bar *last = stream->count ? bar_at(stream, stream->count - 1) : NULL;
    for (;;) {
        TRY(table_next(stream->table, bar, &origin, columns, ended, error));
        if (*ended) return STATUS_OK;
        TRY(row_check(stream->table, bar, &origin, error));
        TRY(settle_time(stream, bar, origin, columns, error));
        if (!last || bar->time > last->time) break;
        TRY(check_repeat(stream, bar, columns, error));
    }
    TRY(row_follow(&stream->reading, last, columns_at(stream, most(stream->count - 1, 0)), bar, columns, origin,
                   stream->table->place, error));
    for (int i = 0; i < stream->reading.user; i++) columns_at(stream, stream->count)[i] = columns[i];
    stream->recent[stream->count++ % RECENT_BARS] = *bar;
    return STATUS_OK;
}

int bar_stream_next(BarStream *stream, Arrival *arrival, double *columns, Error *error) {
    bool ended = false;
    *arrival = (Arrival){.extra = {NAN, NAN, NAN, NAN}};
    TRY(next_bar(stream, &arrival->bar, columns, &ended, error));
    arrival->kind = ended ? ARRIVED_END : ARRIVED_BAR;
    arrival->line = stream->table->place.line;
    return STATUS_OK;
}

void bar_stream_when_idle(BarStream *stream, int (*idle)(void *context, Error *error), void *context) {
    source_when_idle(stream->table->source, idle, context);
}

void bar_stream_notes(const BarStream *stream, Notes *notes) { mends_write(&stream->reading.mends, notes); }

void bar_stream_close(BarStream *stream) {
    if (stream) table_close(stream->table);
    free(stream);
}
