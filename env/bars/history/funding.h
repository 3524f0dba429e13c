// From the cells of market.funding_column to payments.
#pragma once
#include "env/bars/mends.h"

// One instrument's. Plain data, which starts as {0}.
typedef struct {
    float cell;                 // of the latest row
    float unpaid;               // a rate that came between two settlements
    float owed;                 // by rows that were no bars
    int64_t length;             // of the run of that cell's value so far, in rows
    int64_t least_gap, repeats; // of the rows that repeat a rate: the least gap before one, and how many there are
    int64_t runs, singles;      // whole runs of a rate, and those of one row
    int64_t last_length, alike; // the latest whole run, and how many in a row before it were as long and no singles
    bool filled;                // so many were that this stretch must have been filled forward
    bool whole;                 // the run in hand began with a change
    BarPlace first_repeat;
} Funding;

// What the position carried into a row pays, `gap` seconds after the row before (0 where that is not known). With a
// `settlement` of so many seconds, the cell is a rate that is due at each multiple of them, UTC. Without, it is due
// now.
float funding_payment(Funding *funding, float cell, int64_t time, int64_t gap, int64_t settlement,
                      const BarPlace *place);
// Refuses cells that were filled forward. Before the rows have `ended` it takes more to show that.
int funding_check(const Funding *funding, bool ended, Error *error);
