#include "trainer/backtest/calibration.h"

#include "base/system/system.h"
#include "trainer/backtest/statistics.h"
#include "trainer/backtest/values.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double profit;
    Variance variance;
} Outturn;

static void add_profit(void *context, const Execution *execution) {
    ((Outturn *)context)->profit += execution->fill.pnl;
}

static void note_variance(void *context, const Portfolio *portfolio, int64_t step) {
    (void)step;
    ((Outturn *)context)->variance = portfolio->variance;
}

static double t_by_time(const Dataset *dataset, Range steps, bool hedged, const float *values) {
    Distribution gains = {0};
    StepBars bars = before_step(dataset, steps.begin);
    for (int64_t step = steps.begin; step < steps.end; step++) {
        bars = next_step(dataset, bars);
        double gain = 0;
        for (const int32_t *bar = bars.first; bar < bars.end; bar++)
            if (is_holdable(dataset->market.quotes + *bar))
                gain += values[*bar] * move_before(dataset, hedged, *bar, steps.end);
        distribution_add(&gains, gain);
    }
    return ratio_of(gains.mean * gains.count, sqrt(gains.m2));
}

// The first time through measures the variance, and the second trades by it.
static int trade_values(Policy *policy, const Dataset *dataset, const Rules *rules, const float *values,
                        ValueTrial *trial, Error *error) {
    Simulation simulation = {dataset, {policy, 1}, dataset_steps(dataset, policy->validation), rules};
    Script script = {.value = recorded_value, .values = values, .unlimited = true};
    policy->flat = false;
    policy->calibration.variance = 0;
    for (int pass = 0; pass < 2; pass++) {
        Outturn outturn = {0};
        TRY(simulation_trade(&simulation, &script, (TradeListener){add_profit, note_variance, &outturn}, error));
        if (!pass && outturn.variance.seconds > 0)
            trial->variance = outturn.variance.squares / outturn.variance.seconds;
        trial->growth = exact_log(max_of(1 + outturn.profit / rules->capital, 1e-6));
        policy->calibration.variance = trial->variance;
    }
    return STATUS_OK;
}

static Range validation_closes(const Policy *policy, const Dataset *dataset) {
    Range steps = dataset_steps(dataset, policy->validation);
    return (Range){steps.begin - 1, steps.end};
}

int values_try(const Policy *policy, const Dataset *dataset, float *values, ValueTrial *trial, Error *error) {
    Policy tried = *policy;
    Rules *rules = NULL;
    *trial = (ValueTrial){0};
    TRY(dataset_rules(dataset, &policy->settings, &rules, NULL, error));
    int status = trade_values(&tried, dataset, rules, values, trial, error);
    free(rules);
    TRY(status);
    bool hedged = policy->calibration.hedged != 0;
    if (hedged) TRY(hedge_values(dataset, validation_closes(policy, dataset), values, error));
    trial->t = t_by_time(dataset, validation_closes(policy, dataset), hedged, values);
    if (isnan(trial->t)) trial->t = NAN; // of one sign on every processor
    return STATUS_OK;
}

// Sums over the validation bars of the products of every two of: the rungs' values, and then the discounted moves.
typedef struct {
    int count;
    double of[MOST_RUNGS + 1][MOST_RUNGS + 1];
} RungProducts;

// By coordinate descent.
static void least_squares_above_zero(const RungProducts *products, double *weights) {
    enum { SWEEPS = 2000 };
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < products->count; i++) {
            double pull = products->of[i][products->count];
            for (int j = 0; j < products->count; j++) pull -= j == i ? 0 : products->of[i][j] * weights[j];
            weights[i] = products->of[i][i] > 0 ? max_of(pull / products->of[i][i], 0) : 0;
        }
}

static void sum_products(const Dataset *dataset, Range steps, float *const *columns, RungProducts *products) {
    for (int instrument = 0; instrument < dataset->count; instrument++) {
        Range bars = dataset_bars(dataset, instrument, steps);
        for (int64_t bar = bars.begin; bar < bars.end; bar++)
            for (int i = 0; i <= products->count && is_holdable(dataset->market.quotes + bar); i++)
                for (int j = 0; j <= products->count; j++)
                    products->of[i][j] += (double)columns[i][bar] * columns[j][bar];
    }
}

