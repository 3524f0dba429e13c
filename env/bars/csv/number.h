// Numbers as tables hold them: 1,234.5 and 1.234,5, $12, 65.59K, 4.96%, 1e-3, (12.5). Each is rounded correctly, so
// that the same digits give the same bits however they are dressed.
#pragma once
#include "env/bars/csv/cells.h"

// `mark` is the decimal mark, '.' or ','. The other one may then group thousands, as may spaces and apostrophes.
bool number_parse(Span cell, char mark, double *value);

// The same, or one number over another, as splits are written: 2:1, 3/2, 4-for-1.
bool ratio_parse(Span cell, char mark, double *value);
// 1 or 0 for a yes or a no, however it is spelt, and NaN for a missing cell.
bool flag_parse(Span cell, double *value);
// The same, or a word for whether there is trading.
bool status_parse(Span cell, double *value);
// Whether it is a price in fractions of a point, as bonds and grains have: 100-02, 100'02+, 450 1/2.
bool cell_is_fraction(Span cell);

// Whether it is a number under either mark.
RULE bool cell_is_number(Span cell) {
    double value;
    return number_parse(cell, '.', &value) || number_parse(cell, ',', &value);
}
