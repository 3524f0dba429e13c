// The heads' outputs and the two losses, a row at a time.
#pragma once
#include "kernels/maths/maths.h"
#include "kernels/net/shape.h"

#define NO_LABEL (-1.0F)
#define HUBER_KNEE 10.0F

// Which action's value follows a lesson: the best, the best but for short, or its own again.
enum { NEXT_IS_BEST_LONG, NEXT_IS_BEST, NEXT_IS_SAME };

// What a row of the batch teaches, beside its two observations.
typedef struct {
    int16_t action, next;
    float reward, discount; // the discount is 0 where the account was halted
    float label;            // 1 where the close is higher at the horizon, 0 where lower, or NO_LABEL
} Lesson;

// Sums over some rows of the batch.
typedef struct {
    float huber, entropy;
    float correct, labelled;
    float squares; // of the aux trunk's output
} Losses;

// From the head's value and four advantages to the four action values.
RULE void duel_row(const float *head, float *values) {
    float mean = ((head[1] + head[2]) + (head[3] + head[4])) / ACTIONS;
    for (int action = 0; action < ACTIONS; action++) values[action] = head[0] + head[1 + action] - mean;
}

// Double DQN: the online network picks the next action, and the target network values it.
RULE int next_action(Lesson lesson, const float *online) {
    return lesson.next == NEXT_IS_SAME ? lesson.action : greedy_action(online, lesson.next == NEXT_IS_BEST);
}
RULE float learning_target(Lesson lesson, float next_value) { return lesson.reward + lesson.discount * next_value; }

RULE float huber(float error) {
    return fabsf(error) < HUBER_KNEE ? 0.5F * error * error : HUBER_KNEE * (fabsf(error) - HUBER_KNEE / 2);
}
RULE float huber_slope(float error) { return clampf(error, -HUBER_KNEE, HUBER_KNEE); }

RULE float exact_sigmoid(float x) { return 1 / (1 + exact_expf(-x)); }

// log(1 + e^x), by the series of 2 artanh(e / (2 + e)) for e = exp(-|x|).
RULE float softplus(float x) {
    float e = exact_expf(-fabsf(x)), s = e / (2 + e), z = s * s, sum = 0;
    for (int odd = 15; odd > 0; odd -= 2) sum = fmaf(sum, z, 1.0F / (float)odd);
    return (x < 0 ? 0 : x) + 2 * s * sum;
}

// Of the entropy, in the logit.
RULE float direction_slope(float logit, float label) { return label != NO_LABEL ? exact_sigmoid(logit) - label : 0; }

// Sets the row's entropy, correct and labelled.
RULE void judge_direction(float logit, float label, Losses *losses) {
    bool labelled = label != NO_LABEL;
    losses->labelled = (float)labelled;
    losses->correct = (float)(labelled && (logit > 0) == (label > 0));
    losses->entropy = labelled ? softplus(logit) - label * logit : 0;
}
