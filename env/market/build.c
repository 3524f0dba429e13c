// A Market from a file's bars, and what a training range says of the user's columns.
#include "base/system/system.h"
#include "env/market/features.h"
#include "env/market/interval.h"

#include <stdio.h>
#include <stdlib.h>

void market_free(Market *market) {
    free(market->quotes);
    free(market->features);
    free(market->raw);
    *market = (Market){0};
}

static int allocate(Market *market, Error *error) {
    size_t bars = (size_t)market->bars, quotes = bars * sizeof(Quote);
    size_t features = bars * (size_t)market->builtin * sizeof(float),
           raw = bars * (size_t)market->user * sizeof(double);
    // Linux grants more than there is, and kills the process that goes on to use it.
    if (quotes + features + raw < system_free_memory()) {
        market->quotes = malloc(quotes + 1);
        market->features = malloc(features + 1);
        market->raw = malloc(raw + 1);
    }
    if (market->quotes && market->features && market->raw) return STATUS_OK;
    return REFUSE(error, "the features of %zu bars need %zu MB of memory, which cannot be had", bars,
                  (quotes + features + raw) >> 20U);
}

static void fill(FeatureStream *stream, const Bars *bars, Market *market) {
    FeatureRow row;
    for (int64_t i = 0; i < bars->count; i++) {
        features_step(stream, &bars->items[i], bars->user ? bars->columns + i * bars->user : NULL, &row);
        market->quotes[i] = row.quote;
        memcpy(market->features + i * market->builtin, row.features, (size_t)market->builtin * sizeof(float));
        memcpy(market->raw + i * market->user, row.raw, (size_t)market->user * sizeof(double));
    }
}

static int check_hours(const Market *market, const FeatureOptions *options, Error *error) {
    // The first bar does not know its own length yet, so it proves nothing.
    for (int64_t i = 1; i < market->bars; i++)
        if (!market->quotes[i].shut) return STATUS_OK;
    if (market->bars < 2) return STATUS_OK;
    return REFUSE(error,
                  "no bar can be traded within market.session = %s, with bars of %lld seconds: check "
                  "market.session_zone and data.timezone, or set market.session = none",
                  options->session, (long long)market_interval(market, market->bars));
}

int market_build(const Bars *bars, const FeatureOptions *options, Market *market, Error *error) {
    *market = (Market){.bars = bars->count, .builtin = options->builtin ? BUILTIN_FEATURES : 0, .user = bars->user};
    if (names_count(options->names) != bars->user)
        return REFUSE(error, "data.features names columns that these bars do not have: it needs a data.file");
    FeatureStream *stream = NULL;
    int status = features_open(options, &stream, error);
    if (!status) status = allocate(market, error);
    if (!status) fill(stream, bars, market);
    if (!status) status = check_hours(market, options, error);
    features_close(stream);
    if (status) market_free(market);
    return status;
}

int64_t market_warmup(const Bars *bars, const FeatureOptions *options, int64_t warmup_bars) {
    return most(warmup_bars, bars->user ? bars->first_complete + options->lag : 0);
}

int64_t market_interval(const Market *market, int64_t end) {
    GapTally tally = {0};
    for (int64_t i = 1; i < end; i++) tally_gap(&tally, market->quotes[i].time - market->quotes[i - 1].time);
    return tally.gap[0];
}

int market_scaling(const Market *market, const char *names, int64_t begin, int64_t end, Scaling *scaling,
                   Error *error) {
    memset(scaling, 0, sizeof *scaling);
    double *mean = scaling->mean, *squares = scaling->deviation;
    for (int64_t bar = begin; market->user && bar < end; bar++) {
        double share = 1 / (double)(bar - begin + 1);
        for (int i = 0; i < market->user; i++) {
            double value = market->raw[bar * market->user + i], step = value - mean[i];
            mean[i] += step * share;
            squares[i] += step * (value - mean[i]);
        }
    }
    for (int i = 0; i < market->user; i++) {
        scaling->deviation[i] = sqrt(squares[i] / (double)most(end - begin, 1));
        // A spread within the values' own rounding is no spread.
        if (scaling->deviation[i] > 1e-15 * fabs(mean[i])) continue;
        char name[128], from[TIME_TEXT], to[TIME_TEXT];
        return REFUSE(error,
                      "the column '%s' is constant at %g over the training range, %s to %s, so it cannot be scaled: "
                      "take it out of data.features",
                      names_at(names, i, name, sizeof name), mean[i], time_format(market->quotes[begin].time, from),
                      time_format(market->quotes[most(end - 1, begin)].time, to));
    }
    return STATUS_OK;
}

