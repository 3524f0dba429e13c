// A sweep's folder holds one experiment. It may grow, and all its shards must agree on it. Where --force replaces it,
// what was tried stays counted, since the verdict allows for every trial on these bars.
#pragma once
#include "trainer/sweep/experiment/plan.h"

// Refuses a sweep that lacks a run of the manifest's, or has other settings or other bars for one.
int sweep_compare(const Sweep *sweep, const Manifest *manifest, Error *error);
// The same against the manifest that the folder holds now.
int sweep_compare_stored(const Sweep *sweep, Error *error);
// Adds the configurations and the earlier trials to an open manifest, which goes on from `previous` or else replaces
// it.
int sweep_json_experiment(const Sweep *sweep, const Manifest *previous, bool replacing, Json *json, Error *error);
