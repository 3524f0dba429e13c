// Which bars of a dataset may be held, and so trained on.
#include "env/market/interval.h"
#include "trainer/fold/dataset.h"

#include <stdlib.h>

enum { MANY_INSTRUMENTS = 50 }; // of so many, some fail or leave in any honest history

static bool ends_or_leaves(const Dataset *dataset, Range bars) {
    const Quote *first = dataset->market.quotes + bars.begin, *last = dataset->market.quotes + bars.end - 1;
    for (const Quote *quote = first; quote <= last; quote++)
        if (quote->ends || (quote > first && quote->excluded && !quote[-1].excluded)) return true;
    return has_fallen_silent(last->time, last > first ? last->time - last[-1].time : 0,
                             dataset->times[dataset->steps - 1]);
}

static bool follows_choice(const Market *market, int64_t bar) {
    const Quote *quote = market->quotes + bar;
    return bar && quote[-1].instrument == quote->instrument && is_holdable(quote - 1) && !quote->restarts;
}

// The quotes are read in their own order, since in that of time each would be a wait for memory.
static int list_choices(Dataset *dataset, int64_t first_warm, Error *error) {
    Market *market = &dataset->market;
    bool *follows = calloc((size_t)market->bars + 1, sizeof *follows);
    if (!follows) return FAIL(error, "out of memory for the universe");
    int64_t count = 0;
    for (int64_t bar = 0; bar < market->bars; bar++) count += follows[bar] = follows_choice(market, bar);
    bool listed = dataset->count > 1 || count < market->bars - first_warm - 1;
    if (listed) market->choices = malloc((size_t)(count + 1) * sizeof *market->choices);
    for (const int32_t *bar = dataset->order; market->choices && bar < dataset->order + market->bars; bar++)
        if (follows[*bar]) market->choices[market->choice_count++] = *bar - 1;
    free(follows);
    return !listed || market->choices ? STATUS_OK : FAIL(error, "out of memory for the universe");
}

int universe_survey(Dataset *dataset, int64_t warmup_bars, Error *error) {
    Market *market = &dataset->market;
    dataset->survivors = dataset->count >= MANY_INSTRUMENTS;
    for (int i = 0; dataset->survivors && i < dataset->count; i++)
        dataset->survivors = !ends_or_leaves(dataset, dataset->instruments[i].bars);
    int64_t first = 0;
    while (first < market->bars && market->quotes[dataset->order[first]].cold) first++;
    dataset->first_decision = first < market->bars
                                  ? dataset_step_at(dataset, market->quotes[dataset->order[first]].time)
                                  : most(dataset->steps, warmup_bars);
    return list_choices(dataset, first, error);
}

// The first choice that is filled after that step.
static int64_t choice_after(const Dataset *dataset, int64_t step) {
    const Market *market = &dataset->market;
    int64_t low = 0;
    for (int64_t high = market->choice_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (market->quotes[market->choices[middle] + 1].time <= dataset->times[step])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Range dataset_choices(const Dataset *dataset, Range steps) {
    if (!dataset->market.choices) return (Range){steps.begin, steps.end - 1};
    return (Range){choice_after(dataset, steps.begin), choice_after(dataset, steps.end - 1)};
}

// Counts the spells, and lists them unless `ranges` is NULL.
static int list_spells(const Dataset *dataset, Range steps, Range *ranges) {
    int count = 0;
    for (int i = 0; i < dataset->count; i++) {
        Range bars = dataset_bars(dataset, i, steps);
        for (int64_t first = bars.begin, bar = first + 1; first < bars.end; bar++) {
            if (bar < bars.end && follows_choice(&dataset->market, bar)) continue;
            if (bar > first + 1 && ranges) ranges[count] = (Range){first, bar};
            count += bar > first + 1;
            first = bar;
        }
    }
    return count;
}

int dataset_spells(const Dataset *dataset, Range steps, Stretch *spells, Error *error) {
    Range *ranges = calloc((size_t)list_spells(dataset, steps, NULL) + 1, sizeof *ranges);
    if (!ranges) return FAIL(error, "out of memory for the universe");
    *spells = (Stretch){&dataset->market, ranges, list_spells(dataset, steps, ranges)};
    return STATUS_OK;
}
