// The risk model: each instrument's beta to the common move of its group, and the typical size of what remains. Both
// come from the past alone, by the same steps for a whole file and for a live feed.
#pragma once
#include "base/error.h"
#include "env/market/account.h"

// Exponential sums over an instrument's bars. Plain doubles, which start as zeros.
typedef struct {
    double products, common_squares;
    double fast, fast_weight, slow, slow_weight; // of the remainder's squares
} RiskSums;

// What a bar adds to them. Plain doubles too, so that it can be saved while the rest of its time's bars are awaited.
typedef struct {
    double change;  // of the log price
    double sigma;   // the bar's own, which stands in until there are sums
    double counted; // 1 where the instrument could be held into the bar, and so is part of the common move
    double usable;  // 0 for a first bar, and for one without a trade
} RiskBar;

// `now` is NULL before an instrument's first bar. A bar that restarts it clears the sums.
RiskBar risk_bar(RiskSums *sums, const Quote *now, const Quote *next);

typedef struct {
    int group, instrument;
    RiskSums sums;
    RiskBar bar;
    Exposure exposure;
} RiskEntry;

// Takes the bars of one time, in the order of their instruments. Updates each entry's sums and gives its exposure. It
// leaves them sorted by group.
void risk_step(RiskEntry *entries, int count);

// Fills in the market's `exposures` and `moves`. `order` has its bars by time and then by instrument.
int risk_build(Market *market, const int32_t *order, const int *groups, const Rules *rules, int instruments,
               Error *error);

// Sorts elements that start with a group and then an instrument, both int, if they are not all of one group.
void sort_by_group(void *elements, int count, size_t size);
