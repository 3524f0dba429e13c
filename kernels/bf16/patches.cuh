// How the weight gradients are cut into patches, one for each block, and what becomes of a patch's sums.
#pragma once
#include "kernels/bf16/head.cuh"

constexpr int SIDE = 128, SIDE_UNITS = SIDE / 16, SIDE_BYTES = SIDE_UNITS * UNIT_BYTES, BANDS = ROW_STEP / 16;
constexpr int STRIP_UNITS = 4, STRIP_INPUTS = 16 * STRIP_UNITS; // a warp hands in strips of 16 outputs by these

// The layers between two hidden ones, whose gradients a backward pass can make as it goes.
RULE bool is_inner(int layer) { return layer != ENCODER && layer != HEAD && layer != AUX_OUT; }

// Adds a step of rows to two strips with the same inputs, on mma.sync. `slopes` and `inputs` are the rows that this
// lane names in the step's first band, and bands lie `pitch` bytes apart.
template <Format F>
DEVICE void add_step(float (&sums)[2][8 * STRIP_UNITS], float (&bias)[2][4], const uint4 *slopes, const uint4 *inputs,
                     int pitch, bool with_bias) {
    constexpr uint32_t ones = F == BF16 ? ONES : FP16_ONES;
    UNROLL
    for (int band = 0; band < BANDS; band++, slopes += pitch / 16, inputs += pitch / 16) {
        Fragment a[2] = {load_transposed(slopes), load_transposed(slopes + 32)};
        UNROLL
        for (int unit = 0; unit < STRIP_UNITS; unit++) {
            uint4 b = load_transposed(inputs + unit * 32);
            mma<F>(sums[0] + 8 * unit, a[0], b);
            mma<F>(sums[1] + 8 * unit, a[1], b);
        }
        if (!with_bias) continue;
        mma<F>(bias[0], a[0], ones, ones);
        mma<F>(bias[1], a[1], ones, ones);
    }
}
// Which 16 bytes of a unit of slopes this lane names.
DEVICE int slope_row() { return lane_index() / 8 % 2 * 16 + lane_index() / 16 * 8 + lane_index() % 8; }

// Up to SIDE outputs by SIDE inputs of a layer. The GLU's outputs are counted in the stream's order.
struct Patch {
    int layer;
    int first_output, first_input, outputs, inputs;
    int slope_unit, input_unit; // among the saved activations
};

// A run has no more patches than this: the widest network has 118 whole ones.
constexpr int MOST_PATCHES = 160;

// The grid is (patch, split, run). What a block would have to search or divide for is in tables, since it can start
// nothing before it knows its patch.
struct Gradients {
    Net net;
    int side;
    int half, saved_units; // of the frame
    int split_steps[MOST_SPLITS];
    struct {
        int slope_unit, input_unit, first_strip, outputs;
    } layers[LAYERS];
    struct __align__(4) {
        uint8_t layer, first_output, first_input; // in units
    }
    corners[MOST_PATCHES];

    // The head's are those of its folded form.
    int outputs_of(int layer) const {
        return layer == HEAD ? (int)ACTIONS : layer == GLU ? 4 * half * 16 : net.layout.layer[layer].out;
    }

    METHOD Patch patch() const {
        auto corner = corners[blockIdx.x];
        int layer = corner.layer, out = 16 * corner.first_output, in = 16 * corner.first_input;
        return {layer,
                out,
                in,
                min(layers[layer].outputs - out, side),
                min(net.layout.layer[layer].in - in, side),
                layers[layer].slope_unit + out / 16,
                layers[layer].input_unit + in / 16};
    }

    // Splits take steps of ROW_STEP rows in turn, so that they move through memory together.
    METHOD int steps() const { return split_steps[blockIdx.y]; }
    METHOD const char *units(int step, int band, int unit) const {
        size_t index = size_t(step * gridDim.y + blockIdx.y) * BANDS + band;
        return IN_RUN(&net, packed.saved, blockIdx.z) + (index * saved_units + unit) * UNIT_BYTES;
    }
    METHOD float *split() const { return IN_RUN(&net, gradient, blockIdx.z) + blockIdx.y * net_parameters(&net); }
    METHOD uint16_t *total() const { return IN_RUN(&net, packed.gradient, blockIdx.z); }

