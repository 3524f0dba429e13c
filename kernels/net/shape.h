// The networks' sizes and the agent's actions.
#pragma once
#include "base/portable.h"

enum { ACTION_SHORT, ACTION_FLAT, ACTION_LONG, ACTION_HOLD, ACTIONS };
enum { MOST_INPUTS = 256, MOST_WIDTH = 1024 };

typedef struct {
    int inputs;                          // columns of an observation, 1 to MOST_INPUTS
    int width, aux_h1, aux_h2, aux_head; // multiples of 64, up to MOST_WIDTH
} NetShape;

// The action of highest value, the earlier one in a tie. Whatever the values, NaN included, it is an allowed action.
RULE int greedy_action(const float *values, bool allow_short) {
    int best = allow_short ? ACTION_SHORT : ACTION_FLAT;
    float top = allow_short ? values[ACTION_SHORT] : values[ACTION_FLAT];
    for (int action = ACTION_FLAT; action < ACTIONS; action++)
        if (values[action] > top) {
            best = action;
            top = values[action];
        }
    return best;
}
