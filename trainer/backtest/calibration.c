#include "trainer/backtest/calibration.h"

#include "base/system/system.h"
#include "trainer/backtest/statistics.h"
#include "trainer/backtest/values.h"

#include <stdlib.h>

typedef struct {
    double profit;
    Variance variance;
} Outturn;

static void add_profit(void *context, const Execution *execution) {
    ((Outturn *)context)->profit += execution->fill->pnl;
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
static int trade_values(Policy *policy, const Dataset *dataset, const Rules *rules, const float *values, int passes,
                        ValueTrial *trial, Error *error) {
    Simulation simulation = {dataset, {policy, 1}, dataset_steps(dataset, policy->validation), rules};
    Script script = {.value = recorded_value, .values = values, .unlimited = true};
    policy->flat = false;
    policy->calibration.variance = 0;
    for (int pass = 0; pass < passes; pass++) {
        Outturn outturn = {0};
        TRY(simulation_trade(&simulation, &script, (TradeListener){add_profit, note_variance, &outturn}, error));
        if (!pass && outturn.variance.seconds > 0)
            trial->variance = outturn.variance.squares / outturn.variance.seconds;
        if (pass) trial->growth = exact_log(max_of(1 + outturn.profit / rules->capital, 1e-6));
        policy->calibration.variance = trial->variance;
    }
    return STATUS_OK;
}

static Range validation_closes(const Policy *policy, const Dataset *dataset) {
    Range steps = dataset_steps(dataset, policy->validation);
    return (Range){steps.begin - 1, steps.end};
}

// From shares of the equity to what each gains on a typical move.
static void weights_to_positions(const Dataset *dataset, Range steps, float *values) {
    for (int i = 0; i < dataset->count; i++)
        for (Range bars = dataset_bars(dataset, i, steps); bars.begin < bars.end; bars.begin++)
            values[bars.begin] *= (float)dataset->market.quotes[bars.begin].sigma;
}

static int try_values(const Policy *policy, const Dataset *dataset, float *values, int passes, ValueTrial *trial,
                      Error *error) {
    Policy tried = *policy;
    Rules *rules = NULL;
    *trial = (ValueTrial){0};
    TRY(dataset_rules(dataset, &policy->settings, &rules, NULL, error));
    int status = trade_values(&tried, dataset, rules, values, passes, trial, error);
    free(rules);
    TRY(status);
    bool given = settings_policy(&tried.settings) == POLICY_WEIGHTS, hedged = policy->calibration.hedged != 0 && !given;
    if (given) weights_to_positions(dataset, validation_closes(policy, dataset), values);
    if (hedged) TRY(hedge_values(dataset, validation_closes(policy, dataset), values, error));
    trial->t = t_by_time(dataset, validation_closes(policy, dataset), hedged, values);
    if (isnan(trial->t)) trial->t = NAN; // of one sign on every processor
    return STATUS_OK;
}

int values_try(const Policy *policy, const Dataset *dataset, float *values, ValueTrial *trial, Error *error) {
    return try_values(policy, dataset, values, 2, trial, error);
}

int values_measure(const Policy *policy, const Dataset *dataset, float *values, ValueTrial *trial, Error *error) {
    return try_values(policy, dataset, values, 1, trial, error);
}

// Sums over the validation bars.
typedef struct {
    int rungs;
    double values[MOST_RUNGS][MOST_RUNGS]; // the products of every two rungs' values
    double fits[MOST_RUNGS], moves;        // each rung's with the discounted moves, and their squares
    // The products of every two rungs' fits over blocks of time, from which their errors follow.
    double block_fits[MOST_RUNGS][MOST_RUNGS], blocks;
} RungSums;

static void end_block(RungSums *sums, double *block) {
    for (int i = 0; i < sums->rungs; i++) {
        sums->fits[i] += block[i];
        for (int j = 0; j < sums->rungs; j++) sums->block_fits[i][j] += block[i] * block[j];
    }
    sums->blocks++;
    memset(block, 0, MOST_RUNGS * sizeof *block);
}

static void sum_rungs(const Dataset *dataset, Range steps, int64_t block_steps, float *const *columns, RungSums *sums) {
    const float *moves = columns[sums->rungs];
    double block[MOST_RUNGS] = {0};
    StepBars bars = before_step(dataset, steps.begin);
    for (int64_t step = steps.begin; step < steps.end; step++) {
        bars = next_step(dataset, bars);
        for (const int32_t *bar = bars.first; bar < bars.end; bar++) {
            sums->moves += (double)moves[*bar] * moves[*bar];
            for (int i = 0; i < sums->rungs && is_holdable(dataset->market.quotes + *bar); i++) {
                block[i] += (double)columns[i][*bar] * moves[*bar];
                for (int j = 0; j < sums->rungs; j++) sums->values[i][j] += (double)columns[i][*bar] * columns[j][*bar];
            }
        }
        if ((step - steps.begin + 1) % block_steps == 0 || step + 1 == steps.end) end_block(sums, block);
    }
}

// Whether rung `other` is within a standard error of rung `best`. `units` bring each one's values to the same size.
static bool is_as_good(const RungSums *sums, const double *units, int best, int other) {
    double a = units[best], b = units[other], lead = a * sums->fits[best] - b * sums->fits[other];
    double squares = a * a * sums->block_fits[best][best] - 2 * a * b * sums->block_fits[best][other] +
                     b * b * sums->block_fits[other][other];
    return other == best || lead * lead <= squares - lead * lead / sums->blocks;
}

// Validation is too short to fit a weight for each. So the rungs that it cannot tell from the best count equally, and
// it only gives their mean its true scale.
static void choose_weights(const RungSums *sums, Weighing *weighing) {
    double units[MOST_RUNGS] = {0}, fit = 0, squares = 0, *weights = weighing->weights;
    int best = 0;
    for (int i = 0; i < sums->rungs; i++) {
        units[i] = sums->values[i][i] > 0 ? 1 / sqrt(sums->values[i][i]) : 0;
        weighing->correlations[i] = ratio_of(sums->fits[i] * units[i], sqrt(sums->moves));
        if (sums->fits[i] * units[i] > sums->fits[best] * units[best]) best = i;
    }
    for (int i = 0; i < sums->rungs; i++) weights[i] = is_as_good(sums, units, best, i) ? units[i] : 0;
    for (int i = 0; i < sums->rungs; i++) {
        fit += weights[i] * sums->fits[i];
        for (int j = 0; j < sums->rungs; j++) squares += weights[i] * weights[j] * sums->values[i][j];
    }
    for (int i = 0; i < sums->rungs; i++) weights[i] *= fit > 0 ? fit / squares : 0;
}

static int settle(Policy *policy, const Dataset *dataset, float *values, Weighing *weighing, Error *error) {
    TRY(values_try(policy, dataset, values, &weighing->trial, error));
    policy->calibration.variance = weighing->trial.variance;
    policy->validation_t = weighing->trial.t;
    policy_follow_settings(policy);
    return STATUS_OK;
}

// The lasso has its scale already, and given weights need none.
static int take_as_it_stands(Policy *policy, const Dataset *dataset, int threads, float *values, Weighing *weighing,
                             Error *error) {
    policy->voters->weight = *weighing->weights = 1;
    TRY(policy_value_steps(policy, dataset, &dataset->market, validation_closes(policy, dataset), threads, values,
                           error));
    return settle(policy, dataset, values, weighing, error);
}

// Each rung's values are hedged, and the column after them gets the discounted moves.
typedef struct {
    const Policy *policy;
    const Dataset *dataset;
    float *const *columns;
} Columns;

static int finish_column(void *context, int index, Error *error) {
    const Columns *all = context;
    const Policy *policy = all->policy;
    Range steps = validation_closes(policy, all->dataset);
    bool hedged = policy->calibration.hedged != 0;
    if (index < policy->voter_count)
        return hedged ? hedge_values(all->dataset, steps, all->columns[index], error) : STATUS_OK;
    discount_moves(all->dataset, steps, hedged, policy->settings.train.gamma, all->columns[index]);
    return STATUS_OK;
}

// `columns` has an array for each rung, and one more.
static int weigh(Policy *policy, const Dataset *dataset, int threads, float *const *columns, Weighing *weighing,
                 Error *error) {
    Range steps = validation_closes(policy, dataset);
    int rungs = policy->voter_count;
    double gamma = policy->settings.train.gamma;
    for (int rung = 0; rung < rungs; rung++) {
        for (int other = 0; other < rungs; other++) policy->voters[other].weight = other == rung;
        TRY(policy_value_steps(policy, dataset, &dataset->market, steps, threads, columns[rung], error));
    }
    TRY(system_try_parallel(rungs + 1, threads, finish_column, &(Columns){policy, dataset, columns}, error));
    RungSums sums = {.rungs = rungs};
    sum_rungs(dataset, steps, (int64_t)(1.5 + 1 / (1 - gamma)), columns, &sums);
    choose_weights(&sums, weighing);
    for (int rung = 0; rung < rungs; rung++) policy->voters[rung].weight = weighing->weights[rung];
    for (int instrument = 0; instrument < dataset->count; instrument++) {
        Range bars = dataset_bars(dataset, instrument, steps);
        for (int64_t bar = bars.begin; bar < bars.end; bar++) {
            double value = 0;
            for (int rung = 0; rung < rungs; rung++) value += weighing->weights[rung] * columns[rung][bar];
            columns[rungs][bar] = (float)value;
        }
    }
    return settle(policy, dataset, columns[rungs], weighing, error);
}

int policy_weigh(Policy *policy, const Dataset *dataset, int threads, Weighing *weighing, Error *error) {
    size_t bars = (size_t)dataset->market.bars;
    float *memory = calloc(bars * (size_t)(policy->voter_count + 1), sizeof *memory), *columns[MOST_RUNGS + 1];
    *weighing = (Weighing){0};
    if (!memory) return FAIL(error, "out of memory for the values of the validation range");
    for (int i = 0; i <= MOST_RUNGS; i++) columns[i] = memory + (size_t)least(i, policy->voter_count) * bars;
    int status = policy->voter_count > 1 ? weigh(policy, dataset, threads, columns, weighing, error)
                                         : take_as_it_stands(policy, dataset, threads, memory, weighing, error);
    free(memory);
    return status;
}
