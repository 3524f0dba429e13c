// Values of holding over a range of steps, and the moves that they are about. Arrays have a number for each bar of the
// market, of which only those of the range's holdable bars are read or written.
#pragma once
#include "trainer/backtest/simulation.h"

// A bar's move, within the bounds of the targets; 0 where it has none, or where it ends at step `end` or later.
double move_before(const Dataset *dataset, bool hedged, int64_t bar, int64_t end);
// What each value should have been: the discounted sum of the moves that follow, up to the range's end.
void discount_moves(const Dataset *dataset, Range steps, bool hedged, double gamma, float *sums);
// Takes each group's common part out of the values of each time.
int hedge_values(const Dataset *dataset, Range steps, float *values, Error *error);

// The bars of one step, in the dataset's order.
typedef struct {
    const int32_t *first, *end;
} StepBars;

// Before the first of the steps; then each call of next_step gives one more.
StepBars before_step(const Dataset *dataset, int64_t step);
StepBars next_step(const Dataset *dataset, StepBars bars);
