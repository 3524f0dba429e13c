// A slow figure inside a column that changes at every bar, as a quarter's earnings are inside their ratio to the price.
// It shows as steps that come by the calendar, on days when the price does nothing unusual.
#include "env/study/study.h"
#include "env/time/calendar.h"

#include <stdlib.h>

enum { ENOUGH_BARS = 1 << 15 };        // of more, some instruments stand for all
enum { NEIGHBOURS = 8, AS_LARGE = 5 }; // on each side of a jump; and how many of them may be a quarter of its size
enum { FEWEST_REPEATS = 4 };           // within one instrument, since all may share one column
enum { PERIODS = 4 };
static const int MONTHS[PERIODS] = {1, 3, 6, 12};
static const double SLACK = 0.15; // of a period, by which the next jump may be early or late
static const double NEWS = 2.5;   // typical moves of the price

// How a column may be made from a figure and the day's price.
enum { FORM_PLAIN, FORM_OVER_PRICE, FORM_PRICE_OVER, FORM_LOG_OVER_PRICE, FORM_LOG_PRICE_OVER, FORMS };

typedef struct {
    int64_t time, place;
    double value, price, log_price;
    double change; // of the figure, from the bar before
    int month;     // since the year 0
    bool news, jumps;
} ColumnBar;

// Sums over one kind of jump, for one period.
typedef struct {
    double tries, repeats;           // places where a jump is due, and those that have one
    double most_tries, most_repeats; // within one instrument
    double bars;                     // in the periods that those begin
    double lasting;   // the share of each jump that holds from a quarter of a period before it to as long after
    double wandering; // about 1/2 for a figure, and far less for a column that only starts anew from one value
} Rhythm;

typedef struct {
    Rhythm spaced[PERIODS][FORMS]; // a period after another jump
    Rhythm dated[PERIODS];         // where a period of the calendar turns. A rank shows no more than that
    double jumps[FORMS], bars, seconds;
} Rhythms;

// What is left of a column's change once the price's part is taken out.
static double figure_change(int form, const ColumnBar *from, const ColumnBar *to) {
    double change = to->value - from->value;
    if (form == FORM_OVER_PRICE) change = to->value - from->value * from->price / to->price;
    if (form == FORM_PRICE_OVER) change = to->value - from->value * to->price / from->price;
    if (form == FORM_LOG_OVER_PRICE) change += to->log_price - from->log_price;
    if (form == FORM_LOG_PRICE_OVER) change -= to->log_price - from->log_price;
    return fabs(change) > 1e-5 * fabs(to->value) ? change : 0; // the rest is rounding, or an empty cell
}

// The step that takes about one bar a day.
static int64_t daily_step(const Market *market, Range range) {
    int64_t seconds = market->quotes[range.end - 1].time - market->quotes[range.begin].time;
    return most(range_length(range) * SECONDS_A_DAY / (seconds + SECONDS_A_DAY), 1);
}

// Returns how many bars it took.
static int64_t gather(const Market *market, Range range, int column, ColumnBar *bars) {
    int64_t count = 0, step = daily_step(market, range);
    for (int64_t bar = range.begin; bar < range.end; bar += step, count++) {
        const Quote *quote = market->quotes + bar, *before = count ? quote - step : quote;
        Date date = date_from_days(floor_divide(quote->time, SECONDS_A_DAY));
        bars[count] =
            (ColumnBar){quote->time,
                        bar,
                        market->raw[bar * market->user + column],
                        quote->close,
                        exact_log(quote->close),
                        .month = 12 * date.year + date.month - 1,
                        .news = fabs(quote->level / before->level - 1) > NEWS * before->sigma * sqrt((double)step)};
    }
    return count;
}

// Returns how many there are.
static double mark_jumps(int form, ColumnBar *bars, int64_t count) {
    double jumps = 0;
    for (int64_t bar = 1; bar < count; bar++) bars[bar].change = figure_change(form, bars + bar - 1, bars + bar);
    for (int64_t bar = 1; bar < count; bar++) {
        int others = -1; // it counts itself
        for (int64_t near = most(bar - NEIGHBOURS, 1); near < least(bar + NEIGHBOURS + 1, count); near++)
            others += 4 * fabs(bars[near].change) >= fabs(bars[bar].change);
        bars[bar].jumps = bars[bar].change != 0 && others <= AS_LARGE && !bars[bar].news;
        jumps += bars[bar].jumps;
    }
    return jumps;
}

static void add_repeat(int form, const ColumnBar *bars, int64_t jump, int64_t next, Rhythm *rhythm) {
    int64_t reach = (next - jump) / 4;
    double size = bars[jump].change, wander = fabs(bars[next].value - bars[jump].value);
    rhythm->repeats++;
    rhythm->bars += (double)(bars[next].place - bars[jump].place);
    rhythm->lasting += clamp(figure_change(form, bars + most(jump - 1 - reach, 0), bars + jump + reach) / size, -1, 3);
    rhythm->wandering += wander > 0 ? wander / (wander + fabs(size)) : 0;
}

