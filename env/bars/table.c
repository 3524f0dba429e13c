#include "env/bars/table.h"
#include "env/bars/csv/number.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_IDLE_LINES = 2000000, MOST_TEXT_LINES = 2000 };

int table_open(BarReading *reading, const char *name, TextStream *source, bool patient, BarTable **table,
               Error *error) {
    if (!(*table = calloc(1, sizeof **table))) {
        source_close(source);
        return FAIL(error, "out of memory for reading bars");
    }
    (*table)->reading = reading;
    (*table)->place.file = name;
    (*table)->source = source;
    (*table)->patient = patient;
    return STATUS_OK;
}

void table_close(BarTable *table) {
    if (!table) return;
    source_close(table->source);
    sample_free(&table->sample);
    free(table);
}

const Zone *table_zone(const BarTable *table) { return *table->zone_name.text ? &table->zone : &table->reading->zone; }

static int start(BarTable *table, Error *error) {
    const ReadOptions *options = &table->reading->options;
    int status = sample_take(&table->sample, table->source, table->patient, &table->place.line, error);
    table->started = true;
    // A pipe that closes before its first bar has simply had none.
    if (!status && !table->patient && table->sample.count - (table->sample.header >= 0) == 0)
        return table->replayed = table->sample.count, STATUS_OK;
    if (!status)
        status = layout_find(&table->sample, options, &table->layout, &table->reading->mends, &table->place, error);
    if (status) return error_at(table->place, status, error);
    table->replayed = table->layout.body;
    if (table->replayed) table->header_hash = span_hash(table->sample.lines[table->replayed - 1].text);
    if (options->symbol && *options->symbol) table->wanted_symbol = span_hash(span_of(options->symbol));
    return STATUS_OK;
}

static int next_line(BarTable *table, Line *line, Error *error) {
    int status = STATUS_OK;
    if (table->replayed < table->sample.count)
        *line = table->sample.lines[table->replayed++];
    else
        status = source_next(table->source, line, error);
    table->place.line = line->number;
    return status ? error_at(table->place, status, error) : STATUS_OK;
}

// The cell of a role or a user's column; empty for NO_COLUMN, which is kept just before the row.
static inline Span cell_at(const BarTable *table, int column) { return table->cells[column + 1]; }
static inline Span role_cell(const BarTable *table, Role role) { return cell_at(table, table->layout.column[role]); }

static void remember_symbol(Symbols *symbols, uint32_t hash, Span name) {
    int slot = (int)(hash % COUNT_OF(symbols->slots));
    for (; symbols->slots[slot]; slot = (slot + 1) % COUNT_OF(symbols->slots))
        if (symbols->hash[symbols->slots[slot] - 1] == hash) return;
    if (symbols->count == MOST_SYMBOLS) return;
    symbols->hash[symbols->count] = hash;
    symbols->name[symbols->count] = shown(name);
    symbols->slots[slot] = (int16_t)++symbols->count;
}

// An empty cell repeats the symbol above it, as grouped exports leave them.
static bool is_wanted(BarTable *table) {
    Span name = role_cell(table, ROLE_SYMBOL);
    uint32_t hash = span_empty(name) ? table->symbol : span_hash(name);
    if (hash != table->symbol) remember_symbol(&table->reading->symbols, hash, name);
    table->symbol = hash;
    return !table->wanted_symbol || !hash || hash == table->wanted_symbol;
}

// A vendor's continuous future may keep one symbol throughout. Some vendors number a share afresh every day, though,
// so a change of contract is no proof of a roll.
static void note_contract(BarTable *table) {
    Span name = role_cell(table, ROLE_CONTRACT);
    if (span_empty(name)) return;
    uint32_t contract = span_hash(name);
    if (table->contract && contract != table->contract && table->symbol == table->contract_symbol &&
        table->layout.column[ROLE_ROLL] == NO_COLUMN)
        mends_describe(&table->reading->mends, MEND_CONTRACT, table->place, "to %s", shown(name).text);
    table->contract = contract;
    table->contract_symbol = table->symbol;
}

