#include "trainer/backtest/baselines.h"

#include "base/system/system.h"
#include "trainer/backtest/calibration.h"
#include "trainer/backtest/lasso.h"
#include "trainer/backtest/values.h"

#include <stdlib.h>

enum { SHORTEST_SPAN = 4, SPANS = 11, BANDS = 7 };

static int action_of(const Simulation *simulation, int64_t bar, int side) {
    const Rules *rules = &simulation->rules[simulation->dataset->market.quotes[bar].instrument];
    return ACTION_FLAT + (side < 0 && !rules->allow_short ? 0 : side);
}

static int momentum_action(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar) {
    (void)script;
    const Quote *quotes = simulation->dataset->market.quotes;
    int64_t first = simulation->dataset->instruments[quotes[bar].instrument].bars.begin;
    int64_t then = most(bar - (int64_t)clamp(policy->baselines.span, 0, MOST_BARS), first);
    return action_of(simulation, bar, sign_of(quotes[bar].level - quotes[then].level));
}

// Takes a side when the forecast passes the band, and keeps it until it passes the other way.
static int linear_action(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar) {
    (void)script;
    double forecast = forecast_at(&policy->baselines, &simulation->dataset->market, &policy->scaling, bar);
    return fabs(forecast) > policy->baselines.band ? action_of(simulation, bar, sign_of(forecast)) : ACTION_HOLD;
}

static double linear_value(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar) {
    (void)script;
    return forecast_at(&policy->baselines, &simulation->dataset->market, &policy->scaling, bar);
}

Script momentum_script(void) { return (Script){.signal = momentum_action}; }

Script linear_script(const Settings *settings) {
    return settings_sizes(settings) ? (Script){.value = linear_value, .of_baseline = true}
                                    : (Script){.signal = linear_action};
}

// One setting of a baseline, and the sum of the returns that it had.
typedef struct {
    Policy policy;
    Simulation simulation;
    Script script;
    double equity, profit, returns;
} Candidate;

static void add_profit(void *context, const Execution *execution) {
    ((Candidate *)context)->profit += execution->fill->pnl;
}

static void add_return(void *context, const Portfolio *portfolio, int64_t step) {
    (void)portfolio;
    (void)step;
    Candidate *candidate = context;
    candidate->returns += candidate->equity > 0 ? candidate->profit / candidate->equity : 0;
    candidate->equity += candidate->profit;
    candidate->profit = 0;
}

// Its actions are found first, along each instrument's bars, which is the order that they have in memory.
static int try_candidate(void *context, int index, Error *error) {
    Candidate *candidate = (Candidate *)context + index;
    const Simulation *simulation = &candidate->simulation;
    candidate->simulation.relay = (Relay){&candidate->policy, 1};
    candidate->equity = simulation->rules->capital;
    int8_t *actions = malloc((size_t)simulation->dataset->market.bars);
    if (!actions) return FAIL(error, "out of memory for the baselines");
    for (int i = 0; i < simulation->dataset->count; i++)
        for (Range bars = simulation_decisions(simulation, i); bars.begin < bars.end; bars.begin++)
            actions[bars.begin] = (int8_t)candidate->script.signal(NULL, simulation, &candidate->policy, bars.begin);
    const Script recorded = {.signal = recorded_action, .actions = actions, .unlimited = true};
    int status = simulation_trade(simulation, &recorded, (TradeListener){add_profit, add_return, candidate}, error);
    free(actions);
    return status;
}

// Bands are tried on the validation range, and must beat staying out. Spans are tried on both ranges.
static int choose(Policy *policy, Simulation known, double deviation, int threads, Candidate *candidates,
                  Error *error) {
    static const double DEVIATIONS[BANDS] = {0.25, 0.5, 0.75, 1, 1.5, 2, 3};
    int spans = 1, bands = settings_sizes(&policy->settings) ? 0 : BANDS;
    while (spans < SPANS && 8 * (SHORTEST_SPAN << spans) <= range_length(known.steps)) spans++;
    for (int i = 0; i < spans + bands; i++) {
        Candidate *candidate = &candidates[i];
        candidate->policy = *policy;
        candidate->simulation = known;
        candidate->script = (Script){.signal = i < spans ? momentum_action : linear_action};
        if (i < spans) {
            candidate->policy.baselines.span = SHORTEST_SPAN << i;
        } else {
            candidate->policy.baselines.band = DEVIATIONS[i - spans] * deviation;
            candidate->simulation.steps = dataset_steps(known.dataset, policy->validation);
        }
    }
    TRY(system_try_parallel(spans + bands, threads, try_candidate, candidates, error));
    double best[2] = {-INFINITY, 0};
    policy->baselines.span = SHORTEST_SPAN;
    policy->baselines.band = INFINITY;
    for (int i = 0; i < spans + bands; i++) {
        if (!(candidates[i].returns > best[i >= spans])) continue;
        best[i >= spans] = candidates[i].returns;
        if (i < spans) policy->baselines.span = candidates[i].policy.baselines.span;
        if (i >= spans) policy->baselines.band = candidates[i].policy.baselines.band;
    }
    return STATUS_OK;
}

