#include "env/bars/table/table.h"
#include "env/bars/table/values.h"

#include <stdlib.h>

enum { MOST_IDLE_LINES = 2000000 };

int table_open(BarReading *reading, TableInput input, BarTable **table, Error *error) {
    if (!(*table = calloc(1, sizeof **table))) return FAIL(error, "out of memory for reading bars");
    (*table)->reading = reading;
    (*table)->input = input;
    (*table)->place.file = input.name;
    return source_open(input.bytes, input.feed, reading->options.encoding, &(*table)->source, error);
}

void table_close(BarTable *table) {
    if (!table) return;
    batches_close(table->batches);
    source_close(table->source);
    sides_free(table->sides);
    sample_free(&table->sample);
    free(table);
}

const Zone *table_zone(const BarTable *table) { return table->zoned ? &table->zone : &table->reading->zone; }

// Without a column of symbols, or where data.symbols lists it, the file's name is its instrument's.
static int name_by_file(BarTable *table, Error *error) {
    BarReading *reading = table->reading;
    bool unnamed = table->layout.column[ROLE_SYMBOL] == NO_COLUMN && !table->sides;
    if (!reading->basket || (table->input.feed && !unnamed)) return STATUS_OK;
    if (table->input.feed) return REFUSE(error, "a basket's feed needs a column named symbol");
    int known = symbols_find(&reading->symbols, span_of(table->input.stem));
    if (!unnamed && !(table->input.among_several && known && known <= reading->listed)) return STATUS_OK;
    table->instrument = symbols_add(&reading->symbols, span_of(table->input.stem));
    table->spelling = spelling_of(span_of(table->input.stem));
    table->unwanted = reading->listed && (!table->instrument || table->instrument > reading->listed);
    return STATUS_OK;
}

// Western languages have no three accented letters on end.
static bool is_garbled(Span text) {
    int run = 0;
    for (; text.at < text.end && run < 3; text.at++)
        run = is_wide(*text.at) ? run + ((unsigned char)*text.at >= 0xC0) : 0;
    return run == 3;
}

// For text that is not UTF-8, and so was read as Western. That will do, unless the names in it matter.
static int check_encoding(const BarTable *table, int status, Error *error) {
    const Sample *sample = &table->sample;
    bool unnamed = status || table->layout.by_order, garbled = false;
    for (int line = 0; unnamed && line < sample->first; line++) garbled |= is_garbled(sample->lines[line].text);
    for (int row = 0; !status && table->reading->basket && row < sample->rows; row++)
        garbled |= is_garbled(sample_cell(sample, row, table->layout.column[ROLE_SYMBOL]));
    if (!garbled) return STATUS_OK;
    return REFUSE(
        error,
        "the names are not in UTF-8: give the file's encoding in data.encoding, such as GBK, Big5, CP932 or CP1251");
}

static int find_form(BarTable *table, Error *error) {
    const ReadOptions *options = &table->reading->options;
    Sample *sample = &table->sample;
    TRY(sample_take(sample, table->source, !table->input.feed, &table->place.line, error));
    if (!table->input.feed && reading_threads(table->reading) > 1) bytes_read_ahead(table->input.bytes);
    // A pipe that closes before its first bar has simply had none.
    table->unwanted = table->input.feed && sample->count - (sample->header >= 0) == 0;
    if (table->unwanted) return STATUS_OK;
    int status = layout_find(sample, options, table->input.extra, &table->layout, &table->sides, &table->reading->mends,
                             &table->place, error);
    if (source_is_foreign(table->source) && (status == STATUS_BAD_INPUT || !status))
        TRY(check_encoding(table, status, error));
    TRY(status);
    table->replayed = table->layout.body;
    if (table->replayed) table->header_hash = span_hash(sample->lines[table->replayed - 1].text);
    if (given(options->symbol)) table->wanted_symbol = span_hash(span_of(options->symbol));
    table->zoned = *table->layout.zone.text;
    if (table->zoned) TRY(zone_load(table->layout.zone.text, &table->zone, error));
    return name_by_file(table, error);
}

