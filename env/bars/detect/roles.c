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
    if (role == ROLE_SPLIT) return holds_ratios(sample, column);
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
    int close = layout->column[ROLE_CLOSE];
    layout->midpoints = close < header->count && span_among(header->names[close], "prc dlyprc");
    if (layout->column[ROLE_FUNDING] == NO_COLUMN) layout->column[ROLE_FUNDING_WITHIN] = NO_COLUMN;
    check_adjusted(sample, options, layout, mends, place);
    if (layout->column[ROLE_ADJUSTED] != NO_COLUMN || options->adjust == ADJUST_NEVER)
        layout->column[ROLE_SPLIT] = NO_COLUMN;
}
