#include "trainer/backtest/checks.h"

#include "trainer/backtest/rows.h"

enum { MOST_CELLS = 400 };
enum { CELL_BARS, CELL_X, CELL_XX, CELL_Y, CELL_XY, CELL_YY, CELL_LOG_GROWTH, CELL_SUMS };

// Stands in for growth of zero or less, which has no logarithm.
static const double TOTAL_LOSS = 1e-6;

static double equity_before(const Simulation *simulation, const ScriptBooks *books, int64_t step) {
    return step ? books->standings[step - 1].equity : simulation->rules->capital;
}

// Of the equity before the step.
static double share_of(const Simulation *simulation, const ScriptBooks *books, int64_t step, double money) {
    double equity = equity_before(simulation, books, step);
    return equity > 0 ? money / equity : 0;
}

static float cash_rate_at(const Dataset *dataset, const int32_t **bar, int64_t step) {
    const int32_t *last = dataset->order + dataset->market.bars - 1;
    while (*bar < last && dataset->market.quotes[(*bar)[1]].time <= dataset->times[step]) ++*bar;
    return dataset->market.quotes[**bar].cash_rate;
}

static void follow_instrument(const Rules *rules, const Quote *next, BenchmarkReturn *benchmark) {
    const Quote *now = next - 1;
    bool held = !now->excluded && !next->restarts;
    double gain = held ? next->level / now->level - 1 - long_funding(rules, now, next) : 0;
    benchmark->total = held && rules->takes_cash ? gain : gain + benchmark->cash;
    benchmark->deductions[LESS_DOUBTED] = follows_doubt(now, next) ? gain : 0;
}

void benchmark_returns(const Simulation *simulation, const ScriptBooks *hold, BenchmarkReturn *returns) {
    const Dataset *dataset = simulation->dataset;
    const int32_t *bar = dataset->order;
    bool alone = settings_portfolio(&simulation->relay.policies->settings).sizing == SIZING_ALONE;
    for (int64_t step = 0, at = simulation->steps.begin; at < simulation->steps.end; step++, at++) {
        const Standing *standing = &hold->standings[step];
        BenchmarkReturn *benchmark = &returns[step];
        benchmark->cash = cash_return(cash_rate_at(dataset, &bar, at - 1), dataset->times[at - 1], dataset->times[at]);
        benchmark->total = share_of(simulation, hold, step, standing->equity - equity_before(simulation, hold, step));
        // Charged for its own credit, a levered benchmark would excuse a policy's.
        for (int kind = 0; kind < DEDUCTIONS; kind++)
            benchmark->deductions[kind] =
                kind == LESS_FINANCING ? 0 : share_of(simulation, hold, step, standing->deductions[kind]);
        if (alone) follow_instrument(simulation->rules, dataset->market.quotes + at, benchmark);
    }
}

void checks_write(FILE *file, const char *series, const Simulation *simulation, const ScriptBooks *books,
                  const BenchmarkReturn *benchmark, Deduction less) {
    int64_t steps = range_length(simulation->steps), cells = least(steps, MOST_CELLS);
    Row row = {0};
    for (int64_t cell = 0, step = 0; books->standings && cell < cells; cell++) {
        double sums[CELL_SUMS] = {0}, growth = 1;
        for (; step < (cell + 1) * steps / cells; step++) {
            const Standing *standing = &books->standings[step];
            double profit = standing->equity - equity_before(simulation, books, step) - standing->free_carry;
            if (step == steps - 1) profit -= books->figures.closing_cost;
            if (less != LESS_NOTHING) profit -= standing->deductions[less];
            double gain = share_of(simulation, books, step, profit), y = gain - benchmark[step].cash;
            double x = benchmark[step].total - benchmark[step].cash -
                       (less == LESS_NOTHING ? 0 : benchmark[step].deductions[less]);
            sums[CELL_BARS]++;
            sums[CELL_X] += x;
            sums[CELL_XX] += x * x;
            sums[CELL_Y] += y;
            sums[CELL_XY] += x * y;
            sums[CELL_YY] += y * y;
            growth = clamp(growth * max_of(1 + gain, TOTAL_LOSS), 1e-200, 1e200);
        }
        sums[CELL_LOG_GROWTH] = exact_log(growth);
        row_word(&row, series);
        row_time(&row, simulation->dataset->times[simulation->steps.begin + step - 1]);
        row_numbers(&row, sums, CELL_SUMS);
        row_write(&row, file);
    }
}