// Past its sample, a file is parsed on several threads.
static void start_batches(BarTable *table) {
    int threads = reading_threads(table->reading);
    table->batches_tried = true;
    if (table->input.feed || table->sides || threads < 2) return;
    table->batches = batches_open(table->source, &table->layout, threads);
}

// Makes table->cells those of the row, for a message or a closer look.
static void recut(BarTable *table, ParsedRow *row, double *columns) {
    if (row != &table->row) row_parse(&table->layout, &table->cells, row, columns);
}

static int next_row(BarTable *table, ParsedRow **row, double *columns, Error *error) {
    int status = STATUS_OK;
    bool replaying = table->replayed < table->sample.count;
    if (!replaying && !table->batches_tried) start_batches(table);
    *row = &table->row;
    if (table->batches)
        status = batches_next(table->batches, row, columns, error);
    else if (replaying)
        table->row.line = table->sample.lines[table->replayed++];
    else
        status = source_next(table->source, &table->row.line, error);
    table->place = (BarPlace){.file = table->input.name, .line = (*row)->line.number};
    table->broken = status && !(*row)->line.skipped;
    if (status) return error_at_bar(table->place, status, error);
    if (!table->batches && !span_empty((*row)->line.text)) row_parse(&table->layout, &table->cells, *row, columns);
    return STATUS_OK;
}

// An empty cell repeats the symbol above it, as grouped exports leave them.
static bool is_wanted(BarTable *table, const ParsedRow *row) {
    BarReading *reading = table->reading;
    if (row->symbol_hash && (row->symbol_hash != table->symbol || reading->basket)) {
        table->symbol = row->symbol_hash;
        table->symbol_number =
            symbols_add_after(&reading->symbols, table->symbol_number, row->symbol, row->symbol_hash);
    }
    if (row->symbol_hash && !table->instrument) table->spelling = spelling_of(row->symbol);
    if (table->instrument || !table->symbol) return true;
    if (reading->listed) return table->symbol_number && table->symbol_number <= reading->listed;
    return !table->wanted_symbol || table->symbol == table->wanted_symbol;
}

static int adopt_zone(BarTable *table, Span name, Error *error) {
    if (span_same(name, span_of(table->zone_name.text))) return STATUS_OK;
    if (*table->zone_name.text)
        return REFUSE_AT(table->place, error, "this time is in '%s', and those above are in '%s'", shown(name).text,
                         table->zone_name.text);
    bool eastern = span_among(name, "et");
    if (eastern || memchr(name.at, '/', (size_t)span_length(name))) {
        Zone zone;
        int status = zone_load(eastern ? "America/New_York" : shown(name).text, &zone, error);
        if (status) return error_at_bar(table->place, status, error);
        table->zone = zone;
        table->zone_name = shown(name);
        table->zoned = true;
        return STATUS_OK;
    }
    if (table->reading->zone.transitions || table->reading->zone.offset[0]) return STATUS_OK;
    return REFUSE_AT(table->place, error, "'%s' does not tell one time zone: name it in data.timezone",
                     shown(name).text);
}

// 09:00-10:00 could be a time with an offset, but no zone's offset keeps moving in step with its clock.
static int check_offset(BarTable *table, Stamp stamp, Error *error) {
    Stamp before = table->stamp;
    table->stamp = stamp;
    bool drifts = stamp.offset != before.offset && stamp.local + stamp.offset == before.local + before.offset;
    if ((table->drifts = drifts ? table->drifts + 1 : 0) < 2) return STATUS_OK;
    return REFUSE_AT(table->place, error, "the times are spans such as 09:00-10:00: keep only the start of each");
}

// A pipe may run for ever, but a file must end.
static int pass_other_symbol(BarTable *table, Error *error) {
    table->idle = 0;
    if (++table->others <= MOST_BARS || table->input.feed) return STATUS_OK;
    return REFUSE_AT(table->place, error,
                     "more bars of other symbols than the limit of 50 million: cut them out first");
}

