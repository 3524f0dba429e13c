// Every matrix's and bias's gradient in one launch. A block makes one split's share of a patch of up to 128 outputs
// by 128 inputs, slopes^T x inputs; the bias's gradient is the same product with a column of ones.
#include "kernels/bf16/formats.cuh"
#include "kernels/bf16/hopper.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

constexpr int SIDE = 128, SIDE_BYTES = NARROW * UNIT_BYTES, BANDS = ROW_STEP / 16;

// A part of a layer's gradient, or all of it.
struct Patch {
    int slope_unit, input_unit; // among the saved activations
    int outputs, inputs;
    int matrix, pitch, bias; // among the parameters; no bias is -1
};

// The grid is (patch, split, run).
struct Gradients {
    size_t stride;
    const char *saved;
    float *gradient;
    int parameters, all_steps, side, early;
    Patch layers[LAYERS];
    int first_patch[LAYERS];

    METHOD Patch patch() const {
        int layer = 0;
        UNROLL
        for (int next = 1; next < LAYERS; next++) layer += (int)blockIdx.x >= first_patch[next];
        Patch whole = layers[layer];
        int index = blockIdx.x - first_patch[layer], across = (whole.inputs + side - 1) / side;
        int out = index / across * side, in = index % across * side;
        return {whole.slope_unit + stream_order(layer, out / 16),
                whole.input_unit + in / 16,
                min(whole.outputs - out, side),
                min(whole.inputs - in, side),
                whole.matrix + out * whole.pitch + in,
                whole.pitch,
                in ? -1 : whole.bias + out};
    }

    // Splits take steps in turn, so that they move through memory together.
    METHOD int steps() const { return (all_steps - blockIdx.y + gridDim.y - 1) / gridDim.y; }
    METHOD const char *units(int step, int band, int unit) const {
        size_t index = size_t(step * gridDim.y + blockIdx.y) * BANDS + band;
        return IN_RUN(this, saved, blockIdx.z) + (index * SAVED_UNITS + unit) * UNIT_BYTES;
    }
    METHOD float *split() const { return IN_RUN(this, gradient, blockIdx.z) + blockIdx.y * parameters; }

    // One unit of accumulators. Neighbouring lanes trade halves, so that each stores 16 bytes of one row.
    METHOD void store(const Patch &patch, int output, int input, const float *c) const {
        int q = lane_index() % 4;
        bool odd = q % 2;
        if (input >= patch.inputs) return;
        UNROLL
        for (int r = 0; r < 4; r += 2) {
            float a = __shfl_xor_sync(~0U, odd ? c[r] : c[4 + r], 1), b = __shfl_xor_sync(~0U, odd ? c[r + 1] : c[5 + r], 1);
            float4 four = odd ? float4{a, b, c[4 + r], c[5 + r]} : float4{c[r], c[r + 1], a, b};
            int row = output + lane_index() / 4 + 4 * r;
            if (row < patch.outputs) *(float4 *)(split() + patch.matrix + row * patch.pitch + input + odd * 8 + q / 2 * 4) = four;
        }
    }
    METHOD void store_bias(const Patch &patch, int output, const float *c) const {
        int q = lane_index() % 4, row = output + lane_index() / 4 + 8 * q;
        if (patch.bias >= 0 && q < 2 && row < patch.outputs) split()[patch.bias + row] = q ? c[2] : c[0];
    }
};

DEVICE int bytes_across(int columns) { return (columns + 15) / 16 * UNIT_BYTES; }

// On mma.sync: eight warps of 64 outputs by 32 inputs, and a ring filled by cp.async.

struct MmaRoom {
    static constexpr int STAGES = 6;
    uint4 slopes[STAGES][BANDS][SIDE_BYTES / 16], inputs[STAGES][BANDS][SIDE_BYTES / 16];
};

