// A sweep's folder: its own files, and what may be removed from it.
#pragma once
#include "trainer/sweep/experiment/plan.h"

#define ENSEMBLE_FOLDER "ensemble"

// removal.c

// Refuses a folder that holds a single run, or a file of the user's that the sweep itself would replace.
int sweep_check_folder(const char *folder, const Settings *settings, Error *error);
// Visits what --force removes: the shard's runs, and any of another experiment.
int sweep_each_replaced(const Sweep *sweep, int (*visit)(const char *folder, Error *error), Error *error);
int sweep_remove_ensemble(const char *folder, Error *error);
// Removes the program's own files from a sweep's folder, and the folders that this leaves empty.
int sweep_remove(const char *folder, Error *error);

// files.c

// Keeps other shards from the sweep's own files, until system_unlock.
int sweep_lock(const Sweep *sweep, FileLock *lock, Error *error);
// Replaces sweep.json and, from what the runs' folders hold now, sweep.csv and ranking.json. Counts the runs of each
// RunStatus. With `replacing`, the old runs and their report go first.
int sweep_write_files(const Sweep *sweep, bool replacing, int counts[RUN_STATUSES], Error *error);
