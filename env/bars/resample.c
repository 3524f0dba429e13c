#include "env/bars/resample.h"

#include <math.h>

enum { HOUR = 3600, FIRST_MONDAY = 4 * SECONDS_A_DAY };

// Finer bars that lie astride the session's opening cannot be parted there.
static bool goes_by_session(Resampling resampling, int64_t fine, int64_t local) {
    return resampling.session && !(fine && local % fine == 0 && resampling.opens % fine != 0);
}

// On the zone's clock. The hours between two sessions have periods of their own.
static Range local_period(Resampling resampling, int64_t fine, int64_t local) {
    bool by_session = goes_by_session(resampling, fine, local);
    int64_t length = resampling.seconds, opens = by_session ? resampling.opens : 0;
    int64_t session = by_session ? resampling.session : SECONDS_A_DAY;
    if (length > SECONDS_A_DAY) {
        int64_t first = FIRST_MONDAY + (opens + session > SECONDS_A_DAY ? opens - SECONDS_A_DAY : 0); // Sunday evening
        int64_t start = local - floor_modulo(local - first, length);
        return (Range){start, start + length};
    }
    int64_t opening = local - floor_modulo(local - opens, SECONDS_A_DAY), closing = opening + session;
    Range hours = local < closing ? (Range){opening, closing} : (Range){closing, opening + SECONDS_A_DAY};
    int64_t start = local - (local - hours.begin) % length;
    return (Range){start, least(start + length, hours.end)};
}

// A day is its session, and takes no bar from outside it.
static bool is_left_out(Resampling resampling, int64_t fine, int64_t time) {
    if (!resampling.session || resampling.seconds != SECONDS_A_DAY) return false;
    int64_t local = time + zone_offset(resampling.zone, time);
    return goes_by_session(resampling, fine, local) &&
           floor_modulo(local - resampling.opens, SECONDS_A_DAY) >= resampling.session;
}

// Each pass through the hour that autumn repeats has periods of its own, where they are short enough.
static Range period_of(Resampling resampling, int64_t fine, int64_t time) {
    int64_t length = resampling.seconds, local = time + zone_offset(resampling.zone, time);
    Range period = local_period(resampling, fine, local);
    int64_t start = period.begin, end = period.end;
    if (length <= HOUR) return (Range){time - (local - start), time + (end - local)};
    int64_t starts[2], ends[2];
    zone_resolve(resampling.zone, start, starts);
    zone_resolve(resampling.zone, end, ends);
    return (Range){least(starts[0], time), ends[ends[0] <= time]};
}

// The period opens at its first tradable part. What is due until then falls on the position that was carried in.
static void take_open(Bar *bar, const Bar *fine) {
    if (!bar->untradable) {
        bar->funding_within += fine->funding + fine->funding_within;
        return;
    }
    bar->funding += bar->funding_within + fine->funding;
    bar->funding_within = fine->funding_within;
    if (fine->untradable) return;
    bar->untradable = false;
    bar->open = fine->open;
    bar->spread = fine->spread;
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
    bar->cash_rate = fine->cash_rate;
    bar->excluded = fine->excluded;
    bar->ends = fine->ends;
    bar->ending = fine->ending;
    take_open(bar, fine);
}

bool resampler_close_before(Resampler *resampler, int64_t time, Bar *finished) {
    if (!resampler->parts || time < resampler->end) return false;
    *finished = resampler->bar;
    resampler->parts = 0;
    return true;
}

bool resampler_close_after(Resampler *resampler, int64_t time, Bar *finished) {
    int64_t slack = resampler->fine >= SECONDS_A_DAY ? HOUR : 0; // the clocks may go back
    return resampler_close_before(resampler, time + resampler->fine + slack, finished);
}

// With no period in hand, a `bar` without prices gathers what the next must know of the finer bars that were left out
// before it.
static void leave_out(Resampler *resampler, const Bar *fine) {
    if (resampler->bar.close != 0) resampler->bar = (Bar){0};
    resampler->bar.funding += fine->funding + fine->funding_within;
    resampler->bar.roll |= fine->roll;
}

bool resampler_add(Resampler *resampler, Resampling resampling, const Bar *fine, const double *columns, double *held,
                   Bar *finished) {
    bool first = !resampler->end && !resampler->parts && !resampler->latest;
    int64_t gap = first ? 0 : fine->time - resampler->latest;
    if (gap == SECONDS_A_DAY - HOUR) gap = SECONDS_A_DAY; // the clocks went forward
    if (gap > 0 && (!resampler->fine || gap < resampler->fine)) resampler->fine = gap;
    resampler->latest = fine->time;
    if (!resampler->parts && !fine->ends && is_left_out(resampling, resampler->fine, fine->time)) {
        leave_out(resampler, fine);
        return false;
    }
    if (resampler->parts) {
        extend(&resampler->bar, fine);
    } else {
        // Where the finer bars were thought longer than they are, a period has left too soon. The next takes its rest.
        Range period =
            period_of(resampling, resampler->fine, resampler->end ? most(fine->time, resampler->end) : fine->time);
        Bar between = resampler->bar.close == 0 ? resampler->bar : (Bar){0};
        resampler->bar = *fine;
        resampler->bar.funding += between.funding;
        resampler->bar.roll |= between.roll;
        resampler->bar.time = period.begin;
        resampler->end = period.end;
    }
    for (int i = 0; i < resampling.user; i++)
        if (!resampler->parts || !isnan(columns[i])) held[i] = columns[i];
    resampler->parts++;
    return resampler_close_after(resampler, fine->ends ? resampler->end : fine->time, finished);
}
