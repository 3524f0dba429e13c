// checks.csv: for each way of trading, the sums over cells of time that the verdict resamples.
#pragma once
#include "trainer/backtest/venue.h"

#define CHECKS_HEADER "series,time,bars,market,market_squares,return,products,squares,log_growth"

// What a script came to.
typedef struct {
    Standing *standings; // [steps]; NULL for a script that was not traded
    Performance figures;
} Outcome;

// The benchmark's return at each step: the market's less a long's funding, or that of `hold` for a basket.
void benchmark_returns(const Venue *venue, const Outcome *hold, double *returns);
// `undoubted` leaves out what was earned at and just after doubted bars, by the script and by the benchmark.
void checks_write(FILE *file, const char *series, const Venue *venue, const Outcome *outcome, const Outcome *hold,
                  const double *benchmark, bool undoubted);
// The decisions as they would be given to fill at the close of the next bar that traded.
void delay_actions(const Venue *venue, const int8_t *actions, int8_t *late);
