// The user's columns that are carried forward or seldom change. The verdict decides again with each of them delayed by
// one of its own periods, since such a figure is often published only when the next is due.
#pragma once
#include "trainer/backtest/simulation.h"

// Without those that data.cleared_features names.
typedef struct {
    int count;
    int columns[MOST_USER_FEATURES];
    int64_t periods[MOST_USER_FEATURES]; // bars
} SlowColumns;

// `delayed` becomes the dataset's market but for `raw`, which is NULL where no column is slow, and the caller's to
// free.
int delay_slow_columns(const Simulation *simulation, SlowColumns *slow, Market *delayed, Error *error);
