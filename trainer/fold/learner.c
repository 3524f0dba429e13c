// What the learner is told of its training range, so that no setting of its own depends on a market's units.
#include "trainer/fold/fold.h"

#include <float.h>

#define LEAST_IDLE_CHARGE 0.014 // typical moves: enough to outweigh the noise in the value of staying
#define IDLE_CHANCES 2.5        // the idle charge is also above any edge that chance is likely to show
#define FEWEST_CANDIDATES 8     // even a lone input needs a t of 2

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

// An input is proved where its own t passes what the best of so many useless ones would reach. Less is asked of it, and
// always less than a whole step of Adam's, which nothing could outgrow. Returns whether any is proved.
static bool ask_of_inputs(const Evidence *evidence, int inputs, LearnerSettings *learner) {
    double proof = sqrt(2 * exact_log((double)most(inputs, FEWEST_CANDIDATES)));
    bool any = false;
    for (int input = 0; input < MOST_INPUTS; input++) {
        double asked = evidence->input_crowding[input], steps = learner->threshold * sqrt(learner->batch_share) * asked;
        bool proved = fabs(evidence->input_t[input]) > proof;
        learner->asked[input] = (float)(proved ? asked / (1.2 + steps) : asked);
        any |= proved;
    }
    return any;
}

// Discounting makes the fee of leaving look smaller the longer it is put off, and the charge undoes that. It also takes
// `chance`, the size of the edge that chance alone shows in so many bars. The larger that is beside the fee, the more
// often an agent with no edge sees a reason to enter. A proved input lifts most of that suspicion.
static void fit_charges(const Settings *settings, double fee, double chance, bool proved, LearnerSettings *learner) {
    double given = settings->reward.holding_charge, suspect = proved ? 0 : chance;
    learner->holding_charge = isnan(given) ? (1 - settings->train.gamma) * fee + (chance + suspect) / 2 : given;
    learner->idle_charge = isnan(given) ? max_of(LEAST_IDLE_CHARGE, IDLE_CHANCES * suspect) : given;
    learner->idle_entry_rate = clamp(0.3 * suspect / max_of(fee, DBL_MIN), 0.02, 0.12);
}

int fold_tune_learner(const Settings *settings, const Dataset *dataset, Stretch stretch, Fold *fold, Error *error) {
    RunSpec *spec = &fold->spec;
    LearnerSettings *learner = &spec->isv.learner;
    Evidence evidence;
    TRY(study_evidence(stretch, &spec->scaling, dataset->times + fold->train.begin, range_length(fold->train),
                       &evidence, error));
    spec->crowding = evidence.crowding;
    sort_inputs(&dataset->market, learner);
    learner->batch_share = (double)settings->train.batch / (double)spec->choices;
    bool proved = ask_of_inputs(&evidence, dataset->market.builtin + dataset->market.user, learner);
    double chance = 0.9 * evidence.drift_crowding / sqrt((double)spec->choices);
    fit_charges(settings, fold_typical_fee(fold, &dataset->market), chance, proved, learner);

    // All of a drift that could be chance is left out, and ever less of one that could not.
    double doubt = settings->reward.drift_t * settings->reward.drift_t, t_squared = evidence.drift_t * evidence.drift_t;
    double chance_drift = doubt > 0 ? evidence.drift * doubt / max_of(t_squared, doubt) : 0;
    for (int i = 0; i < spec->member_count; i++) fold->members[i].rules.chance_drift = chance_drift;
    return STATUS_OK;
}
