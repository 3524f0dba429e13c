// How the bf16 path keeps weights and activations in global memory.
//
// Both are made of units: 16 x 16 numbers as four 8 x 8 blocks of 128 bytes. A warp moves a block as one word a lane,
// and ldmatrix and wgmma read it as it lies, so one format serves every kernel.
#pragma once
#include "kernels/bf16/tile/ptx.cuh"
#include "kernels/net/net.h"

constexpr int WIDTH = 256, UNIT_WORDS = 128, UNIT_BYTES = 512;
constexpr int WIDE = 16, NARROW = 8; // units across a layer of 256, and one of 128

// The encoder and the aux network multiply in fp16. Every row shares a weight's rounding, so a sum over rows does not
// average it out, and the aux biases' gradients are sums that nearly cancel: they need the three more bits. Neither
// misses bf16's range: observations lie within 8 of zero, and the aux network, whose numbers saturate, steers no trade.
// Its slopes are kept this many times their size, clear of fp16's subnormals.
constexpr float AUX_SCALE = 256;

// Of a layer's weights.
RULE Format weight_format(int layer) { return layer == ENCODER || layer >= AUX1 ? FP16 : BF16; }
// Of its saved inputs and slopes, which its gradient multiplies. AUX1 shares its input with GRN1.
RULE Format saved_format(int layer) { return layer > AUX1 ? FP16 : BF16; }

// A stream holds a pass's weights in the order of their use: product by product, each as units [k][n], whose blocks
// are [n][k] and lie in the order (n, k) = (0, 0), (0, 8), (8, 0), (8, 8). The GLU is two products, each with 128 gates
// and then their values. These are the products' first units.
enum {
    BACK_GLU = 0,
    BACK_GRN2 = 512,
    BACK_GRN1 = 768,
    FORE_AUX1 = 1024,
    FORE_AUX2 = 1280,
    FORE_AUX3 = 1408,
    FORE_AUX_HIDDEN = 1536,
    BACK_AUX_HIDDEN = 1664,
    BACK_AUX3 = 1792,
    BACK_AUX2 = 1920,
    BACKWARD_UNITS = 1024, // in each of those two streams
    // The encoder, which takes a unit for each input, ends where these begin.
    FORE_GRN1 = 2048 + MOST_INPUTS,
    FORE_GRN2 = FORE_GRN1 + 256,
    FORE_GLU = FORE_GRN2 + 256,
    FORE_END = FORE_GLU + 512,
    TO_TARGET = FORE_END - 2048, // from an online unit to the target network's
    STREAM_UNITS = FORE_END + TO_TARGET,
};

// A network's biases as one more k-step of weights, since tensor cores add them faster than loads do. Rows 2p and
// 2p + 1 hold those of its product p, in bf16 and what that rounded off.
struct Biases {
    uint32_t units[WIDE][UNIT_WORDS];
};
enum { ONLINE_BIASES, TARGET_BIASES, AUX_BIASES, ALL_BIASES };
constexpr int ZERO_BIAS = 7; // a product that no network has

// LayerNorm's gain and shift and the dueling head, folded into one linear map of the normalised row n:
// Q[a] = slope[a] . n + offset[a]. As n sums to zero the slopes are centred, so that they also apply to the row before
// it is centred, and the backward pass needs no sums along a row.
struct FoldedHead {
    uint32_t blocks[WIDTH / 8][32]; // [n][k]: column 2a is slope[a] in bf16, and 2a + 1 what that rounded off
    float offset[ACTIONS];
};

// Saved activations are [row / 16][unit], a unit's blocks being its fragment's four words. SLOPE_ is the loss's
// gradient at a layer's output, before any ELU, and in the aux network times AUX_SCALE.
enum {
    SAVED_INPUT = 0,
    SAVED_ENCODER = 16,
    SAVED_GRN1 = 32,
    SAVED_GRN2 = 48,
    SAVED_GLU = 64,        // in the stream's order, the gates after their sigmoid
    SLOPE_GLU = SAVED_GLU, // over the gates and values, which are done with: that spares the cache
    SAVED_SUM = 96,        // before LayerNorm, which makes it sum x scale + shift
    SLOPE_ENCODER = 112,
    SLOPE_GRN1 = 128,
    SLOPE_GRN2 = 144,
    SAVED_AUX1 = 160,
    SAVED_AUX2 = 176,
    SAVED_AUX3 = 184,
    SAVED_AUX_HIDDEN = 200,
    SLOPE_AUX1 = 208,
    SLOPE_AUX2 = 224,
    SLOPE_AUX3 = 232,
    SLOPE_AUX_HIDDEN = 248,
    SLOPE_VALUES = 256, // of the four action values: times the row's scale, as they are, and times its shift
    SLOPE_LOGIT = 257,
    SAVED_UNITS = 258,
    NOT_SAVED = -1,
};

constexpr int BAND_BYTES = SAVED_UNITS * UNIT_BYTES;

// The weight gradients take this many rows at a time, so the passes cover whole multiples of it.
constexpr int ROW_STEP = 32;

// The batch is split at most this many ways, by its size alone: the split is part of the result's bits.
constexpr int MOST_SPLITS = 4, ROWS_A_SPLIT = 1024;

// Packed.squares holds this many parts of each group's squared gradient, the unused ones 0.
constexpr int SQUARES_A_GROUP = 512;

// `words` points at this lane's word in a unit's first block.
DEVICE uint4 load_unit(const uint32_t *words) {
    return {__ldcg(words), __ldcg(words + 32), __ldcg(words + 64), __ldcg(words + 96)};
}

// Where a unit of a layer's outputs comes in streams and saved activations: in order, but for the GLU's.
RULE int stream_order(int layer, int unit) {
    return layer == GLU ? unit % WIDE / NARROW * WIDE + unit / WIDE * NARROW + unit % NARROW : unit;
}
