#include "trainer/run/reread.h"

#include "env/time/duration.h"
#include "env/world/collect.h"
#include "trainer/backtest/baselines.h"
#include "trainer/run/direct.h"

#include <stdlib.h>

bool run_is_outdated(const StoredProgress *stored, const Dataset *dataset) {
    DataHashes now = dataset_hashes(dataset);
    return stored->older && stored->hashes.bars &&
           (stored->gains_keys || stored->hashes.bars != now.bars || stored->hashes.terms != now.terms);
}

// Older releases also cut periods otherwise, and named by ticker what now has a number.
static void read_again(const Settings *settings, Rereading *rereading) {
    Bars bars;
    Error unused;
    rereading->done = true;
    rereading->decisive = !*settings->data.file;
    if (!*settings->data.file || dataset_read_files(settings, true, &bars, &unused)) return;
    const char *symbol = bars.instruments->symbol;
    int64_t period = 0;
    (void)interval_read("data.interval", settings->data.interval, &period, &unused);
    rereading->decisive = !period && !(*symbol && !symbol[strspn(symbol, "0123456789")]);
    for (Bar *bar = bars.items; bar < bars.items + bars.count; bar++) {
        bar->ends = bar->excluded = bar->untradable = false;
        bar->funding_within = bar->cash_rate = 0;
    }
    rereading->hash = bars_hash(&bars);
    bars_free(&bars);
}

static int take_latest(void *context, const char *path, Error *error) {
    (void)error;
    *(double *)context = max_of(*(double *)context, system_file_time(path));
    return STATUS_OK;
}

static bool files_predate(const Settings *settings, double time) {
    SettingPATHS pattern;
    Error unused;
    double latest = 0;
    for (const char *path = settings->data.file; *path; path += strspn(path, "\n")) {
        snprintf(pattern, sizeof pattern, "%.*s", (int)strcspn(path, "\n"), path);
        if (system_glob(pattern, take_latest, &latest, &unused)) return false;
        path += strlen(pattern);
    }
    return latest < time;
}

// Either reading may have a last period that the other lacks, and a long weekend's rows may have been dropped.
static bool ranges_fit(const StoredProgress *stored, const Dataset *dataset) {
    const FoldTimes *times = &stored->times;
    if (!times->known) return true;
    int64_t interval = dataset_interval(dataset, dataset->steps), last = dataset->times[dataset->steps - 1];
    int64_t slack = most(interval + interval / 4, interval < SECONDS_A_DAY ? 0 : 4 * SECONDS_A_DAY);
    int64_t reached = times->test.last < times->test.first ? times->validation.last : times->test.last;
    return dataset->times[0] <= times->train.first && reached <= last + slack &&
           (!stored->last_fold || last <= reached + slack);
}

int reread_check(const char *folder, const StoredProgress *stored, const Settings *settings, const Dataset *dataset,
                 Rereading *rereading, Listener listener, Error *error) {
    DataHashes then = stored->hashes, now = dataset_hashes(dataset);
    if (!run_is_outdated(stored, dataset)) return run_check_data(folder, then, now, error);
    if (then.bars != now.bars && !rereading->done) read_again(settings, rereading);
    bool proven = then.bars == now.bars || then.bars == rereading->hash;
    bool untouched = !proven && stored->same_path && files_predate(settings, stored->written);
    if (proven || ((untouched || !rereading->decisive) && ranges_fit(stored, dataset))) then.bars = now.bars;
    if (stored->had_table && terms_had_hash(&dataset->terms, then.terms)) then.terms = now.terms;
    TRY(run_check_data(folder, then, now, error));
    if (rereading->told) return STATUS_OK;
    rereading->told = true;
    tell(listener, TOLD_NOTE,
         "an older release read this data differently. Its runs keep their networks and the dates of their ranges; "
         "those that were stopped go on with fresh envs and replay, and those that had finished are tested again");
    if (!proven)
        tell(listener, TOLD_WARNING, "no hash can show that data.file is what the older release read, %s",
             untouched ? "but it has not been written since"
                       : "and it has been written or moved since. If its rows have changed, train again with --force");
    return STATUS_OK;
}

