// How the bf16 path keeps weights and activations in global memory.
//
// Both are made of units: 16 x 16 numbers as four 8 x 8 blocks of 128 bytes. A warp moves a block as one word a lane,
// and ldmatrix and wgmma read it as it lies, so one format serves every kernel.
//
// The kernels are built for four frames, which are sets of widths. A network lies in the least frame that holds it, and
// the units that it does not fill are zeros, which add nothing to any sum.
#pragma once
#include "kernels/bf16/tile/ptx.cuh"
#include "kernels/maths/reduce.h"
#include "kernels/net/net.h"

constexpr int UNIT_WORDS = 128, UNIT_BYTES = 512;

// The encoder and the aux network multiply in fp16. Every row shares a weight's rounding, so a sum over rows does not
// average it out, and the aux biases' gradients are sums that nearly cancel: they need the three more bits. Neither
// misses bf16's range: observations lie within 8 of zero, and the aux network, whose numbers saturate, steers no trade.
// Its slopes are kept this many times their size, clear of fp16's subnormals.
constexpr float AUX_SCALE = 256;

// Of a layer's weights.
RULE Format weight_format(int layer) { return layer == ENCODER || layer >= AUX1 ? FP16 : BF16; }
// Of its saved inputs and slopes, which its gradient multiplies. AUX1 shares its input with GRN1.
RULE Format saved_format(int layer) { return layer > AUX1 ? FP16 : BF16; }

// The weight gradients take this many rows at a time, so the passes cover whole multiples of it.
constexpr int ROW_STEP = 32;

// The batch is split at most this many ways, by its size alone: the split is part of the result's bits.
constexpr int MOST_SPLITS = 4, ROWS_A_SPLIT = 1024;

constexpr int NOT_SAVED = -1;
constexpr int ZERO_BIAS = 7; // a product that no network has

