// Roles that a column's name alone does not settle.
#include "env/bars/csv/number.h"
#include "env/bars/detect/columns.h"

static int rows_among(const Sample *sample, int column, const char *words) {
    int count = 0;
    for (int row = 0; row < sample->rows; row++) count += span_among(sample_cell(sample, row, column), words);
    return count;
}

static bool holds_ratios(const Sample *sample, int column) {
    for (int row = 0; row < sample->rows; row++) {
        Span cell = sample_cell(sample, row, column);
        double ratio = 0;
        if (!cell_is_missing(cell) && !ratio_parse(cell, '.', &ratio) && !ratio_parse(cell, ',', &ratio)) return false;
    }
    return true;
}

// A status that never once says that there is trading has some other code.
static bool holds_flags(const Sample *sample, int column, Role role) {
    int set = 0, odd = 0;
    for (int row = 0; row < sample->rows; row++) {
        double value = 0;
        odd += !(role == ROLE_TRADING ? status_parse : flag_parse)(sample_cell(sample, row, column), &value);
        set += value == 1;
    }
    return 8 * odd < sample->rows && (role != ROLE_TRADING || set > 0 || sample->rows < 3);
}

bool column_suits(const Sample *sample, int column, Role role) {
    if (role == ROLE_MEMBER || role == ROLE_HALTED || role == ROLE_TRADING) return holds_flags(sample, column, role);
    if (role == ROLE_SPLIT || role == ROLE_FACTOR || role == ROLE_DIVIDEND) return holds_ratios(sample, column);
    if (role != ROLE_ROLL && role != ROLE_COMPLETE) return true;
    int set = rows_among(sample, column, "1 1.0 1,0 true"), clear = rows_among(sample, column, "0 0.0 0,0 false");
    return set + clear == sample->rows && (role == ROLE_ROLL || set > 0 || sample->rows < 3);
}

static bool is_read(const ColumnLayout *layout, int column) {
    bool read = column == layout->clock || column == layout->part[PART_HALF_DAY];
    for (int role = 0; role < ROLES; role++) read |= layout->column[role] == column;
    for (int i = 0; i < layout->user + layout->extra; i++) read |= layout->user_column[i] == column;
    return read;
}

static bool same_time(const Sample *sample, const ColumnLayout *layout, int a, int b) {
    int time = layout->column[ROLE_TIME];
    return span_same(sample_cell(sample, a, time), sample_cell(sample, b, time)) &&
           span_same(sample_cell(sample, a, layout->clock), sample_cell(sample, b, layout->clock));
}

// Whether the column holds words that the settings ask for, or that tell apart every row with the first one's time.
static bool holds_symbols(const Sample *sample, const ReadOptions *options, const ColumnLayout *layout, int column) {
    Span first = sample_cell(sample, 0, column);
    Stamp stamp;
    if (cell_is_missing(first) || cell_is_number(first) || stamp_guess(first, &stamp) ||
        span_among(first, "true false"))
        return false;
    if (given(options->symbol) && span_same(first, span_of(options->symbol))) return true;
    if (names_find(options->symbols, shown(first).text) >= 0) return true;
    int sharing = 0, recurring = 0;
    for (int row = 1; row < sample->rows; row++) {
        bool same = span_same(sample_cell(sample, row, column), first), shared = same_time(sample, layout, 0, row);
        if (same && shared) return false;
        sharing += shared;
        recurring += same;
    }
    return sharing && recurring;
}

static void find_symbol(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout) {
    if (layout_joins_times(layout)) return;
    for (int i = 0; i < header->count && layout->column[ROLE_SYMBOL] == NO_COLUMN; i++)
        if (header->meanings[i].role == ROLE_NONE && !is_read(layout, i) && holds_symbols(sample, options, layout, i))
            layout->column[ROLE_SYMBOL] = i;
}

// A ticker can change, and pass to another company. Where the settings ask for tickers, such a change is a roll.
static void prefer_permanent_number(const Sample *sample, const ReadOptions *options, const Header *header,
                                    ColumnLayout *layout) {
    int column = 0;
    while (column < header->count && !name_is_permanent_id(header->names[column])) column++;
    if (column == header->count || is_read(layout, column)) return;
    for (int row = 0; row < sample->rows; row++)
        if (cell_is_missing(sample_cell(sample, row, column))) return;
    Shown asked;
    names_at(given(options->symbol) ? options->symbol : options->symbols, 0, asked.text, sizeof asked.text);
    bool by_number =
        !*asked.text || span_among(span_of(asked.text), "all") ||
        (cell_is_number(span_of(asked.text)) && !cell_is_number(sample_cell(sample, 0, layout->column[ROLE_SYMBOL])));
    if (by_number || layout->column[ROLE_SYMBOL] == NO_COLUMN)
        layout->column[ROLE_SYMBOL] = column;
    else if (layout->column[ROLE_CONTRACT] == NO_COLUMN)
        layout->column[ROLE_CONTRACT] = column;
}

