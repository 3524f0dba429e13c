#include "trainer/fold/benchmark.h"

#include "base/system/system.h"
#include "env/bars/csv/cells.h"

#include <stdlib.h>

enum { MOST_MISSED = 10 }; // steps in a row without a bar of the benchmark's, as over a long holiday

static const char *symbol_at(const Settings *settings, const Dataset *dataset, int instrument) {
    return dataset->basket ? dataset->instruments[instrument].symbol : settings->data.symbol;
}

// As it is spelt, or else in any case; -1 where there is none.
static int find_symbol(const Settings *settings, const Dataset *dataset, const char *symbol) {
    int found = -1;
    for (int i = 0; i < dataset->count; i++) {
        if (!strcmp(symbol_at(settings, dataset, i), symbol)) return i;
        if (span_same(span_of(symbol_at(settings, dataset, i)), span_of(symbol))) found = i;
    }
    return found;
}

// Another file has a form of its own, and shares only the clock.
static void read_other_file(const Settings *settings, Settings *own) {
    settings_default(own);
    own->run.threads = settings->run.threads;
    memcpy(own->data.file, settings->market.benchmark, sizeof own->data.file);
    memcpy(own->data.timezone, settings->data.timezone, sizeof own->data.timezone);
    memcpy(own->data.interval, settings->data.interval, sizeof own->data.interval);
    memcpy(own->market.session_zone, settings->market.session_zone, sizeof own->market.session_zone);
    own->data.date_order = settings->data.date_order;
}

static void read_other_symbols(const Settings *settings, const BenchmarkMix *mix, Settings *own) {
    *own = *settings;
    size_t length = 0;
    for (int i = 0; i < mix->count; i++)
        length += (size_t)snprintf(own->data.symbols + length, sizeof own->data.symbols - length, "%s%s", i ? "," : "",
                                   mix->symbols[i]);
    *own->data.symbol = *own->data.features = *own->data.carry_forward = *own->market.instruments = 0;
    own->signal_added = false;
}

bool benchmark_needs_bars(const Settings *settings, const Dataset *dataset, Settings *own) {
    BenchmarkMix mix;
    bool is_file = settings_benchmark(settings, &mix) == BENCHMARK_FILE, lacking = false;
    for (int i = 0; i < mix.count; i++) lacking |= find_symbol(settings, dataset, mix.symbols[i]) < 0;
    if (is_file) read_other_file(settings, own);
    if (lacking) read_other_symbols(settings, &mix, own);
    own->train.policy = POLICY_SIDES;
    own->data.builtin_features = false;
    own->data.warmup_bars = 0;
    return is_file || lacking;
}

static int share_out(const Settings *settings, const BenchmarkMix *mix, Dataset *dataset, Error *error) {
    Benchmark *benchmark = &dataset->benchmark;
    const Dataset *bars = benchmark_bars(dataset);
    benchmark->shares = calloc((size_t)bars->count, sizeof *benchmark->shares);
    if (!benchmark->shares) return FAIL(error, "out of memory for %d instruments", bars->count);
    if (benchmark->kind == BENCHMARK_FILE) *benchmark->shares = 1;
    for (int i = 0; i < mix->count; i++) {
        int instrument = find_symbol(settings, bars, mix->symbols[i]);
        if (instrument < 0)
            return REFUSE(error, "the bars have no symbol %s, and no file has that name", mix->symbols[i]);
        benchmark->shares[instrument] += mix->shares[i];
        size_t length = strlen(benchmark->name);
        char share[32] = "";
        if (mix->count > 1) snprintf(share, sizeof share, "%s%.3g%% ", i ? ", " : "", 100 * mix->shares[i]);
        snprintf(benchmark->name + length, sizeof benchmark->name - length, "%s%s", share, mix->symbols[i]);
    }
    return STATUS_OK;
}

// Vendors date a day's bar at its midnight, its open or its close, so days are matched by their dates.
static int match_clocks(const Settings *settings, Dataset *dataset, Error *error) {
    Benchmark *benchmark = &dataset->benchmark;
    int64_t own = dataset_interval(dataset, dataset->steps),
            other = dataset_interval(benchmark->source, benchmark->source->steps);
    benchmark->by_date = own >= SECONDS_A_DAY;
    if (benchmark->by_date ? other < SECONDS_A_DAY || other > own + own / 4 : other != own)
        return REFUSE(
            error,
            "its bars are %lld s apart, and those that are traded %lld s: data.interval can give both one length",
            (long long)other, (long long)own);
    for (int i = 0; benchmark->kind == BENCHMARK_FILE && i < benchmark->source->notes.count; i++)
        notes_add(&dataset->notes, "market.benchmark: %s", benchmark->source->notes.text[i]);
    return zone_load(settings->data.timezone, &benchmark->zone, error);
}

int benchmark_settle(const Settings *settings, Dataset *dataset, Error *error) {
    Benchmark *benchmark = &dataset->benchmark;
    BenchmarkMix mix;
    benchmark->kind = settings_benchmark(settings, &mix);
    const char *const NAMES[] = {[BENCHMARK_AUTO] = dataset->basket ? "equal risk" : "buy-and-hold",
                                 [BENCHMARK_ALL] = "equal weights",
                                 [BENCHMARK_MIX] = "",
                                 [BENCHMARK_FILE] = system_file_name(settings->market.benchmark)};
    snprintf(benchmark->name, sizeof benchmark->name, "%s", NAMES[benchmark->kind]);
    if (benchmark->source) TRY(match_clocks(settings, dataset, error));
    return benchmark->kind >= BENCHMARK_MIX ? share_out(settings, &mix, dataset, error) : STATUS_OK;
}

int64_t benchmark_cutoff(const Dataset *dataset, int64_t step) {
    const Benchmark *benchmark = &dataset->benchmark;
    int64_t time = dataset->times[step];
    if (!benchmark->by_date) return time;
    int64_t end_of_day =
        time + SECONDS_A_DAY - 1 - floor_modulo(time + zone_offset(&benchmark->zone, time), SECONDS_A_DAY);
    // A day on which the clocks go forward is an hour shorter.
    return end_of_day - most(zone_offset(&benchmark->zone, end_of_day) - zone_offset(&benchmark->zone, time), 0);
}

static int check_covered(const Dataset *dataset, int instrument, Range steps, Error *error) {
    const Dataset *bars = benchmark_bars(dataset);
    Range own = bars->instruments[instrument].bars;
    const Quote *first = bars->market.quotes + own.begin, *last = bars->market.quotes + own.end - 1;
    char times[4][TIME_TEXT];
    if (first->time <= benchmark_cutoff(dataset, steps.begin) &&
        last->time >= dataset->times[most(steps.end - 1 - MOST_MISSED, steps.begin)])
        return STATUS_OK;
    return REFUSE(
        error, "market.benchmark: the bars of %s run from %s to %s, and do not cover the test range, %s to %s",
        bars->basket ? bars->instruments[instrument].symbol : dataset->benchmark.name,
        time_format(first->time, times[0]), time_format(last->time, times[1]),
        time_format(dataset->times[steps.begin], times[2]), time_format(dataset->times[steps.end - 1], times[3]));
}

int benchmark_check(const Dataset *dataset, Range steps, Error *error) {
    const double *shares = dataset->benchmark.shares;
    for (int i = 0; shares && range_length(steps) && i < benchmark_bars(dataset)->count; i++)
        if (shares[i] != 0) TRY(check_covered(dataset, i, steps, error));
    return STATUS_OK;
}
