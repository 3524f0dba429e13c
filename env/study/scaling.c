// How the user's columns are standardised, and the grid that prices lie on.
#include "env/bars/bars.h"
#include "env/study/study.h"
#include "env/time/calendar.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 8192 };

// In median distances from the median: eight deviations of a normal, beyond which an observation is clipped anyway.
static const double FAR = 12;

int ascending_doubles(const void *a, const void *b) { return sign_of(*(const double *)a - *(const double *)b); }

typedef struct {
    double low, high;
} Bounds;

// Distances of 0 are left out, so that a column which is mostly one value keeps its others.
static Bounds usual_values(Stretch stretch, int column, double *sample) {
    int64_t stride = most(divide_up(stretch_bars(stretch), MOST_SAMPLES), 1), seen = 0;
    size_t count = 0, apart = 0;
    EACH_BAR (bar, stretch) {
        double value = stretch.market->raw[bar * stretch.market->user + column];
        if (seen++ % stride == 0 && !isnan(value)) sample[count++] = value;
    }
    qsort(sample, count, sizeof *sample, ascending_doubles);
    double median = sample[count / 2];
    for (size_t i = 0; i < count; i++)
        if (sample[i] != median) sample[apart++] = fabs(sample[i] - median);
    if (!apart) return (Bounds){-INFINITY, INFINITY};
    qsort(sample, apart, sizeof *sample, ascending_doubles);
    double reach = FAR * sample[(apart - 1) / 2];
    return (Bounds){median - reach, median + reach};
}

static int refuse_constant(Stretch stretch, const char *names, int column, double value, Error *error) {
    int64_t first = INT64_MAX, last = INT64_MIN;
    EACH_BAR (bar, stretch) {
        first = least(first, stretch.market->quotes[bar].time);
        last = most(last, stretch.market->quotes[bar].time);
    }
    char name[128], from[TIME_TEXT], to[TIME_TEXT];
    return REFUSE(error,
                  "the column '%s' is constant at %g over the training range, %s to %s, so it cannot be scaled: "
                  "take it out of data.features",
                  names_at(names, column, name, sizeof name), value, time_format(first, from), time_format(last, to));
}

int study_scaling(Stretch stretch, const char *names, Scaling *scaling, Error *error) {
    const Market *market = stretch.market;
    memset(scaling, 0, sizeof *scaling);
    if (!market->user) return STATUS_OK;
    Bounds bounds[MOST_USER_FEATURES];
    double sample[MOST_SAMPLES] = {0}, count[MOST_USER_FEATURES] = {0}, *mean = scaling->mean,
           *squares = scaling->deviation;
    for (int i = 0; i < market->user; i++) bounds[i] = usual_values(stretch, i, sample);
    EACH_BAR (bar, stretch)
        for (int i = 0; i < market->user; i++) {
            double value = market->raw[bar * market->user + i], step = value - mean[i];
            if (!(value >= bounds[i].low && value <= bounds[i].high)) continue;
            mean[i] += step * (1 / ++count[i]);
            squares[i] += step * (value - mean[i]);
        }
    for (int i = 0; i < market->user; i++) {
        scaling->deviation[i] = sqrt(squares[i] / max_of(count[i], 1));
        if (i % most(market->columns, 1) >= names_count(names)) {
            mean[i] = 0;
            scaling->deviation[i] = 1;
            continue;
        }
        // A spread within the values' own rounding is no spread.
        if (!(scaling->deviation[i] > 1e-15 * fabs(mean[i]))) return refuse_constant(stretch, names, i, mean[i], error);
    }
    return STATUS_OK;
}

bool study_signal(Stretch stretch, int column, bool centred, Scaling *scaling) {
    double sample[MOST_SAMPLES] = {0}, count = 0, mean = 0, squares = 0;
    bool above = false, below = false;
    Bounds bounds = usual_values(stretch, column, sample);
    EACH_BAR (bar, stretch) {
        double value = stretch.market->raw[bar * stretch.market->user + column], step = value - mean;
        if (!(value >= bounds.low && value <= bounds.high)) continue;
        mean += step / ++count;
        squares += step * (value - mean);
        above |= value > 0;
        below |= value < 0;
    }
    scaling->mean[column] = centred || above != below ? mean : 0;
    double offset = mean - scaling->mean[column], deviation = sqrt(squares / max_of(count, 1) + offset * offset);
    scaling->deviation[column] = deviation > 0 ? deviation : 1;
    return count > 0;
}

// Nine gaps in ten are whole multiples of it.
static bool is_step(const double *gaps, size_t count, double step) {
    size_t whole = 0;
    for (size_t i = 0; i < count; i++) whole += fabs(gaps[i] / step - floor(gaps[i] / step + 0.5)) < 0.02;
    return 10 * whole >= 9 * count;
}

int study_price_step(const Market *market, Range bars, double *step, Error *error) {
    enum { LEAST_GAPS = 4, MOST_PRICES = 1 << 15 };
    int64_t stride = most(divide_up(range_length(bars), MOST_PRICES), 1);
    double *prices = calloc((size_t)least(range_length(bars) + 1, MOST_PRICES), sizeof *prices);
    if (!prices) return FAIL(error, "out of memory for the prices' step");
    size_t count = 0, gaps = 0;
    for (int64_t bar = bars.begin; bar < bars.end; bar += stride) prices[count++] = market->quotes[bar].close;
    qsort(prices, count, sizeof *prices, ascending_doubles);
    for (size_t i = 1; i < count; i++) {
        double gap = prices[i] - prices[i - 1];
        if (gap > 1e-9 * prices[i]) prices[gaps++] = gap;
    }
    qsort(prices, gaps, sizeof *prices, ascending_doubles);
    *step = 0;
    for (size_t rank = gaps / 2; gaps >= LEAST_GAPS && *step == 0; rank /= 4) {
        if (is_step(prices, gaps, prices[rank])) *step = prices[rank];
        if (!rank) break;
    }
    free(prices);
    return STATUS_OK;
}
