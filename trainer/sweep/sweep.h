// A sweep: every seed on every fold at every point of a grid of settings.
#pragma once
#include "trainer/cli/commands/commands.h"
#include "trainer/run/run.h"

enum { MOST_AXES = 16, MOST_POINTS = 10000, MOST_SWEEP_RUNS = 1000000 };

// One --grid.
typedef struct {
    int key, count;
    char **values; // spelt as config.ini does
    int stride;    // points from one value to the next
} Axis;

typedef struct {
    Settings settings;
    int market, engine; // the first point that can share this one's Dataset, and the first that can share its graph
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

// From the command line alone. The caller frees the sweep, whatever the status.
int sweep_plan(Sweep *sweep, const Arguments *arguments, Error *error);
void sweep_free(Sweep *sweep);

// The runs of one point.
static inline int sweep_point_runs(const Sweep *sweep) { return sweep->fold_count * sweep->seed_count; }
const Point *sweep_point(const Sweep *sweep, int run);
int sweep_fold(const Sweep *sweep, int run);
int64_t sweep_seed(const Sweep *sweep, int run);
const char *sweep_value(const Sweep *sweep, int run, int axis);
void sweep_settings(const Sweep *sweep, int run, Settings *settings);
// The run's folder: within the sweep's, and whole.
int sweep_name(const Sweep *sweep, int run, char name[PATH_BYTES], Error *error);
int sweep_path(const Sweep *sweep, int run, char path[PATH_BYTES], Error *error);

// Refuses a folder whose sweep.json lists a run that this sweep lacks, since the report must count all that was tried.
int sweep_check_manifest(const Sweep *sweep, Error *error);
// Replaces sweep.json and, from what the runs' folders hold now, sweep.csv. Counts the runs of each RunStatus.
int sweep_write_files(const Sweep *sweep, int counts[RUN_STATUSES], Error *error);