static RowSetting setting_of(const BarTable *table) {
    return (RowSetting){table->reading, &table->layout, &table->place};
}

static bool adjusts(const BarTable *table) {
    RowSetting setting = setting_of(table);
    return row_adjusts(&setting);
}

static int make_bar(BarTable *table, ParsedRow *row, Bar *bar, Origin *origin, Error *error) {
    TRY(check_offset(table, row->stamp, error));
    if (row->stamp.zone.at) TRY(adopt_zone(table, row->stamp.zone, error));
    *origin = (Origin){.line = row->line.number,
                       .offset = row->stamp.offset,
                       .contract = table->layout.column[ROLE_ROLL] == NO_COLUMN ? row->contract : 0,
                       .symbol = (uint16_t)(table->instrument ? table->instrument : table->symbol_number),
                       .spelling = table->spelling,
                       .orders = row->stamp.orders,
                       .flags = (row->stamp.clocked ? ROW_CLOCKED : 0) | (row->stamp.fractional ? ROW_FRACTIONAL : 0)};
    RowSetting setting = setting_of(table);
    TRY(values_to_bar(&setting, row->value, bar, origin, error));
    bar->time = row->stamp.local;
    bar->symbol = table->symbol;
    return STATUS_OK;
}

// Why a row that reads well is still no bar, or MEND_KINDS. A feed's zero is left for row_check to name. A file's
// close of 0 may prove to be its instrument's last.
static Mend reason_to_drop(const BarTable *table, const double *value) {
    const ReadOptions *options = &table->reading->options;
    if (value[ROLE_COMPLETE] == 0) return MEND_UNFINISHED;
    if (table->input.feed || value[ROLE_CLOSE] == 0) return MEND_KINDS;
    double lowest = min_of(min_of(value[ROLE_OPEN], value[ROLE_HIGH]), min_of(value[ROLE_LOW], value[ROLE_CLOSE]));
    if (lowest == 0) return MEND_ZERO;
    return options->adjust == ADJUST_AUTO && adjusts(table) && isnan(value[ROLE_ADJUSTED]) ? MEND_NO_PRICES
                                                                                           : MEND_KINDS;
}

// The cells that could not be read, of those that matter.
static unsigned unread_cells(const BarTable *table, const ParsedRow *row) {
    unsigned spare = 1U << ROLE_SPLIT | 1U << ROLE_COMPLETE;
    if (!adjusts(table)) spare |= 1U << ROLE_ADJUSTED | 1U << ROLE_ADJUSTED_VOLUME;
    return row->unread & ~spare;
}

static int check_row(BarTable *table, ParsedRow *row, double *columns, Error *error) {
    if (row->filled > table->layout.width)
        return REFUSE_AT(table->place, error,
                         "the row has %d cells where %d are expected: a number may hold the separator without "
                         "quotes. If not, name every column in data.columns",
                         row->filled, table->layout.width);
    if (table->footer.line)
        return REFUSE_AT(table->footer, error, "this row has prices, but '%s' is not a date or time",
                         table->footer_time.text);
    if (unread_cells(table, row)) {
        recut(table, row, columns);
        return table_refuse_unread(table, unread_cells(table, row), error);
    }
    if (!table->reading->basket || table->instrument) return STATUS_OK;
    if (!table->symbol) return REFUSE_AT(table->place, error, "the row has no symbol, which a basket's must have");
    if (!table->symbol_number)
        return REFUSE_AT(table->place, error, "more instruments than the limit of %d", MOST_INSTRUMENTS);
    if (span_length(row->symbol) < SYMBOL_BYTES) return STATUS_OK;
    return REFUSE_AT(table->place, error, "the symbol '%s' is longer than the limit of %d bytes",
                     shown(row->symbol).text, SYMBOL_BYTES - 1);
}

