// What the learner is told of its training range, so that no setting of its own depends on a market's units.
#include "trainer/fold/fold.h"

#define SURE_PROOF 1.5      // among 64 useless inputs, one passes this about once in a thousand
#define FEWEST_CANDIDATES 8 // even a lone input needs a t of 2

double fold_typical_fee(const Fold *fold, const Market *market) {
    double sum = 0, count = 0;
    for (const Member *member = fold->members; member < fold->members + fold->spec.member_count; member++)
        for (const Quote *quote = market->quotes + member->train.begin; quote < market->quotes + member->train.end;
             quote++) {
            if (!is_holdable(quote)) continue;
            sum += min_of(quote_fee(&member->rules, quote, quote->close) /
                              (member->rules.multiplier * quote->close * quote->sigma),
                          4);
            count++;
        }
    return sum / count;
}

// What the best of so many useless inputs would reach.
static double chance_t(int inputs) { return sqrt(2 * exact_log((double)most(inputs, FEWEST_CANDIDATES))); }

// Memory multiplies the inputs by four, and most of it only repeats its column. Taken on equal terms, it would raise
// what is asked of every column, and blur the ones that count.
static bool is_idle_memory(const Market *market, const Evidence *evidence, int input) {
    bool harmonic = input >= BUILTIN_FEATURES && input < market->builtin;
    if (!harmonic && input < market->builtin + market->columns) return false;
    return fabs((harmonic ? evidence->input_t : evidence->added_t)[input]) < chance_t(market->builtin + market->user);
}

static void sort_inputs(const Market *market, const Evidence *evidence, LearnerSettings *learner) {
    int account = market->builtin + market->user;
    for (int input = 0; input < MOST_INPUTS; input++) {
        bool exempt =
            input == account + ACCOUNT_LONG || input == account + ACCOUNT_SHORT || input >= account + ACCOUNT_FEATURES;
        Family family = exempt                                                        ? FAMILY_EXEMPT
                        : input >= account || is_idle_memory(market, evidence, input) ? FAMILY_DOUBTED
                        : input >= market->builtin                                    ? FAMILY_USER
                                                                                      : FAMILY_BUILTIN;
        learner->family[input] = (uint8_t)family;
        if (!exempt) learner->family_size[family]++;
    }
}

// An input is proved where its own t passes chance_t. Less is asked of it, and always less than a whole step of Adam's,
// which nothing could outgrow. Returns the highest t over that bar.
static double ask_of_inputs(const Evidence *evidence, LearnerSettings *learner) {
    double bar = chance_t(learner->family_size[FAMILY_BUILTIN] + learner->family_size[FAMILY_USER]), best = 0;
    for (int input = 0; input < MOST_INPUTS; input++) {
        double asked = evidence->input_crowding[input], steps = learner->threshold * sqrt(learner->batch_share) * asked;
        double proof = learner->family[input] < FAMILY_DOUBTED ? fabs(evidence->input_t[input]) / bar : 0;
        learner->asked[input] = (float)(proof > 1 ? asked / (1.2 + steps) : asked);
        best = max_of(best, proof);
    }
    return best;
}

// The ladder asks the same of every input.
static void level_inputs(const Market *market, LearnerSettings *learner) {
    for (int input = 0; input < MOST_INPUTS; input++) {
        learner->asked[input] = 1;
        learner->family[input] = input >= observation_columns(market) ? FAMILY_EXEMPT
                                 : input >= market->builtin           ? FAMILY_USER
                                                                      : FAMILY_BUILTIN;
    }
}

// Discounting makes the fee of leaving look smaller the longer it is put off, and the charge undoes that. It also takes
// `chance`, the size of the edge that chance alone shows in so many bars, or half of it where an edge is believed. One
// that is barely proved is believed only where it would be large enough to pay its fees. Returns whether it is.
static bool fit_charge(const Settings *settings, double fee, double chance, double proof, LearnerSettings *learner) {
    bool believed = proof > SURE_PROOF || (proof > 1 && chance > fee / 10);
    double given = settings->reward.holding_charge;
    double usual = (1 - settings->train.gamma) * fee + (believed ? chance / 2 : chance);
    learner->holding_charge = isnan(given) ? usual : given;
    return believed;
}

int fold_tune_learner(const Settings *settings, const Dataset *dataset, Stretch stretch, Fold *fold, Error *error) {
    RunSpec *spec = &fold->spec;
    LearnerSettings *learner = &spec->isv.learner;
    Evidence evidence;
    TRY(study_evidence(stretch, &spec->scaling, dataset->times + fold->train.begin, range_length(fold->train),
                       &evidence, error));
    spec->crowding = evidence.crowding;
    learner->batch_share = (double)settings->train.batch / (double)spec->choices;
    if (settings_have_ladder(settings)) { // which needs no charge
        level_inputs(&dataset->market, learner);
    } else {
        sort_inputs(&dataset->market, &evidence, learner);
        double proof = ask_of_inputs(&evidence, learner);
        double chance = 0.9 * evidence.drift_crowding / sqrt((double)spec->choices);
        fold->sure = fit_charge(settings, fold_typical_fee(fold, &dataset->market), chance, proof, learner);
    }

    // All of a drift that could be chance is left out, and ever less of one that could not.
    double doubt = settings->reward.drift_t * settings->reward.drift_t, t_squared = evidence.drift_t * evidence.drift_t;
    double chance_drift = doubt > 0 && !spec->hedged ? evidence.drift * doubt / max_of(t_squared, doubt) : 0;
    for (int i = 0; i < spec->member_count; i++) fold->members[i].rules.chance_drift = chance_drift;
    return STATUS_OK;
}