static int adopt_zone(BarTable *table, Span name, Error *error) {
    if (span_same(name, span_of(table->zone_name.text))) return STATUS_OK;
    if (*table->zone_name.text)
        return REFUSE_AT(table->place, error, "this time is in '%s', and those above are in '%s'", shown(name).text,
                         table->zone_name.text);
    bool eastern = span_among(name, "et");
    if (eastern || memchr(name.at, '/', (size_t)span_length(name))) {
        table->zone_name = shown(name);
        int status = zone_load(eastern ? "America/New_York" : table->zone_name.text, &table->zone, error);
        return status ? error_at(table->place, status, error) : STATUS_OK;
    }
    if (table->reading->zone.transitions || table->reading->zone.offset[0]) return STATUS_OK;
    return REFUSE_AT(table->place, error, "'%s' does not tell one time zone: name it in data.timezone",
                     shown(name).text);
}

// The cell, with the parts of the time that have columns of their own written after it.
static Span with_parts(BarTable *table, Span cell) {
    const int *part = table->layout.part;
    if (part[PART_MINUTE] == NO_COLUMN && part[PART_HALF_DAY] == NO_COLUMN) return cell;
    char *text = table->whole_time;
    int length = sprintf(text, "%s", shown(cell).text);
    for (int i = 0; i < TIME_PARTS; i++)
        if (part[i] != NO_COLUMN)
            length +=
                sprintf(text + length, "%c%s", i == PART_HALF_DAY ? ' ' : ':', shown(cell_at(table, part[i])).text);
    return (Span){text, text + length};
}

static Span date_cell(BarTable *table) {
    if (!table->layout.split_date) return role_cell(table, ROLE_TIME);
    // With a year of two digits this would be a date in any order, so the year gets four.
    Span year = role_cell(table, ROLE_YEAR);
    const char *century = "";
    if (span_length(year) == 2) century = 10 * (*year.at - '0') < CENTURY_PIVOT ? "20" : "19";
    sprintf(table->whole_date, "%s%s-%s-%s", century, shown(year).text, shown(role_cell(table, ROLE_MONTH)).text,
            shown(role_cell(table, ROLE_TIME)).text);
    return span_of(table->whole_date);
}

static bool read_time(BarTable *table, Stamp *stamp) {
    const ColumnLayout *layout = &table->layout;
    Span time = date_cell(table);
    if (layout->clock == NO_COLUMN) return stamp_parse(with_parts(table, time), layout->numbers, stamp);
    return stamp_parse(time, layout->numbers, stamp) &&
           stamp_add_clock(with_parts(table, cell_at(table, layout->clock)), layout->clock_digits, stamp);
}

// 09:00-10:00 could be a time with an offset, but no zone's offset keeps moving in step with its clock.
static int check_offset(BarTable *table, Stamp stamp, Error *error) {
    Stamp before = table->stamp;
    table->stamp = stamp;
    bool drifts = stamp.offset != before.offset && stamp.local + stamp.offset == before.local + before.offset;
    if ((table->drifts = drifts ? table->drifts + 1 : 0) < 2) return STATUS_OK;
    return REFUSE_AT(table->place, error, "the times are spans such as 09:00-10:00: keep only the start of each");
}

static int refuse_time(BarTable *table, Error *error) {
    Span date = date_cell(table), clock = cell_at(table, table->layout.clock);
    bool rounded = cell_is_number(date) && memchr(date.at, '+', (size_t)span_length(date));
    return REFUSE_AT(table->place, error, "'%s%s%s' is not a date or time%s", shown(date).text,
                     span_empty(clock) ? "" : " ", shown(clock).text,
                     rounded ? ": a spreadsheet has rounded its digits away"
                             : " that can be read. If the time is in another column, say so in data.columns");
}

static int refuse_number(const BarTable *table, const char *what, Span cell, Error *error) {
    if (cell_is_number(cell))
        return REFUSE_AT(table->place, error,
                         "the %s, '%s', does not have the decimal %s of the other numbers: see data.decimal", what,
                         shown(cell).text, table->layout.mark == '.' ? "point" : "comma");
    return REFUSE_AT(table->place, error, "the %s, '%s', is not a number", what, shown(cell).text);
}

// A title, a footer or the header again. What could hide bars is refused.
static int pass_text(BarTable *table, Line line, int count, Error *error) {
    Span *cells = table->cells + 1;
    while (count && cell_is_missing(cells[count - 1])) count--;
    if (!count || !(table->bars + table->others)) return STATUS_OK;
    mends_add(&table->reading->mends, MEND_TEXT, table->place, 1);
    if (span_hash(line.text) == table->header_hash) return STATUS_OK;
    if (++table->text_lines > MOST_TEXT_LINES)
        return REFUSE_AT(table->place, error, "more lines of text among the bars than the limit of %d",
                         MOST_TEXT_LINES);
    for (int role = 0; role < PRICES && cells_name_prices(cells, count) == PRICES; role++)
        if (name_meaning(role_cell(table, (Role)role)).role != (Role)role)
            return REFUSE_AT(table->place, error,
                             "a second header puts the columns in another order: give each part as a file of its own");
    if (is_digit(*line.text.at) && line_bar_separator(line.text, cells))
        return REFUSE_AT(table->place, error, "'%s' is not in the form of the lines above it", shown(line.text).text);
    return STATUS_OK;
}

