#include "trainer/backtest/scrutiny/forecasts.h"

#include "trainer/backtest/values.h"

#include <stdlib.h>

static const int BARS_AHEAD[HORIZONS] = {1, 2, 3, 5, 10, 20};

typedef struct {
    float value, gain;
} Outcome;

typedef struct {
    const Dataset *dataset;
    const float *values;
    bool hedged;
    int64_t end;       // step
    Outcome *outcomes; // that wait to be ranked
    int64_t waiting;
} Judging;

static int by_value(const void *first, const void *second) {
    const Outcome *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                                : (a->gain > b->gain) - (a->gain < b->gain);
}

// Equal values have no order, so they stand in the middle.
static void rank(Judging *judging, ForecastYear *year) {
    const Outcome *outcomes = judging->outcomes;
    qsort(judging->outcomes, (size_t)judging->waiting, sizeof(Outcome), by_value);
    for (int64_t first = 0, end = 0; first < judging->waiting; first = end) {
        while (end < judging->waiting && (end == first || outcomes[end].value == outcomes[first].value)) end++;
        int64_t fifth = (first + end) * FIFTHS / (2 * judging->waiting);
        for (int64_t i = first; i < end; i++) year->fifth_returns[fifth] += (double)outcomes[i].gain;
        year->fifth_bars[fifth] += (double)(end - first);
    }
    judging->waiting = 0;
}

static void add_decision(Judging *judging, int64_t bar, ForecastYear *year) {
    const Dataset *dataset = judging->dataset;
    const Market *market = &dataset->market;
    if (isnan(market->moves[MOVES_PLAIN][bar])) return;
    double value = (double)judging->values[bar];
    int64_t end = dataset->instruments[market->quotes[bar].instrument].bars.end;
    year->bars++;
    year->value_squares += value * value;
    for (int i = 0; i < HORIZONS && bar + BARS_AHEAD[i] < end; i++) {
        double move = move_before(dataset, judging->hedged, bar + BARS_AHEAD[i] - 1, judging->end);
        year->products[i] += value * move;
        year->move_squares[i] += move * move;
    }
    double sigma = judging->hedged ? (double)market->exposures[bar].sigma : market->quotes[bar].sigma;
    judging->outcomes[judging->waiting++] =
        (Outcome){(float)value, (float)(sigma * move_before(dataset, judging->hedged, bar, judging->end))};
}

static int year_of(int64_t time) {
    char text[TIME_TEXT];
    return (int)strtol(time_format(time, text), NULL, 10);
}

static bool starts_year(const ForecastYear *years, int count, int number) {
    return !count || (number != years[count - 1].year && count < MOST_YEARS);
}

// Hedged values are ranked within each time, and others within each year.
static void judge(Judging *judging, const Simulation *simulation, Forecasts *forecasts) {
    const Dataset *dataset = simulation->dataset;
    StepBars bars = before_step(dataset, simulation->steps.begin - 1);
    ForecastYear *year = forecasts->years;
    for (int64_t step = simulation->steps.begin; step < simulation->steps.end; step++) {
        int number = year_of(dataset->times[step]);
        if (starts_year(forecasts->years, forecasts->count, number)) {
            rank(judging, year);
            year = &forecasts->years[forecasts->count++];
            year->year = number;
        }
        bars = next_step(dataset, bars);
        for (const int32_t *bar = bars.first; bar < bars.end; bar++) add_decision(judging, *bar, year);
        if (judging->hedged) rank(judging, year);
    }
    rank(judging, year);
}

int forecasts_judge(const Simulation *simulation, const float *values, Forecasts *forecasts, Error *error) {
    const Dataset *dataset = simulation->dataset;
    size_t bars = (size_t)dataset->market.bars;
    Judging judging = {dataset, values, simulation->relay.policies->calibration.hedged != 0, simulation->steps.end,
                       NULL,    0};
    float *hedged = judging.hedged ? malloc(bars * sizeof *hedged) : NULL;
    judging.outcomes = malloc((judging.hedged ? (size_t)dataset->count : bars) * sizeof(Outcome));
    int status = judging.outcomes && (hedged || !judging.hedged) ? STATUS_OK
                                                                 : FAIL(error, "out of memory for ranking the values");
    if (!status && hedged) {
        judging.values = memcpy(hedged, values, bars * sizeof *hedged);
        status = hedge_values(dataset, (Range){simulation->steps.begin - 1, simulation->steps.end}, hedged, error);
    }
    if (!status) judge(&judging, simulation, forecasts);
    free(judging.outcomes);
    free(hedged);
    return status;
}

void forecasts_add_sides(const Simulation *simulation, const ScriptBooks *books, Forecasts *forecasts) {
    int count = 0;
    for (int64_t step = simulation->steps.begin; step < simulation->steps.end; step++) {
        count += starts_year(forecasts->years, count, year_of(simulation->dataset->times[step]));
        ForecastYear *year = &forecasts->years[count - 1];
        const Standing *standing = books->standings + step - simulation->steps.begin;
        double before = step > simulation->steps.begin ? standing[-1].equity : simulation->rules->capital;
        year->long_return += before > 0 ? standing->long_profit / before : 0;
        year->short_return += before > 0 ? standing->short_profit / before : 0;
    }
}

static void year_json(const ForecastYear *year, Json *json) {
    json_begin_object(json, NULL);
    json_integer(json, "year", year->year);
    json_integer(json, "bars", (int64_t)year->bars);
    json_begin_array(json, "correlations");
    for (int i = 0; i < HORIZONS; i++)
        json_number(json, NULL, ratio_of(year->products[i], sqrt(year->value_squares * year->move_squares[i])));
    json_end(json);
    json_begin_array(json, "fifths_bps");
    for (int i = 0; i < FIFTHS; i++)
        json_number(json, NULL, 1e4 * ratio_of(year->fifth_returns[i], year->fifth_bars[i]));
    json_end(json);
    json_number(json, "long_return", year->long_return);
    json_number(json, "short_return", year->short_return);
    json_end(json);
}

void forecasts_json(const Forecasts *forecasts, Json *json) {
    if (!forecasts->count) return;
    json_begin_object(json, "forecasts");
    json_begin_array(json, "bars_ahead");
    for (int i = 0; i < HORIZONS; i++) json_integer(json, NULL, BARS_AHEAD[i]);
    json_end(json);
    json_begin_array(json, "years");
    for (int i = 0; i < forecasts->count; i++) year_json(&forecasts->years[i], json);
    json_end(json);
    json_end(json);
}
