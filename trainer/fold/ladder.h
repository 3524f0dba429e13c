// The value of holding is learned by a ladder of networks. A real panel's edge is spread thinly over many inputs, and
// is found by strong decay with no penalty; a planted one lies in a few, and is found by a strong penalty. The
// validation range tells which it is.
#pragma once
#include "env/world/run_spec.h"
#include "trainer/settings/settings.h"

enum { MOST_RUNGS = 8 };

// The networks of one run: 1 for the DQN.
int ladder_rungs(const Settings *settings);
RunSpec ladder_spec(const Settings *settings, const RunSpec *spec, int rung);
