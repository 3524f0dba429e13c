// The columns, by their names.
#include "env/bars/detect/layout.h"
#include "env/bars/csv/number.h"

#include <stdio.h>
#include <stdlib.h>

static int filled_width(const Span *cells, int count) {
    while (count && span_empty(cells[count - 1])) count--;
    return count;
}

// The line that names the prices, or else the nearest one above the bars that is as wide as they are.
static int header_line(const Sample *sample, Span *cells) {
    int width = filled_width(sample->cells, sample->width);
    if (sample->header >= 0 &&
        cells_split(sample->lines[sample->header].text, sample->separator, cells) >= least(width, PRICES + 1))
        return sample->header;
    for (int i = sample->first - 1; i >= 0; i--) {
        int count = cells_split(sample->lines[i].text, sample->separator, cells), words = 0;
        for (int j = 0; j < count; j++) words += !cell_is_missing(cells[j]) && !is_digit(*cells[j].at);
        if (words >= PRICES && count >= width - 1) return i;
    }
    return -1;
}

static void insert_name(Header *header, int column, const char *name) {
    memmove(header->names + column + 1, header->names + column, (size_t)(header->count++ - column) * sizeof(Span));
    header->names[column] = span_of(name);
}

// R, and pandas with index_label=False, write no name over the first column. Some vendors write none over the time
// of day.
static void supply_missing_name(const Sample *sample, Header *header) {
    if (!header->count) return;
    Stamp stamp;
    int time = 0;
    while (time < header->count && name_meaning(header->names[time]).role != ROLE_TIME) time++;
    bool wider = filled_width(sample->cells, sample->width) == header->count + 1;
    bool shifted = time == header->count ? !name_meaning(header->names[0]).rank
                                         : !stamp_guess(sample_cell(sample, 0, time), &stamp) &&
                                               stamp_guess(sample_cell(sample, 0, time + 1), &stamp);
    Span next = sample_cell(sample, 0, time + 1);
    if (wider && shifted && !span_empty(header->names[0]))
        insert_name(header, 0, "");
    else if (time + 1 < header->count && name_meaning(header->names[time + 1]).role < PRICES &&
             (wider || !cell_is_number(next)) && column_is_clock_before_prices(sample, time + 1))
        insert_name(header, time + 1, "time");
}

static void read_header(const Sample *sample, const ReadOptions *options, Header *header, ColumnLayout *layout,
                        BarPlace *place) {
    int line = header_line(sample, header->scratch);
    layout->body = line + 1;
    header->count = 0;
    if (line >= 0) {
        header->text = sample->lines[line].text;
        header->count = cells_split(header->text, sample->separator, header->names);
        place->line = sample->lines[line].number;
        supply_missing_name(sample, header);
    }
    layout->width = header->count ? header->count
                                  : cells_split(sample->lines[sample->first].text, sample->separator, header->scratch);
    if (given(options->columns)) {
        header->text = span_of(options->columns);
        header->count = cells_split(header->text, ',', header->names);
        layout->width = (int)most(layout->width, header->count);
    }
    for (int i = 0; i < header->count; i++) header->meanings[i] = name_meaning(header->names[i]);
}

static bool has_word(Span text, Span word) {
    for (const char *at = text.at; text.end - at >= span_length(word); at++) {
        const char *end = at + span_length(word);
        bool alone = (at == text.at || !is_letter(at[-1])) && (end == text.end || !is_letter(*end));
        if (alone && span_same((Span){at, end}, word)) return true;
    }
    return false;
}

// Symbols side by side have their names in the columns' own, or in another row of the header. False where the
// header does not have `symbol`; otherwise the other symbols' columns lose their meaning.
static bool keep_columns_of(const Sample *sample, Span symbol, Header *header) {
    for (int line = 0; line < sample->first; line++) {
        int count =
            (int)least(cells_split(sample->lines[line].text, sample->separator, header->scratch), header->count);
        int prices = 0;
        for (int i = 0; i < count; i++)
            prices += header->meanings[i].role < PRICES && has_word(header->scratch[i], symbol);
        if (prices < PRICES) continue;
        for (int i = 0; i < header->count; i++)
            if (header->meanings[i].role != ROLE_TIME && (i >= count || !has_word(header->scratch[i], symbol)))
                header->meanings[i] = (Meaning){ROLE_NONE, RANKS};
        return true;
    }
    return false;
}

