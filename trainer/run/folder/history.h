// A run's two traces, a row an epoch. They are kept as numbers, so that a checkpoint can give back the same text.
#pragma once
#include "env/world/record.h"

typedef enum { TRACE_METRICS, TRACE_ISV, TRACES } TraceKind;

// Starts as {0}.
typedef struct {
    double *rows[TRACES]; // [epochs][columns]
    int64_t epochs, capacity;
} History;

int history_add(History *history, const EpochRecord *record, Error *error);
void history_free(History *history);
// The epoch and the best so far, as they stood after `epoch`, which is from 1. The record's other fields are zero.
EpochRecord history_standing(const History *history, int64_t epoch);

// Replaces metrics.csv and isv.csv with all the rows.
int history_write(const History *history, const char *folder, Error *error);
// Adds the latest row to those files.
int history_append(const History *history, const char *folder, Error *error);

// The first `epochs` rows, as trace/metrics and trace/isv, with their headers in trace/..._columns.
int history_export(const History *history, int64_t epochs, ArrayList *arrays, Error *error);
// Fills an empty history, by the columns' names. Refuses one of another number of epochs.
int history_import(History *history, int64_t epochs, const ArrayList *arrays, Error *error);
