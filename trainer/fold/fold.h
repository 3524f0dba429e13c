// One fold of a dataset: its ranges, what its training range says, and the RunSpec that the engine trains by.
#pragma once
#include "env/study/study.h"
#include "trainer/fold/dataset.h"
#include "trainer/fold/ladder.h"

typedef struct {
    Range train, validation, test; // in steps; the test is empty where validation_end is 100%
    Range all_tests;               // of all the folds together
    RunSpec spec;
    Member *members; // the spec's
    bool cost_stated;
    bool sure; // it trades untested: given weights do, and the DQN where its training range proves an input
    int leak_count;
    Leak leaks[MOST_USER_FEATURES]; // those that data.cleared_features names included
    Notes warnings;
} Fold;

// The dates of a fold's ranges, as a run stored them. A reader that drops rows moves every cut that is a share of the
// bars, and a network must never be validated or tested on what it was trained on.
typedef struct {
    bool known;
    Period train, validation, test;
    int64_t interval; // of the bars, in seconds; 0 where it is not known
} FoldTimes;
// A fold that has not begun joins the tests of its neighbours that have.
typedef struct {
    FoldTimes previous, own, next;
} KeptTimes;

// Fold fold.index of fold.count. Refuses a fold that cannot be trained or traded, with the setting to change. After a
// failure there is nothing to free.
int fold_prepare(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error);
// The same, with those ranges that earlier runs have settled.
int fold_prepare_kept(const Settings *settings, const Dataset *dataset, const KeptTimes *kept, Fold *fold,
                      Error *error);
// The same fold for another seed, without the work.
int fold_copy(const Fold *from, int64_t seed, Fold *to, Error *error);
void fold_free(Fold *fold);

// Whether data.cleared_features names that column of data.features.
bool leak_is_cleared(const Settings *settings, int column);
// The mean fee of one side over the members' training ranges, in typical moves.
double fold_typical_fee(const Fold *fold, const Market *market);
// Fills in what the learner needs to know of the training range, of which `stretch` has each member's part.
int fold_tune_learner(const Settings *settings, const Dataset *dataset, Stretch stretch, Fold *fold, Error *error);
