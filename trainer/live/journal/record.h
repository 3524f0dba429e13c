// How an account went, time by time: by its journal, or by a backtest's folder.
#pragma once
#include "base/text/text.h"
#include "env/bars/limits.h"

// Exposure, turnover and cost are shares of the equity.
typedef struct {
    int64_t time;
    double wealth; // the equity, with deposits taken out, in any unit
    double exposure, turnover, cost;
    double drift; // the broker's equity over paper's
} Moment;

enum { RECENT_TIMES = 20 };

typedef struct {
    char name[128];
    int64_t count;
} OutsideInput;

// Starts as {0}.
typedef struct {
    Moment *moments;
    int64_t count;

    // A journal's alone.
    double equity;
    int64_t recent_decisions;                     // of the networks, in the last RECENT_TIMES
    OutsideInput outside[MOST_USER_FEATURES + 1]; // how many of those met an input outside its training range
    int outside_count;
    char halt[16]; // at the latest time
    Text frozen;   // the symbols that wait to be told of a split, with commas
} Record;

// Free the record whatever the status.
int record_of_journal(Record *record, const char *path, Error *error);
// The folder of a run, of `eval`, or of a sweep, whose ensemble is meant.
int record_of_backtest(Record *record, const char *folder, Error *error);
void record_free(Record *record);