template <class Room> __global__ __launch_bounds__(256, 2) void gradients_on_mma(const __grid_constant__ Gradients g) {
    if constexpr (HAS_BF16) {
        constexpr int STAGES = Room::STAGES;
        extern __shared__ __align__(128) char shared[];
        Room &room = *(Room *)shared;
        Patch patch = g.patch();
        int lane = lane_index(), warp = threadIdx.x / 32, down = warp / 4 * 4, across = warp % 4 * 2, steps = g.steps();
        auto fetch = [&](int step) {
            int at = threadIdx.x * 16, stage = step % STAGES;
            UNROLL
            for (int band = 0; band < BANDS; band++) {
                if (step < steps && at < bytes_across(patch.outputs))
                    copy_async(room.slopes[stage][band] + threadIdx.x, g.units(step, band, patch.slope_unit) + at);
                if (step < steps && at < bytes_across(patch.inputs))
                    copy_async(room.inputs[stage][band] + threadIdx.x, g.units(step, band, patch.input_unit) + at);
            }
            commit_copies();
        };
        float sums[4][2][8] = {}, bias[4] = {};
        await_predecessors();
        release_successors(g.early & 4);
        for (int step = 0; step < STAGES - 1; step++) fetch(step);
        for (int step = 0; step < steps; step++) {
            await_copies<STAGES - 2>();
            __syncthreads();
            fetch(step + STAGES - 1);
            if (down * 16 >= patch.outputs) continue;
            UNROLL
            for (int band = 0; band < BANDS; band++) {
                const uint4 *slopes = room.slopes[step % STAGES][band] + down * 32 + lane / 8 % 2 * 16 + lane / 16 * 8 + lane % 8;
                const uint4 *inputs = room.inputs[step % STAGES][band] + across * 32 + lane;
                uint4 b[2] = {load_transposed(inputs), load_transposed(inputs + 32)};
                UNROLL
                for (int m = 0; m < 4; m++) {
                    Fragment a = load_transposed(slopes + m * 32);
                    mma(sums[m][0], a, b[0]), mma(sums[m][1], a, b[1]);
                    if (m == warp % 4) mma(bias, a, ONES, ONES);
                }
            }
        }
        UNROLL
        for (int i = 0; i < 8; i++) g.store(patch, (down + i / 2) * 16, (across + i % 2) * 16, sums[i / 2][i % 2]);
        g.store_bias(patch, warp * 16, bias);
    }
}

// On wgmma: two warpgroups of 64 outputs, and a ring filled by one more thread. Eight columns of ones follow each
// band of inputs.

template <int STAGES> struct WgmmaRoom {
    char slopes[STAGES][BANDS][SIDE_BYTES], inputs[STAGES][BANDS][SIDE_BYTES + UNIT_BYTES / 2];
    RingBarriers<STAGES> barriers;
};

template <int STAGES> DEVICE void feed_ring(const Gradients &g, const Patch &patch, WgmmaRoom<STAGES> &room) {
    int slope_bytes = bytes_across(patch.outputs), input_bytes = bytes_across(patch.inputs);
    uint64_t policy = evict_first();
    if (g.early & 128) asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    for (uint32_t step = 0, steps = g.steps(); step < steps; step++) {
        room.barriers.claim(step, BANDS * (slope_bytes + input_bytes));
        UNROLL
        for (int band = 0; band < BANDS; band++) {
            room.barriers.fill(step, room.slopes[step % STAGES][band], g.units(step, band, patch.slope_unit), slope_bytes, policy);
            room.barriers.fill(step, room.inputs[step % STAGES][band], g.units(step, band, patch.input_unit), input_bytes, policy);
        }
    }
}

