// The value of holding: the weighed sum of what the networks make of a bar. It needs no account, so any bars can be
// taken together, and a bar's bits do not depend on which.
#include "base/system/system.h"
#include "trainer/policy/policy.h"

#include <stdlib.h>

enum { BATCH_ROWS = 48, ROWS_A_TASK = 4096 };

// Of at most BATCH_ROWS bars.
static void value_bars(const Policy *policy, const Market *market, const int64_t *bars, int count, float *values) {
    float observations[BATCH_ROWS * MOST_INPUTS], outputs[BATCH_ROWS][ACTIONS];
    double sums[BATCH_ROWS] = {0};
    for (int row = 0; row < count; row++)
        write_market_inputs(market, &policy->scaling, bars[row],
                            observations + (ptrdiff_t)row * observation_columns(market));
    for (const Voter *voter = policy->voters; voter < policy->voters + policy->voter_count; voter++) {
        if (voter->weight == 0) continue;
        actor_values_batch(voter->actor, count, observations, *outputs);
        for (int row = 0; row < count; row++) sums[row] += voter->weight * (double)outputs[row][ACTION_LONG];
    }
    for (int row = 0; row < count; row++) values[bars[row]] = (float)sums[row];
}

void policy_value_bars(const Policy *policy, const Market *market, Range bars, float *values) {
    int64_t batch[BATCH_ROWS];
    int count = 0;
    for (int64_t bar = bars.begin; bar < bars.end; bar++) {
        if (is_holdable(market->quotes + bar)) batch[count++] = bar;
        if (count < BATCH_ROWS && (bar + 1 < bars.end || !count)) continue;
        value_bars(policy, market, batch, count, values);
        count = 0;
    }
}

typedef struct {
    const Policy *policy;
    const Market *market;
    Range *tasks;
    float *values;
} Valuing;

static void value_task(void *context, int task) {
    const Valuing *valuing = context;
    policy_value_bars(valuing->policy, valuing->market, valuing->tasks[task], valuing->values);
}

int policy_value_steps(const Policy *policy, const Dataset *dataset, const Market *seen, Range steps, int threads,
                       float *values, Error *error) {
    Valuing valuing = {policy, seen, calloc((size_t)(dataset->count + seen->bars / ROWS_A_TASK + 1), sizeof(Range)),
                       values};
    if (!valuing.tasks) return FAIL(error, "out of memory for the values");
    int tasks = 0;
    for (int i = 0; i < dataset->count; i++)
        for (Range bars = dataset_bars(dataset, i, steps); bars.begin < bars.end; bars.begin += ROWS_A_TASK)
            valuing.tasks[tasks++] = (Range){bars.begin, least(bars.begin + ROWS_A_TASK, bars.end)};
    system_parallel(tasks, threads, value_task, &valuing);
    free(valuing.tasks);
    return STATUS_OK;
}
