// A Market from a file's bars.
#include "base/cache.h"
#include "base/system/system.h"
#include "env/market/features.h"
#include "env/market/interval.h"

#include <stdlib.h>

void market_free(Market *market) {
    free(market->quotes);
    free(market->features);
    free(market->raw);
    free(market->choices);
    free(market->exposures);
    for (int kind = 0; kind < MOVE_KINDS; kind++) free(market->moves[kind]);
    *market = (Market){0};
}

static int allocate(Market *market, int threads, Error *error) {
    size_t bars = (size_t)market->bars, quotes = bars * sizeof(Quote);
    size_t features = bars * (size_t)market->builtin * sizeof(float),
           raw = bars * (size_t)market->user * sizeof(double);
    // Linux grants more than there is, and kills the process that goes on to use it.
    if (quotes + features + raw < system_free_memory()) {
        market->quotes = system_take_pages(malloc(quotes + 1), quotes, threads);
        market->features = system_take_pages(malloc(features + 1), features, threads);
        market->raw = system_take_pages(malloc(raw + 1), raw, threads);
    }
    if (market->quotes && market->features && market->raw) return STATUS_OK;
    return REFUSE(error, "the features of %zu bars need %zu MB of memory, which cannot be had", bars,
                  (quotes + features + raw) >> 20U);
}

// The work is cut by instrument and, where there are few of those, by group of features too.
typedef struct {
    const Bars *bars;
    const FeatureOptions *options;
    const int64_t *times;
    int64_t time_count;
    Market *market;
    int groups; // 1 where a stream does them all
} Filling;

static bool follows_silence(const Filling *filling, const Bar *bar, int64_t bars_before) {
    int64_t latest = bar[-1].time, gap = bars_before > 1 ? latest - bar[-2].time : 0;
    if (bar_settles(bar) || !has_fallen_silent(latest, gap, bar->time)) return false;
    int64_t place = time_place(filling->times, filling->time_count, bar->time);
    return place && has_fallen_silent(latest, gap, filling->times[place - 1]);
}

// Groups share each row's lines of the cache, so each writes many rows at a time.
enum { ROWS_A_LOT = 128, BARS_AHEAD = 16 };

static void write_lot(Market *market, int instrument, Range bars, Range columns, bool with_quotes, FeatureRow *lot) {
    for (int64_t i = bars.begin; i < bars.end; i++, lot++) {
        memcpy(market->features + i * market->builtin + columns.begin, lot->features + columns.begin,
               (size_t)range_length(columns) * sizeof(float));
        if (!with_quotes) continue;
        market->quotes[i] = lot->quote;
        market->quotes[i].instrument = (uint16_t)instrument;
        memcpy(market->raw + i * market->user, lot->raw, (size_t)market->user * sizeof(double));
    }
}

static void fill_bars(const Filling *filling, int instrument, int group, FeatureStream *stream, FeatureRow *lot) {
    const Bars *bars = filling->bars;
    Market *market = filling->market;
    Range own = bars->instruments[instrument].bars, written = {0, market->builtin};
    for (int64_t i = own.begin; i < own.end; i++) {
        const double *columns = bars->user ? bars->columns + i * bars->user : NULL;
        int64_t place = (i - own.begin) % ROWS_A_LOT;
        PREFETCH(bars->items + least(i + BARS_AHEAD, own.end - 1));
        if (i > own.begin && follows_silence(filling, &bars->items[i], i - own.begin)) features_restart(stream);
        if (filling->groups > 1)
            written = features_step_group(stream, group, &bars->items[i], columns, lot + place);
        else
            features_step(stream, &bars->items[i], columns, lot + place);
        ask_for(market->features + i * market->builtin + written.begin, (size_t)range_length(written) * sizeof(float));
        if (place == ROWS_A_LOT - 1 || i == own.end - 1)
            write_lot(market, instrument, (Range){i - place, i + 1}, written, !group, lot);
    }
}

static int fill_part(void *context, int part, Error *error) {
    const Filling *filling = context;
    int instrument = part / filling->groups;
    FeatureStream *stream = NULL;
    TRY(features_open(&filling->options[instrument], &stream, error));
    FeatureRow *lot = malloc(ROWS_A_LOT * sizeof *lot);
    int status = lot ? STATUS_OK : FAIL(error, "out of memory for the features");
    if (lot) fill_bars(filling, instrument, part % filling->groups, stream, lot);
    free(lot);
    features_close(stream);
    return status;
}

static int check_hours(const Market *market, Range bars, const FeatureOptions *options, Error *error) {
    // The first bar does not know its own length yet, so it proves nothing.
    for (int64_t i = bars.begin + 1; i < bars.end; i++)
        if (!market->quotes[i].shut) return STATUS_OK;
    if (range_length(bars) < 2) return STATUS_OK;
    return REFUSE(error,
                  "no bar can be traded within market.session = %s, with bars of %lld seconds: check "
                  "market.session_zone and data.timezone, or set market.session = none",
                  options->session, (long long)market_interval(market, bars));
}

int market_build(const Bars *bars, const FeatureOptions *options, const int64_t *times, int64_t time_count, int threads,
                 Market *market, Error *error) {
    *market = (Market){
        .bars = bars->count, .builtin = builtin_inputs(options), .user = user_inputs(options), .columns = bars->user};
    if (names_count(options->names) != bars->user)
        return REFUSE(error, "data.features names columns that these bars do not have: it needs a data.file");
    bool by_group = options->builtin && threads >= 2 * bars->instrument_count;
    Filling filling = {bars, options, times, time_count, market, by_group ? FEATURE_GROUPS : 1};
    int status = allocate(market, threads, error);
    if (!status)
        status = system_try_parallel(bars->instrument_count * filling.groups, threads, fill_part, &filling, error);
    for (int i = 0; !status && i < bars->instrument_count; i++) {
        status = check_hours(market, bars->instruments[i].bars, &options[i], error);
        if (status && bars->instrument_count > 1) error_prefix(error, "%s", bars->instruments[i].symbol);
    }
    if (status) market_free(market);
    return status;
}

int64_t time_place(const int64_t *times, int64_t count, int64_t time) {
    int64_t low = 0;
    for (int64_t high = count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t market_interval(const Market *market, Range bars) {
    GapTally tally = {0};
    for (int64_t i = bars.begin + 1; i < bars.end; i++)
        tally_gap(&tally, market->quotes[i].time - market->quotes[i - 1].time);
    return tally.gap[0];
}

int64_t market_bar_at(const Market *market, Range bars, int64_t time) {
    while (bars.begin < bars.end) {
        int64_t middle = bars.begin + (bars.end - bars.begin) / 2;
        if (market->quotes[middle].time < time)
            bars.begin = middle + 1;
        else
            bars.end = middle;
    }
    return bars.begin;
}
