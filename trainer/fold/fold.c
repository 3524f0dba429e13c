// Cuts a fold's ranges out of the bars, and refuses or warns of a fold that would waste a run.
#include "trainer/fold/fold.h"

#include "env/bars/csv/cells.h"
#include "trainer/fold/benchmark.h"
#include "trainer/fold/hedge.h"
#include "trainer/fold/signal.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MANY_DRAWS = 1000 };

// The first step that the range does not include.
static int boundary_step(const Settings *settings, const Dataset *dataset, const Boundary *boundary, const char *name,
                         int64_t *step, Error *error) {
    *step = boundary->share * dataset->steps / WHOLE_SHARE;
    if (boundary->share >= 0) return STATUS_OK;
    Zone zone;
    int64_t time = 0;
    TRY(zone_load(settings->data.timezone, &zone, error));
    TRY(time_parse(boundary->text, &zone, &time, error));
    *step = dataset_step_at(dataset, time);
    if (*step > 0 && *step < dataset->steps) return STATUS_OK;
    char first[TIME_TEXT], last[TIME_TEXT];
    return REFUSE(error, "%s (%s) lies outside the bars, which run from %s to %s%s", name, boundary->text,
                  time_format(dataset->times[0], first), time_format(dataset->times[dataset->steps - 1], last),
                  *step && boundary == &settings->fold.validation_end ? "; to train with no test, write 100%" : "");
}

static int cut_ranges(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error) {
    int64_t steps = dataset->steps, embargo = settings->fold.embargo_bars, count = settings->fold.count;
    int64_t train_end = 0, validation_end = 0, warmup = dataset->first_decision;
    TRY(boundary_step(settings, dataset, &settings->fold.train_end, "fold.train_end", &train_end, error));
    TRY(boundary_step(settings, dataset, &settings->fold.validation_end, "fold.validation_end", &validation_end,
                      error));
    if (train_end > validation_end)
        return REFUSE(error, "fold.train_end (%s) must come before fold.validation_end (%s)",
                      settings->fold.train_end.text, settings->fold.validation_end.text);
    if (train_end - warmup < 2)
        return REFUSE(error,
                      "too few bars to train on: of %" PRId64 ", fold.train_end (%s) leaves %" PRId64
                      ", and the warm-up takes %" PRId64 ". Use more bars, or lower data.warmup_bars",
                      steps, settings->fold.train_end.text, train_end, warmup);
    if (validation_end - train_end - embargo < 2)
        return REFUSE(error,
                      "too few bars to validate on: %" PRId64 " lie between fold.train_end and "
                      "fold.validation_end, fold.embargo_bars takes %" PRId64 ", and 2 are needed",
                      validation_end - train_end, embargo);
    bool tested = settings->fold.validation_end.share != WHOLE_SHARE;
    int64_t test_begin = tested ? validation_end + embargo : steps, test_steps = steps - test_begin;
    if (tested && test_steps < count)
        return REFUSE(error,
                      "too few bars to test on: %" PRId64
                      " follow fold.validation_end, fold.embargo_bars takes %" PRId64 ", and fold.count is %" PRId64,
                      steps - validation_end, embargo, count);

    // The parts differ by one step at most, and leave no gap, so that their ledgers join into one curve.
    int64_t shift = test_steps * (settings->fold.index - 1) / count;
    fold->train = (Range){warmup + (settings->fold.window == WINDOW_ROLLING ? shift : 0), train_end + shift};
    fold->validation = (Range){train_end + shift + embargo, validation_end + shift};
    fold->test = (Range){test_begin + shift, test_begin + test_steps * settings->fold.index / count};
    fold->all_tests = (Range){test_begin, steps};
    return STATUS_OK;
}

// Where the period's last bar is gone, those that start within it take its place.
static int64_t step_after(const Dataset *dataset, Period period, int64_t interval) {
    int64_t step = dataset_step_at(dataset, period.last + 1);
    if (step && dataset->times[step - 1] == period.last) return step;
    return dataset_step_at(dataset, period.last + (interval ? interval : dataset_interval(dataset, dataset->steps)));
}