// A row that lacks a time or one of its prices.
static int pass_incomplete(BarTable *table, Line line, int count, bool timed, Error *error) {
    int numbers = 0, filled = 0, bad = -1;
    for (int role = PRICES - 1; role >= 0; role--) {
        Span cell = role_cell(table, (Role)role);
        double value;
        if (number_parse(cell, table->layout.mark, &value))
            numbers++;
        else if (!cell_is_missing(cell))
            bad = role;
        filled += span_has_digit(cell);
    }
    if (timed) {
        // Words alone, or one remark such as "0.24 Dividend", stand in for the prices.
        bool remark =
            !numbers && (filled == 0 || (filled == 1 && bad >= 0 && !cell_is_number(role_cell(table, (Role)bad))));
        if (bad >= 0 && !remark) return refuse_number(table, PRICE_NAMES[bad], role_cell(table, (Role)bad), error);
        mends_add(&table->reading->mends, MEND_NO_PRICES, table->place, 1);
        return STATUS_OK;
    }
    if (numbers < PRICES - 1) return pass_text(table, line, count, error);
    Span time = role_cell(table, ROLE_TIME);
    bool total = span_among(cell_at(table, 0), "total totals total: sum average mean summe gesamt");
    if (!table->bars || (!total && !span_empty(time) && is_digit(*time.at))) return refuse_time(table, error);
    if (!table->footer.line) {
        table->footer = table->place;
        table->footer_time = shown(time);
    }
    mends_add(&table->reading->mends, MEND_TEXT, table->place, 1);
    return STATUS_OK;
}

// NaN for a cell that is empty.
static int read_optional(const BarTable *table, const char *what, Span cell, double *value, Error *error) {
    if (number_parse(cell, table->layout.mark, value))
        return fabs(*value) <= 1e100
                   ? STATUS_OK
                   : REFUSE_AT(table->place, error, "the %s, '%s', is too large", what, shown(cell).text);
    *value = span_among(cell, "true") ? 1 : span_among(cell, "false") ? 0 : NAN;
    return !isnan(*value) || cell_is_missing(cell) ? STATUS_OK : refuse_number(table, what, cell, error);
}

static int read_volume(BarTable *table, double *volume, Error *error) {
    bool missing = false;
    for (int role = ROLE_VOLUME; role <= ROLE_DOWN; role++) {
        double part = 0;
        if (table->layout.column[role] == NO_COLUMN) continue;
        TRY(read_optional(table, "volume", role_cell(table, (Role)role), &part, error));
        if (part >= 0)
            *volume += part;
        else
            missing = true;
    }
    if (missing) mends_add(&table->reading->mends, MEND_NO_VOLUME, table->place, 1);
    return STATUS_OK;
}

static int adjust(BarTable *table, double *prices, Error *error) {
    double adjusted = NAN, close = prices[ROLE_CLOSE];
    bool wanted = table->reading->options.adjust == ADJUST_ALWAYS;
    int status = read_optional(table, "adjusted close", role_cell(table, ROLE_ADJUSTED), &adjusted, error);
    if (wanted && status) return status;
    if (wanted && !(adjusted > 0))
        return REFUSE_AT(table->place, error, "data.adjust needs an adjusted close above zero in every row");
    if (fabs(adjusted - close) > 1e-6 * close)
        mends_add(&table->reading->mends, wanted ? MEND_ADJUSTED : MEND_UNADJUSTED, table->place, 1);
    // A price equal to the close stays equal to it, whatever the rounding.
    for (int role = 0; role < PRICES && wanted && close > 0; role++) prices[role] = adjusted * (prices[role] / close);
    return STATUS_OK;
}

static void rescale(double scale, double *prices) {
    // 1e-9 is not exact, but 1e9 is: dividing gives the price that the vendor would have printed.
    double divisor = floor(1 / scale + 0.5);
    for (int role = 0; role < PRICES; role++)
        prices[role] = 1 / divisor == scale ? prices[role] / divisor : prices[role] * scale;
}

