// A sticky note of where and when a value first stopped being finite. Each has one writer.
#pragma once
#include "kernels/maths/maths.h"

// FAULT_SLOT + s names slot s of the ISV.
enum {
    FAULT_NONE,
    FAULT_Q_LOSS,
    FAULT_AUX_LOSS,
    FAULT_Q_GRADIENT,
    FAULT_AUX_GRADIENT,
    FAULT_VALIDATION,
    FAULT_STATE,
    FAULT_SLOT
};

typedef struct {
    int64_t place, step;
} Fault;

RULE void watch(Fault *fault, double value, int place, int64_t step) {
    if (!is_finite(value) && !fault->place) {
        fault->place = place;
        fault->step = step;
    }
}

RULE Fault earlier_fault(Fault a, Fault b) { return a.place && (!b.place || a.step <= b.step) ? a : b; }

// Of a run's three: the producers', which also watches the losses, and one for each group's gradient.
RULE Fault first_fault(const Fault *producers, const Fault *gradients) {
    return earlier_fault(*producers, earlier_fault(gradients[0], gradients[1]));
}
