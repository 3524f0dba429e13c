#include "trainer/fold/dataset.h"

#include "base/system/system.h"
#include "env/market/risk.h"
#include "trainer/fold/hedge.h"

#include <stdlib.h>

static const char *symbol_of(const Dataset *dataset, const Settings *settings, int instrument) {
    return dataset->basket ? dataset->instruments[instrument].symbol : settings->data.symbol;
}

static int load_terms(Dataset *dataset, const Settings *settings, const char *stored, Error *error) {
    if (!*settings->market.instruments) return STATUS_OK;
    if (!dataset->basket && !*settings->data.symbol)
        return REFUSE(error, "market.instruments has a row for each symbol: name yours in data.symbols or data.symbol");
    TRY(stored ? terms_parse(&dataset->terms, stored, error)
               : terms_read(&dataset->terms, settings->market.instruments, error));
    Text missing = {0};
    int count = 0;
    for (int i = 0; i < dataset->count; i++)
        if (terms_row(&dataset->terms, symbol_of(dataset, settings, i)) < 0 && count++ < 40)
            text_printf(&missing, "%s%s", count > 1 ? ", " : "", symbol_of(dataset, settings, i));
    if (count)
        notes_add(&dataset->notes,
                  "market.instruments has no row for %d symbol%s, which take%s [market]'s values: %s%s", count,
                  count > 1 ? "s" : "", count > 1 ? "" : "s", missing.data ? missing.data : "",
                  count > 40 ? " and others" : "");
    text_free(&missing);
    return STATUS_OK;
}

// An instrument's options point into this.
typedef struct {
    SettingWORD session, zone;
} OwnHours;

static int build_market(Dataset *dataset, const Settings *settings, const Bars *bars, Error *error) {
    size_t count = (size_t)dataset->count;
    Settings own = *settings;
    FeatureOptions *options = calloc(count, sizeof *options);
    OwnHours *hours = calloc(count, sizeof *hours);
    int status = options && hours ? STATUS_OK : FAIL(error, "out of memory for %zu instruments", count);
    for (int i = 0; !status && i < dataset->count; i++) {
        status = terms_apply(&dataset->terms, symbol_of(dataset, settings, i), settings, &own, error);
        options[i] = settings_feature_options(&own);
        snprintf(hours[i].session, sizeof hours->session, "%s", options[i].session);
        options[i].session = hours[i].session;
        options[i].session_zone = memcpy(hours[i].zone, own.market.session_zone, sizeof hours->zone);
    }
    if (!status)
        status = market_build(bars, options, dataset->times, dataset->steps, settings_threads(settings),
                              &dataset->market, error);
    free(options);
    free(hours);
    return status;
}

// A signal often starts late, and the bars before that must not pass for cold: the baselines are fitted on them.
static int build_around_signal(Dataset *dataset, const Settings *settings, Bars *bars, Error *error) {
    int64_t *empty = calloc((size_t)dataset->count, sizeof *empty); // each instrument's leading cells
    if (!empty) return FAIL(error, "out of memory for %d instruments", dataset->count);
    int signal = dataset->signal;
    for (int i = 0; i < dataset->count; i++)
        for (Range own = dataset->instruments[i].bars;
             own.begin < own.end && isnan(bars->columns[own.begin * bars->user + signal]); own.begin++, empty[i]++)
            bars->columns[own.begin * bars->user + signal] = 0;
    char lag[32];
    const char *lags = settings->data.feature_lag;
    int64_t delay = strtoll(names_at(lags, names_count(lags) > 1 ? signal : 0, lag, sizeof lag), NULL, 10);
    int status = build_market(dataset, settings, bars, error);
    for (int i = 0; !status && i < dataset->count; i++) {
        Range own = dataset->instruments[i].bars;
        for (int64_t bar = own.begin; bar < least(own.begin + empty[i] + delay, own.end); bar++)
            dataset->market.raw[bar * dataset->market.user + signal] = NAN;
    }
    free(empty);
    return status;
}

