#include "trainer/evaluate/evaluate.h"

#include "trainer/backtest/baselines.h"
#include "trainer/run/run.h"
#include "trainer/sweep/sweep.h"
#include "trainer/sweep/winner.h"

#include <stdlib.h>

typedef struct {
    const EvalRequest *request;
    Policy *policies; // one for each fold of a sweep
    int count;
    bool of_own_test; // it is wanted only where there is a test range
    bool same_source; // the settings still name the bars that the run read
    Dataset loaded;
    const Dataset *dataset;
    Range steps;
    int64_t trained_on, chosen_on; // steps of that range
    Backtest *result;
} Evaluation;

static int make_room(Evaluation *evaluation, int count, Error *error) {
    evaluation->policies = calloc((size_t)count, sizeof *evaluation->policies);
    return evaluation->policies ? STATUS_OK : FAIL(error, "out of memory for %d policies", count);
}

static int load_ensembles(Evaluation *evaluation, const Ranking *ranking, Error *error) {
    const EvalRequest *request = evaluation->request;
    Notes notes = {0};
    int picked = 0;
    TRY(ranking_pick(ranking, request->assignments, request->assignment_count, &picked, error));
    TRY(ranking_describe(ranking, picked, &notes, error));
    tell_notes(request->listener, TOLD_NOTE, &notes);
    TRY(make_room(evaluation, ranking->fold_count, error));
    for (; evaluation->count < ranking->fold_count; evaluation->count++)
        TRY(ranking_policy(ranking, picked, evaluation->count + 1, &evaluation->policies[evaluation->count], error));
    return STATUS_OK;
}

static int load_policies(Evaluation *evaluation, Error *error) {
    const char *source = evaluation->request->source;
    if (!is_sweep_folder(source)) {
        TRY(make_room(evaluation, 1, error));
        TRY(policy_load(evaluation->policies, source, error));
        evaluation->count = 1;
        return STATUS_OK;
    }
    Ranking ranking;
    TRY(ranking_read(&ranking, source, error));
    int status = load_ensembles(evaluation, &ranking, error);
    ranking_free(&ranking);
    return status;
}

static int change_policy(const EvalRequest *request, Policy *policy, Notes *notes, Error *error) {
    if (request->data) {
        Text assignment = {0};
        text_printf(&assignment, "data.file=%s", request->data);
        int status = text_check(&assignment, error);
        if (!status) status = settings_assign(&policy->settings, assignment.data, error);
        text_free(&assignment);
        TRY(status);
    }
    return policy_change(policy, request->assignments, request->assignment_count, notes, error);
}

static int choose_settings(Evaluation *evaluation, Error *error) {
    const Settings before = evaluation->policies->settings, *after = &evaluation->policies->settings;
    for (int i = 0; i < evaluation->count; i++) {
        Notes notes = {0};
        TRY(change_policy(evaluation->request, &evaluation->policies[i], &notes, error));
        if (!i) tell_notes(evaluation->request->listener, TOLD_NOTE, &notes);
    }
    evaluation->same_source = !evaluation->request->data && !strcmp(before.data.file, after->data.file) &&
                              !strcmp(before.data.symbol, after->data.symbol) &&
                              !strcmp(before.data.symbols, after->data.symbols) &&
                              before.data.synthetic == after->data.synthetic;
    return STATUS_OK;
}

static int check_folder(const Evaluation *evaluation, Error *error) {
    const char *out = evaluation->request->out;
    if (system_path_kind(out) == PATH_FILE) return REFUSE(error, "--out: %s is a file, not a folder", out);
    if (folder_holds(out, LAST_FILE) || folder_holds(out, METRICS_FILE))
        return REFUSE(error, "%s holds a training run, which eval never overwrites; name another folder with --out",
                      out);
    TRY(folder_refuse_sweep(out, error));
    TRY(owned_check(out, FOLDER_EVAL, &evaluation->policies->settings, error));
    const char *earlier = owned_first(out, FOLDER_EVAL);
    return earlier && !evaluation->request->force
               ? REFUSE(error, "%s already holds %s; --force overwrites it", out, earlier)
               : STATUS_OK;
}

static Period test_period(const Evaluation *evaluation) {
    return (Period){evaluation->policies->test.first, evaluation->policies[evaluation->count - 1].test.last};
}

static int step_of_flag(const Evaluation *evaluation, const char *flag, const char *text, int64_t *step, Error *error) {
    int64_t time = 0;
    TRY(policy_read_time(evaluation->policies, flag, text, &time, error));
    *step = dataset_step_at(evaluation->dataset, time);
    return STATUS_OK;
}