static void end_instrument(Rhythm before, Rhythm *rhythm) {
    rhythm->most_tries = max_of(rhythm->most_tries, rhythm->tries - before.tries);
    rhythm->most_repeats = max_of(rhythm->most_repeats, rhythm->repeats - before.repeats);
}

static void add_spaced(int form, const ColumnBar *bars, int64_t count, int months, Rhythm *rhythm) {
    double period = months * SECONDS_A_YEAR / 12;
    int64_t soonest = (int64_t)((1 - SLACK) * period), latest = (int64_t)((1 + SLACK) * period);
    Rhythm before = *rhythm;
    for (int64_t bar = 1, next = 1; bar < count && bars[bar].time + latest <= bars[count - 1].time; bar++) {
        if (!bars[bar].jumps) continue;
        while (next < count && (!bars[next].jumps || bars[next].time < bars[bar].time + soonest)) next++;
        rhythm->tries++;
        if (next < count && bars[next].time <= bars[bar].time + latest) add_repeat(form, bars, bar, next, rhythm);
    }
    end_instrument(before, rhythm);
}

// A figure is dated on a period's first bar or on its last.
static void add_dated(const ColumnBar *bars, int64_t count, int months, Rhythm *rhythm) {
    Rhythm before = *rhythm;
    for (int64_t turn = 0, next = 1; next < count; next++) {
        if (bars[next].month / months == bars[next - 1].month / months) continue;
        rhythm->tries += turn > 0;
        int early = turn && !bars[turn].jumps;
        if (turn && bars[turn - early].jumps) add_repeat(FORM_PLAIN, bars, turn - early, next - early, rhythm);
        turn = next;
    }
    end_instrument(before, rhythm);
}

static void add_instrument(ColumnBar *bars, int64_t count, Rhythms *all) {
    all->bars += (double)count;
    all->seconds += (double)(bars[count - 1].time - bars->time);
    for (int form = 0; form < FORMS; form++) {
        all->jumps[form] += mark_jumps(form, bars, count);
        for (int k = 0; k < PERIODS; k++) add_spaced(form, bars, count, MONTHS[k], &all->spaced[k][form]);
        for (int k = 0; k < PERIODS && form == FORM_PLAIN; k++) add_dated(bars, count, MONTHS[k], &all->dated[k]);
    }
}

// The share of its tries that repeat, where its jumps are steps, and not spikes or fresh starts; otherwise 0.
static double steps_share(const Rhythm *rhythm) {
    bool steps = rhythm->lasting > 0.75 * rhythm->repeats && rhythm->wandering > 0.38 * rhythm->repeats;
    return steps && rhythm->most_repeats >= FEWEST_REPEATS ? rhythm->repeats / rhythm->tries : 0;
}

// Of the jumps that chance would leave without another, half must have one.
static const Rhythm *find_spaced(const Rhythms *all) {
    for (int k = 0; k < PERIODS; k++)
        for (int form = 0; form < FORMS; form++) {
            double chance = 2 * SLACK * MONTHS[k] * SECONDS_A_YEAR / 12 * all->jumps[form] / all->seconds;
            if (steps_share(&all->spaced[k][form]) > (1 + chance) / 2) return &all->spaced[k][form];
        }
    return NULL;
}

// A quarter of the turns must jump, and more than chance allows by four errors. A quarter's figure jumps at every third
// month's turn too, so a longer period wins where its share is clearly higher.
static const Rhythm *find_dated(const Rhythms *all) {
    const Rhythm *found = NULL;
    double chance = min_of(2 * all->jumps[FORM_PLAIN] / all->bars, 1);
    for (const Rhythm *rhythm = all->dated; rhythm < all->dated + PERIODS; rhythm++) {
        double least_share = chance + max_of(4 * sqrt(chance * (1 - chance) / max_of(rhythm->most_tries, 1)), 0.25);
        if (steps_share(rhythm) > max_of(least_share, found ? 1.5 * steps_share(found) : 0)) found = rhythm;
    }
    return found;
}

int study_jumps(Stretch stretch, int column, int64_t *period, Error *error) {
    int64_t longest = 0, days = 0, seen = 0, taken = 0;
    for (const Range *range = stretch.ranges; range < stretch.ranges + stretch.count; range++) {
        int64_t count = range_length(*range) ? range_length(*range) / daily_step(stretch.market, *range) + 1 : 0;
        longest = most(longest, count);
        days += count;
    }
    ColumnBar *bars = calloc((size_t)longest + 1, sizeof *bars);
    if (!bars) return FAIL(error, "out of memory for the columns' periods");
    Rhythms all = {0};
    for (const Range *range = stretch.ranges; range < stretch.ranges + stretch.count; range++) {
        seen += range_length(*range);
        if (!range_length(*range) || taken * (days / ENOUGH_BARS + 1) >= seen) continue;
        taken += range_length(*range);
        add_instrument(bars, gather(stretch.market, *range, column, bars), &all);
    }
    free(bars);
    const Rhythm *found = find_spaced(&all);
    if (!found) found = find_dated(&all);
    *period = found ? (int64_t)ceil(found->bars / found->repeats) : 0;
    return STATUS_OK;
}