static bool is_closed_later(const Sample *sample, const ColumnLayout *layout, int column, int row) {
    int symbol = layout->column[ROLE_SYMBOL];
    for (int step = -1; step <= 1; step += 2)
        for (int other = row + step; other >= 0 && other < sample->rows && same_time(sample, layout, row, other);
             other += step)
            if (span_same(sample_cell(sample, row, symbol), sample_cell(sample, other, symbol)) &&
                span_among(sample_cell(sample, other, column), "true 1"))
                return true;
    return false;
}

// Exchanges' feeds call it x or closed, but so might anything be called. An open candle is the newest, or comes again.
static void find_candle_flag(const Sample *sample, const Header *header, ColumnLayout *layout) {
    for (int i = 0; i < header->count && layout->column[ROLE_COMPLETE] == NO_COLUMN; i++) {
        bool closed = span_among(header->names[i], "closed k.closed bar_closed candle_closed kline_closed final");
        if ((!closed && !span_among(header->names[i], "x k.x k_x")) || is_read(layout, i)) continue;
        if (rows_among(sample, i, closed ? "true false 1 0" : "true false") < sample->rows) continue;
        int open = 0, unexplained = 0;
        for (int row = 0; row < sample->rows; row++) {
            if (span_among(sample_cell(sample, row, i), "true 1")) continue;
            open++;
            unexplained +=
                !same_time(sample, layout, row, sample->rows - 1) && !is_closed_later(sample, layout, i, row);
        }
        if (4 * unexplained <= open && (open < sample->rows || same_time(sample, layout, 0, sample->rows - 1)))
            layout->column[ROLE_COMPLETE] = i;
    }
}

static void find_contract(const Header *header, ColumnLayout *layout) {
    int *contract = &layout->column[ROLE_CONTRACT];
    for (int i = 0; i < header->count; i++)
        if (!is_read(layout, i) &&
            span_among(header->names[i], "contract raw_symbol rawsymbol local_symbol localsymbol"))
            *contract = i;
    layout->numbered = *contract != NO_COLUMN && span_length(header->names[*contract]) >= 2 &&
                       span_among((Span){header->names[*contract].end - 2, header->names[*contract].end}, "id");
}

static int rows_outside(const Sample *sample, const ColumnLayout *layout, Role role) {
    int count = 0;
    for (int row = 0; row < sample->rows; row++) {
        double value = sample_number(sample, row, layout->column[role]);
        count += value < sample_number(sample, row, layout->column[ROLE_LOW]) ||
                 value > sample_number(sample, row, layout->column[ROLE_HIGH]);
    }
    return count;
}

// Where it is the adjusted close that lies between the low and the high, those are adjusted already.
static void check_adjusted(const Sample *sample, const ReadOptions *options, ColumnLayout *layout, Mends *mends,
                           BarPlace place) {
    int *column = layout->column;
    if (options->adjust == ADJUST_AUTO && !column_has_values(sample, column[ROLE_ADJUSTED]))
        column[ROLE_ADJUSTED] = NO_COLUMN;
    if (column[ROLE_ADJUSTED] == NO_COLUMN || options->adjust == ADJUST_NEVER) return;
    int raw = rows_outside(sample, layout, ROLE_CLOSE);
    if (raw <= sample->rows / 20 || raw <= 4 * rows_outside(sample, layout, ROLE_ADJUSTED)) return;
    column[ROLE_CLOSE] = column[ROLE_ADJUSTED];
    mends_add(mends, MEND_CLOSE_RAW, place, 1);
}

void layout_refine_roles(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout,
                         Mends *mends, BarPlace place) {
    find_symbol(sample, options, header, layout);
    find_contract(header, layout);
    prefer_permanent_number(sample, options, header, layout);
    find_candle_flag(sample, header, layout);
    int close = layout->column[ROLE_CLOSE];
    layout->midpoints = close < header->count && span_among(header->names[close], "prc dlyprc");
    if (layout->column[ROLE_FUNDING] == NO_COLUMN) layout->column[ROLE_FUNDING_WITHIN] = NO_COLUMN;
    check_adjusted(sample, options, layout, mends, place);
    int *column = layout->column;
    if (column[ROLE_ADJUSTED] != NO_COLUMN || options->adjust == ADJUST_NEVER)
        column[ROLE_SPLIT] = column[ROLE_FACTOR] = column[ROLE_DIVIDEND] = NO_COLUMN;
    else if (layout->midpoints && column[ROLE_DIVIDEND] == NO_COLUMN) // elsewhere such a name may be tomorrow's return
        for (int i = 0; i < header->count; i++)
            if (span_among(header->names[i], "ret dlyret")) column[ROLE_RETURN] = i;
}
