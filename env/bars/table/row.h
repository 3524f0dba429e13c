// What one line holds, apart from any other, so that lines can be parsed side by side.
#pragma once
#include "env/bars/detect/columns.h"

// Room for a line's cells.
typedef struct {
    Span cells[MOST_CELLS + 1]; // the first is empty, and stands for NO_COLUMN
    char whole_date[4 * sizeof(Shown)], whole_time[(TIME_PARTS + 1) * sizeof(Shown)];
} RowCells;

RULE Span cell_at(const RowCells *cells, int column) { return cells->cells[column + 1]; }
RULE Span role_cell(const ColumnLayout *layout, const RowCells *cells, Role role) {
    return cell_at(cells, layout->column[role]);
}
// With its year and month, where those have columns of their own.
Span date_cell(const ColumnLayout *layout, RowCells *cells);

#define UNREAD_COLUMN (1U << NUMBER_ROLES)

typedef struct {
    Line line;
    Stamp stamp;
    double value[NUMBER_ROLES]; // past the prices, NaN where there is no number
    Span symbol;
    uint32_t symbol_hash, contract; // 0 for an empty cell
    int count, filled;              // its cells; and those without the empty ones past the layout's width
    unsigned unread;                // a bit for each role past the prices whose cell is neither a number nor missing
    bool timed, priced;
} ParsedRow;

// Fills in the rest from `row->line`, which is not empty. `columns` takes the user's and the extra ones.
void row_parse(const ColumnLayout *layout, RowCells *cells, ParsedRow *row, double *columns);
// The part of that which reads the prices and the other numbers, from cells that are cut already.
void row_read_numbers(const ColumnLayout *layout, const RowCells *cells, ParsedRow *row, double *columns);
// NaN for a missing cell, and 1 and 0 for true and false.
bool optional_parse(Span cell, char mark, double *value);
