// Whether a file's decimal mark is the point or the comma. Nearly any cell tells, but 1.234 and 1,234 do not.
#include "env/bars/csv/number.h"
#include "env/bars/detect/columns.h"

typedef struct {
    int point, comma;     // cells that only that mark can read
    int small, ungrouped; // cells with no mark: from 1 to 999, and from 1000
    int doubts;           // cells that read differently under each mark
    Span doubtful;        // the first of those
} Votes;

static void vote(const Sample *sample, int column, Votes *votes) {
    for (int row = 0; row < sample->rows && column != NO_COLUMN; row++) {
        Span cell = sample_cell(sample, row, column);
        double by_point = 0, by_comma = 0;
        bool point = number_parse(cell, '.', &by_point), comma = number_parse(cell, ',', &by_comma);
        votes->point += point && !comma;
        votes->comma += comma && !point;
        if (span_empty(cell) || !point || !comma) continue;
        if (by_point != by_comma && !votes->doubts++) votes->doubtful = cell;
        if (by_point != by_comma || !is_digit(cell.end[-1])) continue;
        votes->small += by_point >= 1 && by_point < 1000;
        votes->ungrouped += by_point >= 1000;
    }
}

static char mark_in(Span cell) { return memchr(cell.at, ',', (size_t)span_length(cell)) ? ',' : '.'; }
static char other_mark(char mark) { return mark == ',' ? '.' : ','; }

// Under the wrong mark, prices that cross from 999 to 1,001 jump a thousandfold.
static bool prices_jump(const Sample *sample, const ColumnLayout *layout, char mark) {
    double before = NAN;
    for (int row = 0; row < sample->rows; row++)
        for (int role = 0; role < PRICES; role++) {
            double price = NAN;
            number_parse(sample_cell(sample, row, layout->column[role]), mark, &price);
            if (price > 200 * before || before > 200 * price) return true;
            before = price;
        }
    return false;
}

// The mark that the cells prove, or 0.
static char proven_mark(const Sample *sample, const ColumnLayout *layout, Votes prices, Votes volumes) {
    Votes all = {.point = prices.point + volumes.point, .comma = prices.comma + volumes.comma};
    for (int i = 0; i < layout->user && !all.point && !all.comma; i++) vote(sample, layout->user_column[i], &all);
    for (int role = ROLE_SPREAD; role < NUMBER_ROLES && !all.point && !all.comma; role++)
        vote(sample, layout->column[role], &all);
    if (all.point || all.comma) return all.comma > all.point ? ',' : '.';
    bool point_jumps = prices_jump(sample, layout, '.'), comma_jumps = prices_jump(sample, layout, ',');
    if (point_jumps != comma_jumps) return point_jumps ? ',' : '.';
    if (!volumes.doubts) return 0;
    if (volumes.ungrouped) return mark_in(volumes.doubtful);
    // 987 among many like 1,234: a writer that left out three zero decimals would have left out one more often.
    return volumes.small && volumes.doubts >= 8 ? other_mark(mark_in(volumes.doubtful)) : 0;
}

// Bond futures are quoted in 32nds as 110'165, which could pass for Swiss thousands.
static bool in_thirty_seconds(const Sample *sample, const ColumnLayout *layout) {
    for (int row = 0; row < sample->rows; row++)
        for (int role = 0; role < PRICES; role++) {
            Span cell = sample_cell(sample, row, layout->column[role]);
            if (span_length(cell) < 5 || cell.end[-4] != '\'' || memcmp(cell.end - 3, "32", 2) >= 0) return false;
        }
    return true;
}

int layout_find_mark(const Sample *sample, ColumnLayout *layout, Mends *mends, BarPlace place, Error *error) {
    if (in_thirty_seconds(sample, layout))
        return REFUSE(error,
                      "'%s' looks like a price in 32nds: export decimal prices, or set data.decimal if the "
                      "apostrophe marks thousands",
                      shown(sample_cell(sample, 0, layout->column[ROLE_OPEN])).text);
    Votes prices = {0}, volumes = {0};
    for (int role = 0; role <= ROLE_ADJUSTED; role++)
        vote(sample, layout->column[role], role < PRICES || role == ROLE_ADJUSTED ? &prices : &volumes);
    if ((layout->mark = proven_mark(sample, layout, prices, volumes))) return STATUS_OK;
    Votes others = volumes;
    for (int i = 0; i < layout->user && !others.doubts; i++) vote(sample, layout->user_column[i], &others);
    Span cell = prices.doubts ? prices.doubtful : others.doubtful;
    layout->mark = '.';
    if (!cell.at) return STATUS_OK;

    // Spreadsheets part cells with semicolons where the decimal mark is a comma.
    char usual = layout->separator == ';' ? ',' : '.';
    layout->mark = prices.doubts ? mark_in(cell) : usual;
    if (layout->mark != usual && !volumes.ungrouped)
        return REFUSE(error, "the mark in '%s' may part decimals or thousands: set data.decimal to comma or point",
                      shown(cell).text);
    if (layout->mark != usual || (layout->separator != ',' && !volumes.ungrouped))
        mends_describe(mends, MEND_MARK, place, "'%s' is read as having %s", shown(cell).text,
                       layout->mark == mark_in(cell) ? "three decimals" : "a mark between thousands");
    return STATUS_OK;
}
