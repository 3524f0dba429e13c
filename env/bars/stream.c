#include "env/bars/stream.h"
#include "env/bars/table/table.h"
#include "env/bars/table/times.h"

#include <stdlib.h>

// Feeds replay their last bars after a reconnection. A row is known again until another takes its slot.
enum { RECENT_SLOTS = 1 << 18 };

// An instrument's last row, in the order of arrival.
typedef struct {
    bool met, daytime; // the second: it was not an evening's under the next trading day's date
    bool unsorted;     // a row has stood below a later one, where any order is allowed
    Bar bar;           // with the time that the feed gave, in UTC
    int64_t local, least_gap;
    uint64_t print;
    Origin origin;
    int64_t written; // its time as the feed had it
    int twin;        // the number of a symbol that differs in letter case alone, or 0
    ContractTally contracts;
} LastRow;

struct BarStream {
    ByteStream *bytes;
    BarTable *table;
    StreamOptions feed;
    DateEvidence dates;
    int64_t bars; // given out
    bool broken, had_day, had_dawn;
    uint64_t recent[RECENT_SLOTS];
    LastRow last[MOST_SYMBOLS + 1]; // by the symbol's number in a basket, and otherwise the first
    BarReading reading;
};

int bar_stream_open(const char *path, const ReadOptions *options, StreamOptions feed, BarStream **stream,
                    Error *error) {
    BarStream *made = calloc(1, sizeof *made);
    if (!made) return FAIL(error, "out of memory for reading bars");
    made->feed = feed;
    int status = reading_begin(&made->reading, options, error);
    if (!status) status = bytes_open_path(path, &made->bytes, error);
    TableInput input = {
        .name = path ? path : "standard input", .bytes = made->bytes, .feed = true, .extra = feed.extra};
    if (!status) status = table_open(&made->reading, input, &made->table, error);
    if (status)
        bar_stream_close(made);
    else
        *stream = made;
    return status;
}

// Of all that a row says. Never 0.
static uint64_t print_of(const Bar *bar, const double *columns, int count) {
    Bars alone = {.count = 1, .items = (Bar *)bar, .user = count, .columns = (double *)columns};
    return (bars_hash(&alone) ^ bar->symbol * UINT64_C(0x9E3779B97F4A7C15)) | UINT64_C(1) << 63U;
}

// A date that is refused leaves no trace, so that one garbled line does not spoil the rest.
static int settle_date(BarStream *stream, Bar *bar, Origin origin, Error *error) {
    DateEvidence dates = stream->dates;
    TRY(dates_observe(&dates, &stream->reading.options, bar->time, origin.orders, stream->table->place, error));
    unsigned orders = dates_orders(&dates);
    if ((orders & (orders - 1)) && dates.doubt.file) {
        stream->broken = !stream->bars || stream->dates.count;
        return dates_refuse(&dates, "no line so far", error);
    }
    stream->dates = dates;
    bar->time = stamp_in_order(bar->time, orders & -orders);
    return STATUS_OK;
}

static bool is_evening(const LastRow *last, int64_t local) {
    bool after_its_day =
        last->daytime && floor_divide(last->local, SECONDS_A_DAY) == floor_divide(local, SECONDS_A_DAY);
    return time_of_day(local) >= USUAL_EVENING && !after_its_day;
}

// Turns the row's time into UTC, and leaves what the next row needs to know of it in `now`.
static int settle_time(BarStream *stream, const LastRow *last, Origin origin, const double *columns, LastRow *now,
                       Error *error) {
    const ColumnLayout *layout = &stream->table->layout;
    if (origin.orders) TRY(settle_date(stream, &now->bar, origin, error));
    int64_t local = now->local = now->bar.time;
    if (stream->reading.options.dates == DATES_TRADING && (origin.flags & ROW_CLOCKED)) {
        now->daytime = !is_evening(last, local);
        stream->had_dawn |= at_dawn(local);
        stream->had_day |= now->daytime && time_of_day(local) >= 8 * HOUR;
        local = time_from_trading_date(local, !now->daytime, stream->had_day && !stream->had_dawn);
    }
    // A row that is sent twice does not start the hour that autumn repeats.
    now->print = print_of(&now->bar, columns, layout->user + layout->extra);
    int64_t before = last->met ? last->bar.time - (now->print == last->print) : INT64_MIN;
    return time_to_utc(table_zone(stream->table), local, origin, before, stream->table->place, &now->bar.time, error);
}

static bool is_repeat(BarStream *stream, const Bar *bar, const double *columns) {
    uint64_t print = print_of(bar, columns, stream->table->layout.user + stream->table->layout.extra);
    uint64_t *slot = &stream->recent[print % RECENT_SLOTS];
    bool known = *slot == print;
    *slot = print;
    if (known) mends_add(&stream->reading.mends, MEND_DUPLICATE, stream->table->place, 1);
    return known;
}

static void follow(BarStream *stream, const LastRow *last, Origin origin, LastRow *now) {
    BarReading *reading = &stream->reading;
    BarPlace place = stream->table->place;
    now->unsorted |= stream->feed.any_order && last->met && now->bar.time < last->bar.time;
    if (!now->unsorted && contract_changes(&now->contracts, &now->bar, origin)) {
        if (contracts_roll(reading, &now->contracts, stream->table->layout.numbered, origin))
            now->bar.roll = 1;
        else
            mends_add(&reading->mends, MEND_CONTRACT, place, 1);
    }
    if (origin.factor == 0) origin.factor = last->origin.factor;
    now->origin = origin;
    row_follow(&reading->symbols, &reading->mends, last->met && !now->unsorted ? &last->bar : NULL, &now->bar, origin,
               place);
    if (isnan(now->bar.spread)) now->bar.spread = 0;
    int64_t gap = last->met ? now->bar.time - last->bar.time : 0;
    if (!now->least_gap) now->least_gap = stream->feed.bar_seconds;
    if (gap > 0 && (!now->least_gap || gap < now->least_gap)) now->least_gap = gap;
    now->met = true;
}

