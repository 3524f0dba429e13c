// The length of a bar, as the commonest gap between the bars so far. Weekends, halts and a stray row off the grid
// do not move it, and it needs no later bar.
#pragma once
#include "base/portable.h"

enum { TALLIED_GAPS = 16 };

// Starts as {0}. The commonest gap is kept first, and a new one takes the place of the rarest.
typedef struct {
    int64_t gap[TALLIED_GAPS], count[TALLIED_GAPS];
} GapTally;

// Whether an instrument has ended, whatever comes later: it has had no bar for two weeks, nor for three of its own
// latest `gap`. `others` is the latest time of any instrument, so that a closing of the whole market ends none.
RULE bool has_fallen_silent(int64_t latest, int64_t gap, int64_t others) {
    enum { SILENT_SECONDS = 14 * 86400, SILENT_BARS = 3 };
    return others - latest > most(SILENT_SECONDS, SILENT_BARS * gap);
}

// Counts one more gap, and returns the commonest; in a tie, the shorter.
RULE int64_t tally_gap(GapTally *tally, int64_t gap) {
    int at = 0, rarest = TALLIED_GAPS - 1;
    for (; at < TALLIED_GAPS && tally->gap[at] != gap; at++)
        if (at && tally->count[at] < tally->count[rarest]) rarest = at;
    if (at == TALLIED_GAPS) {
        at = rarest;
        tally->gap[at] = gap;
        tally->count[at] = 0;
    }
    int64_t count = ++tally->count[at];
    if (count > tally->count[0] || (count == tally->count[0] && gap < tally->gap[0])) {
        tally->gap[at] = tally->gap[0];
        tally->count[at] = tally->count[0];
        tally->gap[0] = gap;
        tally->count[0] = count;
    }
    return tally->gap[0];
}
