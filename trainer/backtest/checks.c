#include "trainer/backtest/checks.h"

#include "trainer/backtest/rows.h"

enum { MOST_CELLS = 400 };
enum { CELL_BARS, CELL_X, CELL_XX, CELL_Y, CELL_XY, CELL_YY, CELL_LOG_GROWTH, CELL_SUMS };

// Stands in for growth of zero or less, which has no logarithm.
static const double TOTAL_LOSS = 1e-6;

static double equity_before(const Simulation *simulation, const Books *books, int64_t step) {
    return step ? books->standings[step - 1].equity : simulation->rules->capital;
}

// Of the equity before the step.
static double share_of(const Simulation *simulation, const Books *books, int64_t step, double money) {
    double equity = equity_before(simulation, books, step);
    return equity > 0 ? money / equity : 0;
}

void benchmark_returns(const Simulation *simulation, const Books *hold, BenchmarkReturn *returns) {
    bool alone = settings_portfolio(&simulation->relay.policies->settings).sizing == SIZING_ALONE;
    for (int64_t step = 0; step < range_length(simulation->steps); step++) {
        const Standing *standing = &hold->standings[step];
        const Quote *next = simulation->dataset->market.quotes + simulation->steps.begin + step;
        if (alone) {
            returns[step].total = next->level / next[-1].level - 1 - long_funding(simulation->rules, next - 1, next);
            returns[step].doubted = follows_doubt(next - 1, next) ? returns[step].total : 0;
        } else {
            returns[step].total =
                share_of(simulation, hold, step, standing->equity - equity_before(simulation, hold, step));
            returns[step].doubted = share_of(simulation, hold, step, standing->doubted);
        }
    }
}

void checks_write(FILE *file, const char *series, const Simulation *simulation, const Books *books,
                  const BenchmarkReturn *benchmark, bool undoubted) {
    int64_t steps = range_length(simulation->steps), cells = least(steps, MOST_CELLS);
    Row row = {0};
    for (int64_t cell = 0, step = 0; books->standings && cell < cells; cell++) {
        double sums[CELL_SUMS] = {0}, growth = 1;
        for (; step < (cell + 1) * steps / cells; step++) {
            const Standing *standing = &books->standings[step];
            double profit = standing->equity - equity_before(simulation, books, step) - standing->free_carry;
            if (step == steps - 1) profit -= books->figures.closing_cost;
            double y = share_of(simulation, books, step, profit - (undoubted ? standing->doubted : 0));
            double x = benchmark[step].total - (undoubted ? benchmark[step].doubted : 0);
            sums[CELL_BARS]++;
            sums[CELL_X] += x;
            sums[CELL_XX] += x * x;
            sums[CELL_Y] += y;
            sums[CELL_XY] += x * y;
            sums[CELL_YY] += y * y;
            growth = clamp(growth * max_of(1 + y, TOTAL_LOSS), 1e-200, 1e200);
        }
        sums[CELL_LOG_GROWTH] = exact_log(growth);
        row_word(&row, series);
        row_time(&row, simulation->dataset->times[simulation->steps.begin + step - 1]);
        row_numbers(&row, sums, CELL_SUMS);
        row_write(&row, file);
    }
}
