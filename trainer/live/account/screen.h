// What one instrument's feed has shown so far, by which its next bar is judged: its prices and its bars' length.
#pragma once
#include "env/bars/bars.h"

// A few bars with the user's columns, as rows of doubles so that they can be saved.
typedef struct {
    int64_t count;
    int user;
    double *cells; // [capacity][BAR_CELLS + user]
} BarQueue;

#define BAR_MEMBERS(X)                                                                                                 \
    X(time)                                                                                                            \
    X(open)                                                                                                            \
    X(high)                                                                                                            \
    X(low) X(close) X(volume) X(symbol) X(roll) X(spread) X(funding) X(funding_within) X(cash_rate) X(ending) X(ends)  \
        X(excluded) X(untradable)
#define X(member) BAR_CELL_##member,
enum { BAR_MEMBERS(X) BAR_CELLS };
#undef X

// The caller sees to it that there is room.
void queue_push(BarQueue *queue, const Bar *bar, const double *columns);
// Returns the bar's columns.
const double *queue_at(const BarQueue *queue, int64_t index, Bar *bar);

enum { MOST_SUSPECTS = 30, LONG_GAP_BARS = 5 };

// Starts as {0}, but for the queue's room.
typedef struct {
    int64_t time;                   // of the latest bar, believed or not
    double open, close;             // of that bar, as it came
    double believed;                // the latest close that was passed on; 0 before the first
    int64_t symbol;                 // of that bar
    int64_t roll;                   // a bar that was dropped began a new contract
    double squares, volume, weight; // exponential sums over the believed bars that moved
    BarQueue suspects;              // bars at a price that is not believed yet
} PriceScreen;

typedef struct {
    int64_t bar_seconds;
    double max_move; // the greatest log change to believe at once; NaN to work it out
} PriceLimits;

// Of the log price, lately; 0 before the first.
double screen_typical_move(const PriceScreen *screen);
// Whether the bar is of another contract than the last that was believed.
bool screen_rolls(const PriceScreen *screen, const Bar *bar);

// What a later bar shows of the suspects.
typedef enum { SUSPECTS_STAY, SUSPECTS_WERE_FALSE, SUSPECTS_WERE_TRUE } Hindsight;

// For each bar, in this order. Where the suspects were true, believe each and empty the queue before going on.
Hindsight screen_review(PriceScreen *screen, PriceLimits limits, const Bar *bar);
bool screen_doubts(const PriceScreen *screen, PriceLimits limits, const Bar *bar);
// Replaces an open, high or low that a believable close belies, and says whether there was one.
bool screen_mend(const PriceScreen *screen, PriceLimits limits, Bar *bar);
void screen_believe(PriceScreen *screen, PriceLimits limits, Bar *bar);

// An unbroken run of gaps between bars, and how many of them are about as short as its shortest. Starts as {0}.
typedef struct {
    int64_t shortest, count;
} GapRun;

// Adds a gap that `belongs`; any other ends the run. Returns the count.
int64_t run_extend(GapRun *run, int64_t gap, bool belongs);