static void dump(Policy *policy, const Dataset *dataset, int threads, float *values) {
    Error error;
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s-%lld.f32", getenv("DUMP"), (long long)policy->settings.run.seed);
    FILE *file = fopen(path, "wb");
    Range steps = {validation_closes(policy, dataset).begin, dataset->steps};
    for (int rung = -6; rung < policy->voter_count; rung++) {
        Policy one = *policy;
        Voter voter = {policy->voters[most(rung, 0)].actor, 0, 1};
        one.voters = &voter;
        one.voter_count = 1;
        if (rung >= 0) policy_value_steps(&one, dataset, &dataset->market, steps, threads, values, &error);
        for (int i = 0; i < dataset->count; i++) {
            Range bars = dataset_bars(dataset, i, steps);
            for (int64_t bar = bars.begin; bar < bars.end; bar++) {
                const Quote *q = dataset->market.quotes + bar;
                if (!is_holdable(q)) continue;
                bool h = policy->calibration.hedged != 0;
                float x =
                    rung >= 0 ? values[bar]
                    : rung == -6
                        ? (float)(dataset_step_at(dataset, q->time) - dataset_step_at(dataset, policy->test.first))
                    : rung == -5 ? (float)i
                    : rung == -4 ? (h ? dataset->market.exposures[bar].beta : 0)
                    : rung == -3 ? (h ? dataset->market.exposures[bar].sigma : (float)q->sigma)
                    : rung == -2 ? dataset->market.moves[h][bar]
                                 : dataset->market.moves[0][bar] * (float)q->sigma;
                fwrite(&x, 4, 1, file);
            }
        }
    }
    fclose(file);
}

// `columns` has an array for each rung, and one more.
static int weigh(Policy *policy, const Dataset *dataset, int threads, float *const *columns, Weighing *weighing,
                 Error *error) {
    Range steps = validation_closes(policy, dataset);
    bool hedged = policy->calibration.hedged != 0;
    int rungs = policy->voter_count;
    if (getenv("DUMP")) dump(policy, dataset, threads, columns[0]);
    for (int rung = 0; rung < rungs; rung++) {
        for (int other = 0; other < rungs; other++) policy->voters[other].weight = other == rung;
        TRY(policy_value_steps(policy, dataset, &dataset->market, steps, threads, columns[rung], error));
        if (hedged) TRY(hedge_values(dataset, steps, columns[rung], error));
    }
    discount_moves(dataset, steps, hedged, policy->settings.train.gamma, columns[rungs]);
    RungProducts products = {.count = rungs};
    sum_products(dataset, steps, columns, &products);
    least_squares_above_zero(&products, weighing->weights);
    for (int rung = 0; rung < rungs; rung++) {
        policy->voters[rung].weight = weighing->weights[rung];
        weighing->correlations[rung] =
            ratio_of(products.of[rung][rungs], sqrt(products.of[rung][rung] * products.of[rungs][rungs]));
    }
    for (int instrument = 0; instrument < dataset->count; instrument++) {
        Range bars = dataset_bars(dataset, instrument, steps);
        for (int64_t bar = bars.begin; bar < bars.end; bar++) {
            double value = 0;
            for (int rung = 0; rung < rungs; rung++) value += weighing->weights[rung] * columns[rung][bar];
            columns[rungs][bar] = (float)value;
        }
    }
    TRY(values_try(policy, dataset, columns[rungs], &weighing->trial, error));
    policy->calibration.variance = weighing->trial.variance;
    policy->validation_t = weighing->trial.t;
    policy_follow_settings(policy);
    return STATUS_OK;
}

int policy_weigh(Policy *policy, const Dataset *dataset, int threads, Weighing *weighing, Error *error) {
    float *columns[MOST_RUNGS + 1] = {0};
    bool allocated = true;
    *weighing = (Weighing){0};
    for (int i = 0; i <= policy->voter_count; i++) {
        columns[i] = calloc((size_t)dataset->market.bars, sizeof(float));
        allocated = allocated && columns[i];
    }
    int status = allocated ? weigh(policy, dataset, threads, columns, weighing, error)
                           : FAIL(error, "out of memory for weighing the ladder");
    for (int i = 0; i <= policy->voter_count; i++) free(columns[i]);
    return status;
}
