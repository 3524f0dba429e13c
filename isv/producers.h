// The producers: from what the envs and the learner did, to observations of the ISV's slots.
#pragma once
#include "isv/learner.h"
#include "kernels/maths/reduce.h"
#include "kernels/net/loss.h"

#define Z_99 2.3263479 // standard deviations to a normal's 99th percentile
#define Z_75 0.6744898

// Sums over one step's envs and batch.
typedef struct {
    int32_t chosen[ACTIONS];
    double reward, huber, entropy, correct, labelled, squares;
    InputSums inputs;
    Entries entries;
} StepSums;

// Sums over the envs at an epoch's end.
typedef struct {
    Moments winners, closed; // absolute scores of the epoch's trades: those with a profit; those with a loss too
    int64_t winners_held;    // bars
    int64_t wins, losses;    // the running episodes' Kelly tallies
    double sum_wins, sum_losses;
    Moments deepest; // drawdowns of the running episodes
} EpochSums;

RULE StepSums step_sums_merge(StepSums a, StepSums b) {
    for (int action = 0; action < ACTIONS; action++) a.chosen[action] += b.chosen[action];
    a.reward += b.reward;
    a.huber += b.huber;
    a.entropy += b.entropy;
    a.correct += b.correct;
    a.labelled += b.labelled;
    a.squares += b.squares;
    a.inputs = input_sums_merge(a.inputs, b.inputs);
    a.entries.flat += b.entries.flat;
    a.entries.entering += b.entries.entering;
    return a;
}

RULE EpochSums epoch_sums_merge(EpochSums a, EpochSums b) {
    a.winners = moments_merge(a.winners, b.winners);
    a.closed = moments_merge(a.closed, b.closed);
    a.deepest = moments_merge(a.deepest, b.deepest);
    a.winners_held += b.winners_held;
    a.wins += b.wins;
    a.losses += b.losses;
    a.sum_wins += b.sum_wins;
    a.sum_losses += b.sum_losses;
    return a;
}

// `trunk_outputs` is the count of the numbers in sums->squares.
RULE void produce_step(Isv *isv, const IsvSettings *settings, const StepSums *sums, int envs, double trunk_outputs) {
    isv_observe(isv, settings, ISV_HOLD_RATE, (double)sums->chosen[ACTION_HOLD] / envs);
    isv_observe(isv, settings, ISV_AUX_RMS, sqrt(sums->squares / trunk_outputs));
    if (sums->labelled > 0) isv_observe(isv, settings, ISV_AUX_ACCURACY, sums->correct / sums->labelled);
}

RULE void produce_cap(Isv *isv, const IsvSettings *settings, int slot, Moments scores) {
    if (scores.n > 0)
        isv_observe(isv, settings, slot, 1.5 * max_of(scores.mean + Z_99 * moments_deviation(scores), scores.max));
}

RULE void produce_kelly_priors(Isv *isv, const IsvSettings *settings, const EpochSums *sums) {
    if (sums->wins + sums->losses == 0) return;
    double envs = (double)sums->deepest.n;
    isv_observe(isv, settings, ISV_KELLY_WINS, (double)sums->wins / envs);
    isv_observe(isv, settings, ISV_KELLY_LOSSES, (double)sums->losses / envs);
    isv_observe(isv, settings, ISV_KELLY_SUM_WINS, sums->sum_wins / envs);
    isv_observe(isv, settings, ISV_KELLY_SUM_LOSSES, sums->sum_losses / envs);
}

RULE void produce_dd_floor(Isv *isv, const IsvSettings *settings, Moments deepest) {
    if (deepest.mean != 0)
        isv_observe(isv, settings, ISV_DD_FLOOR, 1.5 * (deepest.mean + Z_75 * moments_deviation(deepest)));
}

RULE void produce_hold_temperature(Isv *isv, const IsvSettings *settings) {
    if (isv->slot[ISV_HOLD_RATE].n == 0) return;
    double wanted = isv->slot[ISV_HOLD_RATE_TARGET].value;
    double overrun = (isv->slot[ISV_HOLD_RATE].value - wanted) / max_of(wanted, 0.01);
    isv_observe(isv, settings, ISV_HOLD_TEMPERATURE, 5 + 45 * clamp(overrun, 0, 1));
}

RULE void produce_aux_horizon(Isv *isv, const IsvSettings *settings, const EpochSums *sums) {
    if (sums->winners.n > 0)
        isv_observe(isv, settings, ISV_WIN_HOLD, (double)sums->winners_held / (double)sums->winners.n);
    if (isv->slot[ISV_WIN_HOLD].n > 0) isv_observe(isv, settings, ISV_AUX_HORIZON, isv->slot[ISV_WIN_HOLD].value);
}

RULE void produce_epoch(Isv *isv, const IsvSettings *settings, const EpochSums *sums) {
    produce_cap(isv, settings, ISV_REWARD_POS_CAP, sums->winners);
    produce_cap(isv, settings, ISV_HOLD_POS_CAP, sums->closed);
    produce_kelly_priors(isv, settings, sums);
    produce_dd_floor(isv, settings, sums->deepest);
    produce_hold_temperature(isv, settings);
    produce_aux_horizon(isv, settings, sums);
}