    // A lone split is the whole gradient. Returns the square.
    METHOD float put(int at, float g) const {
        if (net.splits == 1)
            total()[at] = uint16_t(pack(g, 0));
        else
            split()[at] = g;
        return g * g;
    }

    // These two return this lane's share of the strip's squares. Neighbouring lanes trade halves of each unit, so that
    // each has four neighbours in one row.
    METHOD float store_plain(Layer layer, int output, int input, const float *sums, const float *bias,
                             float scale) const {
        int q = lane_index() % 4, top = output + lane_index() / 4;
        bool odd = q % 2;
        int at = layer.matrix + top * layer.in + input + odd * 8 + q / 2 * 4;
        float squares = 0;
        auto put_all = [&](auto put_four) {
            UNROLL
            for (int i = 0; i < 2 * STRIP_UNITS; i++) {
                const float *c = sums + i / 2 * 8 + i % 2 * 2;
                float a = __shfl_xor_sync(~0U, odd ? c[0] : c[4], 1), b = __shfl_xor_sync(~0U, odd ? c[1] : c[5], 1);
                float4 g = odd ? float4{a, b, c[4], c[5]} : float4{c[0], c[1], a, b};
                g = {g.x * scale, g.y * scale, g.z * scale, g.w * scale};
                bool real = top + i % 2 * 8 < layer.out;
                put_four(real, i % 2 * 8 * layer.in + i / 2 * 16, g);
                squares += real ? fmaf(g.x, g.x, g.y * g.y) + fmaf(g.z, g.z, g.w * g.w) : 0;
            }
        };
        if (net.splits == 1)
            put_all([to = total() + at](bool real, int offset, float4 g) {
                if (real) __stcs((uint2 *)(to + offset), {pack(g.x, g.y), pack(g.z, g.w)});
            });
        else
            put_all([to = split() + at](bool real, int offset, float4 g) {
                if (real) __stcs((float4 *)(to + offset), g);
            });
        if (input > 0 || q >= 2 || top + 8 * q >= layer.out) return squares;
        return squares + put(layer.bias + top + 8 * q, (q ? bias[2] : bias[0]) * scale);
    }

    // The rows of these sums are the columns of SLOPE_VALUES.
    METHOD float store_head(int input, const float *sums, const float *bias) const {
        __shared__ float folded[SIDE / STRIP_INPUTS][STRIP_INPUTS][ACTIONS];
        auto &slopes = folded[input % SIDE / STRIP_INPUTS];
        int lane = lane_index();
        float offsets[ACTIONS], squares = 0;
        HeadColumn columns[STRIP_INPUTS / 32];
        const float *section = IN_RUN(&net, weights, blockIdx.z) + net.layout.gain + input + lane;
        UNROLL
        for (int i = 0; i < COUNT_OF(columns); i++) {
            UNROLL
            for (int row = 0; row < BIAS_ROW; row++) columns[i][row] = section[row * net.layout.shape.width + 32 * i];
        }
        UNROLL
        for (int i = 0; i < 4 * STRIP_UNITS; i++)
            if (lane / 4 < ACTIONS)
                slopes[i / 2 * 8 + lane % 4 * 2 + i % 2][lane / 4] = sums[i / 2 * 4 + i % 2] + bias[2];
        UNROLL
        for (int action = 0; action < ACTIONS; action++)
            offsets[action] = __shfl_sync(~0U, bias[0], 4 * (ACTIONS + action));
        __syncwarp();
        UNROLL
        for (int i = 0; i < COUNT_OF(columns); i++) {
            int k = input + 32 * i + lane;
            HeadColumn gradient;
            unfold_gradient(k, columns[i], slopes[k - input], offsets, gradient);
            UNROLL
            for (int row = 0; row < HEAD_ROWS; row++)
                squares += put(net.layout.gain + row * net.layout.shape.width + k, gradient[row]);
        }
        return squares;
    }

