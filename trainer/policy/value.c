// The value of holding: the weighed sum of what the voters make of a bar. It needs no account, so any bars can be
// taken together, and a bar's bits do not depend on which.
#include "base/system/system.h"
#include "trainer/fold/signal.h"
#include "trainer/policy/policy.h"

#include <stdlib.h>

enum { BATCH_ROWS = 48, ROWS_A_TASK = 4096 };

double forecast_at(const Baselines *model, const Market *market, const Scaling *scaling, int64_t bar) {
    double sum = model->offset;
    for (int i = 0; i < market->builtin + market->user; i++)
        if (model->weights[i] != 0) sum += model->weights[i] * market_input_at(market, scaling, bar, i);
    return sum;
}

// A signal that has not begun holds no view.
double policy_direct_value(const Policy *policy, const Market *market, int64_t bar) {
    int kind = settings_policy(&policy->settings);
    if (kind == POLICY_LINEAR) return forecast_at(&policy->baselines, market, &policy->scaling, bar);
    double raw = signal_at_bar(market, policy->signal, bar), sum = 0;
    if (isnan(raw)) return 0;
    if (kind == POLICY_WEIGHTS) return clamp(raw, -NO_BOUND, NO_BOUND);
    for (int i = 0; i < policy->voter_count; i++)
        sum += policy->voters[i].weight / (i % READINGS == READ_AS_RETURN ? market->quotes[bar].sigma : 1);
    return sum * (double)standardised(&policy->scaling, policy->signal, raw);
}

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
    if (!settings_have_networks(&policy->settings)) {
        for (int64_t bar = bars.begin; bar < bars.end; bar++)
            if (is_holdable(market->quotes + bar)) values[bar] = (float)policy_direct_value(policy, market, bar);
        return;
    }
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
