// A file's first lines, kept so that its form can be worked out before any is taken for a bar.
#pragma once
#include "env/bars/csv/source.h"

typedef struct {
    Line *lines; // those that are not blank
    int count;
    char *text;
    size_t used;

    char separator;
    int first;  // the first line that holds a bar's time and prices; `count` where there is none
    int header; // the line before it that names the most prices, or -1

    // The cells of the lines from `first` on that look like bars, as [rows][width]. Short rows end in empty cells.
    Span *cells;
    int rows, width;
} Sample;

// With `patient`, it reads on past the first bar. After a failure `*place` is the line, or 0.
int sample_take(Sample *sample, TextStream *source, bool patient, uint32_t *place, Error *error);
void sample_free(Sample *sample);

RULE Span sample_cell(const Sample *sample, int row, int column) {
    return column >= 0 && column < sample->width ? sample->cells[row * sample->width + column] : span_of("");
}

// Under the decimal point, or else the comma. NaN where the cell is no number.
double sample_number(const Sample *sample, int row, int column);

// The separator under which the line holds a time and four numbers, or 0. `cells` is room for MOST_CELLS.
char line_bar_separator(Span line, Span *cells);
// How many of open, high, low and close the cells name.
int cells_name_prices(const Span *cells, int count);
