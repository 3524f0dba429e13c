// How much a training range can tell. Products are summed over the instruments of one time before they are
// squared, which is how standard errors are clustered.
#include "env/study/study.h"

#include <stdlib.h>

// Of one column: its product with the next move, squared bar by bar and squared time by time.
typedef struct {
    double mean, by_bar, by_time;
} ClusteredSquares;

static double crowding_of(ClusteredSquares products) {
    return products.by_bar > 0 ? sqrt(max_of(products.by_time / products.by_bar, 1)) : 1;
}

// The last of `columns` stands for a constant.
static void sum_products(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                         double drift, int64_t *next, ClusteredSquares *sums, int columns) {
    const Market *market = stretch.market;
    for (int i = 0; i < stretch.count; i++) next[i] = stretch.ranges[i].begin;
    for (const int64_t *time = times; time < times + time_count; time++) {
        double together[MOST_INPUTS + 1] = {0};
        for (int i = 0; i < stretch.count; i++) {
            if (next[i] >= stretch.ranges[i].end - 1 || market->quotes[next[i]].time != *time) continue;
            double move = next_move(market->quotes + next[i]) - drift;
            for (int column = 0; column < columns; column++) {
                double x =
                    column + 1 < columns ? market_input_at(market, scaling, next[i], column) - sums[column].mean : 1;
                together[column] += x * move;
                sums[column].by_bar += x * move * x * move;
            }
            next[i]++;
        }
        for (int column = 0; column < columns; column++) sums[column].by_time += together[column] * together[column];
    }
}

int study_evidence(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                   Evidence *evidence, Error *error) {
    const Market *market = stretch.market;
    int inputs = stretch.count > 1 ? market->builtin + market->user : 0;
    ClusteredSquares sums[MOST_INPUTS + 1] = {{0}};
    double count = 0, total = 0;
    for (const Range *range = stretch.ranges; range < stretch.ranges + stretch.count; range++)
        for (int64_t bar = range->begin; bar < range->end - 1; bar++) {
            count++;
            total += next_move(market->quotes + bar);
            for (int column = 0; column < inputs; column++)
                sums[column].mean += market_input_at(market, scaling, bar, column);
        }
    for (int column = 0; column < inputs; column++) sums[column].mean /= count;
    int64_t *next = calloc((size_t)stretch.count, sizeof *next);
    if (!next) return FAIL(error, "out of memory for %d instruments", stretch.count);
    sum_products(stretch, scaling, times, time_count, total / count, next, sums, inputs + 1);
    free(next);

    double squares = 0;
    for (int column = 0; column < inputs; column++) squares += crowding_of(sums[column]) * crowding_of(sums[column]);
    evidence->crowding = inputs ? sqrt(squares / inputs) : 1;
    for (int column = 0; column < MOST_INPUTS; column++)
        evidence->input_crowding[column] = (float)(column < inputs ? crowding_of(sums[column]) : evidence->crowding);
    evidence->drift_crowding = crowding_of(sums[inputs]);
    evidence->drift = total / count;
    evidence->drift_t = sums[inputs].by_time > 0 ? total / sqrt(sums[inputs].by_time) : 0;
    return STATUS_OK;
}
