#include "trainer/run/direct.h"

#include "trainer/backtest/baselines.h"
#include "trainer/policy/explain.h"
#include "trainer/stored/stored.h"

typedef struct {
    Run *runs;
    const Placement *placement;
    int threads; // of each run
} DirectFitting;

// Fills an empty list with what best.h5 holds.
static int fit(Run *run, int threads, ArrayList *best, Error *error) {
    Policy policy;
    policy_outline(&policy, &run->settings, run->dataset, &run->fold);
    TRY(baselines_fit(&policy, run->dataset, threads, error));
    TRY(isv_export(&policy.isv, "isv", best, error));
    TRY(policy_describe(&run->settings, run->dataset, &run->fold, NULL, &policy.baselines, best, error));
    return run_weigh(run, threads, best, error);
}

int direct_test(Run *run, int threads, const ArrayList *best, Error *error) {
    char path[PATH_BYTES];
    Policy policy;
    TRY(system_join(path, run->folder, BEST_FILE, error));
    TRY(stored_write(path, "best", best, error));
    TRY(policy_import(&policy, best, error));
    run->weights_hash = policy.weights_hash;
    double started = system_seconds();
    int status = backtest_run((Relay){&policy, 1}, run->dataset, run->fold.test, NULL, threads, run->folder,
                              &run->backtest, error);
    run->timings.backtest = system_seconds() - started;
    if (!status) status = explain_write(&policy, run->dataset, threads, run->folder, error);
    policy_free(&policy);
    return status;
}

static int fit_run(void *context, int index, Error *error) {
    const DirectFitting *fitting = context;
    Run *run = &fitting->runs[index];
    if (system_stop_signal()) {
        error_set(error, "stopped by signal %d, with nothing lost", system_stop_signal());
        return STATUS_SIGNAL + system_stop_signal();
    }
    ArrayList best = {0};
    double started = system_seconds();
    int status = fit(run, fitting->threads, &best, error);
    run->timings.training = system_seconds() - started;
    if (!status) status = run_begin(run, error);
    if (!status) status = direct_test(run, fitting->threads, &best, error);
    arrays_free(&best);
    return status ? status : run_write_summary(run, fitting->placement, error);
}

int direct_fit(Run *runs, int count, const Placement *placement, Timings timings, Error *error) {
    int threads = settings_threads(&runs->settings);
    DirectFitting fitting = {runs, placement, (int)divide_up(threads, count)};
    for (int i = 0; i < count; i++) runs[i].timings = timings;
    return system_try_parallel(count, threads, fit_run, &fitting, error);
}
