#include "trainer/backtest/values.h"

#include <stdlib.h>

static const double LARGEST_MOVE = 6; // typical moves

double move_before(const Dataset *dataset, bool hedged, int64_t bar, int64_t end) {
    const Market *market = &dataset->market;
    double move = (double)market->moves[hedged ? MOVES_HEDGED : MOVES_PLAIN][bar];
    if (isnan(move)) return 0;
    int64_t last = market->quotes[bar + 1].ends ? bar + 1 : bar + 2;
    bool known = last < dataset->instruments[market->quotes[bar].instrument].bars.end &&
                 market->quotes[last].time <= dataset->times[end - 1];
    return known ? clamp(move, -LARGEST_MOVE, LARGEST_MOVE) : 0;
}

void discount_moves(const Dataset *dataset, Range steps, bool hedged, double gamma, float *sums) {
    for (int i = 0; i < dataset->count; i++) {
        Range bars = dataset_bars(dataset, i, steps);
        double sum = 0;
        for (int64_t bar = bars.end - 1; bar >= bars.begin; bar--) {
            sum = isnan(dataset->market.moves[MOVES_PLAIN][bar])
                      ? 0
                      : move_before(dataset, hedged, bar, steps.end) + gamma * sum;
            sums[bar] = (float)sum;
        }
    }
}

StepBars before_step(const Dataset *dataset, int64_t step) {
    const int32_t *first = dataset->order;
    for (int i = 0; i < dataset->count; i++) first += range_length(dataset_bars(dataset, i, (Range){0, step}));
    return (StepBars){first, first};
}

StepBars next_step(const Dataset *dataset, StepBars bars) {
    const Quote *quotes = dataset->market.quotes;
    bars.first = bars.end;
    while (bars.end < dataset->order + dataset->market.bars && quotes[*bars.end].time == quotes[*bars.first].time)
        bars.end++;
    return bars;
}

typedef struct {
    double products, squares;
} GroupSums;

int hedge_values(const Dataset *dataset, Range steps, float *values, Error *error) {
    const Market *market = &dataset->market;
    GroupSums *groups = calloc((size_t)dataset->terms.rows + 1, sizeof *groups);
    if (!groups) return FAIL(error, "out of memory for the hedge's groups");
    StepBars bars = before_step(dataset, steps.begin);
    for (int64_t step = steps.begin; step < steps.end; step++) {
        bars = next_step(dataset, bars);
        enum { CLEAR, ADD, TAKE_OUT, PASSES_OVER_BARS };
        for (int pass = CLEAR; pass < PASSES_OVER_BARS; pass++)
            for (const int32_t *bar = bars.first; bar < bars.end; bar++) {
                if (!is_holdable(market->quotes + *bar)) continue;
                GroupSums *sums = &groups[dataset->groups[market->quotes[*bar].instrument]];
                double load = hedge_load(market->exposures[*bar]);
                if (pass == CLEAR) *sums = (GroupSums){0, 0};
                if (pass == ADD) *sums = (GroupSums){sums->products + load * values[*bar], sums->squares + load * load};
                if (pass == TAKE_OUT && sums->squares > 0)
                    values[*bar] -= (float)(load * sums->products / sums->squares);
            }
    }
    free(groups);
    return STATUS_OK;
}
