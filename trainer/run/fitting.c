#include "trainer/run/fitting.h"

#include "trainer/backtest/baselines.h"

#include <stdlib.h>

// Groundwork takes some hundreds of bytes a step. Beyond so many in a batch, each backtest lays its own.
enum { MOST_KEPT_STEPS = 1 << 19 };

// A sweep's seeds stand side by side.
static bool same_but_for_seed(const Run *a, const Run *b) {
    int key = settings_difference(&a->settings, &b->settings, SCOPE_ALL, 0);
    return key == KEY_run_seed && settings_difference(&a->settings, &b->settings, SCOPE_ALL, key + 1) < 0;
}

static int lay_groundwork(const Policy *policy, Run *run, Groundwork *groundwork, Error *error) {
    Rules *rules = NULL;
    TRY(dataset_rules(run->dataset, &run->settings, &rules, NULL, error));
    const Simulation test = {run->dataset, {policy, 1}, run->fold.test, rules};
    int status = groundwork_lay(&test, settings_threads(&run->settings), groundwork, error);
    free(rules);
    if (!status) run->groundwork = groundwork;
    return status;
}

static int fit(Run *run, Groundwork *groundwork, int64_t *kept_steps, Error *error) {
    Policy policy;
    policy_outline(&policy, &run->settings, run->dataset, &run->fold);
    TRY(baselines_fit(&policy, run->dataset, settings_threads(&run->settings), error));
    run->baselines = policy.baselines;
    int64_t steps = range_length(run->fold.test);
    if (!steps || *kept_steps + steps > MOST_KEPT_STEPS || !groundwork_is_common(&run->settings)) return STATUS_OK;
    *kept_steps += steps;
    return system_stop_signal() ? STATUS_OK : lay_groundwork(&policy, run, groundwork, error);
}

static void fit_all(void *context) {
    BaselineFitting *fitting = context;
    int64_t kept_steps = 0;
    for (int i = 0; i < fitting->count && !fitting->status; i++) {
        Run *run = &fitting->runs[i];
        if (i && same_but_for_seed(run - 1, run)) {
            run->baselines = run[-1].baselines;
            run->groundwork = run[-1].groundwork;
            continue;
        }
        if (system_stop_signal()) return;
        fitting->status = fit(run, &fitting->groundworks[i], &kept_steps, &fitting->error);
    }
}

int fitting_begin(BaselineFitting *fitting, Run *runs, int count, Error *error) {
    *fitting =
        (BaselineFitting){.runs = runs, .count = count, .groundworks = calloc((size_t)count, sizeof(Groundwork))};
    if (!fitting->groundworks) return FAIL(error, "out of memory for %d runs", count);
    return system_thread_start(&fitting->thread, fit_all, fitting, error);
}

int fitting_wait(BaselineFitting *fitting, Error *error) {
    if (fitting->thread) system_thread_join(fitting->thread);
    fitting->thread = NULL;
    if (fitting->status) *error = fitting->error;
    return fitting->status;
}

void fitting_end(BaselineFitting *fitting) {
    system_thread_join(fitting->thread);
    for (int i = 0; fitting->groundworks && i < fitting->count; i++) {
        fitting->runs[i].groundwork = NULL;
        groundwork_free(&fitting->groundworks[i]);
    }
    free(fitting->groundworks);
}
