// Between the head's parameters and their folded form. The section that holds them has WIDTH columns, and these rows.
#pragma once
#include "kernels/bf16/formats.cuh"
#include "kernels/reduce.cuh"

enum { GAIN_ROW, SHIFT_ROW, VALUE_ROW, ADVANTAGE_ROWS, BIAS_ROW = ADVANTAGE_ROWS + ACTIONS, HEAD_ROWS };
using HeadColumn = float[HEAD_ROWS];
static_assert(HEAD_ROWS * WIDTH == 2 * PAGE && WIDTH == TEAM);

DEVICE void load_column(HeadColumn &column, const float *section, int k) {
    UNROLL
    for (int row = 0; row < HEAD_ROWS; row++) column[row] = section[row * WIDTH + k];
}

DEVICE void store_column(float *section, int k, const HeadColumn &column) {
    UNROLL
    for (int row = 0; row < HEAD_ROWS; row++) section[row * WIDTH + k] = column[row];
}

// How much output `output` of the head (the value, then the advantages) counts in an action's value.
DEVICE float duel_share(int output, int action) {
    return output == 0 ? 1.0F : output < HEAD_OUTPUTS ? float(output == 1 + action) - 1.0F / ACTIONS : 0.0F;
}

// Folds the online network's head and the target's. Thread k of the block has column k.
DEVICE void fold_heads(const HeadColumn (&columns)[2], FoldedHead *heads) {
    int k = threadIdx.x;
    float slopes[2][ACTIONS], sums[2 * 2 * ACTIONS];
    UNROLL
    for (int i = 0; i < 2 * ACTIONS; i++) {
        const HeadColumn &column = columns[i / ACTIONS];
        float weights[ACTIONS];
        duel_row(column + VALUE_ROW, weights);
        sums[2 * i] = slopes[i / ACTIONS][i % ACTIONS] = weights[i % ACTIONS] * column[GAIN_ROW];
        sums[2 * i + 1] = weights[i % ACTIONS] * column[SHIFT_ROW] + duel_share(k, i % ACTIONS) * column[BIAS_ROW];
    }
    block_totals(sums);
    UNROLL
    for (int i = 0; i < 2 * ACTIONS; i++) {
        FoldedHead &head = heads[i / ACTIONS];
        int action = i % ACTIONS;
        float slope = slopes[i / ACTIONS][action] - sums[2 * i] / WIDTH;
        uint32_t parts = in_two_parts(slope);
        uint16_t *block = (uint16_t *)head.blocks[k / 8] + action * 16 + k % 8;
        block[0] = uint16_t(parts), block[8] = uint16_t(parts >> 16);
        head.slope[action][k] = slope;
        if (k == 0) head.offset[action] = sums[2 * i + 1];
    }
}

// The parameters' gradient, from that of the folded slopes (for column k) and offsets.
DEVICE void unfold_gradient(int k, const HeadColumn &column, const float *slopes, const float *offsets, HeadColumn &gradient) {
    float weights[ACTIONS];
    duel_row(column + VALUE_ROW, weights);
    UNROLL
    for (float &x : gradient) x = 0;
    UNROLL
    for (int action = 0; action < ACTIONS; action++) {
        float at_weight = column[GAIN_ROW] * slopes[action] + column[SHIFT_ROW] * offsets[action];
        gradient[GAIN_ROW] += weights[action] * slopes[action];
        gradient[SHIFT_ROW] += weights[action] * offsets[action];
        UNROLL
        for (int output = 0; output < HEAD_OUTPUTS; output++)
            gradient[VALUE_ROW + output] += duel_share(output, action) * at_weight;
        gradient[BIAS_ROW] += duel_share(k, action) * offsets[action];
    }
}