static int refuse_side_by_side(const Sample *sample, const Header *header, Error *error) {
    char rows[400] = "";
    for (int line = (int)most(sample->first - 3, 0), at = 0; line < sample->first; line++)
        at += snprintf(rows + at, sizeof rows - (size_t)at, "%s'%s'", at ? ", " : "",
                       shown(sample->lines[line].text).text);
    return REFUSE(error,
                  "the prices of several symbols stand side by side, under %s: choose one with data.symbol, or name "
                  "its columns with data.columns. data.symbols reads them as a basket, where the header names each",
                  *rows ? rows : shown(header->text).text);
}

// Gives each role its best claim, and returns how many prices have two that are equally good.
static int assign_roles(const Sample *sample, const Header *header, ColumnLayout *layout) {
    int best[ROLES], tied[ROLES] = {0};
    for (int role = 0; role < ROLES; role++) best[role] = 2 * RANKS;
    for (int i = 0; i < header->count; i++) {
        Role role = header->meanings[i].role;
        int rank = header->meanings[i].rank;
        if (role == ROLE_NONE || role == ROLE_TIME || !column_suits(sample, i, role)) continue;
        // Brokers fill the real volume with zeros and put what they have beside it.
        if (role <= ROLE_VOLUME && !column_has_values(sample, i)) rank += RANKS;
        if (rank == best[role]) tied[role] = 1;
        if (rank < best[role]) {
            best[role] = rank;
            layout->column[role] = i;
            tied[role] = 0;
        }
    }
    int *column = layout->column;
    if (column[ROLE_CLOSE] == NO_COLUMN && best[ROLE_OPEN] == RANK_FALLBACK) column[ROLE_CLOSE] = column[ROLE_ADJUSTED];
    if (column[ROLE_VOLUME] == NO_COLUMN) column[ROLE_VOLUME] = column[ROLE_ADJUSTED_VOLUME];
    if (column[ROLE_UP] == NO_COLUMN || column[ROLE_DOWN] == NO_COLUMN || best[ROLE_VOLUME] < RANK_FALLBACK)
        column[ROLE_UP] = column[ROLE_DOWN] = NO_COLUMN;
    else
        column[ROLE_VOLUME] = NO_COLUMN;
    return tied[ROLE_OPEN] + tied[ROLE_HIGH] + tied[ROLE_LOW] + tied[ROLE_CLOSE];
}

static int refuse_missing(const int *column, Span names, Error *error) {
    char missing[32] = "";
    for (int role = 0, at = 0; role < PRICES; role++)
        if (column[role] == NO_COLUMN)
            at += snprintf(missing + at, sizeof missing - (size_t)at, "%s%s", at ? ", " : "", PRICE_NAMES[role]);
    return REFUSE(error,
                  "no column for %s among '%s'. Bars need open, high, low and close: ticks, quotes or closes alone "
                  "will not do. If they are there under other names, give them in order in data.columns",
                  missing, shown(names).text);
}

static int find_named_time(const Sample *sample, Header *header, ColumnLayout *layout, Error *error) {
    int *rank = header->time_rank;
    for (int i = 0; i < sample->width; i++)
        rank[i] = i < header->count && header->meanings[i].role == ROLE_TIME ? header->meanings[i].rank : RANKS;
    bool found = layout_find_time(sample, rank, layout);
    // A time of day such as 101500 can pass for a date.
    int time = layout->column[ROLE_TIME];
    bool sure = found && (span_length(sample_cell(sample, 0, time)) > 6 || !span_among(header->names[time], "time"));
    if (sure || layout_find_split_date(sample, header->names, header->count, rank, layout) || found) return STATUS_OK;
    int named = 0;
    while (named < sample->width && rank[named] == RANKS) named++;
    if (named < sample->width && span_has_digit(sample_cell(sample, 0, named))) {
        layout->column[ROLE_TIME] = named; // the rows will say what is wrong with it
        return STATUS_OK;
    }
    // An index column has no name, or one that belongs to the row, as "Price" does over yfinance's dates.
    for (int i = 0; i < sample->width; i++) {
        rank[i] = i && cell_is_number(sample_cell(sample, 0, i)) ? RANKS : RANK_PART;
        for (int role = 0; role < ROLE_YEAR; role++)
            if (layout->column[role] == i) rank[i] = RANKS;
    }
    if (layout_find_time(sample, rank, layout)) return STATUS_OK;
    return REFUSE(error,
                  "no column of dates or times among '%s': name it in data.columns, as in "
                  "time,open,high,low,close,volume",
                  shown(header->text).text);
}

