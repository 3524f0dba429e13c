// Serves a policy's decisions to a feed of bars on standard input. docs/live.md has the rules.
#pragma once
#include "trainer/live/options.h"
#include "trainer/policy/policy.h"

// Returns at the feed's end, after a signal that system_catch_signals has caught, or where the feed cannot be used.
int live_serve(const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error);
