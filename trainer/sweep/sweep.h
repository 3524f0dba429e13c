// A sweep: every seed on every fold at every point of a grid of settings.
#pragma once
#include "trainer/sweep/manifest.h"

#define ENSEMBLE_FOLDER "ensemble"

enum { MOST_AXES = 16, MOST_POINTS = 10000, MOST_SWEEP_RUNS = 1000000 };

// The texts are as the user types them, and must outlast the sweep.
typedef struct {
    const char *folder;
    const char *seeds;        // such as 1-16 or 1,5,9-12
    const char *shard;        // I/N, or NULL for all
    const char *const *grids; // each section.key=a,b
    int grid_count;
    bool force; // train afresh, whatever the folder holds
    Listener listener;
} SweepRequest;

// One --grid.
typedef struct {
    int key, count;
    char **values; // spelt as config.ini does
    int stride;    // points from one value to the next
} Axis;

typedef struct {
    Settings settings;
    int market, engine; // the first point that can share this one's Dataset, and the first that can share its graph
    DataHashes hashes;  // where this process has read its bars
} Point;

// Runs are numbered by point, then fold, then seed.
typedef struct {
    const char *folder;
    Axis axes[MOST_AXES];
    Point *points;
    int64_t *seeds;
    int axis_count, point_count, fold_count, seed_count, run_count;
    int shard, shard_count; // this process has the runs whose number leaves the remainder `shard`
} Sweep;

// Without `force`, a key that the settings do not name keeps the value of the sweep that the folder holds.
// The caller frees the sweep, whatever the status.
int sweep_plan(Sweep *sweep, const Settings *settings, const SweepRequest *request, Error *error);
void sweep_free(Sweep *sweep);

// The runs of one point.
static inline int sweep_point_runs(const Sweep *sweep) { return sweep->fold_count * sweep->seed_count; }
const Point *sweep_point(const Sweep *sweep, int run);
int sweep_fold(const Sweep *sweep, int run);
int64_t sweep_seed(const Sweep *sweep, int run);
const char *sweep_value(const Sweep *sweep, int run, int axis);
void sweep_settings(const Sweep *sweep, int run, Settings *settings);
// Within the sweep's folder; empty without a grid.
int sweep_point_name(const Sweep *sweep, int point, char name[PATH_BYTES], Error *error);
// The run's folder: within the sweep's, and whole.
int sweep_name(const Sweep *sweep, int run, char name[PATH_BYTES], Error *error);
int sweep_path(const Sweep *sweep, int run, char path[PATH_BYTES], Error *error);

// experiment.c

int sweep_inherit(Sweep *sweep, const Manifest *manifest, Error *error);
// Refuses a sweep that lacks a run of the manifest's, or has other settings or other bars for one.
int sweep_compare(const Sweep *sweep, const Manifest *manifest, Error *error);
// The same against the manifest that the folder holds now.
int sweep_check_past(const Sweep *sweep, Error *error);
// Adds the configurations and the earlier trials to an open manifest, which goes on from `previous` or else replaces
// it.
int sweep_json_experiment(const Sweep *sweep, const Manifest *previous, bool replacing, Json *json, Error *error);

// removal.c

// Refuses a folder that holds a single run, or a file of the user's that the sweep itself would replace.
int sweep_check_folder(const char *folder, const Settings *settings, Error *error);
// --force removes the shard's runs, and any of another experiment. The first call only refuses where one is in use.
int sweep_check_idle(const Sweep *sweep, Error *error);
int sweep_discard_runs(const Sweep *sweep, Error *error);
int sweep_remove_ensemble(const char *folder, Error *error);
// Removes the program's own files from a sweep's folder, and the folders that this leaves empty.
int sweep_remove(const char *folder, Error *error);

// files.c

// Keeps other shards from the sweep's own files, until system_unlock.
int sweep_lock(const Sweep *sweep, FileLock *lock, Error *error);
// Replaces sweep.json and, from what the runs' folders hold now, sweep.csv and ranking.json. Counts the runs of each
// RunStatus. With `replacing`, the old runs and their report go first.
int sweep_write_files(const Sweep *sweep, bool replacing, int counts[RUN_STATUSES], Error *error);