// A column is looked at as it is, and as its change from the bar before: tomorrow's price leaks only in its change.
// It is held against the returns over the next few bars. Signs are compared, so that outliers and scale do not count.
enum { VIEWS = 2, HORIZONS = 3, MOST_LEAK_BARS = 100000 };
static const int HORIZON_BARS[HORIZONS] = {1, 4, 16};

typedef struct {
    double n, x, y, xy; // sums of signs, over the bars where neither is zero
} Agreement;

static void agree(Agreement *sums, int x, int y) {
    if (x && y) {
        sums->n += 1;
        sums->x += x;
        sums->y += y;
        sums->xy += x * y;
    }
}

// The correlation of the signs, or 0 where it is within six standard errors of none.
static double sure_correlation(const Agreement *sums, int horizon) {
    double n = sums->n, spread = (n * n - sums->x * sums->x) * (n * n - sums->y * sums->y);
    if (!(spread > 0)) return 0;
    double correlation = fabs(n * sums->xy - sums->x * sums->y) / sqrt(spread);
    return correlation * sqrt(n / horizon) > 6 ? correlation : 0;
}

static double foresight(const Market *market, int column, int64_t begin, int64_t end, int *horizon) {
    const double *raw = market->raw + column;
    int64_t stride = divide_up(end - begin, MOST_LEAK_BARS), last = end - HORIZON_BARS[HORIZONS - 1],
            user = market->user;
    double mean = 0, count = 0, best = 0;
    for (int64_t bar = begin + 1; bar < last; bar += stride) mean += (raw[bar * user] - mean) / ++count;
    Agreement sums[HORIZONS][VIEWS] = {0};
    for (int64_t bar = begin + 1; bar < last; bar += stride)
        for (int i = 0; i < HORIZONS; i++) {
            // From the fill on: what a bar's close tells of the gap to the next open cannot be traded.
            const Quote *fill = &market->quotes[bar + 1], *exit = &market->quotes[bar + HORIZON_BARS[i]];
            int move = sign_of(exit->level / fill->level - fill->open / fill->close);
            agree(&sums[i][0], sign_of(raw[bar * user] - mean), move);
            agree(&sums[i][1], sign_of(raw[bar * user] - raw[(bar - 1) * user]), move);
        }
    for (int i = 0; i < HORIZONS; i++)
        for (int view = 0; view < VIEWS; view++) {
            double correlation = sure_correlation(&sums[i][view], HORIZON_BARS[i]);
            if (correlation > best) {
                best = correlation;
                *horizon = HORIZON_BARS[i];
            }
        }
    return best;
}

bool market_leaks(const Market *market, const char *names, int64_t begin, int64_t end, char warning[NOTE_BYTES]) {
    const double too_good = 0.25; // the right direction five times in eight
    double worst = 0;
    int column = 0, horizon = 0, suspects = 0;
    for (int i = 0; i < market->user && end > begin; i++) {
        int bars = 0;
        double correlation = foresight(market, i, begin, end, &bars);
        suspects += correlation > too_good;
        if (correlation > worst) {
            worst = correlation;
            column = i;
            horizon = bars;
        }
    }
    if (!suspects) return false;
    char name[128], span[32] = "bar", others[64] = "";
    if (horizon > 1) snprintf(span, sizeof span, "%d bars", horizon);
    if (suspects > 1) snprintf(others, sizeof others, " (the worst of %d such columns)", suspects);
    snprintf(warning, NOTE_BYTES,
             "the column '%s' looks like a leak%s: it tells the direction of the next %s about %.0f%% of the time in "
             "the training range. A row may hold only what was known at its bar's close; data.feature_lag delays "
             "the columns",
             names_at(names, column, name, sizeof name), others, span, 50 + 50 * worst);
    return true;
}
