// Bars that have been read and not yet taken, since what they are depends on those that follow.
#pragma once
#include "env/bars/stream.h"

// Starts as {.user = ...}.
typedef struct {
    int user; // columns
    int64_t count, capacity;
    char *rows; // each an Arrival and then its columns
} Backlog;

int backlog_add(Backlog *backlog, const Arrival *arrival, const double *columns, Error *error);
const Arrival *backlog_at(const Backlog *backlog, int64_t index, const double **columns);
// By time, and then by line.
void backlog_sort(Backlog *backlog);
void backlog_free(Backlog *backlog);
