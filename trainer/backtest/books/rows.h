// One line of a backtest's CSV files, of up to 13 cells. One may be a symbol, quoted. It starts as {0}, or with only
// its length set to 0.
#pragma once
#include "base/text/text.h"
#include "env/bars/limits.h"
#include "env/time/calendar.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    size_t length;
    char text[12 * NUMBER_SIZE + 2 * SYMBOL_BYTES + 8];
} Row;

static inline void row_word(Row *row, const char *word) {
    size_t length = strlen(word);
    memcpy(row->text + row->length, word, length);
    row->length += length;
    row->text[row->length++] = ',';
}

static inline void row_numbers(Row *row, const double *numbers, int count) {
    for (int i = 0; i < count; i++) {
        row->length += (size_t)number_print(row->text + row->length, numbers[i]);
        row->text[row->length++] = ',';
    }
}

static inline void row_time(Row *row, int64_t time) {
    char text[TIME_TEXT];
    row_word(row, time_format(time, text));
}

// Leaves the row empty.
static inline void row_write(Row *row, FILE *file) {
    row->text[row->length - 1] = '\n';
    fwrite(row->text, 1, row->length, file);
    row->length = 0;
}
