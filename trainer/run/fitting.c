#include "trainer/run/fitting.h"

#include "trainer/backtest/baselines.h"

// A sweep's seeds stand side by side.
static bool same_but_for_seed(const Run *a, const Run *b) {
    int key = settings_difference(&a->settings, &b->settings, SCOPE_ALL, 0);
    return key == KEY_run_seed && settings_difference(&a->settings, &b->settings, SCOPE_ALL, key + 1) < 0;
}

static void fit_all(void *context) {
    BaselineFitting *fitting = context;
    Policy policy;
    for (Run *run = fitting->runs; run < fitting->runs + fitting->count && !fitting->status; run++) {
        if (run == fitting->runs || !same_but_for_seed(run - 1, run)) {
            if (system_stop_signal()) return;
            policy_outline(&policy, &run->settings, run->dataset, &run->fold);
            fitting->status = baselines_fit(&policy, run->dataset, settings_threads(&run->settings), &fitting->error);
        }
        run->baselines = policy.baselines;
    }
}

int fitting_begin(BaselineFitting *fitting, Run *runs, int count, Error *error) {
    *fitting = (BaselineFitting){.runs = runs, .count = count};
    return system_thread_start(&fitting->thread, fit_all, fitting, error);
}

int fitting_wait(BaselineFitting *fitting, Error *error) {
    if (fitting->thread) system_thread_join(fitting->thread);
    fitting->thread = NULL;
    if (fitting->status) *error = fitting->error;
    return fitting->status;
}
