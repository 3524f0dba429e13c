#include "trainer/backtest/checks.h"

enum { MOST_CELLS = 400 };
enum { CELL_BARS, CELL_X, CELL_XX, CELL_Y, CELL_XY, CELL_YY, CELL_LOG_GROWTH, CELL_SUMS };

// Stands in for growth of zero or less, which has no logarithm.
static const double TOTAL_LOSS = 1e-6;

static double equity_before(const Venue *venue, const Outcome *outcome, int64_t step) {
    return step ? outcome->standings[step - 1].equity : venue->rules->capital;
}

// Of the equity before the step.
static double share_of(const Venue *venue, const Outcome *outcome, int64_t step, double money) {
    double equity = equity_before(venue, outcome, step);
    return equity > 0 ? money / equity : 0;
}

void benchmark_returns(const Venue *venue, const Outcome *hold, double *returns) {
    for (int64_t step = 0; step < range_length(venue->steps); step++) {
        const Quote *next = venue->dataset->market.quotes + venue->steps.begin + step;
        returns[step] =
            venue->dataset->basket
                ? share_of(venue, hold, step, hold->standings[step].equity - equity_before(venue, hold, step))
                : next->level / next[-1].level - 1 - long_funding(venue->rules, next - 1, next);
    }
}

void checks_write(FILE *file, const char *series, const Venue *venue, const Outcome *outcome, const Outcome *hold,
                  const double *benchmark, bool undoubted) {
    const Dataset *dataset = venue->dataset;
    int64_t steps = range_length(venue->steps), cells = least(steps, MOST_CELLS);
    for (int64_t cell = 0, step = 0; outcome->standings && cell < cells; cell++) {
        double sums[CELL_SUMS] = {0}, growth = 1;
        for (; step < (cell + 1) * steps / cells; step++) {
            const Standing *standing = &outcome->standings[step];
            const Quote *next = dataset->market.quotes + venue->steps.begin + step;
            if (undoubted && !dataset->basket && follows_doubt(next - 1, next)) continue;
            double profit = standing->equity - equity_before(venue, outcome, step) - standing->free_carry;
            if (step == steps - 1) profit -= outcome->figures.closing_cost;
            double y = share_of(venue, outcome, step, profit - (undoubted ? standing->doubted : 0));
            double x = benchmark[step] - (undoubted ? share_of(venue, hold, step, hold->standings[step].doubted) : 0);
            sums[CELL_BARS]++;
            sums[CELL_X] += x;
            sums[CELL_XX] += x * x;
            sums[CELL_Y] += y;
            sums[CELL_XY] += x * y;
            sums[CELL_YY] += y * y;
            growth = clamp(growth * max_of(1 + y, TOTAL_LOSS), 1e-200, 1e200);
        }
        sums[CELL_LOG_GROWTH] = exact_log(growth);
        write_timed_row(file, series, dataset->times[venue->steps.begin + step - 1], sums, CELL_SUMS);
    }
}

void delay_actions(const Venue *venue, const int8_t *actions, int8_t *late) {
    const Quote *quotes = venue->dataset->market.quotes;
    for (const Range *bars = venue->decisions; bars < venue->decisions + venue->dataset->count; bars++) {
        int8_t waiting = ACTION_HOLD;
        for (int64_t bar = bars->begin; bar < bars->end; bar++) {
            bool traded = !(quotes[bar].marks & MARK_IDLE);
            late[bar] = (int8_t)(traded ? waiting : ACTION_HOLD);
            if (traded || actions[bar] != ACTION_HOLD) waiting = actions[bar];
        }
    }
}
