// The listener that keeps a script's books: its figures, its standing after each step and, if asked, its files.
#pragma once
#include "trainer/backtest/simulation.h"
#include "trainer/backtest/statistics.h"

#include <stdio.h>

// What a script comes to at one step, in money.
typedef struct {
    double equity;     // after it
    double doubted;    // the profit of bars at or just after a doubt
    double free_carry; // funding that a short earned beyond what a long would have paid
} Standing;

typedef struct {
    Standing *standings; // [steps], for the caller to free; NULL for a script that was not traded
    Performance figures; // all but the curve's
} Books;

// The benchmark at one step.
typedef struct {
    double total, doubted; // its return, and the part of that from bars at or just after a doubt
} BenchmarkReturn;

// The files that are written to. The last two are a basket's, whose rows also name their symbols.
typedef struct {
    FILE *ledger, *trades, *portfolio, *contributions;
    const BenchmarkReturn *benchmark; // [steps]
} LedgerFiles;

// Trades the script. `files` may be NULL.
int books_keep(const Simulation *simulation, const Script *script, const LedgerFiles *files, Books *books,
               Error *error);

RULE bool follows_doubt(const Quote *now, const Quote *next) { return (now->marks | next->marks) & MARK_DOUBTED; }
