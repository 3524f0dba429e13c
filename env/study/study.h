// What a stretch of bars says of itself. Each function reads the bars of `stretch` and no others.
#pragma once
#include "base/error.h"
#include "env/market/market.h"

// Ranges of bars, each within one instrument. Any may be empty.
typedef struct {
    const Market *market;
    const Range *ranges;
    int count;
} Stretch;

#define EACH_BAR(bar, stretch)                                                                                         \
    for (const Range *range_of_##bar = (stretch).ranges; range_of_##bar < (stretch).ranges + (stretch).count;          \
         range_of_##bar++)                                                                                             \
        for (int64_t bar = range_of_##bar->begin; (bar) < range_of_##bar->end; (bar)++)

RULE int64_t stretch_bars(Stretch stretch) {
    int64_t bars = 0;
    for (int i = 0; i < stretch.count; i++) bars += range_length(stretch.ranges[i]);
    return bars;
}

// The return from the close of `now` to the next, in typical moves, and within the bounds that features have.
RULE double next_move(const Quote *now) { return clamp((now[1].level / now->level - 1) / now->sigma, -8, 8); }

// Standardises the user's columns that `names` lists, and refuses one that is constant; any that follow those stay as
// they are. It leaves out of each mean and deviation the values that lie far from all others.
int study_scaling(Stretch stretch, const char *names, Scaling *scaling, Error *error);

// The same for the signal, whose empty cells are NaN. It keeps its zero unless `centred`, or unless it has only one
// sign, as ranks and probabilities have. Returns whether it has any value.
bool study_signal(Stretch stretch, int column, bool centred, Scaling *scaling);

// One of the user's columns, which foretells returns too well to be true.
typedef struct {
    int column;
    int first_bar, last_bar; // ahead, from 1: the span whose direction it tells
    double hit_rate;
} Leak;

// Room for MOST_USER_FEATURES. They come in the columns' order.
int study_leaks(Stretch stretch, Leak *leaks, int *count, Error *error);

// Of one column. Its hit rate is 0 where it is no leak.
int study_leak(Stretch stretch, int column, Leak *leak, Error *error);

// Instruments that move together give less evidence than their bars. A crowding is the factor by which a t-statistic
// that counts every bar overstates it; it is 1 for one instrument.
typedef struct {
    double drift, drift_t; // the mean of next_move, and its t with the crowding allowed for
    double drift_crowding; // what moves all instruments alike has the most
    double crowding;       // the root mean square of the market's inputs'
    double input_crowding[MOST_INPUTS];
    double input_t[MOST_INPUTS]; // of its slope to next_move, taken alone, with the crowding allowed for
    // Of a view in a column's memory: the same for what it adds to that column. 0 for other inputs.
    double added_t[MOST_INPUTS];
} Evidence;

// `times` lists every time that the stretch has, rising.
int study_evidence(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                   Evidence *evidence, Error *error);

// The bars for which each of the user's columns or the figure inside it usually keeps a value, into periods[columns].
int study_periods(Stretch stretch, int64_t *periods, Error *error);

// The bars between a column's regular jumps, or 0 where it has none.
int study_jumps(Stretch stretch, int column, int64_t *period, Error *error);

// The least step between the prices of one instrument's bars; 0 where they lie on no grid.
int study_price_step(const Market *market, Range bars, double *step, Error *error);

// For qsort.
int ascending_doubles(const void *a, const void *b);
