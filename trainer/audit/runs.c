// Whole runs through the graphs that training launches.
#include "base/system/system.h"
#include "trainer/audit/audit.h"
#include "trainer/backtest/backtest.h"
#include "trainer/backtest/calibration.h"
#include "trainer/run/rungs.h"

#include <stdlib.h>

// Each run's state at the end, with a "trace/EPOCH" array for each epoch's record.
typedef struct {
    ArrayList states[MOST_TRIAL_RUNS];
    EpochRecord last[MOST_TRIAL_RUNS];
} TrainedTrial;

static void outcome_free(TrainedTrial *outcome) {
    for (int run = 0; run < MOST_TRIAL_RUNS; run++) arrays_free(outcome->states + run);
}

static int train_epochs(const Trial *trial, Engine *engine, TrainedTrial *outcome, Error *error) {
    for (int64_t epoch = 1; epoch <= trial->settings.run.epochs; epoch++) {
        char name[24];
        snprintf(name, sizeof name, "%lld", (long long)epoch);
        TRY(trial_train(engine, epoch * engine->shape.steps_per_epoch, error));
        TRY(engine_records(engine, epoch, outcome->last, error));
        for (int run = 0; run < engine->shape.runs; run++)
            TRY(arrays_add(outcome->states + run, "trace", name, BYTES_OF(EpochRecord, 1), outcome->last + run, error));
    }
    return trial_export(engine, outcome->states, error);
}

static int train(const Trial *trial, const Placement *placement, int first, int runs, TrainedTrial *outcome,
                 Error *error) {
    Engine *engine = NULL;
    TRY(trial_engine(trial, placement, first, runs, NULL, &engine, error));
    int status = train_epochs(trial, engine, outcome, error);
    engine_destroy(engine);
    return status;
}

// Adds the text of a file in `folder` to the state, and removes the file.
static int take_file(const char *folder, const char *name, ArrayList *state, Error *error) {
    char path[PATH_BYTES], *bytes = NULL;
    size_t size = 0;
    TRY(system_join(path, folder, name, error));
    if (system_path_kind(path) == PATH_MISSING) return STATUS_OK; // some are a basket's alone
    TRY(system_read_file(path, SIZE_MAX / 2, &bytes, &size, error));
    int status = arrays_add(state, "files", name, BYTES_OF(char, (int64_t)size), bytes, error);
    free(bytes);
    return status ? status : system_remove(path, error);
}

// Backtests the first run's best policy, as a run's end does.
static int add_ledger(const Trial *trial, TrainedTrial *outcome, Error *error) {
    ArrayList *state = outcome->states;
    char folder[PATH_BYTES];
    Policy policy;
    Backtest result;
    for (int rung = 1; rung < ladder_rungs(&trial->settings); rung++) TRY(rungs_add(state + rung, rung, state, error));
    TRY(policy_describe(&trial->settings, &trial->dataset, &trial->fold, outcome->last, &(Baselines){0}, state, error));
    TRY(policy_import(&policy, state, error));
    Weighing weighing;
    int status =
        settings_sizes(&trial->settings) ? policy_weigh(&policy, &trial->dataset, 1, &weighing, error) : STATUS_OK;
    if (!status) status = system_scratch_folder(folder, error);
    if (!status) {
        status = backtest_run((Relay){&policy, 1}, &trial->dataset, trial->fold.test, NULL, 1, folder, &result, error);
        static const char *const FILES[] = {BACKTEST_FILES};
        for (int i = 0; !status && i < COUNT_OF(FILES); i++) status = take_file(folder, FILES[i], state, error);
        system_remove_folder(folder);
    }
    policy_free(&policy);
    return status;
}

static void add_row(AuditTable *table, const char *check, const ArrayList *a, const ArrayList *b, int runs,
                    const char *prefix) {
    Worst worst = {0};
    for (int run = 0; run < runs; run++) compare_states(a + run, b + run, prefix, &worst);
    table_add(table, check, &worst, 0);
}

int audit_training(const Trial *trial, const Placement *subject, AuditTable *table, Error *error) {
    Placement oracle = oracle_placement();
    TrainedTrial got = {0}, wanted = {0};
    int status = train(trial, subject, 0, trial->runs, &got, error);
    if (!status) status = train(trial, &oracle, 0, trial->runs, &wanted, error);
    if (!status) status = add_ledger(trial, &got, error);
    if (!status) status = add_ledger(trial, &wanted, error);
    if (!status) {
        add_row(table, "weights", got.states, wanted.states, trial->runs, "weights/");
        add_row(table, "optimiser state", got.states, wanted.states, trial->runs, "adam_");
        if (!settings_sizes(&trial->settings))
            add_row(table, "replay", got.states, wanted.states, trial->runs, "replay/");
        add_row(table, "ISV trace and metrics", got.states, wanted.states, trial->runs, "trace/");
        add_row(table, "ledger", got.states, wanted.states, 1, "files/");
        add_row(table, "all other state", got.states, wanted.states, trial->runs, "");
    }
    outcome_free(&got);
    outcome_free(&wanted);
    return status;
}

// Runs `first` on against the same runs of `together`.
static int repeat(const Trial *trial, const Placement *placement, int first, const TrainedTrial *together,
                  const char *check, AuditTable *table, Error *error) {
    TrainedTrial again = {0};
    int runs = trial->runs - first, status = train(trial, placement, first, runs, &again, error);
    if (!status) add_row(table, check, again.states, together->states + first, runs, "");
    outcome_free(&again);
    return status;
}

int audit_repeats(const Trial *trial, const Placement *subject, AuditTable *table, Error *error) {
    Placement portable = *subject;
    portable.hopper = false;
    TrainedTrial together = {0};
    int status = train(trial, subject, 0, trial->runs, &together, error);
    if (!status) status = repeat(trial, subject, 0, &together, "again", table, error);
    if (!status) status = repeat(trial, subject, trial->runs - 1, &together, "alone", table, error);
    if (!status && subject->hopper && subject->precision == PRECISION_BF16)
        status = repeat(trial, &portable, 0, &together, "on portable kernels", table, error);
    outcome_free(&together);
    return status;
}
