// What alpha is measured against, step by step.
#pragma once
#include "trainer/backtest/books/ledger.h"

// Fills in `returns`, one for each step, and the books of one who holds the benchmark. Unless market.benchmark names
// another, that is the instrument less a long's funding, or else the basket, always long and at equal risk. One that is
// named pays no fees, and keeps its shares at every step.
int benchmark_hold(const Simulation *simulation, ScriptBooks *books, BenchmarkReturn *returns, Error *error);
