// A run's two traces, a row an epoch. They are kept as numbers, so that a checkpoint can give back the same text.
#pragma once
#include "env/record.h"

typedef enum { TRACE_METRICS, TRACE_ISV, TRACES } TraceKind;

// Starts as {0}.
typedef struct {
    double *rows[TRACES]; // [epochs][columns]
    int64_t epochs, capacity;
} Trace;

int trace_add(Trace *trace, const EpochRecord *record, Error *error);
void trace_free(Trace *trace);
// The epoch and the best so far, as they stood after `epoch`, which is from 1. The record's other fields are zero.
EpochRecord trace_standing(const Trace *trace, int64_t epoch);

// Replaces metrics.csv and isv.csv with all the rows.
int trace_write(const Trace *trace, const char *folder, Error *error);
// Adds the latest row to those files.
int trace_append(const Trace *trace, const char *folder, Error *error);

// The first `epochs` rows, as trace/metrics and trace/isv, with their headers in trace/..._columns.
int trace_export(const Trace *trace, int64_t epochs, ArrayList *arrays, Error *error);
// Fills an empty trace, and refuses one of other columns or of another number of epochs.
int trace_import(Trace *trace, int64_t epochs, const ArrayList *arrays, Error *error);
