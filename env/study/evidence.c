// How much a training range can tell. Products are summed over the instruments of one time before they are
// squared, which is how standard errors are clustered.
#include "base/cache.h"
#include "base/system/system.h"
#include "env/market/features.h"
#include "env/study/study.h"

#include <stdlib.h>

// For each of the market's inputs, and then for a constant: its products with the next move as a total, squared bar by
// bar, and squared time by time. For the user's inputs, also their squares and their products with their own column.
typedef struct {
    double total[MOST_INPUTS], by_bar[MOST_INPUTS], by_time[MOST_INPUTS];
    double squares[MOST_INPUTS], with_column[MOST_INPUTS];
} ClusteredSums;

typedef struct {
    double bars, moves, inputs[MOST_INPUTS];
} Totals;

// The times are cut into so many parts whatever the count of threads, and the parts' sums are added in order.
enum { PARTS = 16 };

typedef struct {
    Stretch stretch;
    const Scaling *scaling;
    const int64_t *times;
    int64_t time_count;
    int inputs;
    double drift, mean[MOST_INPUTS]; // of the moves and of the inputs, which the products leave out
    Range *bars;                     // [PARTS][stretch.count]: those that a part has yet to take
    Totals totals[PARTS];
    ClusteredSums sums[PARTS];
} Survey;

static Range times_of(const Survey *survey, int part) {
    return (Range){survey->time_count * part / PARTS, survey->time_count * (part + 1) / PARTS};
}

// A range's last bar has no next move.
static void find_totals(void *context, int part) {
    Survey *survey = context;
    const Market *market = survey->stretch.market;
    Range times = times_of(survey, part), *bars = survey->bars + (ptrdiff_t)part * survey->stretch.count;
    Totals totals = {0};
    float row[MOST_INPUTS] = {0};
    for (int i = 0; range_length(times) && i < survey->stretch.count; i++) {
        Range moving = {survey->stretch.ranges[i].begin, survey->stretch.ranges[i].end - 1};
        bars[i] = (Range){market_bar_at(market, moving, survey->times[times.begin]),
                          market_bar_at(market, moving, survey->times[times.end - 1] + 1)};
        for (int64_t bar = bars[i].begin; bar < bars[i].end; bar++) {
            totals.bars++;
            totals.moves += next_move(market->quotes + bar);
            write_market_inputs(market, survey->scaling, bar, row);
            for (int column = 0; column < survey->inputs; column++) totals.inputs[column] += row[column];
        }
    }
    survey->totals[part] = totals;
}

static void add_views(const Market *market, const float *row, const double *mean, ClusteredSums *sums) {
    for (int view = market->builtin; view < market->builtin + market->user; view += market->columns)
        for (int i = view, column = market->builtin; i < view + market->columns; i++, column++) {
            sums->squares[i] += (row[i] - mean[i]) * (row[i] - mean[i]);
            sums->with_column[i] += (row[i] - mean[i]) * (row[column] - mean[column]);
        }
}

static void sum_products(void *context, int part) {
    Survey *survey = context;
    const Market *market = survey->stretch.market;
    Range times = times_of(survey, part), *first = survey->bars + (ptrdiff_t)part * survey->stretch.count;
    int columns = survey->inputs + 1;
    float row[MOST_INPUTS] = {0};
    double together[MOST_INPUTS] = {0};
    ClusteredSums sums = {0};
    for (const int64_t *time = survey->times + times.begin; time < survey->times + times.end; time++) {
        for (Range *bars = first; bars < first + survey->stretch.count; bars++) {
            if (bars->begin >= bars->end || market->quotes[bars->begin].time != *time) continue;
            double move = next_move(market->quotes + bars->begin) - survey->drift;
            write_market_inputs(market, survey->scaling, bars->begin++, row);
            // For the next time.
            ask_for(market->features + bars->begin * market->builtin, (size_t)market->builtin * sizeof(float));
            PREFETCH(market->quotes + bars->begin + 1);
            add_views(market, row, survey->mean, &sums);
            row[survey->inputs] = 1;
#pragma omp simd
            for (int column = 0; column < columns; column++) {
                double product = (row[column] - survey->mean[column]) * move;
                together[column] += product;
                sums.by_bar[column] += product * product;
            }
        }
#pragma omp simd
        for (int column = 0; column < columns; column++) {
            sums.total[column] += together[column];
            sums.by_time[column] += together[column] * together[column];
            together[column] = 0;
        }
    }
    survey->sums[part] = sums;
}

