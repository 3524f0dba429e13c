// AdamW with a norm clip, and the Polyak step.
#pragma once
#include "kernels/maths/maths.h"
#include "kernels/net/shape.h"

#define ADAM_EPSILON 1e-8F

typedef struct {
    float weight_decay, grad_clip;
} OptimiserSettings;

// What the controllers tell one step's update. They run beside the update of the step before, so there are two of
// these, for even and for odd steps.
typedef struct {
    float rate, tau;
    float padding[2];
    float keep[MOST_INPUTS]; // the encoder's weights from each input are multiplied by this after AdamW's step
} Orders;
enum { ORDERS_FLOATS = sizeof(Orders) / sizeof(float) };

// What one step's update needs beyond the settings. Backward passes leave sums over rows, which `mean` divides.
typedef struct {
    float first, second; // 1 / (1 - beta^step), for each moment
    float mean[2];       // by group: 1 / the rows that count
    float scale[2];      // by group: `mean` times the clip
    float rate, tau;     // from the step's orders
    int32_t parity;      // of the step
    int32_t padding[3];
} Schedule;

// `powers` holds both betas to the power of the steps so far.
RULE void schedule_next(Schedule *schedule, double powers[2], int batch, float labelled) {
    powers[0] *= 0.9;
    powers[1] *= 0.999;
    schedule->first = (float)(1 / (1 - powers[0]));
    schedule->second = (float)(1 / (1 - powers[1]));
    schedule->mean[0] = 1.0F / (float)batch;
    schedule->mean[1] = 1.0F / (labelled < 1 ? 1 : labelled);
}

RULE float clip_factor(OptimiserSettings settings, float norm) {
    return clampf(settings.grad_clip / (norm + 1e-6F), 0, 1);
}

// a / (the root of b + Adam's epsilon). With `straight` a GPU takes IEEE's steps without their branches for extreme
// operands, so that a thread's quotients overlap. The bits are the same unless b passes 2^120, or `a` or the quotient
// is under 2^-100 and so moves no weight.
RULE float over_root(float a, float b, bool straight) {
#ifdef __CUDA_ARCH__
    if (straight) {
        float inverse;
        b = 256 * fmaxf(b, 0x1p-104F); // a smaller root is lost beside epsilon, and no remainder may underflow
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
        float root = b * inverse;
        float divisor = fmaf(fmaf(fmaf(-root, root, b), 0.5F * inverse, root), 1.0F / 16, ADAM_EPSILON);
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(divisor));
        inverse = fmaf(inverse, fmaf(-divisor, inverse, 1), inverse);
        return fmaf(fmaf(-divisor, a * inverse, a), inverse, a * inverse);
    }
#endif
    (void)straight;
    return a / (sqrtf(b) + ADAM_EPSILON);
}

// Returns the new weight. `gradient` is already scaled.
RULE float adamw(OptimiserSettings settings, Schedule schedule, float weight, float gradient, bool decays, float *m,
                 float *v, bool straight) {
    *m = 0.9F * *m + 0.1F * gradient;
    *v = 0.999F * *v + 0.001F * (gradient * gradient);
    float step = over_root(*m * schedule.first, *v * schedule.second, straight);
    return weight - schedule.rate * (step + (decays ? settings.weight_decay : 0.0F) * weight);
}

RULE float polyak(Schedule schedule, float target, float weight) { return target + schedule.tau * (weight - target); }
