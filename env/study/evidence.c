// How much a training range can tell. Products are summed over the instruments of one time before they are
// squared, which is how standard errors are clustered.
#include "env/study/study.h"

#include <stdlib.h>

// For each of the market's inputs, and then for a constant: its mean, and its products with the next move as a total,
// squared bar by bar, and squared time by time.
typedef struct {
    int inputs;
    double drift; // the mean move, which the products leave out
    double mean[MOST_INPUTS], total[MOST_INPUTS], by_bar[MOST_INPUTS], by_time[MOST_INPUTS];
} ClusteredSums;

// Returns the total of the moves.
static double find_means(Stretch stretch, const Scaling *scaling, ClusteredSums *sums) {
    double count = 0, moves = 0;
    float row[MOST_INPUTS] = {0};
    for (const Range *range = stretch.ranges; range < stretch.ranges + stretch.count; range++)
        for (int64_t bar = range->begin; bar < range->end - 1; bar++) {
            count++;
            moves += next_move(stretch.market->quotes + bar);
            write_market_inputs(stretch.market, scaling, bar, row);
            for (int column = 0; column < sums->inputs; column++) sums->mean[column] += row[column];
        }
    for (int column = 0; column < sums->inputs; column++) sums->mean[column] /= count;
    sums->drift = moves / count;
    return moves;
}

// `next` has room for a bar of each instrument.
static void sum_products(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                         int64_t *next, ClusteredSums *sums) {
    enum { FLOATS_A_LINE = 16 }; // of the cache
    const Market *market = stretch.market;
    int columns = sums->inputs + 1;
    float row[MOST_INPUTS] = {0};
    double together[MOST_INPUTS] = {0};
    for (int i = 0; i < stretch.count; i++) next[i] = stretch.ranges[i].begin;
    for (const int64_t *time = times; time < times + time_count; time++) {
        for (int i = 0; i < stretch.count; i++) {
            if (next[i] >= stretch.ranges[i].end - 1 || market->quotes[next[i]].time != *time) continue;
            double move = next_move(market->quotes + next[i]) - sums->drift;
            write_market_inputs(market, scaling, next[i]++, row);
            for (int column = 0; column < market->builtin; column += FLOATS_A_LINE)
                PREFETCH(market->features + next[i] * market->builtin + column); // for the next time
            PREFETCH(market->quotes + next[i] + 1);
            row[sums->inputs] = 1;
#pragma omp simd
            for (int column = 0; column < columns; column++) {
                double product = (row[column] - sums->mean[column]) * move;
                together[column] += product;
                sums->by_bar[column] += product * product;
            }
        }
#pragma omp simd
        for (int column = 0; column < columns; column++) {
            sums->total[column] += together[column];
            sums->by_time[column] += together[column] * together[column];
            together[column] = 0;
        }
    }
}

static double crowding_of(const ClusteredSums *sums, int column) {
    return sums->by_bar[column] > 0 ? sqrt(max_of(sums->by_time[column] / sums->by_bar[column], 1)) : 1;
}

static double t_of(const ClusteredSums *sums, int column, double total) {
    return sums->by_time[column] > 0 ? total / sqrt(sums->by_time[column]) : 0;
}

int study_evidence(Stretch stretch, const Scaling *scaling, const int64_t *times, int64_t time_count,
                   Evidence *evidence, Error *error) {
    int inputs = stretch.market->builtin + stretch.market->user;
    ClusteredSums sums = {.inputs = inputs};
    double moves = find_means(stretch, scaling, &sums), squares = 0;
    int64_t *next = calloc((size_t)stretch.count, sizeof *next);
    if (!next) return FAIL(error, "out of memory for %d instruments", stretch.count);
    sum_products(stretch, scaling, times, time_count, next, &sums);
    free(next);

    for (int column = 0; column < inputs; column++) squares += crowding_of(&sums, column) * crowding_of(&sums, column);
    evidence->crowding = inputs ? sqrt(squares / inputs) : 1;
    for (int column = 0; column < MOST_INPUTS; column++) {
        evidence->input_crowding[column] = column < inputs ? crowding_of(&sums, column) : evidence->crowding;
        evidence->input_t[column] = column < inputs ? t_of(&sums, column, sums.total[column]) : 0;
    }
    evidence->drift_crowding = crowding_of(&sums, inputs);
    evidence->drift = sums.drift;
    evidence->drift_t = t_of(&sums, inputs, moves);
    return STATUS_OK;
}
