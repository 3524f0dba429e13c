// sweep.json: the one experiment that a folder holds, and the trials that it held before.
#pragma once
#include "trainer/run/run.h"

enum { MANIFEST_VERSION = 2, MOST_SWEEP_RUNS = 1000000 };

// A point of the stored grid.
typedef struct {
    char *folder;        // within the sweep's; "" without a grid
    char *settings;      // as config.ini spells them; NULL where version 1 has no run that has begun
    const char *removed; // text with the lines of the keys that it was trained under, and that no longer exist
    JsonValue *grid;     // its keys and values
    DataHashes hashes;
    int64_t first_run, runs; // among the manifest's: [fold_count][seed_count]
} StoredPoint;

// {0} where the folder has none.
typedef struct {
    JsonValue *json;
    StoredPoint *points;
    int count, fold_count, seed_count;
    int64_t run_count;
} Manifest;

// The caller frees it, whatever the status.
int manifest_read(Manifest *manifest, const char *folder, Error *error);
void manifest_free(Manifest *manifest);
// NULL where there is none.
const StoredPoint *manifest_find(const Manifest *manifest, const char *point_folder);
const char *manifest_run_folder(const Manifest *manifest, int64_t run);
// They rise.
int64_t manifest_seed(const Manifest *manifest, int64_t index);
int stored_point_settings(const StoredPoint *point, Settings *settings, Error *error);
