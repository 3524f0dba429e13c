// Prices made comparable across splits and dividends.
#include "env/bars/series/rows.h"

// From the last bar back. A ratio that stands in row after row is a running factor, and no event.
void rows_adjust(Rows *rows, Range range) {
    double divisor = 1;
    int64_t count = 0, first = 0;
    for (int64_t i = range.end - 1; i >= range.begin; i--) {
        Bar *bar = &rows->bars[i];
        int split = rows->origins[i].split;
        double ratio = split && i > range.begin && split != rows->origins[i - 1].split
                           ? split_shown(rows->reading.split_ratio[split], bar - 1, bar)
                           : 0;
        bar->open /= divisor;
        bar->high /= divisor;
        bar->low /= divisor;
        bar->close /= divisor;
        bar->spread = (float)(bar->spread / divisor);
        bar->volume *= divisor;
        if (ratio == 0 || divisor * ratio > 1e20 || divisor * ratio < 1e-20) continue;
        divisor *= ratio;
        count++;
        first = i;
    }
    if (count) mends_add(&rows->reading.mends, MEND_SPLIT_APPLIED, row_place(rows, first), count);
}
