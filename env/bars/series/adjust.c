// Prices made comparable across splits and dividends. Many vendors have done that already and still print the column,
// so an event counts only where the prices bear it out: a large one by its own gap, and small ones all together.
#include "env/bars/series/rows.h"

#define LARGE_EVENT 0.2 // in logs
#define LEAST_NOISE 1e-3
// One gap may be news, and other instruments may come from other vendors.
enum { MOST_OF_ONE_EVENT = 8, MOST_OF_OTHERS = 4 };

// What a row says of the prices before it: each is what divides them, and 1 for no event.
typedef struct {
    double split, factor, dividend;
} Events;

// A ratio or a dividend that stands in row after row is a running figure. A factor takes in the row's other events.
static Events events_at(const Rows *rows, int64_t i) {
    const Origin *origin = &rows->origins[i], *before = origin - 1;
    const Bar *bar = &rows->bars[i];
    Events events = {1, 1, 1};
    if (row_file(rows, i)->factors && row_file(rows, i - 1)->factors && origin->factor > 0 && before->factor > 0)
        events.factor = (double)origin->factor / before->factor;
    if (events.factor == 1) events.factor = return_event(bar[-1].close, origin->base, bar->time - bar[-1].time);
    if (events.factor != 1) return events;
    if (origin->split && origin->split != before->split) {
        double shown = split_shown(rows->reading->split_ratio[origin->split], bar - 1, bar);
        if (shown > 0) events.split = shown;
    }
    double close = bar[-1].close / events.split;
    if (origin->dividend != before->dividend && origin->dividend < close)
        events.dividend = close / (close - origin->dividend);
    return events;
}

static bool is_large(double ratio) { return fabs(exact_log(ratio)) > LARGE_EVENT; }

// Where bars open at the close before, an event shows only at their own close.
static bool has_gaps(const Rows *rows, Range range) {
    int64_t gaps = 0;
    for (int64_t i = range.begin + 1; i < range.end; i++) gaps += rows->bars[i].open != rows->bars[i - 1].close;
    return 2 * gaps >= range_length(range);
}

static double fall_into(const Bar *bar, bool gaps) {
    return exact_log(bar[-1].close / (gaps ? bar->open : bar->close));
}

static double weight_of(double size, double fall, double noise) {
    return clamp(size * (fall - size / 2) / (noise * noise), -MOST_OF_ONE_EVENT, MOST_OF_ONE_EVENT);
}

EventEvidence rows_weigh_events(const Rows *rows, Range range) {
    bool gaps = has_gaps(rows, range);
    double sizes = 0;
    for (int64_t i = range.begin + 1; i < range.end; i++)
        sizes += min_of(fabs(fall_into(&rows->bars[i], gaps)), LARGE_EVENT);
    double noise = max_of(1.25 * sizes / (double)range_length(range), LEAST_NOISE); // a normal's deviation
    EventEvidence evidence = {{0}};
    for (int64_t i = range.begin + 1; i < range.end; i++) {
        Events events = events_at(rows, i);
        if (events.factor == 1 && events.dividend == 1) continue;
        double fall = fall_into(&rows->bars[i], gaps) - exact_log(events.split);
        evidence.of[FACTOR_MULTIPLIES] += weight_of(exact_log(events.factor), fall, noise);
        evidence.of[FACTOR_DIVIDES] += weight_of(-exact_log(events.factor), fall, noise);
        evidence.of[DIVIDEND_IS_RAW] += weight_of(exact_log(events.dividend), fall, noise);
    }
    return evidence;
}

static EventEvidence evidence_with_others(const Rows *rows, Range range) {
    EventEvidence evidence = {{0}};
    if (rows->any_events) evidence = rows_weigh_events(rows, range);
    for (int i = 0; i < EVENT_READINGS; i++)
        evidence.of[i] += clamp(rows->events.of[i] - evidence.of[i], -MOST_OF_OTHERS, MOST_OF_OTHERS);
    return evidence;
}

static double factor_shown(double ratio, const EventEvidence *evidence, const Bar *bar) {
    double shown = is_large(ratio) ? split_shown(ratio, bar - 1, bar) : 0;
    if (is_large(ratio)) return shown > 0 ? shown : 1;
    double multiplies = evidence->of[FACTOR_MULTIPLIES], divides = evidence->of[FACTOR_DIVIDES];
    return max_of(multiplies, divides) <= 0 ? 1 : multiplies > divides ? ratio : 1 / ratio;
}

// The rows are met from the last back, so the first of a kind is the latest to be noted.
typedef struct {
    int64_t count, first;
} EventTally;

static void tally(EventTally *events, bool happened, int64_t row) {
    if (happened) *events = (EventTally){events->count + 1, row};
}

void rows_adjust(Rows *rows, Range range) {
    static const Mend MENDS_OF[] = {MEND_SPLIT_APPLIED, MEND_FACTOR_APPLIED, MEND_DIVIDEND_APPLIED,
                                    MEND_DIVIDEND_UNSEEN};
    EventTally splits = {0}, factors = {0}, dividends = {0}, unseen = {0};
    EventEvidence evidence = evidence_with_others(rows, range);
    bool raw = evidence.of[DIVIDEND_IS_RAW] > 0 || rows->reading->options.adjust == ADJUST_ALWAYS;
    double divisor = 1, shares = 1;
    for (int64_t i = range.end - 1; i >= range.begin; i--) {
        Bar *bar = &rows->bars[i];
        Events events = i > range.begin ? events_at(rows, i) : (Events){1, 1, 1};
        if (rows->reading->options.literal) events.factor = events.dividend = 1;
        if (events.factor != 1) events.factor = factor_shown(events.factor, &evidence, bar);
        tally(&unseen, events.dividend != 1 && !raw, i);
        if (!raw) events.dividend = 1;
        bar->open /= divisor;
        bar->high /= divisor;
        bar->low /= divisor;
        bar->close /= divisor;
        bar->spread = (float)(bar->spread / divisor);
        bar->volume *= shares;
        double next = divisor * events.split * events.factor * events.dividend;
        if (next == divisor || next > 1e20 || next < 1e-20) continue;
        divisor = next;
        shares *= is_large(events.factor) ? events.factor : events.split;
        tally(&splits, events.split != 1, i);
        tally(&factors, events.factor != 1, i);
        tally(&dividends, events.dividend != 1, i);
    }
    const EventTally tallies[] = {splits, factors, dividends, unseen};
    for (int i = 0; i < COUNT_OF(tallies); i++)
        if (tallies[i].count) mends_add(rows->mends, MENDS_OF[i], row_place(rows, tallies[i].first), tallies[i].count);
}
