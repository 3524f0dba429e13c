#include "trainer/backtest/scrutiny/checks.h"

#include "trainer/backtest/books/rows.h"

enum { MOST_CELLS = 400 };
enum { CELL_BARS, CELL_X, CELL_XX, CELL_Y, CELL_XY, CELL_YY, CELL_LOG_GROWTH, CELL_SUMS };

// Stands in for growth of zero or less, which has no logarithm.
static const double TOTAL_LOSS = 1e-6;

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
