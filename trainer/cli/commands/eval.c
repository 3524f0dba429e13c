// trainer eval: backtests a saved policy.
#include "base/system/system.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/policy/backtest.h"
#include "trainer/run/run.h"

#include <stdlib.h>

typedef struct {
    const Arguments *arguments;
    Policy policy;
    bool same_source; // the settings still name the bars that the run read
    Dataset dataset;
    Range range;
    int64_t trained_on, chosen_on; // bars of that range
    Backtest result;
} Evaluation;

static int choose_settings(Evaluation *evaluation, Error *error) {
    const Arguments *arguments = evaluation->arguments;
    Policy *policy = &evaluation->policy;
    const Settings before = policy->settings, *after = &policy->settings;
    if (arguments->data) {
        Text assignment = {0};
        text_printf(&assignment, "data.file=%s", arguments->data);
        int status = text_check(&assignment, error);
        if (!status) status = settings_assign(&policy->settings, assignment.data, error);
        text_free(&assignment);
        TRY(status);
    }
    TRY(policy_assign(policy, arguments->sets.items, arguments->sets.count, error));
    evaluation->same_source = !arguments->data && !strcmp(before.data.file, after->data.file) &&
                              !strcmp(before.data.symbol, after->data.symbol) &&
                              before.data.synthetic == after->data.synthetic;
    return STATUS_OK;
}

static int check_folder(const Arguments *arguments, Error *error) {
    const char *out = arguments->out;
    if (system_path_kind(out) == PATH_FILE) return REFUSE(error, "--out: %s is a file, not a folder", out);
    if (folder_holds(out, LAST_FILE) || folder_holds(out, "metrics.csv"))
        return REFUSE(error, "%s holds a training run, which eval never overwrites; name another folder with --out",
                      out);
    TRY(folder_refuse_sweep(out, error));
    static const char *const FILES[] = {SUMMARY_FILE, "test_ledger.csv", "trades.csv", CONFIG_FILE};
    for (int i = 0; i < COUNT_OF(FILES) && !arguments->force; i++)
        if (folder_holds(out, FILES[i]))
            return REFUSE(error, "%s already holds %s; --force overwrites it", out, FILES[i]);
    return STATUS_OK;
}

