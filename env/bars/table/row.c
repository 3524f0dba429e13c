#include "env/bars/table/row.h"
#include "env/bars/csv/number.h"

#include <stdio.h>

// The cell, with the parts of the time that have columns of their own written after it.
static Span with_parts(const ColumnLayout *layout, RowCells *cells, Span cell) {
    const int *part = layout->part;
    if (part[PART_MINUTE] == NO_COLUMN && part[PART_HALF_DAY] == NO_COLUMN) return cell;
    char *text = cells->whole_time;
    int length = sprintf(text, "%s", shown(cell).text);
    for (int i = 0; i < TIME_PARTS; i++)
        if (part[i] != NO_COLUMN)
            length +=
                sprintf(text + length, "%c%s", i == PART_HALF_DAY ? ' ' : ':', shown(cell_at(cells, part[i])).text);
    return (Span){text, text + length};
}

Span date_cell(const ColumnLayout *layout, RowCells *cells) {
    if (!layout->split_date) return role_cell(layout, cells, ROLE_TIME);
    // With a year of two digits this would be a date in any order, so the year gets four.
    Span year = role_cell(layout, cells, ROLE_YEAR);
    const char *century = "";
    if (span_length(year) == 2) century = 10 * (*year.at - '0') < CENTURY_PIVOT ? "20" : "19";
    sprintf(cells->whole_date, "%s%s-%s-%s", century, shown(year).text,
            shown(role_cell(layout, cells, ROLE_MONTH)).text, shown(role_cell(layout, cells, ROLE_TIME)).text);
    return span_of(cells->whole_date);
}

static bool read_time(const ColumnLayout *layout, RowCells *cells, Stamp *stamp) {
    Span time = date_cell(layout, cells);
    if (layout->clock == NO_COLUMN) return stamp_parse(with_parts(layout, cells, time), layout->numbers, stamp);
    return stamp_parse(time, layout->numbers, stamp) &&
           stamp_add_clock(with_parts(layout, cells, cell_at(cells, layout->clock)), layout->clock_digits, stamp);
}

bool optional_parse(Span cell, char mark, double *value) {
    if (number_parse(cell, mark, value)) return fabs(*value) <= 1e100;
    *value = span_among(cell, "true") ? 1 : span_among(cell, "false") ? 0 : NAN;
    return !isnan(*value) || cell_is_missing(cell);
}

// CRSP writes a letter, or -55 to -99 in steps of 11, where it has no return.
static bool return_parse(Span cell, char mark, double *value) {
    if (span_length(cell) == 1 && is_letter(*cell.at)) cell.end = cell.at;
    if (!optional_parse(cell, mark, value)) return false;
    if (*value <= -55 && *value >= -99 && fmod(*value, 11) == 0) *value = NAN;
    return true;
}

static bool ending_parse(Span cell, char mark, double *value) {
    if (!return_parse(cell, mark, value)) return false;
    if (*value == 0) *value = NAN;
    return true;
}

static bool role_parse(Role role, Span cell, char mark, double *value) {
    switch (role) {
    case ROLE_SPLIT:
        return ratio_parse(cell, mark, value);
    case ROLE_MEMBER:
    case ROLE_HALTED:
        return flag_parse(cell, value);
    case ROLE_TRADING:
        return status_parse(cell, value);
    case ROLE_RETURN:
        return return_parse(cell, mark, value);
    case ROLE_ENDING:
        return ending_parse(cell, mark, value);
    case ROLE_CASH_RATE: // it is in percent with the sign or without
        span_take_last(&cell, "%");
        return optional_parse(span_trim(cell), mark, value);
    default:
        return optional_parse(cell, mark, value);
    }
}

// A day without trades, or that of a delisting, need not have every price. Without a close they are all 0.
static void read_untraded(const ColumnLayout *layout, const RowCells *cells, ParsedRow *row) {
    double prices[PRICES] = {0};
    for (int role = ROLE_CLOSE; role >= 0; role--) {
        Span cell = role_cell(layout, cells, (Role)role);
        if (cell_is_missing(cell))
            prices[role] = prices[ROLE_CLOSE];
        else if (!number_parse(cell, layout->mark, &prices[role]))
            return;
        if (layout->midpoints) prices[role] = prices[role] == 0 ? prices[ROLE_CLOSE] : fabs(prices[role]);
    }
    memcpy(row->value, prices, sizeof prices);
    row->value[ROLE_HALTED] = 1;
    row->priced = true;
}

void row_read_numbers(const ColumnLayout *layout, const RowCells *cells, ParsedRow *row, double *columns) {
    row->priced = true;
    for (int role = 0; role < PRICES; role++) {
        if (number_parse(role_cell(layout, cells, (Role)role), layout->mark, &row->value[role])) continue;
        row->value[role] = NAN;
        row->priced = false;
    }
    row->unread = 0;
    for (unsigned role = PRICES; role < NUMBER_ROLES; role++) row->value[role] = NAN;
    for (unsigned role = PRICES; role < layout->roles_end; role++) {
        if (layout->column[role] == NO_COLUMN) continue;
        if (role_parse((Role)role, role_cell(layout, cells, (Role)role), layout->mark, &row->value[role])) continue;
        row->value[role] = NAN;
        row->unread |= 1U << role;
    }
    if ((layout->midpoints && row->value[ROLE_CLOSE] < 0) || (!row->priced && !isnan(row->value[ROLE_ENDING])))
        read_untraded(layout, cells, row);
    for (int i = 0; i < layout->user + layout->extra; i++)
        if (!optional_parse(cell_at(cells, layout->user_column[i]), layout->mark, &columns[i]))
            row->unread |= UNREAD_COLUMN;
}

static uint32_t hash_of(Span name) { return span_empty(name) ? 0 : span_hash(name); }

void row_parse(const ColumnLayout *layout, RowCells *cells, ParsedRow *row, double *columns) {
    Span *cell = cells->cells + 1, text = row->line.text;
    row->count = cells_split(text, layout->separator, cell);
    for (int i = row->count; i < layout->needed; i++) cell[i] = (Span){text.end, text.end};
    cell[NO_COLUMN] = (Span){text.end, text.end};
    row->filled = row->count;
    while (row->filled > layout->width && span_empty(cell[row->filled - 1])) row->filled--;
    row->timed = read_time(layout, cells, &row->stamp);
    row->symbol = role_cell(layout, cells, ROLE_SYMBOL);
    row->symbol_hash = hash_of(row->symbol);
    row->contract = hash_of(role_cell(layout, cells, ROLE_CONTRACT));
    row_read_numbers(layout, cells, row, columns);
}
