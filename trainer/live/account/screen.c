#include "trainer/live/account/screen.h"

#include "env/time/calendar.h"
#include "kernels/maths/maths.h"

// A real jump and a bad print look alike until the next bar, and to doubt a real one is to leave the backtest's path.
// So the limits lie beyond nearly all that markets do. Moves are changes of the log price.
static const double LEAST_JUMP = 0.05;
static const double LEAST_EXPLAINED_JUMP = 0.2; // after a pause, at a roll, or on heavy volume
static const double WILD_JUMP = 0.4;            // from here on it is more often a split or another unit of money
static const double JUMP_SIGMAS = 25, WILD_SIGMAS = 10, HEAVY_VOLUME = 4, DECAY = 0.99, LEAST_WEIGHT = 15;
enum { WILD_BARS = 3, WILD_DAYS = 2 };

void queue_push(BarQueue *queue, const Bar *bar, const double *columns) {
    double *row = queue->cells + queue->count++ * (BAR_CELLS + queue->user);
#define X(member) row[BAR_CELL_##member] = (double)bar->member;
    BAR_MEMBERS(X)
#undef X
    memcpy(row + BAR_CELLS, columns, (size_t)queue->user * sizeof *row);
}

const double *queue_at(const BarQueue *queue, int64_t index, Bar *bar) {
    const double *row = queue->cells + index * (BAR_CELLS + queue->user);
    *bar = (Bar){.time = (int64_t)row[BAR_CELL_time],
                 .open = row[BAR_CELL_open],
                 .high = row[BAR_CELL_high],
                 .low = row[BAR_CELL_low],
                 .close = row[BAR_CELL_close],
                 .volume = row[BAR_CELL_volume],
                 .symbol = (uint32_t)row[BAR_CELL_symbol],
                 .roll = (int16_t)row[BAR_CELL_roll],
                 .spread = (float)row[BAR_CELL_spread],
                 .funding = (float)row[BAR_CELL_funding],
                 .funding_within = (float)row[BAR_CELL_funding_within],
                 .cash_rate = (float)row[BAR_CELL_cash_rate],
                 .ending = (float)row[BAR_CELL_ending],
                 .ends = row[BAR_CELL_ends] != 0,
                 .excluded = row[BAR_CELL_excluded] != 0,
                 .untradable = row[BAR_CELL_untradable] != 0};
    return row + BAR_CELLS;
}

static double move_between(double from, double to) { return fabs(exact_log(to) - exact_log(from)); }

double screen_typical_move(const PriceScreen *screen) {
    return screen->weight > 0 ? sqrt(screen->squares / screen->weight) : 0;
}

static double wild_move(const PriceScreen *screen, PriceLimits limits) {
    return max_of(max_of(WILD_JUMP, WILD_SIGMAS * screen_typical_move(screen)),
                  isnan(limits.max_move) ? 0 : limits.max_move);
}

bool screen_rolls(const PriceScreen *screen, const Bar *bar) {
    return bar->roll || screen->roll || bar->symbol != screen->symbol;
}

static double greatest_move(const PriceScreen *screen, PriceLimits limits, const Bar *bar) {
    if (!isnan(limits.max_move)) return limits.max_move;
    if (screen->weight < LEAST_WEIGHT) return wild_move(screen, limits);
    bool explained = bar->time - screen->time > LONG_GAP_BARS * limits.bar_seconds || screen_rolls(screen, bar) ||
                     bar->volume * screen->weight > HEAVY_VOLUME * screen->volume;
    double jump = max_of(explained ? LEAST_EXPLAINED_JUMP : LEAST_JUMP, JUMP_SIGMAS * screen_typical_move(screen));
    return min_of(jump, wild_move(screen, limits));
}

bool screen_doubts(const PriceScreen *screen, PriceLimits limits, const Bar *bar) {
    return screen->believed > 0 && move_between(screen->believed, bar->close) > greatest_move(screen, limits, bar);
}

// One more bar bears out a jump. A wild one must last, since a feed can quote in the wrong unit for a while.
Hindsight screen_review(PriceScreen *screen, PriceLimits limits, const Bar *bar) {
    BarQueue *suspects = &screen->suspects;
    if (!suspects->count) return SUSPECTS_STAY;
    Bar first, last;
    queue_at(suspects, 0, &first);
    queue_at(suspects, suspects->count - 1, &last);
    double wild = wild_move(screen, limits), onward = move_between(last.close, bar->close);
    if (onward > wild || onward >= move_between(screen->believed, bar->close)) {
        for (int64_t i = 0; i < suspects->count; i++) {
            queue_at(suspects, i, &last);
            screen->roll |= last.roll;
        }
        suspects->count = 0;
        return SUSPECTS_WERE_FALSE;
    }
    bool lasted = suspects->count >= MOST_SUSPECTS ||
                  (suspects->count >= WILD_BARS - 1 && bar->time - first.time >= (int64_t)WILD_DAYS * SECONDS_A_DAY &&
                   limits.bar_seconds * MOST_SUSPECTS > (int64_t)WILD_DAYS * SECONDS_A_DAY);
    bool tame = move_between(screen->believed, first.close) <= wild;
    return lasted || tame || !screen_doubts(screen, limits, bar) ? SUSPECTS_WERE_TRUE : SUSPECTS_STAY;
}

// Many feeds copy a bad close into the next bar's open.
bool screen_mend(const PriceScreen *screen, PriceLimits limits, Bar *bar) {
    if (!(screen->believed > 0)) return false;
    double limit = greatest_move(screen, limits, bar);
    bool open = move_between(screen->believed, bar->open) > limit && move_between(bar->open, bar->close) > limit;
    if (open) bar->open = screen_rolls(screen, bar) ? bar->close : screen->believed;
    double top = max_of(bar->open, bar->close), bottom = min_of(bar->open, bar->close);
    double wick = open ? limit / 2 : wild_move(screen, limits);
    bool high = move_between(top, bar->high) > wick, low = move_between(bottom, bar->low) > wick;
    bar->high = high ? top : max_of(bar->high, top);
    bar->low = low ? bottom : min_of(bar->low, bottom);
    return open || high || low;
}

void screen_believe(PriceScreen *screen, PriceLimits limits, Bar *bar) {
    if (screen->believed > 0 && bar->close != screen->believed) {
        double move = min_of(move_between(screen->believed, bar->close), greatest_move(screen, limits, bar));
        screen->squares = screen->squares * DECAY + move * move;
        screen->volume = screen->volume * DECAY + bar->volume;
        screen->weight = screen->weight * DECAY + 1;
    }
    if (screen->roll) bar->roll = 1;
    screen->roll = 0;
    screen->believed = bar->close;
    screen->symbol = bar->symbol;
}

// Months, and days around a change of the clocks, differ by less than an eighth.
int64_t run_extend(GapRun *run, int64_t gap, bool belongs) {
    if (!belongs)
        *run = (GapRun){0};
    else if (!run->count || gap + gap / 8 < run->shortest)
        *run = (GapRun){gap, 1};
    else if (gap <= run->shortest + run->shortest / 8)
        *run = (GapRun){least(gap, run->shortest), run->count + 1};
    return run->count;
}
