// A trained policy: all that it takes to trade without the run. best.h5 holds
//   weights/..., isv/...   the best epoch's target network and ISV; last.h5 has them under best/
//   policy/...             the settings as text, the feature scaling, and what it was trained and chosen on
// An ensemble's file has the networks of its other seeds under weights/2/, weights/3/ and so on.
#pragma once
#include "kernels/fp32/actor.h"
#include "trainer/fold/fold.h"

// The reasons for a forced flat: the account's, then fold.min_t.
enum { FLAT_BY_MIN_T = FORCED_REASONS, FLAT_REASONS };
// As summaries, trades.csv and act spell it; "signal" for FORCED_NOT.
const char *flat_reason_name(int reason);

enum { MOST_SEEDS = 256 }; // of an ensemble

// One network: a seed's, or one rung's of a seed's ladder. Without networks it is the lasso, or a reading of the
// signal.
typedef struct {
    Actor *actor;
    int64_t seed;
    double weight; // in the value of holding
} Voter;

// A forecast may be of returns, which are worth less the more an instrument moves, or it may be a score.
enum { READ_AS_RETURN, READ_AS_SCORE, READINGS };

// The simple rules that are traded beside a policy, chosen on its training and validation ranges. {0} is none.
typedef struct {
    double span;                         // momentum takes the side of the return over this many bars
    double band;                         // linear takes a side when its forecast passes this
    double offset, weights[MOST_INPUTS]; // that forecast, from the market's inputs
    double variance; // where the policy sizes by value, so does linear, by this; 0 where it stays out
} Baselines;

// The voters share one account, and so one observation. A run's policy has one seed.
typedef struct {
    Settings settings;
    Rules rules; // of those settings
    bool flat;   // fold.min_t keeps it out of the market
    Voter *voters;
    int voter_count, seed_count; // each seed has equally many voters, side by side
    Calibration calibration;     // of the value of holding
    int signal;                  // settings_signal
    Isv isv;
    uint64_t weights_hash; // tells one policy from another, in any version of the file
    uint64_t hash;         // of the weights and of the slots that version 1 had
    Scaling scaling;
    Terms terms;          // market.instruments, as it was in training unless the setting has been changed
    DateOrder date_order; // that training found, where its dates could be read two ways
    int leak_count;
    Leak leaks[MOST_USER_FEATURES]; // that training suspected; -1 of them where it did not look
    int64_t interval;               // seconds from one training bar to the next
    uint64_t data_hash;
    Period train, validation, test;
    int64_t first_decision; // the time of the bar before the test range
    int64_t epoch;
    double validation_t;
    int64_t sure; // as its fold was
    Baselines baselines;
} Policy;

// All of a policy that is known before training, with a cold ISV. There is nothing to free.
void policy_outline(Policy *policy, const Settings *settings, const Dataset *dataset, const Fold *fold);
// Appends policy/... to what engine_export gave, so that last.h5 can be traded too. `record` is the latest epoch's, or
// NULL before the first has ended.
int policy_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const EpochRecord *record,
                    const Baselines *baselines, ArrayList *state, Error *error);
// Puts the policy's weighing of its voters, and what followed from it, in the place of that among the arrays.
void policy_restate(const Policy *policy, ArrayList *arrays);
// Appends the contents of best.h5 to `best`, from a state that policy_describe has added to.
int policy_export(const ArrayList *state, ArrayList *best, Error *error);

// From the arrays of either file. The policy keeps no pointer into them. After a failure there is nothing to free.
int policy_import(Policy *policy, const ArrayList *arrays, Error *error);
// From best.h5, last.h5 or a run's folder.
int policy_load(Policy *policy, const char *path, Error *error);
void policy_free(Policy *policy);
// The contents of best.h5, into an empty list, from any of those three. After a failure there is nothing to free.
int policy_read_arrays(const char *path, ArrayList *best, Error *error);
// "weights" for the first voter, then "weights/2" and so on. Returns `group`.
const char *policy_voter_group(int voter, char group[32]);

// The array policy/settings alone.
int policy_export_settings(const Settings *settings, ArrayList *arrays, Error *error);
int policy_import_settings(Settings *settings, const ArrayList *arrays, Error *error);

// By fold.min_t.
bool policy_stays_out(const Settings *settings, bool sure, double validation_t);
// Brings `rules` and `flat` into line with the settings.
void policy_follow_settings(Policy *policy);
// Applies "section.key=value" assignments, and refuses those that could only matter to training. The user's features
// keep the order of training, in whatever order they are named. Adds to `notes` what may surprise.
int policy_change(Policy *policy, const char *const *assignments, int count, Notes *notes, Error *error);

// The value of a flag such as --from. One without an offset is read in data.timezone.
int policy_read_time(const Policy *policy, const char *flag, const char *text, int64_t *time, Error *error);
// Adds a note where bars `interval` seconds apart are not of the length that it was trained on.
void policy_check_interval(const Policy *policy, int64_t interval, Notes *notes);

// Threads may share a policy in all that follows. `values` is [voter_count][ACTIONS].

// `rules` are the instrument's agent_rules.

// What the voters see at the close of `bar`: observation_columns numbers.
void policy_observe(const Policy *policy, const Rules *rules, const Market *market, int64_t bar, const Account *account,
                    float *observation);
// What they make of it.
void policy_values(const Policy *policy, const Rules *rules, const Market *market, int64_t bar, const Account *account,
                   float *values);
// What they decide together: the action of the highest mean value.
int policy_action(const Policy *policy, const Rules *rules, const float *values);
// Decides at the closes of `bars`, one instrument's, and trades `account` through each next bar as account_carry_on
// does. actions[bar] becomes the action that was chosen, or ACTION_FLAT where there was no choice.
int policy_decide(const Policy *policy, const Rules *rules, const Market *market, Range bars, int threads,
                  Account *account, int8_t *actions, Error *error);
void policy_mean_values(const Policy *policy, const float *values, float mean[ACTIONS]);
// The share of the voters that would, each by itself, take the side that `action` leads to.
double policy_agreement(const Policy *policy, const Rules *rules, const float *values, int side, int action);

// The linear baseline's.
double forecast_at(const Baselines *model, const Market *market, const Scaling *scaling, int64_t bar);
// The value of holding, or the given weight, at each of those bars that is holdable, into values[bar]. `seen` is the
// dataset's market, or one with other inputs.
void policy_value_bars(const Policy *policy, const Market *market, Range bars, float *values);
// Of one bar, for a policy without networks.
double policy_direct_value(const Policy *policy, const Market *market, int64_t bar);
// policy_value_bars for all instruments.
int policy_value_steps(const Policy *policy, const Dataset *dataset, const Market *seen, Range steps, int threads,
                       float *values, Error *error);

// short, flat, long or hold.
const char *action_name(int action);