static bool is_no_price(const Header *header, int column) {
    if (column >= header->count) return false;
    Meaning meaning = header->meanings[column];
    return meaning.role >= PRICES && meaning.role != ROLE_TIME && meaning.rank < RANKS;
}

// Where names tell only some prices, the usual order must agree with those.
static int find_unnamed(const Sample *sample, const Header *header, ColumnLayout *layout, Error *error) {
    ColumnLayout named = *layout;
    int status = layout_by_order(sample, layout, error);
    for (int role = 0; role < PRICES; role++) {
        bool taken = !status && is_no_price(header, layout->column[role]);
        if (taken || (named.column[role] != NO_COLUMN && (status || named.column[role] != layout->column[role])))
            return refuse_missing(named.column, header->text, error);
    }
    for (int role = ROLE_VOLUME; role < ROLE_TIME; role++)
        if (named.column[role] != NO_COLUMN) layout->column[role] = named.column[role];
    return status;
}

static int find_column(Header *header, const char *setting, Span name, int *column, Error *error) {
    int exact = 0, alike = 0;
    for (int i = 0; i < header->count; i++) {
        if (!span_same(header->names[i], name)) continue;
        bool same = !memcmp(header->names[i].at, name.at, (size_t)span_length(name));
        if (same || !exact) *column = i;
        exact += same;
        alike++;
    }
    if (exact == 1 || alike == 1) {
        // A feature called rsi_high is not the bar's high.
        if (header->meanings[*column].rank >= RANK_PART) header->meanings[*column] = (Meaning){ROLE_NONE, RANKS};
        return STATUS_OK;
    }
    if (alike)
        return REFUSE(error, "%s names '%s', and %d columns have that name: tell them apart with data.columns", setting,
                      shown(name).text, alike);
    if (!header->count)
        return REFUSE(error, "%s names '%s', but the file has no header: name its columns with data.columns", setting,
                      shown(name).text);
    return REFUSE(error, "%s names '%s', which is not among the columns '%s'", setting, shown(name).text,
                  shown(header->text).text);
}

static bool finds_universe(const ReadOptions *options) {
    return !given(options->universe_column) || span_among(span_of(options->universe_column), "auto");
}

static int find_user_columns(const ReadOptions *options, const char *extra, Header *header, ColumnLayout *layout,
                             Error *error) {
    layout->user = names_count(options->features);
    if (layout->user) cells_split(span_of(options->features), ',', header->scratch);
    for (int i = 0; i < layout->user; i++)
        TRY(find_column(header, "data.features", header->scratch[i], &layout->user_column[i], error));
    bool universe_told = !finds_universe(options) && !span_among(span_of(options->universe_column), "none");
    const struct {
        const char *setting, *name;
        Role role;
    } told[] = {{"market.spread_column", options->spread_column, ROLE_SPREAD},
                {"market.funding_column", options->funding_column, ROLE_FUNDING},
                {"market.cash_rate_column", options->cash_rate_column, ROLE_CASH_RATE},
                {"data.universe_column", universe_told ? options->universe_column : NULL, ROLE_MEMBER}};
    for (int i = 0; i < COUNT_OF(told); i++)
        if (given(told[i].name))
            TRY(find_column(header, told[i].setting, span_of(told[i].name), &layout->column[told[i].role], error));
    for (int i = 0; i < header->count && !finds_universe(options); i++)
        if (header->meanings[i].role == ROLE_MEMBER) header->meanings[i] = (Meaning){ROLE_NONE, RANK_EXACT};
    layout->extra = (int)least(names_count(extra), MOST_EXTRA_COLUMNS);
    if (layout->extra) cells_split(span_of(extra), ',', header->scratch);
    for (int i = 0; i < layout->extra; i++) {
        int *column = &layout->user_column[layout->user + i];
        Error absent;
        if (find_column(header, "", header->scratch[i], column, &absent)) *column = NO_COLUMN;
    }
    return STATUS_OK;
}

