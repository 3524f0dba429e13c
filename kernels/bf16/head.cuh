// Between the head's parameters and their folded form. The section that holds them is as wide as the network, and
// has these rows.
#pragma once
#include "kernels/bf16/tile/formats.cuh"
#include "kernels/device/reduce.cuh"

enum { GAIN_ROW, SHIFT_ROW, VALUE_ROW, ADVANTAGE_ROWS, BIAS_ROW = ADVANTAGE_ROWS + ACTIONS, HEAD_ROWS };
using HeadColumn = float[HEAD_ROWS];

// How much output `output` of the head (the value, then the advantages) counts in an action's value.
DEVICE float duel_share(int output, int action) {
    return output == 0 ? 1.0F : output < HEAD_OUTPUTS ? float(output == 1 + action) - 1.0F / ACTIONS : 0.0F;
}

// One action's part of a folded head, by a warp, from a section in shared memory.
template <class F>
DEVICE void fold_head(const Net &net, const float *section, int action, typename F::FoldedHead &head) {
    constexpr int SHARE = F::WIDTH / 32;
    int width = net.layout.shape.width;
    float slopes[SHARE], total = 0;
    float offset = duel_share(lane_index(), action) * section[BIAS_ROW * width + lane_index()];
    UNROLL
    for (int i = 0; i < SHARE; i++) {
        const float *column = section + 32 * i + lane_index();
        auto at = [&](int row) { return 32 * i < width ? column[row * width] : 0; };
        float mean =
            ((at(ADVANTAGE_ROWS) + at(ADVANTAGE_ROWS + 1)) + (at(ADVANTAGE_ROWS + 2) + at(ADVANTAGE_ROWS + 3))) /
            ACTIONS;
        float weight = at(VALUE_ROW) + at(ADVANTAGE_ROWS + action) - mean;
        total += slopes[i] = weight * at(GAIN_ROW);
        offset = fmaf(weight, at(SHIFT_ROW), offset);
    }
    total = warp_total(total);
    offset = warp_total(offset);
    UNROLL
    for (int i = 0; i < SHARE; i++) {
        int k = 32 * i + lane_index();
        uint32_t parts = 32 * i < width ? in_two_parts(slopes[i] - total * net.packed.column_share) : 0;
        uint16_t *block = (uint16_t *)head.blocks[k / 8] + action * 16 + k % 8;
        block[0] = uint16_t(parts);
        block[8] = uint16_t(parts >> 16);
    }
    if (lane_index() == 0) head.offset[action] = offset;
}

// The parameters' gradient, from that of the folded slopes (for column k) and offsets.
DEVICE void unfold_gradient(int k, const HeadColumn &column, const float *slopes, const float *offsets,
                            HeadColumn &gradient) {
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
