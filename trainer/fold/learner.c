// What the learner is told of its training range, so that no setting of its own depends on a market's units.
#include "trainer/fold/fold.h"

#define IDLE_CHARGE 0.014 // typical moves: enough to outweigh the noise in the value of staying

double fold_typical_fee(const Fold *fold, const Market *market) {
    double sum = 0, count = 0;
    for (const Member *member = fold->members; member < fold->members + fold->spec.member_count; member++)
        for (const Quote *quote = market->quotes + member->train.begin; quote < market->quotes + member->train.end;
             quote++) {
            sum += min_of(quote_fee(&member->rules, quote, quote->close) /
                              (member->rules.multiplier * quote->close * quote->sigma),
                          4);
            count++;
        }
    return sum / count;
}

static void sort_inputs(const Market *market, LearnerSettings *learner) {
    int account = market->builtin + market->user;
    for (int input = 0; input < MOST_INPUTS; input++) {
        bool exempt =
            input == account + ACCOUNT_LONG || input == account + ACCOUNT_SHORT || input >= account + ACCOUNT_FEATURES;
        Family family = exempt                     ? FAMILY_EXEMPT
                        : input >= account         ? FAMILY_ACCOUNT
                        : input >= market->builtin ? FAMILY_USER
                                                   : FAMILY_BUILTIN;
        learner->family[input] = (uint8_t)family;
        if (!exempt) learner->family_size[family]++;
    }
}

// Discounting makes the fee of leaving look smaller the longer it is put off, and the first term undoes that. The
// second is the size of the edge that chance alone shows in so many bars.
static double fitting_charge(const Settings *settings, const Dataset *dataset, const Fold *fold,
                             const Evidence *evidence) {
    double chance = 0.9 * evidence->drift_crowding / sqrt((double)fold->spec.choices);
    return (1 - settings->train.gamma) * fold_typical_fee(fold, &dataset->market) + chance;
}

int fold_tune_learner(const Settings *settings, const Dataset *dataset, Stretch stretch, Fold *fold, Error *error) {
    RunSpec *spec = &fold->spec;
    LearnerSettings *learner = &spec->isv.learner;
    Evidence evidence;
    TRY(study_evidence(stretch, &spec->scaling, dataset->times + fold->train.begin, range_length(fold->train),
                       &evidence, error));
    spec->crowding = evidence.crowding;
    memcpy(learner->crowding, evidence.input_crowding, sizeof learner->crowding);
    sort_inputs(&dataset->market, learner);
    learner->batch_share = (double)settings->train.batch / (double)spec->choices;
    double given = settings->reward.holding_charge;
    learner->holding_charge = isnan(given) ? fitting_charge(settings, dataset, fold, &evidence) : given;
    learner->idle_charge = isnan(given) ? IDLE_CHARGE : given;

    // All of a drift that could be chance is left out, and ever less of one that could not.
    double doubt = settings->reward.drift_t * settings->reward.drift_t, t_squared = evidence.drift_t * evidence.drift_t;
    double chance_drift = doubt > 0 ? evidence.drift * doubt / max_of(t_squared, doubt) : 0;
    for (int i = 0; i < spec->member_count; i++) fold->members[i].rules.chance_drift = chance_drift;
    return STATUS_OK;
}