// A column of numbers whose name says nothing may be the volume, in a language that the table of names lacks.
static void note_unnamed_volume(const Sample *sample, const Header *header, const ColumnLayout *layout, Mends *mends,
                                BarPlace place) {
    int next = 0;
    for (int role = 0; role < PRICES; role++) next = (int)most(next, layout->column[role] + 1);
    if (layout->column[ROLE_VOLUME] != NO_COLUMN || layout->column[ROLE_UP] != NO_COLUMN || next >= header->count)
        return;
    for (int role = ROLE_MEMBER; role < NUMBER_ROLES; role++)
        if (layout->column[role] == next) return;
    for (int i = 0; i < layout->user + layout->extra; i++)
        if (layout->user_column[i] == next) return;
    if (header->meanings[next].rank == RANKS && column_has_values(sample, next))
        mends_describe(mends, MEND_VOLUME_UNNAMED, place, "'%s' is not read", shown(header->names[next]).text);
}

static int find_columns(const Sample *sample, const ReadOptions *options, Header *header, ColumnLayout *layout,
                        Mends *mends, BarPlace place, Error *error) {
    const int *column = layout->column;
    bool chosen = given(options->symbol) && keep_columns_of(sample, span_of(options->symbol), header);
    int ties = assign_roles(sample, header, layout);
    if (ties == PRICES) return refuse_side_by_side(sample, header, error);
    if (ties) mends_describe(mends, MEND_SIDE, place, "of two columns with one name, the first");
    if (sample->separator == ' ' && !given(options->columns) &&
        header->count > filled_width(sample->cells, sample->width))
        return REFUSE(error, "spaces part the cells, and the header has more words than a row has cells: give the "
                             "columns in order in data.columns");
    bool named = column[ROLE_OPEN] >= 0 && column[ROLE_HIGH] >= 0 && column[ROLE_LOW] >= 0 && column[ROLE_CLOSE] >= 0;
    if (!named && given(options->columns)) return refuse_missing(column, header->text, error);
    TRY(named ? find_named_time(sample, header, layout, error) : find_unnamed(sample, header, layout, error));
    layout_find_time_parts(sample, header->names, header->count, layout);

    layout_refine_roles(sample, options, header, layout, mends, place);
    layout_find_ends(sample, options, header, layout);
    TRY(layout_find_zone(sample, options, header, layout, mends, place, error));
    if (!given(options->columns)) note_unnamed_volume(sample, header, layout, mends, place);
    if (column[ROLE_MEMBER] != NO_COLUMN && finds_universe(options))
        mends_describe(mends, MEND_UNIVERSE, place, "'%s'", shown(header->names[column[ROLE_MEMBER]]).text);
    int rank = named ? header->meanings[column[ROLE_OPEN]].rank : RANK_EXACT;
    if (rank == RANK_MID || rank == RANK_BID)
        mends_describe(mends, MEND_SIDE, place, "those of '%s'", shown(header->names[column[ROLE_OPEN]]).text);
    if (given(options->symbol) && !chosen && column[ROLE_SYMBOL] == NO_COLUMN)
        mends_describe(mends, MEND_UNUSED, place, "data.symbol");
    if (options->adjust == ADJUST_ALWAYS && column[ROLE_ADJUSTED] == NO_COLUMN && column[ROLE_SPLIT] == NO_COLUMN &&
        column[ROLE_FACTOR] == NO_COLUMN && column[ROLE_DIVIDEND] == NO_COLUMN && column[ROLE_RETURN] == NO_COLUMN)
        mends_describe(mends, MEND_UNUSED, place, "data.adjust");
    return STATUS_OK;
}

// Prices in fractions are no numbers, so their lines look like no bars.
static int check_fractions(const Sample *sample, Span *cells, BarPlace *place, Error *error) {
    for (const Line *line = sample->lines; line < sample->lines + least(sample->first, 16); line++)
        for (const char *separator = "\t;|,"; *separator; separator++) {
            int count = cells_split(line->text, *separator, cells), fractions = 0, last = 0;
            for (int i = 0; i < count; i++) {
                if (!cell_is_fraction(cells[i]) || cell_is_number(cells[i])) continue;
                fractions++;
                last = i;
            }
            if (fractions < 2) continue;
            place->line = line->number;
            return refuse_fraction(cells[last], error);
        }
    return STATUS_OK;
}