// The lasso forecasts what the networks do, and must pass the same test on the validation range.
static int fit_linear_value(Policy *policy, const Dataset *dataset, Range train, Range validation, int threads,
                            float *values, Error *error) {
    double deviation = 0;
    Range closes = {validation.begin - 1, validation.end};
    discount_moves(dataset, train, policy->calibration.hedged != 0, policy->settings.train.gamma, values);
    discount_moves(dataset, closes, policy->calibration.hedged != 0, policy->settings.train.gamma, values);
    TRY(lasso_fit(dataset, &policy->scaling, values, train, validation, threads, &policy->baselines, &deviation,
                  error));
    for (int i = 0; i < dataset->count; i++)
        for (Range bars = dataset_bars(dataset, i, closes); bars.begin < bars.end; bars.begin++)
            values[bars.begin] = (float)forecast_at(&policy->baselines, &dataset->market, &policy->scaling, bars.begin);
    ValueTrial trial;
    Policy linear = *policy; // so that its values are not taken for given weights
    linear.settings.train.policy = POLICY_LINEAR;
    TRY(values_measure(&linear, dataset, values, &trial, error));
    policy->baselines.variance = policy_stays_out(&policy->settings, false, trial.t) ? 0 : trial.variance;
    return STATUS_OK;
}

static int fit_linear(Policy *policy, const Dataset *dataset, Range train, Range validation, int threads,
                      double *deviation, Error *error) {
    if (!settings_sizes(&policy->settings))
        return lasso_fit(dataset, &policy->scaling, NULL, train, validation, threads, &policy->baselines, deviation,
                         error);
    float *values = calloc((size_t)dataset->market.bars, sizeof *values);
    int status = values ? fit_linear_value(policy, dataset, train, validation, threads, values, error)
                        : FAIL(error, "out of memory for the linear baseline");
    free(values);
    return status;
}

static int fit_rules(Policy *policy, const Dataset *dataset, Range known_steps, double deviation, int threads,
                     Error *error) {
    Rules *rules = NULL;
    TRY(dataset_rules(dataset, &policy->settings, &rules, NULL, error));
    Simulation known = {.dataset = dataset, .steps = known_steps, .rules = rules};
    Candidate *candidates = calloc(SPANS + BANDS, sizeof *candidates);
    int status = candidates ? choose(policy, known, deviation, threads, candidates, error)
                            : FAIL(error, "out of memory for the baselines");
    free(candidates);
    free(rules);
    return status;
}

enum { PART_LINEAR, PART_RULES, PARTS };

typedef struct {
    Policy *policies[PARTS];
    const Dataset *dataset;
    Range train, validation;
    int threads;
    double deviation; // of the lasso's forecast, which the bands are measured in
} Tuning;

static int fit_part(void *context, int part, Error *error) {
    Tuning *tuning = context;
    Policy *policy = tuning->policies[part];
    if (part == PART_LINEAR)
        return fit_linear(policy, tuning->dataset, tuning->train, tuning->validation, tuning->threads,
                          &tuning->deviation, error);
    Range known = {tuning->train.begin + 1, tuning->validation.end};
    return fit_rules(policy, tuning->dataset, known, settings_sizes(&policy->settings) ? 0 : tuning->deviation,
                     tuning->threads, error);
}

// A value of holding has no band to tune, so momentum need not wait for its lasso.
int baselines_fit(Policy *policy, const Dataset *dataset, int threads, Error *error) {
    Range train = dataset_steps(dataset, policy->train), validation = dataset_steps(dataset, policy->validation);
    train.begin = most(train.begin, dataset->first_decision);
    if (range_length(train) < 2 || !range_length(validation)) return STATUS_OK;
    bool apart = settings_sizes(&policy->settings);
    Policy ruled = *policy;
    Tuning tuning = {{policy, apart ? &ruled : policy}, dataset, train, validation, .threads = threads};
    TRY(system_try_parallel(PARTS, apart ? threads : 1, fit_part, &tuning, error));
    policy->baselines.span = tuning.policies[PART_RULES]->baselines.span;
    policy->baselines.band = tuning.policies[PART_RULES]->baselines.band;
    return STATUS_OK;
}
