// checks.csv: for each way of trading, the sums over cells of time that the verdict resamples.
#pragma once
#include "trainer/backtest/books/ledger.h"

#define CHECKS_HEADER "series,time,bars,market,market_squares,return,products,squares,log_growth"

// The returns in the sums are over those of cash, and the growth is not.
void checks_write(FILE *file, const char *series, const Simulation *simulation, const ScriptBooks *books,
                  const BenchmarkReturn *benchmark, Deduction less);