    // A warp's strip at this corner of the patch. The accumulators `bias` count where needs_bias says so.
    METHOD void hand_in(const Patch &patch, int output, int input, const float *sums, const float *bias) const {
        if (output >= patch.outputs || input >= patch.inputs) return;
        output += patch.first_output;
        input += patch.first_input;
        if (patch.layer == HEAD)
            book(HEAD, output, input, store_head(input, sums, bias));
        else
            hand_in_plain(patch.layer, output, input, sums, bias);
    }
    METHOD void hand_in_plain(int layer, int output, int input, const float *sums, const float *bias) const {
        if (layer == GLU) output = 16 * glu_unit(output / 16, net.layout.shape.width / 16, half);
        if (output < 0) return;
        float scale = layer < AUX1 ? 1 : 1 / AUX_SCALE;
        book(layer, output, input, store_plain(net.layout.layer[layer], output, input, sums, bias, scale));
    }
    // A lone split's squares.
    METHOD void book(int layer, int output, int input, float squares) const {
        if (net.splits > 1) return;
        squares = warp_total(squares);
        int strip = layers[layer].first_strip + (output / 16 * net.layout.layer[layer].in + input) / STRIP_INPUTS;
        if (lane_index() == 0) IN_RUN(&net, packed.squares, blockIdx.z)[strip] = squares;
    }
    DEVICE bool needs_bias(const Patch &patch, int input) {
        return patch.first_input + input == 0 || patch.layer == HEAD;
    }

    // By a warp of every block. That of a run's last patch, which has little else to do, counts the step.
    METHOD void count_step() const {
        if (blockIdx.x != gridDim.x - 1 || blockIdx.y) return;
        float labelled = 0;
#pragma unroll 8
        for (int i = lane_index(); i < net.loss_count; i += 32)
            labelled += IN_RUN(&net, losses, blockIdx.z)[i].labelled;
        labelled = warp_total(labelled);
        if (lane_index() == 0) count_update(&net, blockIdx.z, labelled);
    }

    // Returns the count of patches, which is of use only up to MOST_PATCHES.
    template <class F> int cut(int patch_side, bool outer_only = false) {
        const int SLOPES[LAYERS] = {F::SLOPE_ENCODER,    F::SLOPE_GRN1, F::SLOPE_GRN2, F::SLOPE_GLU,
                                    F::SLOPE_VALUES,     F::SLOPE_AUX1, F::SLOPE_AUX2, F::SLOPE_AUX3,
                                    F::SLOPE_AUX_HIDDEN, F::SLOPE_LOGIT};
        const int INPUTS[LAYERS] = {F::SAVED_INPUT, F::SAVED_ENCODER,   F::SAVED_GRN1, F::SAVED_GRN2,
                                    F::SAVED_SUM,   F::SAVED_ENCODER,   F::SAVED_AUX1, F::SAVED_AUX2,
                                    F::SAVED_AUX3,  F::SAVED_AUX_HIDDEN};
        int patches = 0, strips = 0;
        side = patch_side;
        half = F::HALF;
        saved_units = F::SAVED_UNITS;
        for (int i = 0; i < net.splits; i++) split_steps[i] = (int)divide_up(net.loss_count / BANDS - i, net.splits);
        for (int layer = 0; layer < LAYERS; layer++) {
            int inputs = net.layout.layer[layer].in;
            if (layer == AUX1) strips = F::SQUARES_A_GROUP;
            layers[layer] = {SLOPES[layer], INPUTS[layer], strips, outputs_of(layer)};
            strips += (int)divide_up(net.layout.layer[layer].out, 16) * inputs / STRIP_INPUTS;
            if (outer_only && is_inner(layer)) continue;
            for (int out = 0; out < outputs_of(layer); out += side)
                for (int in = 0; in < inputs; in += side, patches++)
                    if (patches < MOST_PATCHES)
                        corners[patches] = {uint8_t(layer), uint8_t(out / 16), uint8_t(in / 16)};
        }
        return patches;
    }
};
