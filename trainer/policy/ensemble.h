// The seeds of one configuration and one fold as one policy: all of their networks, and the mean of their ISVs.
#pragma once
#include "trainer/policy/policy.h"

// Fills an empty list with the contents of the ensemble's file, from runs' folders or files. Refuses runs that differ
// in more than their seeds. After a failure there is nothing to free.
int ensemble_gather(const char *const *runs, int count, ArrayList *arrays, Error *error);
// The same as a policy.
int ensemble_load(Policy *policy, const char *const *runs, int count, Error *error);