static int refuse_empty_range(const Dataset *dataset, int64_t earliest, Error *error) {
    char first[TIME_TEXT], last[TIME_TEXT];
    if (earliest >= dataset->steps)
        return REFUSE(error, "there are %lld bars, and the first %lld only warm the features (data.warmup_bars)",
                      (long long)dataset->steps, (long long)earliest);
    return REFUSE(error, "no bar lies in the range to trade; --from and --to can choose from %s to %s",
                  time_format(dataset->times[earliest], first), time_format(dataset->times[dataset->steps - 1], last));
}

// The policy's own test range; on other bars, those after the time that it was trained and chosen on, or else all.
static int usual_range(const Evaluation *evaluation, Range *steps, Error *error) {
    const EvalRequest *request = evaluation->request;
    const Dataset *dataset = evaluation->dataset;
    Period test = test_period(evaluation);
    bool same_bars = dataset->hash == evaluation->policies->data_hash, own = same_bars || evaluation->same_source,
         tested = test.last >= test.first;
    if (own && !same_bars)
        tell(request->listener, TOLD_WARNING, "the bars have changed since the policy was trained on them%s",
             settings_are_older(&evaluation->policies->settings) ? ", or its older release read them differently" : "");
    int64_t unseen = dataset_step_at(dataset, tested ? test.first : evaluation->policies->validation.last + 1);
    *steps =
        own && tested ? dataset_steps(dataset, test) : (Range){unseen < dataset->steps ? unseen : 0, dataset->steps};
    if (own && !tested && unseen == dataset->steps && !request->from && !request->to)
        return REFUSE(error,
                      "this policy has no test range (fold.validation_end was 100%%); give --data, --from or --to");
    char time[TIME_TEXT];
    if (!own && !request->from && !request->to && steps->begin > dataset->first_decision + 1)
        tell(request->listener, TOLD_NOTE,
             "trading starts at %s, after the time that the policy was trained and chosen on; --from chooses otherwise",
             time_format(dataset->times[steps->begin], time));
    return STATUS_OK;
}

static int choose_range(Evaluation *evaluation, Error *error) {
    const EvalRequest *request = evaluation->request;
    const Dataset *dataset = evaluation->dataset;
    Range steps;
    TRY(usual_range(evaluation, &steps, error));
    if (request->from) {
        steps.end = dataset->steps;
        TRY(step_of_flag(evaluation, "--from", request->from, &steps.begin, error));
    }
    if (request->to) TRY(step_of_flag(evaluation, "--to", request->to, &steps.end, error));
    if (request->to && !request->from && steps.end <= steps.begin) steps.begin = 0;

    int64_t earliest = dataset->first_decision + 1;
    evaluation->steps = (Range){most(steps.begin, earliest), steps.end};
    if (!range_length(evaluation->steps)) return refuse_empty_range(dataset, earliest, error);
    char time[TIME_TEXT];
    if (request->from && steps.begin < earliest)
        tell(request->listener, TOLD_NOTE, "trading starts at %s, after the warm-up",
             time_format(dataset->times[earliest], time));
    return STATUS_OK;
}

// By time alone: another instrument of the same days is hardly unseen either.
static int64_t warn_of_overlap(const Evaluation *evaluation, Period period, const char *use) {
    Range traded = evaluation->steps, seen = dataset_steps(evaluation->dataset, period);
    int64_t shared = least(traded.end, seen.end) - most(traded.begin, seen.begin);
    if (shared <= 0) return 0;
    char first[TIME_TEXT], last[TIME_TEXT];
    tell(evaluation->request->listener, TOLD_WARNING,
         "%lld of the %lld bars lie in the time that the policy was %s on (%s to %s), so the result is not out of "
         "sample",
         (long long)shared, (long long)range_length(traded), use, time_format(period.first, first),
         time_format(period.last, last));
    return shared;
}

// Away from the policy's own test range, [fold] is made to say where trading began.
static int write_settings(const Evaluation *evaluation, Error *error) {
    const Policy *policy = evaluation->policies;
    Period traded = evaluation->result->period;
    Settings settings = policy->settings;
    if (evaluation->dataset->hash != policy->data_hash || traded.first != policy->test.first ||
        traded.last != policy->test.last) {
        settings.fold.validation_end.share = -1;
        time_format(traded.first, settings.fold.validation_end.text);
        settings.fold.embargo_bars = 0;
        settings.fold.count = settings.fold.index = 1;
    }
    return folder_write_settings(evaluation->request->out, &settings, error);
}