static void keep_ranges(const Dataset *dataset, const KeptTimes *kept, Fold *fold) {
    const FoldTimes *own = &kept->own;
    int64_t steps = dataset->steps;
    if (own->known) {
        fold->train.begin = most(dataset_step_at(dataset, own->train.first), dataset->first_decision);
        fold->validation.begin = dataset_step_at(dataset, own->validation.first);
        fold->train.end = least(step_after(dataset, own->train, own->interval), fold->validation.begin);
        if (!range_length(fold->test)) return;
        fold->test.begin = dataset_step_at(dataset, own->test.first);
        fold->validation.end = least(step_after(dataset, own->validation, own->interval), fold->test.begin);
        if (fold->test.end < steps) fold->test.end = step_after(dataset, own->test, own->interval);
        return;
    }
    if (kept->previous.known) {
        int64_t shift = step_after(dataset, kept->previous.test, kept->previous.interval) - fold->test.begin;
        fold->train.end = most(fold->train.end + shift, fold->train.begin);
        fold->validation = (Range){most(fold->validation.begin + shift, 0), most(fold->validation.end + shift, 0)};
        fold->test.begin += shift;
    }
    if (kept->next.known) fold->test.end = dataset_step_at(dataset, kept->next.test.first);
    fold->test.end = most(fold->test.end, fold->test.begin);
}

// Without the warm-up at its start, nor the `after` bars that follow that.
static Range warm_part(const Dataset *dataset, int instrument, Range steps, int after) {
    Range bars = dataset_bars(dataset, instrument, steps);
    int64_t warm = dataset->instruments[instrument].bars.begin;
    while (warm < bars.end && dataset->market.quotes[warm].cold) warm++;
    return (Range){least(most(bars.begin, warm + after), bars.end), bars.end};
}

static int make_members(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error) {
    Rules *rules = NULL;
    fold->members = calloc((size_t)dataset->count, sizeof *fold->members);
    if (!fold->members) return FAIL(error, "out of memory for %d instruments", dataset->count);
    TRY(dataset_rules(dataset, settings, &rules, &fold->cost_stated, error));
    for (int i = 0; i < dataset->count; i++)
        fold->members[i] = (Member){.train = warm_part(dataset, i, fold->train, 0),
                                    .validation = warm_part(dataset, i, fold->validation, 1),
                                    .rules = agent_rules(settings, rules[i])};
    for (Member *member = fold->members; member < fold->members + dataset->count; member++) {
        bool ends = range_length(member->train) && dataset->market.quotes[member->train.end - 1].ends;
        member->moves_end = member->train.end - (ends ? 1 : 2);
    }
    free(rules);
    spec_take_members(&fold->spec, fold->members, dataset->count, dataset_choices(dataset, fold->train));
    if (fold->spec.choices && fold->spec.segments) return STATUS_OK;
    return REFUSE(error,
                  "no instrument has bars to %s on after its warm-up: see fold.train_end, fold.validation_end, "
                  "data.warmup_bars and data.universe_column",
                  fold->spec.choices ? "validate" : "train");
}

static int check_tradable(const Settings *settings, Stretch training, const Rules *rules, Error *error) {
    double highest = 0;
    bool ever_open = false, ever_shut = false;
    EACH_BAR (bar, training) {
        highest = max_of(highest, training.market->quotes[bar].close);
        ever_open |= !training.market->quotes[bar].shut;
        ever_shut |= training.market->quotes[bar].shut;
    }
    Frequency every;
    if (ever_shut && frequency_parse(settings->risk.rebalance, &every) &&
        (every.months || every.seconds >= SECONDS_A_DAY))
        return REFUSE(error,
                      "market.session closes every position each day, so none could be held for risk.rebalance = %s",
                      settings->risk.rebalance);
    if (!ever_open)
        return REFUSE(error,
                      "market.session (%s in %s) leaves no training bar in which a position could be held; check "
                      "market.session_zone and data.timezone, or set it to none for daily bars",
                      settings->market.session, settings->market.session_zone);
    double worth = rules->lot * highest * rules->multiplier;
    if (rules->units > 0 || rules->leverage * rules->capital >= worth) return STATUS_OK;
    return REFUSE(
        error,
        "market.capital (%.10g) at risk.leverage %.10g cannot buy one lot, which is worth %.2f at the "
        "training range's highest close (%.10g). It needs a capital of %.0f, or else more leverage or a fixed "
        "risk.units",
        rules->capital, rules->leverage, worth, highest, ceil(worth / rules->leverage));
}

bool leak_is_cleared(const Settings *settings, int column) {
    char name[128];
    return names_find(settings->data.cleared_features, names_at(settings->data.features, column, name, sizeof name)) >=
           0;
}