// A symbol in another letter case is the same one, until the two have had different bars at one time.
static uint16_t number_by_spelling(BarStream *stream, Origin origin, const Bar *bar) {
    LastRow *first = &stream->last[origin.symbol], *last = first;
    while (last->met && last->origin.spelling != origin.spelling && last->twin) last = &stream->last[last->twin];
    bool same = !last->met || last->origin.spelling == origin.spelling;
    if (same || (!first->twin && (last->written != bar->time || last->bar.close == bar->close)))
        return (uint16_t)(last - stream->last);
    last->twin = symbols_set_apart(&stream->reading.symbols, origin.symbol, origin.spelling);
    return (uint16_t)last->twin;
}

// Sets `*taken` unless the row is a repeat.
static int take_row(BarStream *stream, Origin origin, double *columns, Arrival *arrival, bool *taken, Error *error) {
    const BarTable *table = stream->table;
    if (stream->reading.basket && !(origin.symbol = number_by_spelling(stream, origin, &arrival->bar)))
        return REFUSE_AT(table->place, error, "more instruments than the limit of %d", MOST_INSTRUMENTS);
    LastRow *last = &stream->last[stream->reading.basket ? origin.symbol : 0], now = *last;
    now.bar = arrival->bar;
    now.written = now.bar.time;
    if (now.bar.ends && now.bar.close == 0) now.bar.close = now.bar.open;
    if (now.bar.close != 0) TRY(row_check(&now.bar, &origin, table->layout.by_order, table->place, error));
    TRY(settle_time(stream, last, origin, columns, &now, error));
    if (is_repeat(stream, &now.bar, columns)) return STATUS_OK;
    if (last->met && now.bar.time == last->bar.time && now.bar.symbol != last->bar.symbol) {
        stream->broken = stream->bars < 2; // later on, a symbol is more likely garbled
        return refuse_several_symbols(&stream->reading, table->place, error);
    }
    follow(stream, last, origin, &now);
    int64_t before = last->met ? last->bar.time : INT64_MIN;
    *last = now;
    arrival->bar = now.bar;
    arrival->events = (EventCells){origin.split ? stream->reading.split_ratio[origin.split] : 0, origin.dividend,
                                   table->layout.column[ROLE_FACTOR] == NO_COLUMN ? 0 : origin.factor, origin.base};
    if (table->layout.ends && (origin.flags & ROW_CLOCKED)) {
        if (!now.least_gap)
            return REFUSE_AT(table->place, error, "the time is the bar's end, and no bar before it tells its length");
        arrival->bar.time = time_from_end(now.bar.time, now.least_gap, before);
    }
    reading_instrument_name(&stream->reading, origin.symbol, arrival->symbol);
    if (now.twin) respell(arrival->symbol, origin.spelling);
    arrival->instrument = stream->reading.basket ? origin.symbol : 0;
    arrival->rules = (HistoryRules){stream->reading.settlement, table->layout.column[ROLE_FUNDING_WITHIN] != NO_COLUMN,
                                    now.origin.factor, &stream->reading.mends};
    arrival->place = table->place;
    *taken = true;
    stream->bars++;
    return STATUS_OK;
}

int bar_stream_next(BarStream *stream, Arrival *arrival, double *columns, Error *error) {
    const ColumnLayout *layout = &stream->table->layout;
    double cells[MOST_USER_FEATURES + MOST_EXTRA_COLUMNS];
    bool ended = false, taken = false;
    int status = STATUS_OK;
    *arrival = (Arrival){0};
    while (!status && !ended && !taken) {
        Origin origin;
        status = table_next(stream->table, &arrival->bar, &origin, cells, &ended, error);
        if (!status && !ended) status = take_row(stream, origin, cells, arrival, &taken, error);
    }
    if (status && (stream->broken || stream->table->broken)) return status;
    arrival->kind = status ? ARRIVED_FAULT : ended ? ARRIVED_END : ARRIVED_BAR;
    arrival->line = stream->table->place.line;
    taken = taken && !status;
    for (int i = 0; i < layout->user && taken; i++) columns[i] = cells[i];
    for (int i = 0; i < MOST_EXTRA_COLUMNS; i++)
        arrival->extra[i] = taken && i < layout->extra ? cells[layout->user + i] : NAN;
    return STATUS_OK;
}

void bar_stream_when_idle(BarStream *stream, int (*idle)(void *context, Error *error), void *context) {
    bytes_when_idle(stream->bytes, idle, context);
}

void bar_stream_when_line(BarStream *stream, LineTaker *take, void *context) {
    source_when_line(stream->table->source, take, context);
}

void bar_stream_notes(const BarStream *stream, Notes *notes) { mends_write(&stream->reading.mends, notes); }

void bar_stream_close(BarStream *stream) {
    if (!stream) return;
    table_close(stream->table);
    bytes_close(stream->bytes);
    free(stream);
}
