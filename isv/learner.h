// The learner's controllers: its rates, the penalty that makes each input earn its weights, and the charge for holding.
// docs/learner.md gives the reasons. Everything counts in steps, so a run that is given more epochs is the longer run.
#pragma once
#include "isv/blend.h"
#include "kernels/net/optimiser.h"

#define PENALTY_RAMP_STEPS 2000.0 // inputs that count only together need time to find each other
#define PENALTY_RELIEF 2.5F       // the largest input bears 1 / (1 + this) of the penalty
#define DOUBTED_THRESHOLD 2.0     // times the other inputs'
#define TARGET_SPANS 18.0         // the target network comes to average the last 1 / this of the steps so far
#define CLEAR_OF_JITTER 1.5

// Over the inputs.
typedef struct {
    float largest; // size among the market's inputs
    int32_t alive[FAMILIES];
} InputSums;

RULE InputSums input_sums_merge(InputSums a, InputSums b) {
    a.largest = b.largest > a.largest ? b.largest : a.largest;
    for (int family = 0; family < FAMILIES; family++) a.alive[family] += b.alive[family];
    return a;
}

// The size of Adam's step along a direction whose t is 1. Evidence is limited by the training bars, and also by the
// rows drawn in the 1 / (2 x rate) steps that a weight remembers, which is what counts with a small batch.
RULE double step_of_one_t(const Isv *isv, const LearnerSettings *learner) {
    return sqrt(learner->batch_share + 2 * isv->slot[ISV_LEARNING_RATE].value);
}

// An input's size is the root mean square of its weights in the encoder, after Adam's step and before they shrink. One
// that has earned none still jitters, at a size of rate / (2 x penalty), but no less than one of Adam's steps; it is
// alive where it stands well clear of that.
RULE InputSums weigh_input(const Isv *isv, const LearnerSettings *learner, int input, float size) {
    InputSums sums = {0, {0, 0, 0}};
    int family = learner->family[input];
    float penalty = (float)(isv->slot[ISV_INPUT_PENALTY].value * step_of_one_t(isv, learner)) * learner->asked[input];
    bool alive =
        !(penalty > 0) || size * clampf(penalty, 0, 1) > (float)(CLEAR_OF_JITTER * isv->slot[ISV_LEARNING_RATE].value);
    if (family < FAMILY_DOUBTED) sums.largest = size;
    for (int other = 0; other < FAMILIES; other++) sums.alive[other] = alive && other == family;
    return sums;
}

// Among many inputs of which few count, the best of the useless ones has a high t. Where many count, less is asked.
RULE double family_threshold(const LearnerSettings *learner, int family, int alive) {
    double all = learner->family_size[family];
    enum { USUAL_FAMILY = 56 };
    if (family == FAMILY_DOUBTED) return DOUBTED_THRESHOLD;
    if (all < 1) return 1;
    double one_of_all = 1 + exact_log(all), eased = (1 + exact_log(all / (double)most(alive, 1))) / one_of_all;
    return sqrt(sqrt(sqrt(one_of_all / (1 + exact_log(USUAL_FAMILY)) * eased * eased * eased)));
}

// The envs that were flat, and those of them whose best action was to enter.
typedef struct {
    int32_t flat, entering;
} Entries;

// After `step` steps, for the next one.
RULE void produce_learner(Isv *isv, const IsvSettings *settings, int64_t step, const InputSums *sums, Entries entries) {
    const LearnerSettings *learner = &settings->learner;
    double t = (double)step, rate = learner->learning_rate, tau = learner->tau;
    if (learner->settle_steps > 0) {
        double share = min_of(learner->settle_steps / t, 1);
        rate *= max_of(share * share * share * share, learner->least_rate);
        tau = min_of(tau, TARGET_SPANS / t);
    }
    isv_observe(isv, settings, ISV_LEARNING_RATE, rate);
    isv_observe(isv, settings, ISV_TARGET_RATE, tau);
    isv_observe(isv, settings, ISV_INPUT_PENALTY, learner->threshold * min_of(t / PENALTY_RAMP_STEPS, 1));
    isv_observe(isv, settings, ISV_INPUTS_ALIVE, sums->alive[FAMILY_BUILTIN] + sums->alive[FAMILY_USER]);
    if (entries.flat > 0) isv_observe(isv, settings, ISV_ENTRY_RATE, (double)entries.entering / entries.flat);
    isv_observe(isv, settings, ISV_HOLDING_CHARGE, learner->holding_charge);
}

// A group lasso in Adam's units, which eases for the larger inputs. A size of 0 has not been measured yet.
RULE float input_keep(const Isv *isv, const LearnerSettings *learner, const InputSums *sums, int input, float size) {
    int family = learner->family[input];
    if (family == FAMILY_EXEMPT || size == 0) return 1;
    double usual =
        isv->slot[ISV_LEARNING_RATE].value * isv->slot[ISV_INPUT_PENALTY].value * step_of_one_t(isv, learner);
    float relief = sums->largest > 0 ? PENALTY_RELIEF / sums->largest : 0;
    // By how much a step draws the input's size toward zero.
    float pull = (float)(usual * family_threshold(learner, family, sums->alive[family])) * learner->asked[input] /
                 (1 + relief * size);
    return !(pull > 0) ? 1 : pull < size ? 1 - pull / size : 0;
}

// For the first step, before any controller has run.
RULE Orders first_orders(const IsvSettings *settings) {
    Orders orders;
    bool rate_pinned = settings->pinned[ISV_LEARNING_RATE], tau_pinned = settings->pinned[ISV_TARGET_RATE];
    orders.rate = (float)(rate_pinned ? settings->pin[ISV_LEARNING_RATE] : settings->learner.learning_rate);
    orders.tau = (float)(tau_pinned ? settings->pin[ISV_TARGET_RATE] : settings->learner.tau);
    orders.padding[0] = orders.padding[1] = 0;
    for (int input = 0; input < MOST_INPUTS; input++) orders.keep[input] = 1;
    return orders;
}
