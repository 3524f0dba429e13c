#include "trainer/backtest/scrutiny/signal.h"

#include "trainer/backtest/statistics.h"
#include "trainer/backtest/values.h"
#include "trainer/fold/signal.h"

#include <stdlib.h>

enum { TELLING_STEPS = 256 }; // the search for a leak reaches back before a test range that is shorter
// A signal was far better where its correlation was so many times as high, and higher by so many standard errors.
static const double FAR_RATIO = 2, FAR_ERRORS = 3;
static const char *const RANGE_NAMES[SKILL_RANGES] = {"train", "validation", "test"};

// The sums over one step's decisions, of the standardised signal and the move.
typedef struct {
    double products, signal_squares, move_squares;
} StepProducts;

static void add_spell(const Dataset *dataset, const Scaling *scaling, bool hedged, Range bars, Range steps,
                      StepProducts *sums) {
    int64_t step = steps.begin;
    for (int64_t bar = bars.begin; bar < bars.end - 1; bar++) {
        double raw = signal_at_bar(&dataset->market, dataset->signal, bar);
        if (isnan(raw)) continue;
        step = dataset_step_near(dataset, step + 1, dataset->market.quotes[bar].time);
        double signal = (double)standardised(scaling, dataset->signal, raw),
               move = move_before(dataset, hedged, bar, steps.end);
        StepProducts *sum = &sums[step - steps.begin];
        *sum = (StepProducts){sum->products + signal * move, sum->signal_squares + signal * signal,
                              sum->move_squares + move * move};
    }
}

static int find_skill(const Dataset *dataset, bool hedged, Period period, Skill *skill, Error *error) {
    Range steps = dataset_steps(dataset, period);
    *skill = (Skill){NAN, NAN};
    if (range_length(steps) < 2) return STATUS_OK;
    Stretch spells;
    Scaling scaling;
    TRY(dataset_spells(dataset, steps, &spells, error));
    StepProducts *sums = calloc((size_t)range_length(steps), sizeof *sums), all = {0};
    bool allocated = sums, any = allocated && study_signal(spells, dataset->signal, true, &scaling);
    Distribution by_time = {0};
    for (int i = 0; any && i < spells.count; i++) add_spell(dataset, &scaling, hedged, spells.ranges[i], steps, sums);
    for (int64_t step = 0; any && step < range_length(steps); step++) {
        if (sums[step].signal_squares > 0) distribution_add(&by_time, sums[step].products);
        all.signal_squares += sums[step].signal_squares;
        all.move_squares += sums[step].move_squares;
    }
    double size = sqrt(all.signal_squares * all.move_squares);
    *skill = (Skill){ratio_of(by_time.mean * by_time.count, size), ratio_of(sqrt(by_time.m2), size)};
    free(sums);
    free((void *)spells.ranges);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the signal's checks");
}

int signal_judge(const Simulation *simulation, SignalChecks *checks, Error *error) {
    const Dataset *dataset = simulation->dataset;
    const Policy *policy = simulation->relay.policies;
    if (!settings_take_signal(&policy->settings)) return STATUS_OK;
    checks->judged = true;
    Range traded = {simulation->steps.begin - 1, simulation->steps.end};
    bool hedged = policy->calibration.hedged != 0;
    TRY(find_skill(dataset, hedged, policy->train, &checks->skills[SKILL_TRAIN], error));
    TRY(find_skill(dataset, hedged, policy->validation, &checks->skills[SKILL_VALIDATION], error));
    TRY(find_skill(dataset, hedged, dataset_period(dataset, traded), &checks->skills[SKILL_TEST], error));
    Stretch spells;
    TRY(dataset_spells(dataset, (Range){most(least(traded.begin, traded.end - TELLING_STEPS), 0), traded.end}, &spells,
                       error));
    int status = study_leak(spells, dataset->signal, &checks->leak, error);
    free((void *)spells.ranges);
    return status;
}

// The latest range in which it was far better than in the test; -1 for none.
static int far_better_range(const SignalChecks *checks) {
    Skill test = checks->skills[SKILL_TEST];
    for (int range = SKILL_VALIDATION; range >= SKILL_TRAIN; range--) {
        Skill before = checks->skills[range];
        double error = sqrt(before.error * before.error + test.error * test.error);
        if (before.correlation > max_of(FAR_RATIO * test.correlation, 0) &&
            before.correlation - test.correlation > FAR_ERRORS * error)
            return range;
    }
    return -1;
}

void signal_json(const SignalChecks *checks, const Settings *settings, Json *json) {
    if (!checks->judged) return;
    json_begin_object(json, "signal");
    json_string(json, "column", settings->data.signal);
    for (int range = 0; range < SKILL_RANGES; range++) {
        json_begin_object(json, RANGE_NAMES[range]);
        json_number(json, "correlation", checks->skills[range].correlation);
        json_number(json, "error", checks->skills[range].error);
        json_end(json);
    }
    int better = far_better_range(checks);
    if (better < 0)
        json_null(json, "far_better_in");
    else
        json_string(json, "far_better_in", RANGE_NAMES[better]);
    json_end(json);
}

void signal_describe(const SignalChecks *checks, Text *out) {
    if (!checks->judged) return;
    int range = far_better_range(checks);
    text_add(out, "Nothing here can tell which bars your model was fitted on: this is a test only if it saw none of "
                  "these\n");
    if (range >= 0)
        text_printf(out,
                    "The signal was far better in the %s range than in the test (a correlation of %.3f against %.3f), "
                    "as it is where a model was fitted\n",
                    range == SKILL_TRAIN ? "training" : "validation", checks->skills[range].correlation,
                    checks->skills[SKILL_TEST].correlation);
    if (checks->leak.hit_rate > 0)
        text_printf(out,
                    "The signal looks like a leak (right %.0f%% of the time), which bars an edge unless "
                    "data.cleared_features names it\n",
                    100 * checks->leak.hit_rate);
}
