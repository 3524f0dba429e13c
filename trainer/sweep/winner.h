// Which configuration of a sweep wins: the one rule that the report, eval, act and deploy all follow.
//
// A key about costs or size makes cases, which are never ranked against each other. Within a case, configurations
// rank by the interquartile mean over seeds of the first fold's validation_return: a later fold is validated on bars
// that earlier ones are tested on. Only seeds that have finished every fold count. The dearest case comes first, and
// among equally dear ones the smallest.
#pragma once
#include "trainer/policy/policy.h"
#include "trainer/sweep/experiment/manifest.h"

// A point of the grid.
typedef struct {
    int place;                // in sweep.json
    const char *folder;       // within the sweep's; "" without a grid
    JsonValue *grid;          // its keys and values, as sweep.json has them
    double validation_return; // NaN where no seed has one
    int seed_count;           // of those that have finished
    int64_t *seeds;           // rising
    const char **runs;        // [seed_count][fold_count]: their folders, within the sweep's
} Configuration;

typedef struct {
    const char *folder;
    Manifest manifest;
    int fold_count, count;
    Configuration *configurations; // case by case, and the best first within each
} Ranking;

bool is_sweep_folder(const char *path);
// From sweep.json and the runs' summaries. `folder` must outlast the ranking. After a failure there is nothing to free.
int ranking_read(Ranking *ranking, const char *folder, Error *error);
void ranking_free(Ranking *ranking);
// All of ranking.json.
void ranking_json(const Ranking *ranking, Json *json);

// The winner of the first case that agrees with those "section.key=value" assignments which name a case.
int ranking_pick(const Ranking *ranking, const char *const *assignments, int count, int *configuration, Error *error);
// Adds a note of what was picked, and of seeds that are missing from it.
int ranking_describe(const Ranking *ranking, int configuration, Notes *notes, Error *error);
// The contents of the file of that configuration's ensemble for `fold`, from 1, and the same as a policy.
int ranking_gather(const Ranking *ranking, int configuration, int fold, ArrayList *arrays, Error *error);
int ranking_policy(const Ranking *ranking, int configuration, int fold, Policy *policy, Error *error);

// A policy's file, a run's folder, or the winning ensemble of a sweep's latest fold, with policy_change applied.
// After a failure there is nothing to free.
int policy_open(Policy *policy, const char *path, const char *const *assignments, int count, Notes *notes,
                Error *error);
