// The value of holding is learned by a ladder of networks, which ask more and more of their inputs. Real panels want a
// weak penalty and planted edges a strong one, and the validation range tells which it is.
#pragma once
#include "env/world/run_spec.h"
#include "trainer/settings/settings.h"

enum { MOST_RUNGS = 24 };

// The networks of one run: 1 for the DQN.
int ladder_rungs(const Settings *settings);
RunSpec ladder_spec(const Settings *settings, const RunSpec *spec, int rung);
