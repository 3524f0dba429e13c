// From a feed's bars, faults and all, to the policy's: their order, their prices, their empty cells and their length.
#pragma once
#include "env/bars/stream.h"
#include "trainer/live/account/round.h"
#include "trainer/live/account/state.h"

// The columns in which a feed may tell the broker's figures, as Arrival.extra has them.
#define BROKER_COLUMNS "broker_position,broker_equity"
enum { BROKER_POSITION, BROKER_EQUITY };

// What the user tells between two bars. NaN, or "", for what is not told.
typedef struct {
    double position, equity, deposit, split, dividend;
    char symbol[SYMBOL_BYTES];
} BrokerReport;

#define NOTHING_TOLD ((BrokerReport){NAN, NAN, NAN, NAN, NAN, ""})

RULE bool is_of_instrument(const BrokerReport *report) {
    return !isnan(report->position) || !isnan(report->split) || !isnan(report->dividend);
}

// The caller sets the first group, and calls intake_open.
typedef struct {
    LiveState *state;
    const ReadOptions *options;
    const char *source;   // the feed's name, for messages
    int64_t feed_seconds; // the length of the feed's bars, or 0 to find it out
    double max_move;      // as in PriceLimits
    bool sorted;          // by time, so that no later bar can show a date to be wrong
    Listener listener;
    Answering answering;

    int64_t seconds; // the length of the policy's bars
    bool always_resamples, on_grid;
    Zone zone;
    int64_t phase; // seconds by which the policy's bars start after the resampler's periods
    bool carried[MOST_USER_FEATURES];
    int64_t lag;               // the longest of the user's columns'
    bool replaying;            // the latest bar was an old one, and short of the clock
    int64_t reached, previous; // the latest time that this process has read, and the last one
    int64_t behind, descents;  // new bars before `reached`, less those that were not; steps back in time, in a row
} Intake;

// Refuses a stated length that the policy's bars cannot be made from. There is nothing to free.
int intake_open(Intake *intake, Error *error);

typedef enum {
    BAR_TAKEN,
    BAR_OLD,    // no later than its instrument's last: nothing has changed
    BAR_FILLED, // the row only repeats the one before, and is no bar
    BAR_FAULTY, // it, or the one before it, is not believed. The Error says why
    BAR_FROZEN, // its instrument waits to be told of a split
} BarFate;

// Whether that time lies so far ahead that it must be a wrong date.
bool intake_is_in_future(const Intake *intake, int64_t at);
// Fails only where the feed cannot be used at all.
int intake_take(Intake *intake, const Arrival *arrival, const double *columns, BarFate *fate, Error *error);
// The broker's figures hold from the next close on, also if the latest bar is taken back. A split or a dividend is of
// the bars that are held back, or else of the next one.
int intake_tell(Intake *intake, const BrokerReport *report, Error *error);
// All the bars of the latest time have come, and with `period` all those of the policy's longer bar.
int intake_end_time(Intake *intake, bool period, Error *error);
// At the feed's end: refuses one whose few bars were all too far apart.
int intake_check_end(const Intake *intake, Error *error);
