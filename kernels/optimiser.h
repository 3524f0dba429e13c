// AdamW with a norm clip, and the Polyak step.
#pragma once
#include "kernels/maths.h"

typedef struct {
    float learning_rate, weight_decay, grad_clip, tau;
} OptimiserSettings;