static int write_summary(const Evaluation *evaluation, double seconds, Error *error) {
    const Policy *policy = &evaluation->policies[evaluation->count - 1];
    const Dataset *dataset = evaluation->dataset;
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-eval");
    json_integer(&json, "format_version", SUMMARY_VERSION);
    json_string(&json, "version", TRAINER_VERSION);
    json_string(&json, "checkpoint", evaluation->request->source);
    json_integer(&json, "seed", policy->settings.run.seed);
    json_integer(&json, "voters", policy->seed_count);
    json_string(&json, "device", "cpu");
    json_string(&json, "precision", "fp32");
    json_hash(&json, "data_hash", dataset->hash);
    json_hash(&json, "policy_hash", policy->hash);
    summary_json_data(&json, &policy->settings, dataset);
    if (policy->leak_count >= 0)
        summary_json_leaks(&json, &policy->settings, policy->leaks, policy->leak_count, evaluation->result);
    summary_json_policy(&json, &policy->settings, policy->calibration.hedged != 0);
    json_integer(&json, "best_epoch", policy->epoch);
    json_number(&json, "validation_t", policy->validation_t);
    json_begin_object(&json, "overlap");
    json_integer(&json, "train", evaluation->trained_on);
    json_integer(&json, "validation", evaluation->chosen_on);
    json_end(&json);
    json_begin_object(&json, "timings");
    json_number(&json, "read", dataset->read_seconds);
    json_number(&json, "features", dataset->feature_seconds);
    json_number(&json, "test", seconds);
    json_end(&json);
    backtest_json(evaluation->result, &policy->settings, &json);
    owned_json(evaluation->request->out, &json);
    json_end(&json);
    int status = folder_write_text(evaluation->request->out, SUMMARY_FILE, &text, error);
    text_free(&text);
    return status;
}

// The summary goes first and comes last, so that it is never beside another backtest's ledger.
static int trade_and_write(Evaluation *evaluation, Error *error) {
    const char *out = evaluation->request->out;
    TRY(check_folder(evaluation, error));
    TRY(owned_clear(out, FOLDER_EVAL | FOLDER_REPORT, NULL, error));
    double start = system_seconds();
    for (Policy *policy = evaluation->policies; policy < evaluation->policies + evaluation->count; policy++)
        if (!(policy->baselines.span > 0)) // files of the first two versions hold none
            TRY(baselines_fit(policy, evaluation->dataset, settings_threads(&policy->settings), error));
    TRY(backtest_run((Relay){evaluation->policies, evaluation->count}, evaluation->dataset, evaluation->steps, NULL,
                     settings_threads(&evaluation->policies->settings), out, evaluation->result, error));
    double seconds = system_seconds() - start;
    TRY(write_settings(evaluation, error));
    return write_summary(evaluation, seconds, error);
}

static int load_bars(Evaluation *evaluation, Error *error) {
    const Policy *policy = evaluation->policies;
    int status = dataset_load(&policy->settings, policy->terms.text.data, &evaluation->loaded, error);
    if (status && evaluation->same_source) error_prefix(error, "the run's own bars (--data names others)");
    evaluation->dataset = &evaluation->loaded;
    tell_notes(evaluation->request->listener, TOLD_NOTE, &evaluation->loaded.notes);
    return status;
}

static int carry_out(Evaluation *evaluation, Error *error) {
    const EvalRequest *request = evaluation->request;
    TRY(load_policies(evaluation, error));
    Period test = test_period(evaluation);
    if (evaluation->of_own_test && test.last < test.first) return STATUS_OK;
    TRY(choose_settings(evaluation, error));
    TRY(check_folder(evaluation, error));
    const Policy *policy = evaluation->policies;
    if (!evaluation->dataset) TRY(load_bars(evaluation, error));
    TRY(choose_range(evaluation, error));
    Notes warnings = {0};
    if (evaluation->dataset->hash != policy->data_hash)
        policy_check_interval(policy, dataset_interval(evaluation->dataset, evaluation->steps.end), &warnings);
    tell_notes(request->listener, TOLD_WARNING, &warnings);
    evaluation->trained_on = warn_of_overlap(evaluation, policy->train, "trained");
    evaluation->chosen_on = warn_of_overlap(evaluation, policy->validation, "chosen");

    FileLock lock = {0};
    TRY(system_make_folders(request->out, error));
    TRY(folder_lock(request->out, &lock, error));
    int status = trade_and_write(evaluation, error);
    system_unlock(&lock);
    return status;
}

static int evaluate_as(Evaluation evaluation, Error *error) {
    int status = carry_out(&evaluation, error);
    for (int i = 0; i < evaluation.count; i++) policy_free(&evaluation.policies[i]);
    free(evaluation.policies);
    dataset_free(&evaluation.loaded);
    return status;
}

int evaluate(const EvalRequest *request, Backtest *result, Error *error) {
    return evaluate_as((Evaluation){.request = request, .result = result}, error);
}

int evaluate_ensemble(const char *sweep, const Dataset *dataset, Error *error) {
    char out[PATH_BYTES];
    Backtest result;
    TRY(system_join(out, sweep, ENSEMBLE_FOLDER, error));
    const EvalRequest request = {.source = sweep, .out = out, .force = true};
    return evaluate_as((Evaluation){.request = &request, .of_own_test = true, .dataset = dataset, .result = &result},
                       error);
}