// Returns the total of the moves.
static double add_up(Survey *survey, ClusteredSums *sums) {
    Totals all = {0};
    system_parallel(PARTS, system_threads(), find_totals, survey);
    for (const Totals *part = survey->totals; part < survey->totals + PARTS; part++) {
        all.bars += part->bars;
        all.moves += part->moves;
        for (int column = 0; column < survey->inputs; column++) all.inputs[column] += part->inputs[column];
    }
    for (int column = 0; column < survey->inputs; column++) survey->mean[column] = all.inputs[column] / all.bars;
    survey->drift = all.moves / all.bars;
    system_parallel(PARTS, system_threads(), sum_products, survey);
    for (const ClusteredSums *part = survey->sums; part < survey->sums + PARTS; part++)
        for (int column = 0; column <= survey->inputs; column++) {
            sums->total[column] += part->total[column];
            sums->by_bar[column] += part->by_bar[column];
            sums->by_time[column] += part->by_time[column];
            sums->squares[column] += part->squares[column];
            sums->with_column[column] += part->with_column[column];
        }
    return all.moves;
}

static double crowding_of(const ClusteredSums *sums, int column) {
    return sums->by_bar[column] > 0 ? sqrt(max_of(sums->by_time[column] / sums->by_bar[column], 1)) : 1;
}

static double t_of(const ClusteredSums *sums, int column, double total) {
    return sums->by_time[column] > 0 ? total / sqrt(sums->by_time[column]) : 0;
}

// A partial t, from the two plain ones. A view that is all but its column adds nothing.
static double added_t(const Market *market, const ClusteredSums *sums, const double *t, int input) {
    int view = input - market->builtin;
    if (view < market->columns || view >= market->user) return 0;
    int column = market->builtin + view % market->columns;
    double correlation = sums->with_column[input] / sqrt(sums->squares[input] * sums->squares[column]);
    double own = 1 - correlation * correlation;
    return own > 0.01 ? (t[input] - correlation * t[column]) / sqrt(own) : 0;
}

int study_evidence(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                   Evidence *evidence, Error *error) {
    int inputs = stretch.market->builtin + stretch.market->user;
    Survey survey = {stretch,    scaling, times,
                     time_count, inputs,  .bars = calloc((size_t)stretch.count * PARTS + 1, sizeof(Range))};
    if (!survey.bars) return FAIL(error, "out of memory for %d instruments", stretch.count);
    ClusteredSums sums = {0};
    double moves = add_up(&survey, &sums), squares = 0;
    free(survey.bars);

    for (int column = 0; column < inputs; column++) squares += crowding_of(&sums, column) * crowding_of(&sums, column);
    evidence->crowding = inputs ? sqrt(squares / inputs) : 1;
    for (int column = 0; column < MOST_INPUTS; column++) {
        evidence->input_crowding[column] = column < inputs ? crowding_of(&sums, column) : evidence->crowding;
        evidence->input_t[column] = column < inputs ? t_of(&sums, column, sums.total[column]) : 0;
    }
    for (int input = 0; input < MOST_INPUTS; input++)
        evidence->added_t[input] = added_t(stretch.market, &sums, evidence->input_t, input);
    evidence->drift_crowding = crowding_of(&sums, inputs);
    evidence->drift = survey.drift;
    evidence->drift_t = t_of(&sums, inputs, moves);
    return STATUS_OK;
}
