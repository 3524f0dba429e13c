// A sweep: every seed on every fold at every point of a grid of settings.
#pragma once
#include "trainer/sweep/experiment/manifest.h"

enum { MOST_AXES = 16, MOST_POINTS = 10000 };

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
    char name[64];
    int key, count;      // the key is -1 where a stored sweep has a grid over one that no longer exists
    SettingTEXT *values; // spelt as config.ini does
    int stride;          // points from one value to the next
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
int assign_key(Settings *settings, int key, const char *value, Error *error); // as --set does

// The runs of one point.
static inline int sweep_point_runs(const Sweep *sweep) { return sweep->fold_count * sweep->seed_count; }
const Point *sweep_point(const Sweep *sweep, int run);
int sweep_fold(const Sweep *sweep, int run);
int64_t sweep_seed(const Sweep *sweep, int run);
const char *sweep_value(const Sweep *sweep, int run, int axis);
void sweep_settings(const Sweep *sweep, int run, Settings *settings);
// Within the sweep's folder; empty without a grid.
int sweep_point_name(const Sweep *sweep, int point, char name[PATH_BYTES], Error *error);
// The run's folder: within the sweep's, and with that before it.
int sweep_name(const Sweep *sweep, int run, char name[PATH_BYTES], Error *error);
int sweep_path(const Sweep *sweep, int run, char path[PATH_BYTES], Error *error);
