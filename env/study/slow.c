// How long a column keeps a value. One that keeps it for long is often dated at the start of the time that it is about.
#include "env/study/study.h"

#include <stdlib.h>

enum { LONGEST_PERIOD = 1 << 20 };

// Runs of zeros and of empty cells do not count, so a flag that is raised for single bars has a period of one.
static int64_t median_run(Stretch stretch, int column, int64_t *runs, int64_t longest) {
    const Market *market = stretch.market;
    int64_t count = 0, period = 1;
    memset(runs, 0, (size_t)(longest + 1) * sizeof *runs);
    for (const Range *range = stretch.ranges; range < stretch.ranges + stretch.count; range++)
        for (int64_t first = range->begin, bar = first + 1; first < range->end; bar++) {
            double value = market->raw[first * market->user + column];
            if (bar < range->end && market->raw[bar * market->user + column] == value) continue;
            bool counts = value != 0 && !isnan(value);
            runs[least(bar - first, longest)] += counts;
            count += counts;
            first = bar;
        }
    for (int64_t seen = runs[1]; 2 * seen < count;) seen += runs[++period];
    return period;
}

int study_periods(Stretch stretch, int64_t *periods, Error *error) {
    int64_t longest = least(stretch_bars(stretch) + 1, LONGEST_PERIOD);
    int64_t *runs = malloc((size_t)(longest + 1) * sizeof *runs);
    if (!runs) return FAIL(error, "out of memory for the columns' periods");
    int status = STATUS_OK;
    for (int column = 0; !status && column < stretch.market->columns; column++) {
        int64_t run = median_run(stretch, column, runs, longest), jumps = 0;
        status = study_jumps(stretch, column, &jumps, error);
        // A ratio that is rounded keeps its value for a few bars, and its figure for far longer.
        periods[column] = jumps > 2 * run ? jumps : run;
    }
    free(runs);
    return status;
}
