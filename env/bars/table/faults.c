// Rows that are no bars: which are passed over, and what is said of the others.
#include "env/bars/csv/number.h"
#include "env/bars/table/table.h"

enum { MOST_TEXT_LINES = 2000 };

static Span cell_of(const BarTable *table, Role role) { return role_cell(&table->layout, &table->cells, role); }

static int refuse_time(BarTable *table, Error *error) {
    Span date = date_cell(&table->layout, &table->cells), clock = cell_at(&table->cells, table->layout.clock);
    bool rounded = cell_is_number(date) && memchr(date.at, '+', (size_t)span_length(date));
    return REFUSE_AT(table->place, error, "'%s%s%s' is not a date or time%s", shown(date).text,
                     span_empty(clock) ? "" : " ", shown(clock).text,
                     rounded ? ": a spreadsheet has rounded its digits away"
                             : " that can be read. If the time is in another column, say so in data.columns");
}

static int refuse_number(const BarTable *table, const char *what, Span cell, Error *error) {
    double value = 0;
    if (number_parse(cell, table->layout.mark, &value))
        return REFUSE_AT(table->place, error, "the %s, '%s', is too large", what, shown(cell).text);
    if (cell_is_number(cell))
        return REFUSE_AT(table->place, error,
                         "the %s, '%s', does not have the decimal %s of the other numbers: see data.decimal", what,
                         shown(cell).text, table->layout.mark == '.' ? "point" : "comma");
    if (cell_is_fraction(cell)) return error_at_bar(table->place, refuse_fraction(cell, error), error);
    return REFUSE_AT(table->place, error, "the %s, '%s', is not a number", what, shown(cell).text);
}

// A title, a footer or the header again. What could hide bars is refused.
static int pass_text(BarTable *table, Line line, int count, Error *error) {
    Span *cells = table->cells.cells + 1;
    while (count && cell_is_missing(cells[count - 1])) count--;
    if (!count || !(table->bars + table->others)) return STATUS_OK;
    bool header = cells_name_prices(cells, count) == PRICES;
    for (int role = 0; role < PRICES && header && span_hash(line.text) != table->header_hash; role++) {
        if (name_meaning(cell_of(table, (Role)role)).role == (Role)role) continue;
        table->broken = true;
        return REFUSE_AT(table->place, error,
                         "a second header puts the columns in another order: give each part as a file of its own");
    }
    if (table->input.feed && !header) return REFUSE_AT(table->place, error, "'%s' is no bar", shown(line.text).text);
    mends_add(&table->reading->mends, MEND_TEXT, table->place, 1);
    if (table->input.feed || span_hash(line.text) == table->header_hash) return STATUS_OK;
    if (++table->text_lines > MOST_TEXT_LINES)
        return REFUSE_AT(table->place, error, "more lines of text among the bars than the limit of %d",
                         MOST_TEXT_LINES);
    if (is_digit(*line.text.at) && line_bar_separator(line.text, cells))
        return REFUSE_AT(table->place, error, "'%s' is not in the form of the lines above it", shown(line.text).text);
    return STATUS_OK;
}

int table_pass_incomplete(BarTable *table, const ParsedRow *row, Error *error) {
    int numbers = 0, filled = 0, bad = -1;
    for (int role = PRICES - 1; role >= 0; role--) {
        Span cell = cell_of(table, (Role)role);
        double value;
        if (number_parse(cell, table->layout.mark, &value))
            numbers++;
        else if (!cell_is_missing(cell))
            bad = role;
        filled += span_has_digit(cell);
    }
    if (row->timed) {
        // Words alone, or one remark such as "0.24 Dividend", stand in for the prices.
        bool remark =
            !numbers && (filled == 0 || (filled == 1 && bad >= 0 && !cell_is_number(cell_of(table, (Role)bad))));
        if (bad >= 0 && !remark) return refuse_number(table, PRICE_NAMES[bad], cell_of(table, (Role)bad), error);
        if (table->input.feed) return REFUSE_AT(table->place, error, "the row lacks a price");
        mends_add(&table->reading->mends, MEND_NO_PRICES, table->place, 1);
        return STATUS_OK;
    }
    if (numbers < PRICES - 1) return pass_text(table, row->line, row->count, error);
    Span time = cell_of(table, ROLE_TIME);
    bool total = span_among(cell_at(&table->cells, 0), "total totals total: sum average mean summe gesamt");
    if (!table->bars || table->input.feed || (!total && !span_empty(time) && is_digit(*time.at)))
        return refuse_time(table, error);
    if (!table->footer.line) {
        table->footer = table->place;
        table->footer_time = shown(time);
    }
    mends_add(&table->reading->mends, MEND_TEXT, table->place, 1);
    return STATUS_OK;
}

int table_refuse_unread(const BarTable *table, unsigned unread, Error *error) {
    static const char *const NAMES[NUMBER_ROLES] = {[ROLE_VOLUME] = "volume",
                                                    [ROLE_UP] = "volume",
                                                    [ROLE_DOWN] = "volume",
                                                    [ROLE_ADJUSTED] = "adjusted close",
                                                    [ROLE_ADJUSTED_VOLUME] = "adjusted volume",
                                                    [ROLE_ROLL] = "roll",
                                                    [ROLE_SPREAD] = "spread",
                                                    [ROLE_FACTOR] = "adjustment factor",
                                                    [ROLE_DIVIDEND] = "dividend",
                                                    [ROLE_RETURN] = "return",
                                                    [ROLE_MEMBER] = "membership of the universe",
                                                    [ROLE_HALTED] = "mark of a suspension",
                                                    [ROLE_TRADING] = "trading status",
                                                    [ROLE_ENDING] = "delisting return",
                                                    [ROLE_FUNDING] = "funding",
                                                    [ROLE_FUNDING_WITHIN] = "funding",
                                                    [ROLE_CASH_RATE] = "cash rate"};
    for (unsigned role = ROLE_MEMBER; role <= ROLE_TRADING; role++)
        if (unread >> role & 1U)
            return REFUSE_AT(table->place, error, "the %s, '%s', is none of 1, 0, true, false, yes and no", NAMES[role],
                             shown(cell_of(table, (Role)role)).text);
    for (unsigned role = PRICES; role < NUMBER_ROLES; role++)
        if (unread >> role & 1U) return refuse_number(table, NAMES[role], cell_of(table, (Role)role), error);
    const ColumnLayout *layout = &table->layout;
    int column = 0;
    double value = 0;
    while (optional_parse(cell_at(&table->cells, layout->user_column[column]), layout->mark, &value)) column++;
    refuse_number(table, "cell", cell_at(&table->cells, layout->user_column[column]), error);
    char name[128];
    Error cause = *error;
    if (column >= layout->user)
        return REFUSE(error, "%s (the column '%s')", cause.text,
                      names_at(table->input.extra, column - layout->user, name, sizeof name));
    return REFUSE(error, "%s (the column '%s' of data.features)", cause.text,
                  names_at(table->reading->options.features, column, name, sizeof name));
}