static void warn_of_leak(const Settings *settings, const Leak *leak, Notes *warnings) {
    char name[128], span[64] = "the next bar";
    if (leak->last_bar > 1)
        snprintf(span, sizeof span, leak->first_bar > 1 ? "the bar %d ahead" : "the next %d bars", leak->last_bar);
    notes_add(
        warnings,
        "the column '%s' looks like a leak: it tells the direction of %s about %.0f%% of the time in the training "
        "range, and so bars a verdict of an edge. A row may hold only what was known at its bar's close; "
        "data.feature_lag delays a column, and data.cleared_features clears one that you have checked",
        names_at(settings->data.features, leak->column, name, sizeof name), span, 100 * leak->hit_rate);
}

static void find_warnings(const Settings *settings, Stretch training, Fold *fold) {
    int64_t bars = stretch_bars(training);
    double rows =
        (double)settings->run.epochs * (double)settings->train.steps_per_epoch * (double)settings->train.batch;
    if (settings_have_networks(settings) && rows / (double)bars >= MANY_DRAWS)
        notes_add(&fold->warnings,
                  "each of the %" PRId64 " training bars would be drawn about %.0f times, so the network may learn "
                  "them by heart. Use more bars, or lower train.batch, run.epochs or train.steps_per_epoch",
                  bars, rows / (double)bars);
    if (!training.market->builtin && !training.market->user)
        notes_add(&fold->warnings,
                  "data.builtin_features is false and data.features is empty, so the agent sees only its account");
    if (*settings->data.signal && !settings_take_signal(settings))
        notes_add(&fold->warnings, "train.policy = %s does not trade data.signal: set it to column or weights for that",
                  settings_policy_name(settings));
    for (const Leak *leak = fold->leaks; leak < fold->leaks + fold->leak_count; leak++)
        if (!leak_is_cleared(settings, leak->column)) warn_of_leak(settings, leak, &fold->warnings);
}

// A signal may well have been fitted on the training range, so the backtest looks for its leak where it is traded.
static int study_columns(const Settings *settings, Stretch training, Fold *fold, Error *error) {
    SettingTEXT named; // by the user, and so without the signal
    settings_value(settings, KEY_data_features, named, sizeof named);
    TRY(study_scaling(training, named, &fold->spec.scaling, error));
    int found = 0;
    if (*named) TRY(study_leaks(training, fold->leaks, &found, error));
    for (int i = 0; i < found; i++)
        if (fold->leaks[i].column != settings_signal(settings)) fold->leaks[fold->leak_count++] = fold->leaks[i];
    return STATUS_OK;
}

static int study(const Settings *settings, const Dataset *dataset, Stretch training, Fold *fold, Error *error) {
    TRY(check_tradable(settings, training, &fold->members->rules, error));
    TRY(study_columns(settings, training, fold, error));
    find_warnings(settings, training, fold);
    if (settings_sizes(settings))
        TRY(hedge_decide(settings, &dataset->market, dataset_choices(dataset, fold->train), dataset->count,
                         &fold->spec.hedged, error));
    TRY(benchmark_check(dataset, fold->test, error));
    if (settings_take_signal(settings)) TRY(signal_study(settings, dataset, fold->validation, &fold->spec, error));
    fold->sure = settings_policy(settings) == POLICY_WEIGHTS;
    return settings_have_networks(settings) ? fold_tune_learner(settings, dataset, training, fold, error) : STATUS_OK;
}

int fold_prepare(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error) {
    return fold_prepare_kept(settings, dataset, &(KeptTimes){0}, fold, error);
}

int fold_prepare_kept(const Settings *settings, const Dataset *dataset, const KeptTimes *kept, Fold *fold,
                      Error *error) {
    memset(fold, 0, sizeof *fold);
    fold->spec = settings_run_spec(settings);
    Stretch training = {0};
    int status = cut_ranges(settings, dataset, fold, error);
    if (!status) keep_ranges(dataset, kept, fold);
    if (!status) status = make_members(settings, dataset, fold, error);
    if (!status) status = dataset_spells(dataset, fold->train, &training, error);
    if (!status) status = study(settings, dataset, training, fold, error);
    if (status) fold_free(fold);
    free((void *)training.ranges);
    return status;
}

int fold_copy(const Fold *from, int64_t seed, Fold *to, Error *error) {
    size_t bytes = (size_t)from->spec.member_count * sizeof *from->members;
    *to = *from;
    to->spec.seed = (uint64_t)seed;
    to->spec.members = to->members = malloc(bytes);
    if (!to->members) return FAIL(error, "out of memory for the fold");
    memcpy(to->members, from->members, bytes);
    return STATUS_OK;
}

void fold_free(Fold *fold) {
    free(fold->members);
    fold->spec.members = fold->members = NULL;
}
