// What a shard knows of its runs, which it finds out before it trains any.
#pragma once
#include "trainer/run/batch.h"
#include "trainer/run/reread.h"
#include "trainer/sweep/sweep.h"

typedef struct {
    bool pending;
    bool only_tested; // by reread_only_tests
    StoredProgress stored;
    int precision; // as the run's checkpoint may have settled it
} SweepJob;

// The seeds of one point's fold share its study, which is kept from the check until they are trained.
enum { KEPT_FOLDS = 64 };
typedef struct {
    int run; // one of those seeds
    Fold fold;
    int status;
    Error error;
} StudiedFold;

typedef struct Shard {
    SweepRequest request;
    Sweep sweep;
    SweepJob *jobs; // [run_count]; those of other shards are never pending
    Dataset dataset;
    int market; // the point whose bars `dataset` holds, or -1
    StudiedFold folds[KEPT_FOLDS];
    int fold_count;
    bool told_of_ledgers; // that the seeds write none
    Timings timings;
    int counts[RUN_STATUSES];
} Shard;

#define EACH_OWN_RUN(run, sweep) for (int run = (sweep)->shard; run < (sweep)->run_count; run += (sweep)->shard_count)

int shard_check(Shard *shard, Error *error);

void job_settings(const Shard *shard, int run, Settings *settings);
// Brings that run's bars into memory in the place of any others; -1 for none.
int shard_load_market(Shard *shard, int run, Listener listener, Error *error);
// The fold of a pending run of the market in memory, though perhaps with another seed. It lasts until the next call.
int shard_study(Shard *shard, int run, const Fold **fold, Error *error);
// How many runs like this one a batch may have; refuses where not even one fits.
int shard_capacity(const Shard *shard, int run, const Fold *fold, Placement *placement, int *capacity, Error *error);