template <int COLUMNS> struct Frame {
    // Units across a layer, across half of one, and across the aux network's second layer and head.
    static constexpr int WIDTH = COLUMNS, WIDE = WIDTH / 16, HALF = WIDE / 2, SLIM = SLIM_WIDTH(WIDTH) / 16;

    // A stream holds a pass's weights in the order of their use: product by product, each as units [k][n], whose blocks
    // are [n][k] and lie in the order (n, k) = (0, 0), (0, 8), (8, 0), (8, 8). The GLU is two products, each with half
    // of the gates and then their values. These are the products' first units.
    static constexpr int SQUARE = WIDE * WIDE, OBLONG = WIDE * SLIM, ENCODER_ROOM = MOST_INPUTS / 16 * WIDE;
    static constexpr int BACK_GLU = 0;
    static constexpr int BACK_GRN2 = BACK_GLU + 2 * SQUARE;
    static constexpr int BACK_GRN1 = BACK_GRN2 + SQUARE;
    static constexpr int FORE_AUX1 = BACK_GRN1 + SQUARE;
    static constexpr int FORE_AUX2 = FORE_AUX1 + SQUARE;
    static constexpr int FORE_AUX3 = FORE_AUX2 + OBLONG;
    static constexpr int FORE_AUX_HIDDEN = FORE_AUX3 + OBLONG;
    static constexpr int BACK_AUX_HIDDEN = FORE_AUX_HIDDEN + OBLONG;
    static constexpr int BACK_AUX3 = BACK_AUX_HIDDEN + OBLONG;
    static constexpr int BACK_AUX2 = BACK_AUX3 + OBLONG;
    static constexpr int AUX_END = BACK_AUX2 + OBLONG;
    static constexpr int FORE_GRN1 = AUX_END + ENCODER_ROOM; // the encoder ends here, however many inputs it has
    static constexpr int FORE_GRN2 = FORE_GRN1 + SQUARE;
    static constexpr int FORE_GLU = FORE_GRN2 + SQUARE;
    static constexpr int FORE_END = FORE_GLU + 2 * SQUARE;
    static constexpr int TO_TARGET = FORE_END - AUX_END; // from an online unit to the target network's
    static constexpr int STREAM_UNITS = FORE_END + TO_TARGET;

    RULE int fore_encoder(int columns) { return FORE_GRN1 - columns / 16 * WIDE; }

    RULE int forward_units(const Net &net) { return FORE_END - fore_encoder(net_columns(&net)); }
    DEVICE const char *forward_stream(const Net &net, int run, int pass) {
        int start = fore_encoder(net_columns(&net)) + pass_uses_target(pass) * TO_TARGET;
        return IN_RUN(&net, packed.streams, run) + start * UNIT_BYTES;
    }

    // Saved activations are [row / 16][unit], a unit's blocks being its fragment's four words. SLOPE_ is the loss's
    // gradient at a layer's output, before any ELU, and in the aux network times AUX_SCALE.
    static constexpr int SAVED_INPUT = 0;
    static constexpr int SAVED_ENCODER = SAVED_INPUT + MOST_INPUTS / 16;
    static constexpr int SAVED_GRN1 = SAVED_ENCODER + WIDE;
    static constexpr int SAVED_GRN2 = SAVED_GRN1 + WIDE;
    static constexpr int SAVED_GLU = SAVED_GRN2 + WIDE;    // in the stream's order, the gates after their sigmoid
    static constexpr int SLOPE_GLU = SAVED_GLU;            // over what is done with: that spares the cache
    static constexpr int SAVED_SUM = SAVED_GLU + 2 * WIDE; // before LayerNorm, which makes it sum x scale + shift
    static constexpr int SLOPE_ENCODER = SAVED_SUM + WIDE;
    static constexpr int SLOPE_GRN1 = SLOPE_ENCODER + WIDE;
    static constexpr int SLOPE_GRN2 = SLOPE_GRN1 + WIDE;
    static constexpr int SAVED_AUX1 = SLOPE_GRN2 + WIDE;
    static constexpr int SAVED_AUX2 = SAVED_AUX1 + WIDE;
    static constexpr int SAVED_AUX3 = SAVED_AUX2 + SLIM;
    static constexpr int SAVED_AUX_HIDDEN = SAVED_AUX3 + WIDE;
    static constexpr int SLOPE_AUX1 = SAVED_AUX_HIDDEN + SLIM;
    static constexpr int SLOPE_AUX2 = SLOPE_AUX1 + WIDE;
    static constexpr int SLOPE_AUX3 = SLOPE_AUX2 + SLIM;
    static constexpr int SLOPE_AUX_HIDDEN = SLOPE_AUX3 + WIDE;
    // Of the four action values: times the row's scale, as they are, and times its shift.
    static constexpr int SLOPE_VALUES = SLOPE_AUX_HIDDEN + SLIM;
    static constexpr int SLOPE_LOGIT = SLOPE_VALUES + 1;
    static constexpr int SAVED_UNITS = SLOPE_LOGIT + 1;

    // Packed.squares holds this many parts of each group's squared gradient, the unused ones 0: one for each page, in
    // whole rounds of two for each member of a team.
    static constexpr int SQUARES_A_GROUP = ((ENCODER_ROOM + 4 * SQUARE + 2 * WIDE) / 4 / (2 * TEAM) + 1) * (2 * TEAM);

    // A network's biases as one more k-step of weights, since tensor cores add them faster than loads do. Rows 2p and
    // 2p + 1 hold those of its product p, in bf16 and what that rounded off.
    struct Biases {
        uint32_t units[WIDE][UNIT_WORDS];
    };

    // LayerNorm's gain and shift and the dueling head, folded into one linear map of the normalised row n:
    // Q[a] = slope[a] . n + offset[a]. As n sums to zero the slopes are centred, so that they also apply to the row
    // before it is centred, and the backward pass needs no sums along a row.
    struct FoldedHead {
        uint32_t blocks[WIDTH / 8][32]; // [n][k]: column 2a is slope[a] in bf16, and 2a + 1 what that rounded off
        float offset[ACTIONS];
    };

    // What a pass needs beside its stream. A tile copies its own into shared memory, where the biases come first.
    struct QVectors {
        Biases biases;
        FoldedHead head;
    };
    struct AuxVectors {
        Biases biases;
        float out[SLIM * 16], out_bias, padding[3];
    };
    struct Vectors {
        QVectors q[2]; // online and target
        AuxVectors aux;
    };
    static constexpr int VECTOR_BYTES = (sizeof(QVectors) + 127) / 128 * 128;
    static_assert(sizeof(AuxVectors) <= VECTOR_BYTES);

    DEVICE Vectors &vectors_of(const Net &net, int run) { return *(Vectors *)IN_RUN(&net, packed.vectors, run); }
};

// Calls f(Frame) with the network's frame.
template <class F> void in_frame(const Net *net, F f) {
    int width = frame_width(net->layout.shape);
    if (width == 64) f(Frame<64>{});
    if (width == 128) f(Frame<128>{});
    if (width == 256) f(Frame<256>{});
    if (width == 512) f(Frame<512>{});
}

// `words` points at this lane's word in a unit's first block.
DEVICE uint4 load_unit(const uint32_t *words) {
    return {__ldcg(words), __ldcg(words + 32), __ldcg(words + 64), __ldcg(words + 96)};
}

// The GLU has `gates` units of gates and then as many of values. In streams and among saved activations they lie in
// runs of `half` units: gates, their values, gates, their values. These go from one order to the other.
RULE int glu_place(int unit, int gates, int half) {
    int is_value = unit >= gates, pair = unit - is_value * gates;
    return pair + (pair >= half) * half + is_value * half;
}
// -1 for a place that the network does not fill.
RULE int glu_unit(int place, int gates, int half) {
    int second = place >= 2 * half, is_value = place - second * 2 * half >= half;
    int pair = place - (second + is_value) * half;
    return pair < gates ? pair + is_value * gates : -1;
}
