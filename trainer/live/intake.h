// From a feed's bars, faults and all, to the policy's: their order, their prices, their empty cells and their length.
#pragma once
#include "env/bars/stream.h"
#include "trainer/live/account/round.h"
#include "trainer/live/account/state.h"

// The columns in which a feed may tell the broker's figures, as Arrival.extra has them.
#define BROKER_COLUMNS "broker_position,broker_equity"
enum { BROKER_POSITION, BROKER_EQUITY };

// The caller sets the first group, and calls intake_open.
typedef struct {
    LiveState *state;
    const ReadOptions *options;
    int64_t feed_seconds; // the length of the feed's bars, or 0 to find it out
    double max_move;      // as in PriceLimits
    Listener listener;
    Answering answering;

    int64_t seconds; // the length of the policy's bars
    bool always_resamples, on_grid;
    Zone zone;
    int64_t phase; // seconds by which the policy's bars start after the resampler's periods
    bool carried[MOST_USER_FEATURES];
    int64_t lag;    // the longest of the user's columns'
    bool replaying; // the latest bar was an old one, and short of the clock
} Intake;

// Refuses a stated length that the policy's bars cannot be made from. There is nothing to free.
int intake_open(Intake *intake, Error *error);

typedef enum {
    BAR_TAKEN,
    BAR_OLD,    // no later than its instrument's last: nothing has changed
    BAR_FAULTY, // it, or the one before it, is not believed. The Error says why
} BarFate;

// Fails only where the feed cannot be used at all.
int intake_take(Intake *intake, const Arrival *arrival, const double *columns, BarFate *fate, Error *error);
// The broker's figures hold from the next close on, also if the latest bar is taken back. NaN leaves one untold.
int intake_tell(Intake *intake, const char *symbol, double units, double equity, double deposit, Error *error);
// At the feed's end: refuses one whose few bars were all too far apart.
int intake_check_end(const Intake *intake, Error *error);
