// A trained policy: all that it takes to trade without the run. best.h5 holds
//   weights/..., isv/...   the best epoch's target network and ISV; last.h5 has them under best/
//   policy/...             the settings as text, the feature scaling, and what it was trained and chosen on
#pragma once
#include "kernels/fp32/actor.h"
#include "trainer/fold/fold.h"

// The times of a range's first and last bars. `last` is before `first` where the range is empty.
typedef struct {
    int64_t first, last;
} Period;

Period period_of(const Market *market, Range range);

typedef struct {
    Settings settings;
    Rules rules; // of those settings
    bool flat;   // fold.min_t keeps it out of the market
    Actor *actor;
    Isv isv;
    uint64_t hash; // of the weights and the ISV
    Scaling scaling;
    int64_t interval; // seconds from one training bar to the next
    uint64_t data_hash;
    Period train, validation, test;
    int64_t first_decision; // the time of the bar before the test range
    int64_t epoch;
    double validation_t;
} Policy;

// Appends policy/... to what engine_export gave, so that last.h5 can be traded too. `record` is the latest epoch's, or
// NULL before the first has ended.
int policy_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const EpochRecord *record,
                    ArrayList *state, Error *error);
// Appends the contents of best.h5 to `best`, from a state that policy_describe has added to.
int policy_export(const ArrayList *state, ArrayList *best, Error *error);

// From the arrays of either file. The policy keeps no pointer into them. After a failure there is nothing to free.
int policy_import(Policy *policy, const ArrayList *arrays, Error *error);
// From best.h5, last.h5 or a run's folder.
int policy_load(Policy *policy, const char *path, Error *error);
void policy_free(Policy *policy);

// The array policy/settings alone.
int policy_export_settings(const Settings *settings, ArrayList *arrays, Error *error);
int policy_import_settings(Settings *settings, const ArrayList *arrays, Error *error);

// Applies "section.key=value" assignments, and refuses those that could only matter to training.
int policy_assign(Policy *policy, const char *const *assignments, int count, Error *error);

// The value of a flag such as --from. One without an offset is read in data.timezone.
int policy_read_time(const Policy *policy, const char *flag, const char *text, int64_t *time, Error *error);
// Says on standard error where bars `interval` seconds apart are not of the length that it was trained on.
void policy_warn_of_interval(const Policy *policy, int64_t interval);

// The greedy action at the close of `bar`. Threads may share a policy.
int policy_choose(const Policy *policy, const Market *market, int64_t bar, const Account *account);
// short, flat, long or hold.
const char *action_name(int action);