// The first bar at `time` or later.
static int64_t bar_at(const Market *market, int64_t time) {
    int64_t low = 0, high = market->bars;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (market->quotes[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Range range_of(const Market *market, Period period) {
    return (Range){bar_at(market, period.first), bar_at(market, period.last + 1)};
}

static int bar_of_flag(const Evaluation *evaluation, const char *flag, const char *text, int64_t *bar, Error *error) {
    int64_t time = 0;
    TRY(policy_read_time(&evaluation->policy, flag, text, &time, error));
    *bar = bar_at(&evaluation->dataset.market, time);
    return STATUS_OK;
}

static int refuse_empty_range(const Evaluation *evaluation, Error *error) {
    const Market *market = &evaluation->dataset.market;
    int64_t earliest = evaluation->dataset.warmups[0] + 1;
    char first[TIME_TEXT], last[TIME_TEXT];
    if (earliest >= market->bars)
        return REFUSE(error, "there are %lld bars, and the first %lld only warm the features (data.warmup_bars)",
                      (long long)market->bars, (long long)earliest);
    return REFUSE(error, "no bar lies in the range to trade; --from and --to can choose from %s to %s",
                  time_format(market->quotes[earliest].time, first),
                  time_format(market->quotes[market->bars - 1].time, last));
}

static int choose_range(Evaluation *evaluation, Error *error) {
    const Arguments *arguments = evaluation->arguments;
    const Policy *policy = &evaluation->policy;
    const Market *market = &evaluation->dataset.market;
    bool same_bars = evaluation->dataset.hash == policy->data_hash, own = same_bars || evaluation->same_source;
    bool tested = policy->test.last >= policy->test.first;
    if (own && !same_bars) fputs("warning: the bars have changed since the policy was trained on them\n", stderr);
    if (own && !tested && !arguments->from && !arguments->to)
        return REFUSE(error,
                      "this policy has no test range (fold.validation_end was 100%%); give --data, --from or --to");

    Range range = own && tested ? range_of(market, policy->test) : (Range){0, market->bars};
    if (arguments->from) {
        range.end = market->bars;
        TRY(bar_of_flag(evaluation, "--from", arguments->from, &range.begin, error));
    }
    if (arguments->to) TRY(bar_of_flag(evaluation, "--to", arguments->to, &range.end, error));
    if (arguments->to && !arguments->from && range.end <= range.begin) range.begin = 0;

    int64_t earliest = evaluation->dataset.warmups[0] + 1;
    evaluation->range = (Range){most(range.begin, earliest), range.end};
    if (evaluation->range.begin >= range.end) return refuse_empty_range(evaluation, error);
    char time[TIME_TEXT];
    if (arguments->from && range.begin < earliest)
        fprintf(stderr, "note: trading starts at %s, after the warm-up\n",
                time_format(market->quotes[earliest].time, time));
    return STATUS_OK;
}

// By time alone: another instrument of the same days is hardly unseen either.
static int64_t warn_of_overlap(const Evaluation *evaluation, Period period, const char *use) {
    Range traded = evaluation->range, seen = range_of(&evaluation->dataset.market, period);
    int64_t shared = least(traded.end, seen.end) - most(traded.begin, seen.begin);
    if (shared <= 0) return 0;
    char first[TIME_TEXT], last[TIME_TEXT];
    fprintf(stderr,
            "warning: %lld of the %lld bars lie in the time that the policy was %s on (%s to %s), so the result is not "
            "out of sample\n",
            (long long)shared, (long long)(traded.end - traded.begin), use, time_format(period.first, first),
            time_format(period.last, last));
    return shared;
}

// Away from the policy's own test range, [fold] is made to say where trading began.
static int write_settings(const Evaluation *evaluation, Error *error) {
    const Policy *policy = &evaluation->policy;
    Period traded = evaluation->result.period;
    Settings settings = policy->settings;
    if (evaluation->dataset.hash != policy->data_hash || traded.first != policy->test.first ||
        traded.last != policy->test.last) {
        settings.fold.validation_end.share = -1;
        time_format(traded.first, settings.fold.validation_end.text);
        settings.fold.embargo_bars = 0;
        settings.fold.count = settings.fold.index = 1;
    }
    return folder_write_settings(evaluation->arguments->out, &settings, error);
}

static int write_summary(const Evaluation *evaluation, double seconds, Error *error) {
    const Policy *policy = &evaluation->policy;
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-eval");
    json_integer(&json, "format_version", SUMMARY_VERSION);
    json_string(&json, "version", TRAINER_VERSION);
    json_string(&json, "checkpoint", evaluation->arguments->operands.items[0]);
    json_integer(&json, "seed", policy->settings.run.seed);
    json_string(&json, "device", "cpu");
    json_string(&json, "precision", "fp32");
    json_hash(&json, "data_hash", evaluation->dataset.hash);
    json_hash(&json, "policy_hash", policy->hash);
    json_integer(&json, "best_epoch", policy->epoch);
    json_number(&json, "validation_t", policy->validation_t);
    json_begin_object(&json, "overlap");
    json_integer(&json, "train", evaluation->trained_on);
    json_integer(&json, "validation", evaluation->chosen_on);
    json_end(&json);
    json_begin_object(&json, "timings");
    json_number(&json, "read", evaluation->dataset.read_seconds);
    json_number(&json, "features", evaluation->dataset.feature_seconds);
    json_number(&json, "test", seconds);
    json_end(&json);
    backtest_json(&evaluation->result, &json);
    json_end(&json);
    int status = folder_write_text(evaluation->arguments->out, SUMMARY_FILE, &text, error);
    text_free(&text);
    return status;
}

// The summary goes first and comes last, so that it is never beside another backtest's ledger.
static int trade_and_write(Evaluation *evaluation, Error *error) {
    const char *out = evaluation->arguments->out;
    char summary[PATH_BYTES];
    TRY(check_folder(evaluation->arguments, error));
    TRY(system_join(summary, out, SUMMARY_FILE, error));
    TRY(system_remove(summary, error));
    double start = system_seconds();
    TRY(backtest_run(&evaluation->policy, &evaluation->dataset.market, evaluation->range, out, &evaluation->result,
                     error));
    double seconds = system_seconds() - start;
    TRY(write_settings(evaluation, error));
    TRY(write_summary(evaluation, seconds, error));
    backtest_print(&evaluation->result, stdout);
    return STATUS_OK;
}

static int evaluate_on_bars(Evaluation *evaluation, Error *error) {
    const Dataset *dataset = &evaluation->dataset;
    const Policy *policy = &evaluation->policy;
    const char *out = evaluation->arguments->out;
    tell_notes(console_listener(), TOLD_NOTE, &dataset->notes);
    TRY(choose_range(evaluation, error));
    if (dataset->hash != policy->data_hash)
        policy_warn_of_interval(policy, dataset_interval(dataset, evaluation->range.end));
    evaluation->trained_on = warn_of_overlap(evaluation, policy->train, "trained");
    evaluation->chosen_on = warn_of_overlap(evaluation, policy->validation, "chosen");

    char path[PATH_BYTES];
    FileLock lock = {0};
    TRY(system_make_folders(out, error));
    TRY(system_join(path, out, ".lock", error));
    TRY(system_lock(&lock, path, false, error));
    int status =
        lock.held ? trade_and_write(evaluation, error) : REFUSE(error, "another process is writing to %s", out);
    system_unlock(&lock);
    return status;
}

static int evaluate(Evaluation *evaluation, Error *error) {
    TRY(choose_settings(evaluation, error));
    TRY(check_folder(evaluation->arguments, error));
    int status = dataset_load(&evaluation->policy.settings, NULL, &evaluation->dataset, error);
    if (status && evaluation->same_source) error_prefix(error, "the run's own bars (--data names others)");
    TRY(status);
    status = evaluate_on_bars(evaluation, error);
    dataset_free(&evaluation->dataset);
    return status;
}

int command_eval(const Arguments *arguments, Error *error) {
    Evaluation evaluation = {.arguments = arguments};
    TRY(policy_load(&evaluation.policy, arguments->operands.items[0], error));
    int status = evaluate(&evaluation, error);
    policy_free(&evaluation.policy);
    return status;
}
