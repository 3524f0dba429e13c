// The backward pass of many narrow networks, with the inner layers' gradients folded in. Apart, the two stages wait on
// memory: nearly all that one writes, the other reads back. Here those units never leave the chip.
//
//     a block is one group of one split of a run, and takes its rows in rounds of eight bands
//
//     each warp    its band's backward pass     -> the band's shelf: [ inputs | slopes ] of the inner layers
//     barrier
//     each warp    32 outputs of one layer      += slopes^T x inputs, over all eight shelves, in registers
//     barrier
//
// Every sum takes its rows in the order that weight_gradients.cu does, so no bit depends on the choice.
#include "kernels/bf16/backward_aux.cuh"
#include "kernels/bf16/backward_q.cuh"
#include "kernels/bf16/patches.cuh"
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/resident.cuh"

using Narrow = Frame<LEAST_FRAME>;
constexpr int WARPS = 8, ROUND_STEPS = WARPS / BANDS;

// A shelf has a group's saved units in their order, without those of the outer layers. The encoder's output is first.
__host__ __device__ constexpr int shelf_place(int unit) {
    if (unit < Narrow::SAVED_SUM) return unit - Narrow::SAVED_ENCODER;
    if (unit < Narrow::SAVED_AUX1) return unit - Narrow::SLOPE_GRN1 + Narrow::SAVED_SUM - Narrow::SAVED_ENCODER;
    return Narrow::WIDE + unit - Narrow::SAVED_AUX1 - (unit >= Narrow::SLOPE_AUX1 ? Narrow::SLIM : 0);
}
constexpr int SHELF_BYTES = shelf_place(Narrow::SLOPE_VALUES) * UNIT_BYTES;

struct ShelfStore {
    uint32_t *shelf; // this lane's word of the first unit

    METHOD void save(Spot spot, int first, Fragment f) const {
        uint32_t *to = shelf + (shelf_place(first) + spot.unit) * UNIT_WORDS;
        to[0] = f.x;
        to[32] = f.y;
        to[64] = f.z;
        to[96] = f.w;
    }
    METHOD Fragment load(Spot spot, int first) const {
        if (first < Narrow::SAVED_AUX1) return spot.band.load(first + spot.unit); // the forward pass's
        const uint32_t *from = shelf + (shelf_place(first) + spot.unit) * UNIT_WORDS;
        return {from[0], from[32], from[64], from[96]};
    }
};

namespace {

using Tile = ResidentTile<Narrow, WARPS, ShelfStore>;
constexpr int SHARED_BYTES =
    WARPS * SHELF_BYTES + sizeof(Tile::Room) + (Narrow::AUX_END - Narrow::FORE_AUX1) * UNIT_BYTES;

// The forward pass's inputs to the group's inner layers.
DEVICE void fill_shelf(const Gradients &g, bool of_q, int step, int band, char *shelf) {
    const char *from = g.units(step, band, Narrow::SAVED_ENCODER);
    int units = of_q ? Narrow::SAVED_GLU - Narrow::SAVED_ENCODER : Narrow::WIDE;
    for (int at = lane_index() * 16; at < units * UNIT_BYTES; at += UNIT_BYTES) copy_async(shelf + at, from + at);
}

// The grid is (group, split, run).
__global__ __launch_bounds__(32 * WARPS, 1) void backward_folded(const __grid_constant__ Gradients g) {
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(128) char shared[];
        auto &room = *(Tile::Room *)(shared + WARPS * SHELF_BYTES);
        bool of_q = blockIdx.x == GROUP_Q;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), run = blockIdx.z, steps = g.steps();
        int start = of_q ? Narrow::BACK_GLU : Narrow::FORE_AUX1, end = of_q ? Narrow::FORE_AUX1 : Narrow::AUX_END;
        Task task = {(int)blockIdx.x, run, 0, IN_RUN(&g.net, packed.streams, run) + start * UNIT_BYTES, end - start};

        int layer = of_q ? min(GRN1 + warp / 2, GLU) : AUX1 + warp / 2;
        int output = 32 * (layer == GLU ? warp - 2 * (GLU - GRN1) : warp % 2);
        const uint4 *slopes =
            (const uint4 *)shared + (shelf_place(g.layers[layer].slope_unit) + output / 16) * 32 + slope_row();
        const uint4 *inputs = (const uint4 *)shared + shelf_place(g.layers[layer].input_unit) * 32 + lane_index();
        float sums[2][8 * STRIP_UNITS] = {}, bias[2][4] = {};
        char *shelf = shared + warp * SHELF_BYTES;

        await_predecessors();
        ROLLED
        for (int first = 0; first < steps; first += ROUND_STEPS) {
            int step = first + warp / BANDS, band = warp % BANDS;
            if (step < steps) {
                fill_shelf(g, of_q, step, band, shelf);
                Tile tile(room, g.net, task, (step * gridDim.y + blockIdx.y) * BANDS + band, first > 0,
                          {(uint32_t *)shelf + lane_index()});
                if (of_q)
                    q_backward(tile, g.net, run);
                else
                    aux_forward_and_backward(tile, g.net, run);
            }
            commit_copies();
            await_copies<0>();
            __syncthreads();
            for (int at = 0; at < min(steps - first, ROUND_STEPS) * BANDS * SHELF_BYTES / 16;
                 at += BANDS * SHELF_BYTES / 16) {
                if (saved_format(layer) == BF16)
                    add_step<BF16>(sums, bias, slopes + at, inputs + at, SHELF_BYTES, true);
                else
                    add_step<FP16>(sums, bias, slopes + at, inputs + at, SHELF_BYTES, true);
            }
            __syncthreads();
        }
        Patch patch = {layer, 0, 0, g.layers[layer].outputs, Narrow::WIDTH, 0, 0};
        UNROLL
        for (int i = 0; i < 2; i++) g.hand_in(patch, output + 16 * i, 0, sums[i], bias[i]);
    }
}

} // namespace

// A block takes as long whether the other multiprocessors are busy or not, so at least half of them must be. Every warp
// needs a band in the first round.
bool bf16_folds_gradients(const Queue *queue, const Net *net) {
    int blocks = GROUPS * net->splits * net->runs;
    return frame_width(net->layout.shape) == Narrow::WIDTH && net->loss_count >= WARPS * net->splits &&
           2 * blocks > round_up(blocks, queue->processors);
}

void bf16_backward_with_gradients(Queue *queue, const Net *net) {
    Gradients g = {*net, 0, 0, 0, {}, {}, {}};
    g.cut<Narrow>(SIDE);
    launch(queue, backward_folded, dim3(GROUPS, net->splits, net->runs), 32 * WARPS, SHARED_BYTES, g);
}