static void name_place(BarTable *table, Stamp stamp) {
    table->place.dated = true;
    table->place.orders = stamp.orders;
    table->place.local = stamp.local;
    table->place.symbol =
        table->reading->symbols.name[table->instrument ? table->instrument : table->symbol_number].text;
}

static int take_row(BarTable *table, ParsedRow *row, Bar *bar, Origin *origin, double *columns, bool *made,
                    Error *error) {
    if (row->line.unfinished && row->count < table->layout.needed && table->bars && is_digit(*row->line.text.at)) {
        mends_add(&table->reading->mends, MEND_CUT_SHORT, table->place, 1);
        return STATUS_OK;
    }
    if (row->timed && !is_wanted(table, row)) return pass_other_symbol(table, error);
    if (row->timed) name_place(table, row->stamp);
    // A time that was put together from several cells has left its zone's name in another thread's room.
    if (!row->timed || !row->priced || (row->stamp.zone.at && layout_joins_times(&table->layout)))
        recut(table, row, columns);
    if (!row->timed || !row->priced) return table_pass_incomplete(table, row, error);
    TRY(check_row(table, row, columns, error));
    Mend reason = reason_to_drop(table, row->value);
    bool zero =
        reason == MEND_ZERO || (row->value[ROLE_CLOSE] == 0 && isnan(row->value[ROLE_ENDING]) && !table->input.feed);
    if (zero && !table->zeros++) table->first_zero = table->place;
    if (reason != MEND_KINDS) {
        mends_add(&table->reading->mends, reason, table->place, 1);
        return STATUS_OK;
    }
    TRY(make_bar(table, row, bar, origin, error));
    table->bars += !zero;
    table->idle = 0;
    *made = true;
    return STATUS_OK;
}

// The line in hand as one symbol's row. Before its first bar and after its last, a symbol's cells are empty.
static int take_side(BarTable *table, Bar *bar, Origin *origin, double *columns, bool *made, Error *error) {
    ParsedRow *row = &table->row;
    if (!row->timed || (row->line.unfinished && row->count < table->layout.needed && table->bars))
        return take_row(table, row, bar, origin, columns, made, error);
    row->symbol = sides_turn(table->sides, table->side, &table->layout);
    row->symbol_hash = span_hash(row->symbol);
    table->side = (table->side + 1) % sides_count(table->sides);
    row_read_numbers(&table->layout, &table->cells, row, columns);
    bool absent = !row->priced;
    for (int role = 0; role < PRICES && absent; role++)
        absent = cell_is_missing(role_cell(&table->layout, &table->cells, (Role)role));
    return absent ? STATUS_OK : take_row(table, row, bar, origin, columns, made, error);
}

static int check_zeros(const BarTable *table, Error *error) {
    if (!table->zeros || table->zeros < table->bars) return STATUS_OK;
    return REFUSE_AT(table->first_zero, error,
                     "a price is 0 here and in at least half of the rows, and a price at or below zero has no return. "
                     "Bars need an open, a high, a low and a close");
}

int table_next(BarTable *table, Bar *bar, Origin *origin, double *columns, bool *ended, Error *error) {
    if (!table->started) {
        table->started = true;
        int status = find_form(table, error);
        table->broken = status;
        if (status) return error_at_bar(table->place, status, error);
    }
    *ended = table->unwanted;
    for (bool made = false; !made && !*ended;) {
        if (table->side) {
            TRY(take_side(table, bar, origin, columns, &made, error));
            continue;
        }
        ParsedRow *row = NULL;
        TRY(next_row(table, &row, columns, error));
        if ((*ended = !row->line.text.at)) return check_zeros(table, error);
        if ((table->broken = ++table->idle > MOST_IDLE_LINES))
            return REFUSE_AT(table->place, error, "more lines in a row without a bar than the limit of %d",
                             MOST_IDLE_LINES);
        if (span_empty(row->line.text)) continue;
        TRY(table->sides ? take_side(table, bar, origin, columns, &made, error)
                         : take_row(table, row, bar, origin, columns, &made, error));
    }
    return STATUS_OK;
}