// Each instrument's times rise already, so they are merged into those found so far. `spare` is as long as `times`.
static void merge_times(Dataset *dataset, const Bars *bars, int64_t **spare) {
    for (int i = 0; i < dataset->count; i++) {
        const Bar *bar = bars->items + dataset->instruments[i].bars.begin,
                  *end = bars->items + dataset->instruments[i].bars.end;
        int64_t *known = dataset->times, *merged = *spare, count = 0;
        for (int64_t step = 0; step < dataset->steps || bar < end; count++) {
            merged[count] = least(step < dataset->steps ? known[step] : INT64_MAX, bar < end ? bar->time : INT64_MAX);
            step += step < dataset->steps && known[step] == merged[count];
            bar += bar < end && bar->time == merged[count];
        }
        dataset->times = merged;
        dataset->steps = count;
        *spare = known;
    }
}

static int find_times(Dataset *dataset, const Bars *bars, Error *error) {
    size_t count = (size_t)bars->count;
    int64_t *spare = calloc(count, sizeof *spare);
    dataset->times = calloc(count, sizeof *dataset->times);
    bool allocated = spare && dataset->times;
    if (allocated) merge_times(dataset, bars, &spare);
    free(spare);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the times of %zu bars", count);
}

// A counting sort by step.
static int order_by_time(Dataset *dataset, const Bars *bars, Error *error) {
    dataset->order = malloc((size_t)bars->count * sizeof *dataset->order);
    int64_t *starts = dataset->order ? calloc((size_t)dataset->steps, sizeof *starts) : NULL;
    if (!starts) return FAIL(error, "out of memory for the order of %lld bars", (long long)bars->count);
    for (int64_t bar = 0, step = -1; bar < bars->count; bar++) {
        step = dataset_step_near(dataset, step + 1, bars->items[bar].time);
        starts[step]++;
    }
    for (int64_t step = 0, before = 0; step < dataset->steps; step++) {
        before += starts[step];
        starts[step] = before - starts[step];
    }
    for (int64_t bar = 0, step = -1; bar < bars->count; bar++) {
        step = dataset_step_near(dataset, step + 1, bars->items[bar].time);
        dataset->order[starts[step]++] = (int32_t)bar;
    }
    free(starts);
    return STATUS_OK;
}

static int build_risk(Dataset *dataset, const Settings *settings, Error *error) {
    dataset->groups = calloc((size_t)dataset->count, sizeof *dataset->groups);
    if (!dataset->groups) return FAIL(error, "out of memory for %d instruments", dataset->count);
    for (int i = 0; i < dataset->count; i++)
        TRY(hedge_group(settings, &dataset->terms, symbol_of(dataset, settings, i), &dataset->groups[i], error));
    Rules *rules = NULL;
    TRY(dataset_rules(dataset, settings, &rules, NULL, error));
    int status = risk_build(&dataset->market, dataset->order, dataset->groups, rules, dataset->count, error);
    free(rules);
    return status;
}

// A rate that is written as a fraction leaves money almost free, and yet counts as stated.
static void note_small_cash_rate(Dataset *dataset) {
    const double SMALL_PERCENT = 0.2;
    double highest = 0;
    for (const Quote *quote = dataset->market.quotes; quote < dataset->market.quotes + dataset->market.bars; quote++)
        highest = max_of(highest, (double)quote->cash_rate);
    if (highest > 0 && highest < SMALL_PERCENT)
        notes_add(&dataset->notes,
                  "cash earns at most %.3g%% a year. The rate is in percent, so write %.3g if you meant %.3g%%",
                  highest, 100 * highest, 100 * highest);
}

enum { JOB_MARKET, JOB_ORDER, JOB_HASH, JOBS };

typedef struct {
    Dataset *dataset;
    const Settings *settings;
    Bars *bars;
} DatasetJobs;

// A signal's empty cells get filled in, so its bars are hashed first.
static int do_job(void *context, int job, Error *error) {
    const DatasetJobs *jobs = context;
    Dataset *dataset = jobs->dataset;
    if (job == JOB_ORDER) return order_by_time(dataset, jobs->bars, error);
    if (job == (dataset->signal < 0 ? JOB_HASH : JOB_MARKET)) dataset->hash = bars_hash(jobs->bars);
    if (job == JOB_HASH) return STATUS_OK;
    return dataset->signal < 0 ? build_market(dataset, jobs->settings, jobs->bars, error)
                               : build_around_signal(dataset, jobs->settings, jobs->bars, error);
}

