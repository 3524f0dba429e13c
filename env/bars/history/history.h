// One instrument's rows in the order of time, from a file or a feed, each taken on from those before it.
#pragma once
#include "env/bars/history/funding.h"
#include "env/bars/history/habits.h"

// Plain data, which starts as {0}.
typedef struct {
    bool met;
    int64_t time; // of the latest row
    float factor; // of that row
    float cash_rate;
    Habits habits;
    Funding funding;
} History;

// What there is to know of a row beside its bar.
typedef struct {
    int64_t settlement; // market.funding_interval in seconds, or 0
    bool payments;      // its funding is settled already, as `trainer bars` prints it
    float factor;       // as in an Origin
    Mends *mends;
} HistoryRules;

// Settles the row's cash rate, its funding and whether it is untradable. Clears `*kept` where it is no bar.
int history_take(History *history, HistoryRules rules, Bar *bar, const BarPlace *place, bool *kept, Error *error);
