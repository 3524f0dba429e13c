#include "trainer/backtest/lasso.h"

#include "base/system/system.h"

#include <stdlib.h>

enum { PARTS = 8, ROWS_TOGETHER = 4, FLOAT_ROWS = 256, PENALTIES = 14, MOST_SWEEPS = 200 };
enum { TRAINING, VALIDATION, RANGES };

// Sums of the products of every two of: the inputs, a constant, and the next move. Each is [size][size], of which the
// lower triangle is kept until they are merged.
typedef struct {
    const Market *market;
    const Scaling *scaling;
    const float *targets;
    int signal; // is no input: the baseline is what it has to beat
    Stretch spells[RANGES];
    ptrdiff_t inputs, size;
    double *sums;  // [RANGES][PARTS]
    float *recent; // likewise, over the last few rows: single precision is twice as fast, and enough for so few
} Products;

static void add_rows(float *restrict sums, ptrdiff_t size, float rows[restrict ROWS_TOGETHER][MOST_INPUTS]) {
    for (ptrdiff_t i = 0; i < size; i++)
        for (ptrdiff_t j = 0; j <= i; j++)
            sums[i * size + j] += (rows[0][i] * rows[0][j] + rows[1][i] * rows[1][j]) +
                                  (rows[2][i] * rows[2][j] + rows[3][i] * rows[3][j]);
}

static void add_closes(const Products *products, int task, Range closes) {
    const Market *market = products->market;
    ptrdiff_t size = products->size, inputs = products->inputs;
    float *recent = products->recent + task * size * size, rows[ROWS_TOGETHER][MOST_INPUTS];
    for (int64_t first = closes.begin; first < closes.end; first += FLOAT_ROWS) {
        memset(recent, 0, (size_t)(size * size) * sizeof *recent);
        for (int64_t bar = first; bar < least(first + FLOAT_ROWS, closes.end); bar += ROWS_TOGETHER) {
            memset(rows, 0, sizeof rows);
            for (int row = 0; row < least(ROWS_TOGETHER, closes.end - bar); row++) {
                write_market_inputs(market, products->scaling, bar + row, rows[row]);
                for (int view = products->signal; view >= 0 && view < market->user; view += market->columns)
                    rows[row][market->builtin + view] = 0;
                rows[row][inputs] = 1;
                rows[row][inputs + 1] =
                    products->targets ? products->targets[bar + row] : (float)next_move(market->quotes + bar + row);
            }
            add_rows(recent, size, rows);
        }
        for (ptrdiff_t i = 0; i < size * size; i++) products->sums[task * size * size + i] += recent[i];
    }
}

static void sum_part(void *context, int task) {
    const Products *products = context;
    Stretch spells = products->spells[task / PARTS];
    for (int i = task % PARTS; spells.count > 4 * PARTS && i < spells.count; i += PARTS)
        add_closes(products, task, (Range){spells.ranges[i].begin, spells.ranges[i].end - 1});
    for (int i = 0; spells.count <= 4 * PARTS && i < spells.count; i++) {
        Range closes = {spells.ranges[i].begin, spells.ranges[i].end - 1};
        int64_t count = range_length(closes), part = task % PARTS;
        add_closes(products, task,
                   (Range){closes.begin + count * part / PARTS, closes.begin + count * (part + 1) / PARTS});
    }
}

// Turns the first part's sums into the whole range's mean products about the training range's means.
static double *merge_parts(const Products *products, int range, double *means, double *rows) {
    ptrdiff_t size = products->size, one = products->inputs;
    double *sums = products->sums + (ptrdiff_t)range * PARTS * size * size, own[MOST_INPUTS] = {0};
    for (ptrdiff_t i = 0; i < size; i++)
        for (ptrdiff_t j = 0; j <= i; j++) {
            for (int part = 1; part < PARTS; part++) sums[i * size + j] += sums[(part * size + i) * size + j];
            sums[j * size + i] = sums[i * size + j];
        }
    double count = *rows = sums[one * size + one];
    for (ptrdiff_t i = 0; i < size; i++) own[i] = sums[one * size + i] / count;
    // The move is not centred: the baseline does not bet on the training range's drift.
    for (ptrdiff_t i = 0; range == TRAINING && i < one; i++) means[i] = own[i];
    for (ptrdiff_t i = 0; i < size; i++)
        for (ptrdiff_t j = 0; j < size; j++)
            sums[i * size + j] =
                sums[i * size + j] / count - means[i] * own[j] - own[i] * means[j] + means[i] * means[j];
    return sums;
}

