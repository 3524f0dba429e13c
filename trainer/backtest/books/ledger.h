// The listener that keeps a script's books: its figures, its standing after each step and, if asked, its files.
#pragma once
#include "trainer/backtest/simulation.h"
#include "trainer/backtest/statistics.h"

#include <stdio.h>

// What a check takes off a step's profit.
typedef enum {
    LESS_DOUBTED,   // the profit of bars at or just after a doubt
    LESS_FINANCING, // where no rate was stated: UNSTATED_FINANCING on what is borrowed or sold short
    LESS_CASH,      // likewise: what the cash in the positions would have earned at UNSTATED_CASH_RATE
    LESS_VANISHED,  // long positions in instruments that vanish after a deep fall
    DEDUCTIONS,
    LESS_NOTHING = DEDUCTIONS
} Deduction;

enum { UNSTATED_FINANCING = 10, UNSTATED_CASH_RATE = 5 }; // percent a year

// What a script comes to at one step, in money.
typedef struct {
    double equity;     // after it
    double free_carry; // funding that a short earned beyond what a long would have paid
    double long_profit, short_profit;
    double deductions[DEDUCTIONS];
} Standing;

typedef struct {
    Standing *standings; // [steps], for the caller to free; NULL for a script that was not traded
    int64_t vanished;    // instruments, while they were held long
    Performance figures; // all but the curve's
} ScriptBooks;

RULE double equity_before(const Simulation *simulation, const ScriptBooks *books, int64_t step) {
    return step ? books->standings[step - 1].equity : simulation->rules->capital;
}

// Of the equity before the step.
RULE double share_of(const Simulation *simulation, const ScriptBooks *books, int64_t step, double money) {
    double equity = equity_before(simulation, books, step);
    return equity > 0 ? money / equity : 0;
}

// The benchmark at one step.
typedef struct {
    double total, cash;            // its return, and that of cash
    double deductions[DEDUCTIONS]; // as returns
} BenchmarkReturn;

// The files that are written to. The last two are a basket's, whose rows also name their symbols, and whose
// first two may be NULL.
typedef struct {
    FILE *ledger, *trades, *portfolio, *contributions;
    const BenchmarkReturn *benchmark; // [steps]
    bool with_interest;               // the file that has a row for each step also has `interest` and `cash_return`
    int threads;                      // that spell the ledger
} LedgerFiles;

// Trades the script. `files` may be NULL.
int books_keep(const Simulation *simulation, const Script *script, const LedgerFiles *files, ScriptBooks *books,
               Error *error);

// Whether the user has said what it costs to finance a position on that side.
bool financing_is_stated(const Settings *settings, const Rules *rules, int side);
RULE bool follows_doubt(const Quote *now, const Quote *next) { return now->doubted || next->doubted; }
