// The rows of test_ledger.csv. Spelling their numbers takes longer than the trading, so they wait in a queue, and
// threads spell a part of it each while the trading fills another.
#pragma once
#include "base/system/system.h"
#include "trainer/backtest/books/rows.h"

enum { LEDGER_NUMBERS = 7, LEDGER_LAST_NUMBERS = 2 };

typedef struct {
    int64_t time;
    const char *action, *symbol; // the second is NULL for one instrument
    double numbers[LEDGER_NUMBERS];
    double last[LEDGER_LAST_NUMBERS]; // those that follow the symbol
} LedgerRow;

enum { QUEUE_PARTS = 32, ROWS_A_PART = 1024 };

// The caller sets the first three, and the rest start as zeros.
typedef struct {
    FILE *file;
    int last_count, threads;
    LedgerRow *rows, *leaving; // [QUEUE_PARTS * ROWS_A_PART]: those that are being added, and being written
    int count, leaving_count;
    Thread *writer;
    Text parts[QUEUE_PARTS];
} RowQueue;

int queue_open(RowQueue *queue, Error *error);
void queue_add(RowQueue *queue, const LedgerRow *row);
// Writes what is left, and frees the queue.
int queue_close(RowQueue *queue, Error *error);
