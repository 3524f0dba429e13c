// A small CSV file with a header, read row by row: the broker's positions, a journal or a backtest's table.
#pragma once
#include "env/bars/csv/cells.h"

// Starts as {0}.
typedef struct {
    const char *path;
    char *bytes;
    Span rest;
    char separator;
    int line, columns;
    Span *names, *cells; // [MOST_CELLS] each: of the header, and of the latest row
} Sheet;

// `path` must outlast it. Close it whatever the status.
int sheet_open(Sheet *sheet, const char *path, Error *error);
void sheet_close(Sheet *sheet);
// Takes the next line that is not empty for the header, as sheet_open does with the first.
void sheet_take_header(Sheet *sheet);
// The first column whose name is among `words`, as span_among takes them; or -1.
int sheet_column(const Sheet *sheet, const char *words);
// As that, for each of `count` lists, and refuses a sheet that lacks one.
int sheet_columns(const Sheet *sheet, const char *const *words, int count, int *columns, Error *error);
// Moves to the next row that is not empty. Returns how many cells it has, and 0 at the end.
int sheet_next(Sheet *sheet);
// That cell of the row, without the marks that text_csv_cell adds.
char *sheet_text(const Sheet *sheet, int column, char *text, size_t size);

// A plain number, from a cell, a line or a flag. `name` is for the message.
int read_figure(const char *name, Span text, bool positive, double *value, Error *error);
