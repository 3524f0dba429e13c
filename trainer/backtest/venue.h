// The inside of a backtest: given actions, traded bar by bar.
#pragma once
#include "base/system/system.h"
#include "trainer/backtest/backtest.h"

// What all of a backtest's scripts share.
typedef struct {
    const Dataset *dataset;
    Relay relay;
    Range steps;
    Rules *rules;       // [instruments]
    Range *decisions;   // [instruments]: the bars at whose closes orders are given
    double *least_fees; // [instruments]: half a price step
    Hours hours;
} Venue;

// The policy whose turn it is.
const Policy *venue_policy(const Venue *venue, int64_t time);

// One way of trading it.
typedef struct {
    const int8_t *actions; // [market.bars]; NULL for always long, with none of the account's limits
    bool costed;           // no fee is under the venue's least
    bool late;             // orders fill at the close at which they are given, which the actions allow for
} Script;

// What a script comes to at one step, in money.
typedef struct {
    double equity;     // after it
    double doubted;    // the profit of bars at or just after a doubt
    double free_carry; // funding that a short earned beyond what a long would have paid
} Standing;

// The files that a script's trading is written to; all NULL for none.
typedef struct {
    FILE *ledger, *trades, *portfolio, *contributions;
    const double *market_returns; // [steps], for the portfolio's
} Tables;

// These fill standings[steps], and all of the figures but the curve's.
void trade_instrument(const Venue *venue, Script script, const Tables *tables, Standing *standings,
                      Performance *figures);
int trade_basket(const Venue *venue, Script script, const Tables *tables, Standing *standings, Performance *figures,
                 Error *error);

// The bar as the script meets it.
Quote script_quote(Script script, const Quote *quote);
Rules script_rules(const Venue *venue, Script script, int instrument);
RULE bool follows_doubt(const Quote *now, const Quote *next) { return (now->marks | next->marks) & MARK_DOUBTED; }

// One instrument's trades, as they are counted and written.
typedef struct {
    const Rules *rules;
    const char *symbol; // as a CSV cell; NULL where there is one instrument
    const Tables *tables;
    Performance *sums; // whose means and shares are still totals, and whose win_rate counts the wins
    int64_t entry_time;
    double entry_units, entry_price, entry_equity, trade_costs; // of the open trade
    double pnl, costs;
    int64_t trades;
} Book;

// Counts a fill that took `account` from `old` units at the close of `now`, and adds it to the step's standing.
void book_fill(Book *book, const Hours *hours, const Fill *fill, double old, const Account *account, const Quote *now,
               const Quote *next, Standing *standing);
// Ends the open trade at the close of `last`. `fee` is what that cost, where it was really closed.
void book_close(Book *book, const Account *account, const Quote *last, double fee, const char *why);
// Turns the totals into figures.
void book_finish(Performance *figures, double profit, double bars, double steps);

typedef struct {
    int action;
    double units, cost, equity, market_return, traded, pnl;
} LedgerRow;

void book_write(const Book *book, const Quote *quote, LedgerRow entry);
// A line of a time and numbers.
void write_timed_row(FILE *file, const char *first_cell, int64_t time, const double *numbers, int count);
