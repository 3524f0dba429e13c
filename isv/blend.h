// How an observation enters a slot.
#pragma once
#include "isv/slots.h"
#include "kernels/maths/maths.h"

#define LEAST_WIENER_RATE 0.4

// Feeds the slot's Welford sums its nth target. The rate is high where the target jumps about, and lowest where it
// drifts.
RULE double wiener_rate(Slot *slot, double target, double n) {
    double mean = slot->target_mean + (target - slot->target_mean) / n;
    double diff = n > 1 ? target - slot->prev_target : 0;
    double diff_mean = slot->diff_mean + (diff - slot->diff_mean) / max_of(n - 1, 1);
    slot->target_m2 += (target - slot->target_mean) * (target - mean);
    slot->diff_m2 += (diff - slot->diff_mean) * (diff - diff_mean);
    slot->target_mean = mean;
    slot->diff_mean = diff_mean;
    slot->prev_target = target;
    double target_variance = slot->target_m2 / max_of(n - 1, 1), diff_variance = slot->diff_m2 / max_of(n - 2, 1);
    return clamp(diff_variance / (diff_variance + target_variance + 1e-8), LEAST_WIENER_RATE, 1);
}

// A pinned slot only notes the target, so that its trace shows where it would have gone.
RULE void isv_observe(Isv *isv, const IsvSettings *settings, int index, double target) {
    SlotInfo info = slot_info(index);
    Slot *slot = &isv->slot[index];
    slot->target = target;
    if (!settings->pinned[index]) {
        double n = (double)++slot->n, bounded = clamp(target, info.low, info.high);
        double alpha = info.rate == WIENER ? wiener_rate(slot, bounded, n) : info.rate;
        slot->alpha = n == 1 ? 1 : settings->warm_start ? max_of(alpha, 1 / n) : alpha;
        slot->value =
            n == 1 ? bounded : clamp(slot->value + slot->alpha * (bounded - slot->value), info.low, info.high);
    }
    if (index + 1 < ISV_COUNT && slot_info(index + 1).cadence == MIRRORED) {
        Slot *mirror = slot + 1;
        mirror->value = -2 * slot->value;
        mirror->target = -2 * target;
        mirror->alpha = slot->alpha;
        mirror->n = slot->n;
    }
}
