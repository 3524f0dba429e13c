// The morning's job: from a file of bars and the broker's account to the orders of the day. docs/morning.md has the
// rules.
#pragma once
#include "trainer/live/options.h"
#include "trainer/policy/policy.h"

// Only the latest time in the bars is decided on, and only once. `table` takes a row for each instrument.
int orders_make(const Policy *policy, const LiveOptions *options, Listener listener, Text *table, Error *error);
