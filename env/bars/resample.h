// Finer bars into coarser ones, a bar at a time, for files and feeds alike. Periods start at the session's opening,
// or without one at the zone's midnight, and weeks on Monday.
#pragma once
#include "env/bars/bars.h"

// One instrument's. Plain data, whose fields can be saved. It starts as {0}.
typedef struct {
    int64_t fine;   // the finer bars' length: the least gap so far, or 0. Set it beforehand where it is known
    int64_t latest; // the last finer bar's time
    int64_t end;    // of the period in hand, or of the last one given out; 0 before the first
    int64_t parts;  // finer bars in `bar`
    Bar bar;
} Resampler;

// What is the same for every instrument.
typedef struct {
    int64_t seconds;
    const Zone *zone;
    int user;               // columns
    int32_t opens, session; // as Hours.opens and Hours.length
} Resampling;

// A period is finished by the finer bar that reaches its end or ends its instrument, or else by the first of a later
// period. So for each finer bar, oldest first:
//     if (resampler_close_before(&resampler, fine.time, &bar)) use(&bar, held);
//     if (resampler_add(&resampler, resampling, &fine, columns, held, &bar)) use(&bar, held);
// `held` is the caller's room for the period's own columns, each the last that was not NaN. Save it with the rest.
bool resampler_close_before(Resampler *resampler, int64_t time, Bar *finished);
// Finishes the period of an instrument that has fallen silent, once another's finer bar of that time reaches its end.
bool resampler_close_after(Resampler *resampler, int64_t time, Bar *finished);
bool resampler_add(Resampler *resampler, Resampling resampling, const Bar *fine, const double *columns, double *held,
                   Bar *finished);
