// What the validation range settles of a value of holding: how its networks are weighed, whether it shows an edge at
// all, and the variance that its sizes are scaled by.
#pragma once
#include "trainer/backtest/simulation.h"

typedef struct {
    double variance; // as in Calibration
    double t;        // of the values times their moves, summed by time; NaN where every value is 0
    double growth;   // the log of the portfolio's growth, after costs
} ValueTrial;

// Of `values`, an array for the market's bars, over the policy's validation range. It changes them in place.
int values_try(const Policy *policy, const Dataset *dataset, float *values, ValueTrial *trial, Error *error);
// The same in half the time, without the growth.
int values_measure(const Policy *policy, const Dataset *dataset, float *values, ValueTrial *trial, Error *error);

typedef struct {
    ValueTrial trial;
    double weights[MOST_RUNGS];
    double correlations[MOST_RUNGS]; // of each voter's values with the discounted moves
} Weighing;

// Sets the weights of one run's voters, and the policy's variance and validation_t.
int policy_weigh(Policy *policy, const Dataset *dataset, int threads, Weighing *weighing, Error *error);
