// Drives the trading loop over a dataset: each step's bars, a script's signals, and a listener.
#pragma once
#include "trainer/policy/policy.h"

// Policies that take turns, as a sweep's folds do. Each decides from its `first_decision` on, and the first also before
// that. They have the same settings, but for the fold.
typedef struct {
    const Policy *policies;
    int count;
} Relay;

// What all scripts over one range share. Every bar of `steps` is traded on a decision at the close before it.
typedef struct {
    const Dataset *dataset;
    Relay relay;
    Range steps;        // from step 1 or later
    const Rules *rules; // [instruments]
} Simulation;

// The bars of an instrument at whose closes orders are given, unless they are cold.
Range simulation_decisions(const Simulation *simulation, int instrument);

// One way of trading it.
typedef struct Script Script;
struct Script {
    // The action at a bar's close, while it is that policy's turn. With no `value` either, always long, with none of
    // the limits.
    int (*signal)(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar);
    // In the place of that: the value of holding there.
    double (*value)(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar);
    bool of_baseline;         // its values are sized by the baselines' variance, and not by the policy's
    const float *values;      // [market.bars], for recorded_value
    const int8_t *actions;    // [market.bars], for recorded_action
    const double *least_fees; // [instruments]: no fee is under these, unless it is NULL
    bool late;                // each order fills at the close of the next bar that traded
    bool unlimited;           // by unlimited_rules
};

int recorded_action(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar);

double recorded_value(const Script *script, const Simulation *simulation, const Policy *policy, int64_t bar);
RULE bool script_only_holds(const Script *script) { return !script->signal && !script->value; }

// A fill, which took a holding from `old` units at the close of `now` to its latest bar.
typedef struct {
    int instrument;
    const Holding *holding;
    const Policy *policy; // that gave the order
    const Quote *now;
    double old;
    int64_t bar;
    bool decided; // an order had been given
    bool ends;    // the instrument ends with this bar, which may only show later
    const Fill *fill;
} Execution;

typedef struct {
    void (*filled)(void *context, const Execution *execution);
    void (*stepped)(void *context, const Portfolio *portfolio, int64_t step); // after all fills of a step
    void *context;
} TradeListener;

int simulation_trade(const Simulation *simulation, const Script *script, TradeListener listener, Error *error);