// Coordinate descent, from the weights as they stand. The penalty is on each weight times its input's deviation.
static void descend(const double *products, ptrdiff_t inputs, ptrdiff_t size, double penalty, double *weights) {
    double moved = 1;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved > 1e-3 * penalty; sweep++) {
        moved = 0;
        for (ptrdiff_t i = 0; i < inputs; i++) {
            const double *row = products + i * size;
            if (!(row[i] > 1e-6)) continue;
            double pull = row[size - 1], deviation = sqrt(row[i]);
            for (ptrdiff_t j = 0; j < inputs; j++) pull -= j == i ? 0 : row[j] * weights[j];
            double weight = sign_of(pull) * max_of(fabs(pull) - penalty * deviation, 0) / row[i];
            moved = max_of(moved, fabs(weight - weights[i]) * deviation);
            weights[i] = weight;
        }
    }
}

static double mean_square(const double *products, ptrdiff_t inputs, ptrdiff_t size, const double *weights) {
    double sum = 0;
    for (ptrdiff_t i = 0; i < inputs; i++)
        for (ptrdiff_t j = 0; j < inputs; j++) sum += weights[i] * products[i * size + j] * weights[j];
    return sum;
}

static void choose_penalty(const Products *products, Baselines *model, double *deviation) {
    ptrdiff_t inputs = products->inputs, size = products->size;
    double means[MOST_INPUTS] = {0}, weights[MOST_INPUTS] = {0}, least_error = 0;
    double rows[RANGES];
    const double *training = merge_parts(products, TRAINING, means, &rows[TRAINING]),
                 *validation = merge_parts(products, VALIDATION, means, &rows[VALIDATION]);
    double penalty = 16 / sqrt(rows[TRAINING]); // from a t of 16 down to one of 0.2
    for (int trial = 0; trial < PENALTIES; trial++) {
        descend(training, inputs, size, penalty, weights);
        penalty /= 1.4;
        double error = mean_square(validation, inputs, size, weights); // beyond that of forecasting nothing
        for (ptrdiff_t i = 0; i < inputs; i++) error -= 2 * weights[i] * validation[i * size + size - 1];
        if (!(error < least_error)) continue;
        least_error = error;
        *deviation = sqrt(mean_square(training, inputs, size, weights));
        memcpy(model->weights, weights, sizeof weights);
        model->offset = 0;
        for (int i = 0; i < inputs; i++) model->offset -= weights[i] * means[i];
    }
}

int lasso_fit(const Dataset *dataset, const Scaling *scaling, const float *targets, Range train, Range validation,
              int threads, Baselines *model, double *deviation, Error *error) {
    int inputs = dataset->market.builtin + dataset->market.user;
    Products products = {&dataset->market, scaling, targets, dataset->signal, .inputs = inputs, .size = inputs + 2};
    size_t count = (size_t)(products.size * products.size) * RANGES * PARTS;
    products.sums = calloc(count, sizeof *products.sums);
    products.recent = calloc(count, sizeof *products.recent);
    int status = products.sums && products.recent ? STATUS_OK : FAIL(error, "out of memory for the linear baseline");
    if (!status) status = dataset_spells(dataset, train, &products.spells[TRAINING], error);
    if (!status)
        status =
            dataset_spells(dataset, (Range){validation.begin - 1, validation.end}, &products.spells[VALIDATION], error);
    if (!status) {
        system_parallel(RANGES * PARTS, threads, sum_part, &products);
        choose_penalty(&products, model, deviation);
    }
    for (int range = 0; range < RANGES; range++) free((void *)products.spells[range].ranges);
    free(products.sums);
    free(products.recent);
    return status;
}
