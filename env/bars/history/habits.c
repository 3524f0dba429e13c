#include "env/bars/history/habits.h"
#include "kernels/maths/maths.h"

enum { HOUR = 3600, SHORTEST_DAY = 23 * HOUR };
enum { LONG_RUN = 6, WIDE_STEPS = 32, RANGED_TO_FLAT = 8, FADING_BARS = 64, MOST_VOLUMES = 32 };

static bool is_flat(const Bar *bar) { return bar->high == bar->low; }
static bool is_daily(const Habits *habits) { return habits->least_gap >= SHORTEST_DAY; }

static bool same_prices(const Bar *a, const Bar *b) {
    return a->close == b->close && a->open == b->open && a->high == b->high && a->low == b->low;
}

// Those who fill prices forward either fill the volume too, or make it 0.
static bool is_copy(const Bar *last, const Bar *bar) {
    return same_prices(last, bar) && (bar->volume == last->volume || bar->volume == 0);
}

// A quiet market repeats a minute bar now and then, volume and all, but not a wide one, and not for an hour. Only a
// share of a few ticks repeats a day, and then once.
static bool only_repeats(Habits *habits, const Bar *bar) {
    if (bar->close != habits->last.close || bar->roll) {
        habits->repeats = 0;
        return false;
    }
    bool copy = is_copy(&habits->last, bar);
    habits->coarse |= !copy && same_prices(&habits->last, bar);
    habits->repeats = copy ? habits->repeats + 1 : 0;
    if (is_daily(habits) && bar->volume == 0) return copy || is_flat(bar);
    if (!copy) return false;
    if (is_daily(habits)) {
        habits->filled |= habits->repeats > 1;
        return habits->filled || !habits->coarse;
    }
    double range = bar->high - bar->low;
    bool wide = range >= 0.001 * bar->close && range >= WIDE_STEPS * habits->least_step;
    bool lasting = habits->repeats >= LONG_RUN && habits->repeats * habits->least_gap >= HOUR;
    bool traded = range > 0 || bar->volume > 0;
    habits->filled |= lasting && traded;
    return wide || lasting || (habits->filled && traded);
}

// A listing may be locked before it has shown any range. One leap could as well be a series of closes alone.
static bool climbs_on(const Habits *habits, const Bar *bar) {
    return habits->climbs >= 0 && is_flat(bar) && is_daily(habits) && bar->close >= 1.045 * habits->last.close;
}

// The narrowest limits are 2% a day. A bar of a thin market is flat too, but so are many others there, and it lies a
// tick or two from the close before.
static bool is_locked(const Habits *habits, const Bar *bar) {
    double move = fabs(bar->close - habits->last.close);
    if (move == 0) return habits->locked;
    if (habits->climbs > 0 && climbs_on(habits, bar)) return true;
    if (bar->roll || habits->ranged <= RANGED_TO_FLAT * habits->flat) return false;
    bool new_listing = is_daily(habits) && habits->ranged < RANGED_TO_FLAT; // whose tick has not shown yet
    return move >= (is_daily(habits) ? 0.019 : 0.029) * habits->last.close &&
           (new_listing || move > 2.5 * habits->least_step);
}

static RowKind kind_of(const Habits *habits, const Bar *bar) {
    // A total loss has had its close and its low replaced, so its range says nothing.
    bool flat = is_flat(bar) && bar->ending != -1;
    if (flat && is_locked(habits, bar)) return ROW_LOCKED;
    if (bar->untradable) return ROW_MARKED;
    return flat && bar->volume == 0 && habits->volumes > 0 ? ROW_WITHOUT_VOLUME : ROW_TRADED;
}

static void take_step(Habits *habits, double step) {
    if (step > 0 && (habits->least_step == 0 || step < habits->least_step)) habits->least_step = step;
}

static void learn(Habits *habits, const Bar *bar, RowKind kind) {
    double move = habits->last.close > 0 ? fabs(bar->close - habits->last.close) : 0;
    take_step(habits, bar->high - bar->low);
    take_step(habits, move);
    if (bar->volume > 0)
        habits->volumes += habits->volumes < MOST_VOLUMES;
    else if (!bar->untradable && (move > 0 || !is_flat(bar)))
        habits->volumes -= habits->volumes > 0;
    if (kind == ROW_TRADED) {
        // A count that faded for ever would become subnormal, and slow.
        habits->ranged = habits->ranged < 1e-9 ? 0 : habits->ranged * (1 - 1.0 / FADING_BARS);
        habits->flat = habits->flat < 1e-9 ? 0 : habits->flat * (1 - 1.0 / FADING_BARS);
        habits->flat += is_flat(bar);
        habits->ranged += !is_flat(bar);
    }
    if (habits->last.close > 0 || !is_flat(bar)) habits->climbs = climbs_on(habits, bar) ? habits->climbs + 1 : -1;
    if (habits->climbs > 1) habits->flat = 0;
    habits->locked = kind == ROW_LOCKED;
    habits->last = *bar;
}

RowKind habits_judge(Habits *habits, const Bar *bar, int64_t gap, bool restated) {
    if (gap > 0 && (!habits->least_gap || gap < habits->least_gap)) habits->least_gap = gap;
    bool repeated = only_repeats(habits, bar) && !restated, news = bar->ends && !habits->last.ends;
    if (repeated && !news) return ROW_REPEATED;
    RowKind kind = repeated && bar->ending != -1 ? ROW_MARKED : kind_of(habits, bar);
    learn(habits, bar, kind);
    return kind;
}
