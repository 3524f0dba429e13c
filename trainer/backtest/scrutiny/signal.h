// The checks of data.signal. Nothing tells which bars the user's model was fitted on, so it is searched for a leak
// where it is traded, and its skill there is set beside its skill before.
#pragma once
#include "base/text/json.h"
#include "trainer/backtest/simulation.h"

enum { SKILL_TRAIN, SKILL_VALIDATION, SKILL_TEST, SKILL_RANGES };

// The correlation with the move that a decision earns, and its standard error by time; NaN without values.
typedef struct {
    double correlation, error;
} Skill;

// Plain data.
typedef struct {
    bool judged;
    Skill skills[SKILL_RANGES];
    Leak leak; // with a hit rate of 0 for none
} SignalChecks;

// `checks` stays {0} where the policy takes no signal.
int signal_judge(const Simulation *simulation, SignalChecks *checks, Error *error);
// Adds the member `signal` to the open object, where one was judged.
void signal_json(const SignalChecks *checks, const Settings *settings, Json *json);
void signal_describe(const SignalChecks *checks, Text *out);
