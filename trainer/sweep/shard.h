// A sweep as a library call. A shard is the part of a sweep that one process does, which may be all of it.
#pragma once
#include "trainer/sweep/sweep.h"

typedef struct Shard Shard;

// All that can refuse the sweep. It writes nothing, and after a failure there is nothing to free.
int shard_open(Shard **shard, const Settings *settings, const SweepRequest *request, Error *error);
// The first batch as a settings file, and then what would become of each of the shard's runs.
int shard_describe(Shard *shard, Text *text, Error *error);
// Trains what is missing. A run's numerical fault is no failure here. After a signal that the caller has caught, the
// runs are saved and the status is STATUS_SIGNAL plus its number.
int shard_train(Shard *shard, Error *error);
// After that, calls `finish` under the sweep's lock if every run is done, there are several seeds, and the folder has
// no ensemble yet. It is given the bars that all the runs share, or NULL where they do not. A refusal, as where the
// user has deleted checkpoints, is only a warning.
int shard_finish(const Shard *shard, int (*finish)(const char *folder, const Dataset *dataset, Error *error),
                 Error *error);
// How the sweep stands. It fails where one of the shard's runs has.
int shard_report(const Shard *shard, Text *text, Error *error);
void shard_close(Shard *shard);
