#include "env/bars/resample.h"

#include <math.h>

enum { HOUR = 3600, FIRST_MONDAY = 4 * SECONDS_A_DAY };

// Each pass through the hour that autumn repeats has periods of its own, where they are short enough.
static Range period_of(Resampling resampling, int64_t time) {
    int64_t length = resampling.seconds, local = time + zone_offset(resampling.zone, time), start, end;
    if (length > SECONDS_A_DAY) {
        start = local - floor_modulo(local - FIRST_MONDAY, length);
        end = start + length;
    } else {
        int64_t midnight = local - floor_modulo(local, SECONDS_A_DAY);
        start = local - (local - midnight) % length;
        end = least(start + length, midnight + SECONDS_A_DAY);
    }
    if (length <= HOUR) return (Range){time - (local - start), time + (end - local)};
    int64_t starts[2], ends[2];
    zone_resolve(resampling.zone, start, starts);
    zone_resolve(resampling.zone, end, ends);
    return (Range){least(starts[0], time), ends[ends[0] <= time]};
}

// A roll inside a period restates what came before it in the new contract's prices, so that the gap earns nothing.
static void extend(Bar *bar, const Bar *fine) {
    if (fine->roll || (fine->symbol && bar->symbol && fine->symbol != bar->symbol)) {
        double ratio = fine->open / bar->close;
        bar->open *= ratio;
        bar->high *= ratio;
        bar->low *= ratio;
        bar->roll = 1;
    }
    bar->high = fine->high > bar->high ? fine->high : bar->high;
    bar->low = fine->low < bar->low ? fine->low : bar->low;
    bar->close = fine->close;
    bar->volume += fine->volume;
    bar->symbol = fine->symbol;
    bar->doubted = (int16_t)(bar->doubted || fine->doubted);
    bar->spread = fine->spread;
    bar->funding += fine->funding;
}

bool resampler_close_before(Resampler *resampler, int64_t time, Bar *finished) {
    if (!resampler->parts || time < resampler->end) return false;
    *finished = resampler->bar;
    resampler->parts = 0;
    return true;
}

bool resampler_add(Resampler *resampler, Resampling resampling, const Bar *fine, const double *columns, double *held,
                   Bar *finished) {
    bool first = !resampler->end && !resampler->parts && !resampler->latest;
    int64_t gap = first ? 0 : fine->time - resampler->latest;
    if (gap == SECONDS_A_DAY - HOUR) gap = SECONDS_A_DAY; // the clocks went forward
    if (gap > 0 && (!resampler->fine || gap < resampler->fine)) resampler->fine = gap;
    resampler->latest = fine->time;
    if (resampler->parts) {
        extend(&resampler->bar, fine);
    } else {
        // Where the finer bars were thought longer than they are, a period has left too soon. The next takes its rest.
        Range period = period_of(resampling, first ? fine->time : most(fine->time, resampler->end));
        resampler->bar = *fine;
        resampler->bar.time = period.begin;
        resampler->end = period.end;
    }
    for (int i = 0; i < resampling.user; i++)
        if (!resampler->parts || !isnan(columns[i])) held[i] = columns[i];
    resampler->parts++;
    int64_t slack = resampler->fine >= SECONDS_A_DAY ? HOUR : 0; // or back
    return resampler_close_before(resampler, fine->time + resampler->fine + slack, finished);
}
