// sweep.json: the one experiment that a folder holds, and the trials that it held before.
#pragma once
#include "trainer/run/run.h"

enum { MANIFEST_VERSION = 2 };

// A point of the stored grid.
typedef struct {
    char *folder;   // within the sweep's; "" without a grid
    char *settings; // as config.ini spells them; NULL where version 1 has no run that has begun
    DataHashes hashes;
    int64_t first_run, runs; // among the manifest's
} StoredPoint;

// {0} where the folder has none.
typedef struct {
    JsonValue *json;
    StoredPoint *points;
    int count;
} Manifest;

// The caller frees it, whatever the status.
int manifest_read(Manifest *manifest, const char *folder, Error *error);
void manifest_free(Manifest *manifest);
// NULL where there is none.
const StoredPoint *manifest_find(const Manifest *manifest, const char *point_folder);
const char *manifest_run_folder(const Manifest *manifest, int64_t run);
int stored_point_settings(const StoredPoint *point, Settings *settings, Error *error);