template <int STAGES, int RESIDENT>
__global__ __launch_bounds__(288, RESIDENT) void gradients_on_wgmma(const __grid_constant__ Gradients g) {
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(128) char shared[];
        auto &room = *(WgmmaRoom<STAGES> *)shared;
        Patch patch = g.patch();
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), steps = g.steps(), warps = patch.outputs > 64 ? 8 : 4;
        for (int i = threadIdx.x; i < STAGES * BANDS * 64; i += blockDim.x)
            ((uint32_t *)(room.inputs[i / 64 / BANDS][i / 64 % BANDS] + SIDE_BYTES))[i % 64] = ONES;
        room.barriers.open(warps);
        await_predecessors();
        release_successors(g.early & 4);
        if (warp == 8) {
            if (lane_index() == 0) feed_ring(g, patch, room);
        } else if (warp < warps) {
            float sums[NARROW * 8 + 4] = {};
            pin<COUNT_OF(sums)>(sums);
            for (uint32_t step = 0; step < steps; step++) {
                room.barriers.await_full(step);
                wgmma_fence();
                UNROLL
                for (int band = 0; band < BANDS; band++)
                    wgmma_transposed(sums, describe_operand(room.slopes[step % STAGES][band] + warp / 4 * (SIDE_BYTES / 2), 128, 256),
                                     describe_operand(room.inputs[step % STAGES][band], 128, 256));
                wgmma_commit();
                wgmma_wait<1>();
                if (step) room.barriers.release(step - 1);
            }
            wgmma_wait<0>();
            pin<COUNT_OF(sums)>(sums);
            UNROLL
            for (int unit = 0; unit < NARROW; unit++) g.store(patch, warp * 16, unit * 16, sums + 8 * unit);
            g.store_bias(patch, warp * 16, sums + NARROW * 8);
        }
    }
}

// Returns the count of patches. The head's hold the gradient of its folded form, in its first four rows and biases.
int cut_into_patches(const Layout &layout, int side, Gradients &g) {
    const int SLOPES[LAYERS] = {SLOPE_ENCODER, SLOPE_GRN1, SLOPE_GRN2, SLOPE_GLU, SLOPE_VALUES,
                                SLOPE_AUX1, SLOPE_AUX2, SLOPE_AUX3, SLOPE_AUX_HIDDEN, SLOPE_LOGIT};
    const int INPUTS[LAYERS] = {SAVED_INPUT, SAVED_ENCODER, SAVED_GRN1, SAVED_GRN2, SAVED_NORMAL,
                                SAVED_ENCODER, SAVED_AUX1, SAVED_AUX2, SAVED_AUX3, SAVED_AUX_HIDDEN};
    int count = 0;
    g.side = side;
    for (int index = 0; index < LAYERS; index++) {
        Layer layer = layout.layer[index];
        int outputs = index == HEAD ? (int)ACTIONS : layer.out;
        g.layers[index] = {SLOPES[index], INPUTS[index], outputs, layer.in, layer.matrix, layer.in, layer.bias};
        g.first_patch[index] = count;
        count += (int)(divide_up(outputs, side) * divide_up(layer.in, side));
    }
    return count;
}

} // namespace

// No bit depends on the size of the patches. Where multiprocessors would stand idle, they are quartered.
void bf16_weight_gradients(Queue *queue, const Net *net, bool hopper) {
    int steps = (int)divide_up(net->rows[PASS_LEARN], ROW_STEP), copies = net->splits * net->runs;
    Gradients g = {net->stride, net->packed.saved, net->gradient, net_parameters(net), steps, 0, net->early, {}, {}};
    int patches = cut_into_patches(net->layout, SIDE / 2, g);
    if (patches * copies > queue->processors || XP("X_BIG")) patches = cut_into_patches(net->layout, SIDE, g);
    dim3 grid(patches, net->splits, net->runs);
    static_assert(sizeof(MmaRoom) <= 99 * 1024, "Ampere and Ada cards allow no more");
    if (!hopper || XP("X_MMA"))
        launch(queue, gradients_on_mma<MmaRoom>, grid, 256, sizeof(MmaRoom), g);
    else if (patches * copies <= queue->processors && !XP("X_SHALLOW")) // a ring too deep for two blocks to share a multiprocessor
        launch(queue, gradients_on_wgmma<8, 1>, grid, 288, sizeof(WgmmaRoom<8>), g);
    else
        launch(queue, gradients_on_wgmma<6, 2>, grid, 288, sizeof(WgmmaRoom<6>), g);
}
