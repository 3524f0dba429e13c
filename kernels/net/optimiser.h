// AdamW with a norm clip, and the Polyak step.
#pragma once
#include "kernels/maths/maths.h"

typedef struct {
    float learning_rate, weight_decay, grad_clip, tau;
} OptimiserSettings;

// What one step's update needs beyond the settings. Backward passes leave sums over rows, which `mean` divides.
typedef struct {
    float first, second; // 1 / (1 - beta^step), for each moment
    float mean[2];       // by group: 1 / the rows that count
    float scale[2];      // by group: `mean` times the clip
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

// Returns the new weight. `gradient` is already scaled.
RULE float adamw(OptimiserSettings settings, Schedule schedule, float weight, float gradient, bool decays, float *m,
                 float *v) {
    *m = 0.9F * *m + 0.1F * gradient;
    *v = 0.999F * *v + 0.001F * (gradient * gradient);
    float step = *m * schedule.first / (sqrtf(*v * schedule.second) + 1e-8F);
    return weight - settings.learning_rate * (step + (decays ? settings.weight_decay : 0.0F) * weight);
}

RULE float polyak(OptimiserSettings settings, float target, float weight) {
    return target + settings.tau * (weight - target);
}
