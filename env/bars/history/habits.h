// What an instrument's earlier rows tell of its next: whether it is a bar at all, and whether anyone could trade at it.
// No later row has a say, so a feed is judged as its file is.
#pragma once
#include "env/bars/bars.h"

// Plain data, which starts as {0}.
typedef struct {
    Bar last;            // the latest row that was a bar; its close is 0 before the first
    int64_t least_gap;   // between rows
    double least_step;   // of the price, which is a tick or more
    double ranged, flat; // fading counts of tradable bars with a range, and without
    int volumes;         // up for a bar with volume, and down for one that moves without any
    int64_t repeats;     // rows on end that were like the one before
    int climbs;          // flat daily bars that have each leapt up since its first; -1 once another has come
    bool filled;         // such a run has been too long for chance
    bool coarse;         // its prices have repeated by chance, with another volume
    bool locked;         // `last` was at a limit
} Habits;

typedef enum { ROW_TRADED, ROW_REPEATED, ROW_MARKED, ROW_WITHOUT_VOLUME, ROW_LOCKED } RowKind;

// Takes in the next row, which is `gap` seconds after the one before, or 0 where that is not known. A repeated row is
// no bar, and at the kinds after it nobody could trade. One that is `restated` otherwise than the row before is no
// copy of it, whatever its prices have come to.
RowKind habits_judge(Habits *habits, const Bar *bar, int64_t gap, bool restated);
