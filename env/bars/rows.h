// The rows of all the files of one reading, on their way to being Bars.
#pragma once
#include "env/bars/times.h"

typedef struct {
    char *name;
    int64_t begin, end; // its rows
    DateEvidence dates;
    Zone *zone;    // where its times name their own
    bool by_order; // as in its ColumnLayout
} File;

typedef struct {
    BarReading reading;
    File *files;
    int file_count;

    int64_t count, capacity;
    Bar *bars;
    Origin *origins;
    double *columns; // [count][reading.user]

    bool faulty; // a row's prices are wrong, which is said only if the files do not mix symbols
    Error fault;
} Rows;

RULE Place row_place(const Rows *rows, int64_t row) {
    return (Place){rows->files[rows->origins[row].file].name, rows->origins[row].line};
}
RULE double *row_columns(const Rows *rows, int64_t row) { return rows->columns + row * rows->reading.user; }

// Turns the times into UTC and joins the files: one bar for each time, oldest first, with the rolls marked.
int rows_join(Rows *rows, Error *error);