int dataset_build(const Settings *settings, const char *terms, Bars *bars, Dataset *dataset, Error *error) {
    double start = system_seconds();
    *dataset = (Dataset){.basket = bars->basket,
                         .count = bars->instrument_count,
                         .instruments = bars->instruments,
                         .signal = settings_signal(settings),
                         .date_order = bars->date_order,
                         .averaged = bars->averaged,
                         .notes = bars->notes};
    int status = load_terms(dataset, settings, terms, error);
    if (!status) status = find_times(dataset, bars, error);
    DatasetJobs jobs = {dataset, settings, bars};
    if (!status) status = system_try_parallel(JOBS, settings_threads(settings), do_job, &jobs, error);
    if (!status) status = universe_survey(dataset, settings->data.warmup_bars, error);
    if (!status && settings_sizes(settings)) status = build_risk(dataset, settings, error);
    if (!status && settings_have_cash_rate(settings)) note_small_cash_rate(dataset);
    if (settings->data.memory && !settings_feature_options(settings).memory)
        notes_add(&dataset->notes,
                  "data.features names %d columns, which leaves the network's %d inputs no room for their memory: it "
                  "is left out",
                  names_count(settings->data.features), MOST_INPUTS);
    bars->instruments = NULL;
    if (status) dataset_free(dataset);
    dataset->feature_seconds = system_seconds() - start;
    return status;
}

void dataset_free(Dataset *dataset) {
    market_free(&dataset->market);
    terms_free(&dataset->terms);
    free(dataset->instruments);
    free(dataset->times);
    free(dataset->order);
    free(dataset->groups);
    if (dataset->benchmark.source) dataset_free(dataset->benchmark.source);
    free(dataset->benchmark.source);
    free(dataset->benchmark.shares);
    memset(dataset, 0, sizeof *dataset);
}

int64_t dataset_step_at(const Dataset *dataset, int64_t time) {
    return time_place(dataset->times, dataset->steps, time);
}

static int64_t bar_at_step(const Dataset *dataset, Range bars, int64_t step) {
    return step < dataset->steps ? market_bar_at(&dataset->market, bars, dataset->times[step]) : bars.end;
}

Range dataset_bars(const Dataset *dataset, int instrument, Range steps) {
    Range bars = dataset->instruments[instrument].bars;
    return (Range){bar_at_step(dataset, bars, steps.begin), bar_at_step(dataset, bars, steps.end)};
}

int64_t dataset_interval(const Dataset *dataset, int64_t end) {
    Range longest = {0, 0};
    for (int i = 0; i < dataset->count; i++) {
        Range bars = dataset_bars(dataset, i, (Range){0, end});
        if (range_length(bars) > range_length(longest)) longest = bars;
    }
    return market_interval(&dataset->market, longest);
}

Period dataset_period(const Dataset *dataset, Range steps) {
    return range_length(steps) ? (Period){dataset->times[steps.begin], dataset->times[steps.end - 1]} : (Period){0, -1};
}

Range dataset_steps(const Dataset *dataset, Period period) {
    return (Range){dataset_step_at(dataset, period.first), dataset_step_at(dataset, period.last + 1)};
}

int dataset_rules(const Dataset *dataset, const Settings *settings, Rules **rules, bool *stated, Error *error) {
    Settings own = *settings;
    *rules = calloc((size_t)dataset->count, sizeof **rules);
    if (!*rules) return FAIL(error, "out of memory for %d instruments", dataset->count);
    if (stated) *stated = true;
    for (int i = 0; i < dataset->count; i++) {
        int status = terms_apply(&dataset->terms, symbol_of(dataset, settings, i), settings, &own, error);
        if (status) {
            free(*rules);
            *rules = NULL;
            return status;
        }
        (*rules)[i] = settings_rules(&own);
        if (stated) *stated &= own.market.cost_stated || settings->data.synthetic; // a made-up market has no truer cost
    }
    return STATUS_OK;
}