// The learner draws from every row that its step count says is written, so all get what a new run's first rows hold:
// the steps of envs that act at random.
static int refill_replay(const Run *run, ArrayList *saved, Error *error) {
    const RunSpec *spec = &run->fold.spec;
    const Market *market = &run->dataset->market;
    int64_t envs = run->settings.train.envs, rows = envs * run->settings.train.replay_steps;
    ReplayColumns ring;
    Isv isv;
    TRY(isv_import(&isv, "isv", saved, error));
    TRY(replay_columns(saved, rows, false, &ring, error));
    for (int env = 0; env < envs; env++) {
        Account account = {0};
        int32_t bar = -1;
        for (int64_t round = 0, row = env; row < rows; round++, row += envs) {
            bool starts = bar < 0;
            if (starts) bar = first_bar(spec, market->choices, episode_dice(spec, round, env));
            const Quote *now = market->quotes + bar, *next = now + 1;
            const Member *member = spec->members + (spec->member_count > 1 ? now->instrument : 0);
            const Rules *rules = &member->rules;
            if (starts) account = account_open(rules);
            int action = choose_action(spec, rules->allow_short, 0, round, env, ACTION_FLAT);
            account_features(rules, &isv, &account, now, ring.accounts[row][BEFORE_STEP]);
            ring.reward[row] = (float)account_step(rules, &isv, &account, now, next, action).reward;
            account_features(rules, &isv, &account, next, ring.accounts[row][AFTER_STEP]);
            ring.action[row] = action + (account.halted || next->ends ? ACTIONS : 0);
            ring.bar[row] = bar++;
            if (account.halted || !is_holdable(next) || account.age >= rules->episode_bars ||
                bar >= member->train.end - 1)
                bar = -1;
        }
    }
    return STATUS_OK;
}

static int overwrite(ArrayList *saved, const char *name, ArrayShape shape, const void *data, Error *error) {
    const void *own = NULL;
    TRY(arrays_view(saved, NULL, name, shape, &own, error));
    memcpy((void *)own, data, array_bytes(shape));
    return STATUS_OK;
}

int reread_restart(const Run *run, ArrayList *saved, Error *error) {
    const World world = {.producers.envs = (int)run->settings.train.envs};
    ArrayList fresh = {0};
    int status = world_begin(&world, &run->fold.spec, run->dataset->market.choices, &fresh, error);
    for (const Array *array = fresh.items; !status && array < fresh.items + fresh.count; array++)
        if (!strncmp(array->name, "env/", strlen("env/")))
            status = overwrite(saved, array->name, array->shape, array->data, error);
    arrays_free(&fresh);
    TRY(status);
    // Scores on other bars are no measure for the epochs to come.
    if (run->stored.step < run->settings.run.epochs * run->settings.train.steps_per_epoch)
        TRY(overwrite(saved, "state/best_epoch", scalar_of(ARRAY_I64), &(int64_t){0}, error));
    return refill_replay(run, saved, error);
}

bool reread_only_tests(const char *folder, const StoredProgress *stored, const Settings *settings,
                       const Dataset *dataset) {
    return run_is_outdated(stored, dataset) && !stored->step && stored->epochs == settings->run.epochs &&
           folder_holds(folder, BEST_FILE);
}

// The stored networks and ISV, with all else as today's reading gives it.
static int restate(Run *run, const ArrayList *old, int threads, ArrayList *best, Error *error) {
    const EpochRecord standing = {.best_epoch = run->stored.best_epoch, .best_t = run->stored.best_t};
    Policy policy;
    policy_outline(&policy, &run->settings, run->dataset, &run->fold);
    TRY(baselines_fit(&policy, run->dataset, threads, error));
    for (const Array *array = old->items; array < old->items + old->count; array++)
        if (strncmp(array->name, "policy/", strlen("policy/")) != 0)
            TRY(arrays_add(best, NULL, array->name, array->shape, array->data, error));
    return policy_describe(&run->settings, run->dataset, &run->fold, &standing, &policy.baselines, best, error);
}

static int retest(Run *run, const Placement *placement, Error *error) {
    int threads = settings_threads(&run->settings);
    ArrayList old = {0}, best = {0};
    TRY(policy_read_arrays(run->folder, &old, error));
    int status = restate(run, &old, threads, &best, error);
    if (!status) status = owned_clear(run->folder, FOLDER_RUN | FOLDER_REPORT, LAST_FILE, error);
    if (!status) status = folder_write_settings(run->folder, &run->settings, error);
    if (!status) status = direct_test(run, threads, &best, error);
    arrays_free(&old);
    arrays_free(&best);
    run->weights_hash = run->stored.weights_hash;
    return status ? status : run_write_summary(run, placement, error);
}

int reread_retest(Run *runs, int count, const Placement *placement, Timings timings, Error *error) {
    for (Run *run = runs; run < runs + count; run++) {
        if (system_stop_signal()) {
            error_set(error, "stopped by signal %d, with nothing lost", system_stop_signal());
            return STATUS_SIGNAL + system_stop_signal();
        }
        run->timings = timings;
        TRY(retest(run, placement, error));
    }
    return STATUS_OK;
}