static int read_user_columns(const BarTable *table, double *columns, Error *error) {
    for (int i = 0; i < table->layout.user; i++) {
        if (!read_optional(table, "cell", cell_at(table, table->layout.user_column[i]), &columns[i], error)) continue;
        char name[128];
        Error cause = *error;
        return REFUSE(error, "%s (the column '%s' of data.features)", cause.text,
                      names_at(table->reading->options.features, i, name, sizeof name));
    }
    return STATUS_OK;
}

static int make_bar(BarTable *table, Stamp stamp, double *prices, Bar *bar, double *columns, Error *error) {
    if (table->footer.line)
        return REFUSE_AT(table->footer, error, "this row has prices, but '%s' is not a date or time",
                         table->footer_time.text);
    TRY(check_offset(table, stamp, error));
    note_contract(table);
    if (stamp.zone.at) TRY(adopt_zone(table, stamp.zone, error));
    if (table->layout.column[ROLE_ADJUSTED] != NO_COLUMN) TRY(adjust(table, prices, error));
    if (table->reading->options.price_scale != 1) rescale(table->reading->options.price_scale, prices);
    *bar = (Bar){stamp.local,
                 prices[ROLE_OPEN],
                 prices[ROLE_HIGH],
                 prices[ROLE_LOW],
                 prices[ROLE_CLOSE],
                 0,
                 table->symbol,
                 0,
                 0,
                 0,
                 0};
    if (table->layout.column[ROLE_ROLL] != NO_COLUMN) {
        double roll = 0;
        TRY(read_optional(table, "roll", role_cell(table, ROLE_ROLL), &roll, error));
        bar->roll = roll > 0;
    }
    TRY(read_volume(table, &bar->volume, error));
    return read_user_columns(table, columns, error);
}

// A pipe may run for ever, but a file must end.
static int pass_other_symbol(BarTable *table, Error *error) {
    table->idle = 0;
    if (++table->others <= MOST_BARS || !table->patient) return STATUS_OK;
    return REFUSE_AT(table->place, error,
                     "more bars of other symbols than the limit of 50 million: cut them out first");
}

static int read_row(BarTable *table, Line line, Bar *bar, Origin *origin, double *columns, bool *made, Error *error) {
    const ColumnLayout *layout = &table->layout;
    Span *cells = table->cells + 1;
    int count = cells_split(line.text, layout->separator, cells), numbers = 0;
    for (int i = count; i < layout->needed; i++) cells[i] = (Span){line.text.end, line.text.end};
    if (line.unfinished && count < layout->needed && table->bars && is_digit(*line.text.at))
        return mends_add(&table->reading->mends, MEND_CUT_SHORT, table->place, 1), STATUS_OK;

    Stamp stamp;
    double prices[PRICES];
    bool timed = read_time(table, &stamp);
    if (timed && !is_wanted(table)) return pass_other_symbol(table, error);
    for (int role = 0; role < PRICES; role++)
        numbers += number_parse(role_cell(table, (Role)role), layout->mark, &prices[role]);
    if (!timed || numbers < PRICES) return pass_incomplete(table, line, count, timed, error);
    while (count > layout->width && span_empty(cells[count - 1])) count--;
    if (count > layout->width)
        return REFUSE_AT(table->place, error,
                         "the row has %d cells where %d are expected: a number may hold the separator without "
                         "quotes. If not, name every column in data.columns",
                         count, layout->width);
    TRY(make_bar(table, stamp, prices, bar, columns, error));
    *origin = (Origin){
        .line = line.number, .offset = stamp.offset, .orders = stamp.orders, .flags = stamp.clocked ? ROW_CLOCKED : 0};
    table->bars++;
    table->idle = 0;
    *made = true;
    return STATUS_OK;
}

int table_next(BarTable *table, Bar *bar, Origin *origin, double *columns, bool *ended, Error *error) {
    if (!table->started) TRY(start(table, error));
    for (bool made = false; !made;) {
        Line line;
        TRY(next_line(table, &line, error));
        if ((*ended = !line.text.at)) break;
        if (++table->idle > MOST_IDLE_LINES)
            return REFUSE_AT(table->place, error, "more lines in a row without a bar than the limit of %d",
                             MOST_IDLE_LINES);
        if (!span_empty(line.text)) TRY(read_row(table, line, bar, origin, columns, &made, error));
    }
    return STATUS_OK;
}