int refuse_fraction(Span cell, Error *error) {
    return REFUSE(error, "'%s' is a fractional price, in 32nds or the like: export decimal prices", shown(cell).text);
}

static int refuse_without_bars(const Sample *sample, Header *header, BarPlace *place, Error *error) {
    place->line = 0;
    if (!sample->count) return REFUSE(error, "the file is empty");
    TRY(check_fractions(sample, header->scratch, place, error));
    const Line *line = &sample->lines[sample->header >= 0 ? sample->header : 0];
    int column[PRICES] = {NO_COLUMN, NO_COLUMN, NO_COLUMN, NO_COLUMN};
    int count = sample->header >= 0 ? cells_split(line->text, sample->separator, header->names) : 0;
    for (int i = 0; i < count; i++) {
        Role role = name_meaning(header->names[i]).role;
        if (role < PRICES) column[role] = i;
    }
    place->line = line->number;
    if (cells_name_prices(header->names, count) < PRICES) return refuse_missing(column, line->text, error);
    if (line == &sample->lines[sample->count - 1]) return REFUSE(error, "the file has a header but no bars");
    place->line = line[1].number;
    return REFUSE(error, "no bars follow the header: '%s' does not hold four prices as numbers",
                  shown(line[1].text).text);
}

int layout_find(const Sample *sample, const ReadOptions *options, const char *extra, ColumnLayout *layout,
                Sides **sides, Mends *mends, BarPlace *place, Error *error) {
    *layout =
        (ColumnLayout){.separator = sample->separator, .clock = NO_COLUMN, .part = {NO_COLUMN, NO_COLUMN, NO_COLUMN}};
    for (int role = 0; role < ROLES; role++) layout->column[role] = NO_COLUMN;
    Header *header = malloc(sizeof *header);
    if (!header) return FAIL(error, "out of memory for reading bars");
    int status = sample->rows ? STATUS_OK : refuse_without_bars(sample, header, place, error);
    if (!status) {
        place->line = sample->lines[sample->first].number;
        header->text = sample->lines[sample->first].text;
        read_header(sample, options, header, layout, place);
        if (names_count(options->symbols) && !given(options->columns))
            status = sides_find(sample, header, sides, error);
    }
    if (!status) status = find_user_columns(options, extra, header, layout, error);
    if (!status) status = find_columns(sample, options, header, layout, mends, *place, error);
    free(header);
    TRY(status);

    for (unsigned role = 0; role < NUMBER_ROLES; role++)
        if (layout->column[role] != NO_COLUMN) layout->roles_end = role + 1;
    layout->needed = layout->clock + 1;
    for (int role = 0; role < ROLES; role++) layout->needed = (int)most(layout->needed, layout->column[role] + 1);
    for (int i = 0; i < TIME_PARTS; i++) layout->needed = (int)most(layout->needed, layout->part[i] + 1);
    for (int i = 0; i < layout->user + layout->extra; i++)
        layout->needed = (int)most(layout->needed, layout->user_column[i] + 1);
    if (*sides) TRY(sides_match(*sides, layout, error));
    place->line = sample->lines[sample->first].number;
    TRY(layout_check_times(sample, options, layout, error));
    static const char *const UNUSUAL[] = {[NUMBERS_AS_SERIALS] = "a spreadsheet's days from 30 December 1899",
                                          [NUMBERS_AS_SHORT_DATES] = "YYMMDDhhmm, with or without seconds",
                                          [NUMBERS_AS_LONG_DATES] = "eight digits of a date, and then a time of day",
                                          [NUMBERS_AS_TICKS] = "the ticks of .NET or Windows"};
    if (UNUSUAL[layout->numbers]) mends_describe(mends, MEND_NUMERIC_TIMES, *place, "%s", UNUSUAL[layout->numbers]);
    if (options->decimal == DECIMAL_AUTO) return layout_find_mark(sample, layout, mends, *place, error);
    layout->mark = options->decimal == DECIMAL_COMMA ? ',' : '.';
    return STATUS_OK;
}
