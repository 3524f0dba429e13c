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
        if (first == Narrow::SAVED_SUM || first == Narrow::SAVED_GLU || first == Narrow::SAVED_GLU + Narrow::WIDE)
            return spot.band.load(first + spot.unit);
        if (first < Narrow::SAVED_AUX1 && spot.unit == 0) { // from fill_shelf
            await_copies<0>();
            __syncwarp();
        }
        const uint32_t *from = shelf + (shelf_place(first) + spot.unit) * UNIT_WORDS;
        return {from[0], from[32], from[64], from[96]};
    }
};

namespace {

using Room = ResidentTile<Narrow, WARPS, true, ShelfStore>::Room;
constexpr int ONES_BYTES = UNIT_BYTES / 2;
constexpr int SHARED_BYTES =
    WARPS * SHELF_BYTES + ONES_BYTES * 2 + sizeof(Room) + (Narrow::AUX_END - Narrow::FORE_AUX1) * UNIT_BYTES;

// The forward pass's inputs to the group's inner layers.
DEVICE void fill_shelf(const Gradients &g, bool of_q, int step, int band, char *shelf) {
    const char *from = g.units(step, band, Narrow::SAVED_ENCODER);
    int units = of_q ? Narrow::SAVED_GLU - Narrow::SAVED_ENCODER : Narrow::WIDE;
    for (int at = lane_index() * 16; at < units * UNIT_BYTES; at += UNIT_BYTES) copy_async(shelf + at, from + at);
    commit_copies();
}

// What a band's pass will read from memory.
DEVICE void ask_for_band(const Gradients &g, bool of_q, int step, int band) {
    int units = of_q ? Narrow::SLOPE_ENCODER - Narrow::SAVED_ENCODER : Narrow::WIDE;
    if (elected()) prefetch_bytes(g.units(step, band, Narrow::SAVED_ENCODER), units * UNIT_BYTES);
}

// 64 outputs of an inner layer. Each group has four.
struct Square {
    int layer, first_output;

    DEVICE Square of(bool of_q, int index) {
        return of_q ? Square{min(GRN1 + index, GLU), index == 3 ? Narrow::WIDTH : 0} : Square{AUX1 + index, 0};
    }
};

// A warpgroup adds `steps` steps of the shelves to two squares, the first of which has the format FIRST.
template <Format FIRST, Format SECOND>
DEVICE void add_shelves(float (&sums)[2][36], const uint64_t (&slopes)[2], const uint64_t (&inputs)[2], uint64_t ones,
                        int steps) {
    constexpr int APART = SHELF_BYTES / 16, FP16_ONES_AT = ONES_BYTES / 16;
    pin<72>(*sums);
    ROLLED
    for (int first = 0; first < steps * BANDS * APART; first += BANDS * APART) {
        wgmma_fence();
        UNROLL
        for (int band = 0; band < BANDS; band++) {
            int at = first + band * APART;
            wgmma_transposed<64, FIRST>(sums[0], slopes[0] + at, inputs[0] + at);
            wgmma_transposed<64, SECOND>(sums[1], slopes[1] + at, inputs[1] + at);
            wgmma_transposed<8, FIRST>(sums[0] + 32, slopes[0] + at, ones + (FIRST == FP16) * FP16_ONES_AT);
            wgmma_transposed<8, SECOND>(sums[1] + 32, slopes[1] + at, ones + (SECOND == FP16) * FP16_ONES_AT);
        }
        wgmma_commit();
    }
    wgmma_wait<0>();
    pin<72>(*sums);
}

// The grid is (group, split, run).
template <bool ON_WGMMA>
__global__ __launch_bounds__(32 * WARPS, 1) void backward_folded(const __grid_constant__ Gradients g) {
    if constexpr (HAS_WGMMA) {
        using Tile = ResidentTile<Narrow, WARPS, ON_WGMMA, ShelfStore>;
        extern __shared__ __align__(128) char shared[];
        uint32_t *ones = (uint32_t *)(shared + WARPS * SHELF_BYTES);
        auto &room = *(typename Tile::Room *)(shared + WARPS * SHELF_BYTES + 2 * ONES_BYTES);
        bool of_q = blockIdx.x == GROUP_Q;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), run = blockIdx.z, steps = g.steps();
        int start = of_q ? Narrow::BACK_GLU : Narrow::FORE_AUX1, end = of_q ? Narrow::FORE_AUX1 : Narrow::AUX_END;
        Task task = {(int)blockIdx.x, run, 0, IN_RUN(&g.net, packed.streams, run) + start * UNIT_BYTES, end - start};
        if (threadIdx.x < 2 * ONES_BYTES / 4) ones[threadIdx.x] = threadIdx.x < ONES_BYTES / 4 ? ONES : FP16_ONES;

        uint64_t slopes[2], inputs[2], all_ones = describe_operand(ones, 128, 256);
        UNROLL
        for (int i = 0; i < 2; i++) {
            Square square = Square::of(of_q, warp / 4 * 2 + i);
            int slope_unit = shelf_place(g.layers[square.layer].slope_unit) + square.first_output / 16;
            slopes[i] = describe_operand(shared + slope_unit * UNIT_BYTES, 128, 256);
            inputs[i] =
                describe_operand(shared + shelf_place(g.layers[square.layer].input_unit) * UNIT_BYTES, 128, 256);
        }
        float sums[2][8 * STRIP_UNITS + 4] = {};
        char *shelf = shared + warp * SHELF_BYTES;
        await_predecessors();
        ROLLED
        for (int first = 0; first < steps; first += ROUND_STEPS) {
            // A product takes four warps, so one that is past the last step does that step again.
            int step = min(first + warp / BANDS, steps - 1), band = warp % BANDS;
            fill_shelf(g, of_q, step, band, shelf);
            if (step + ROUND_STEPS < steps && !(g.net.x & 32)) ask_for_band(g, of_q, step + ROUND_STEPS, band);
            Tile tile(room, g.net, task, (step * gridDim.y + blockIdx.y) * BANDS + band, first > 0,
                      {(uint32_t *)shelf + lane_index()});
            if (of_q)
                q_backward(tile, g.net, run);
            else
                aux_forward_and_backward(tile, g.net, run);
            fence_for_async();
            __syncthreads();
            int shelved = min(steps - first, ROUND_STEPS);
            if (of_q)
                add_shelves<BF16, BF16>(sums, slopes, inputs, all_ones, shelved);
            else if (warp < 4)
                add_shelves<BF16, FP16>(sums, slopes, inputs, all_ones, shelved);
            else
                add_shelves<FP16, FP16>(sums, slopes, inputs, all_ones, shelved);
            __syncthreads();
        }
        UNROLL
        for (int i = 0; i < 2; i++) {
            Square square = Square::of(of_q, warp / 4 * 2 + i);
            Patch patch = {square.layer, 0, 0, g.layers[square.layer].outputs, Narrow::WIDTH, 0, 0};
            g.hand_in(patch, square.first_output + warp % 4 * 16, 0, sums[i], sums[i] + 8 * STRIP_UNITS);
        }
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
    launch(queue, net->x & 16 ? backward_folded<false> : backward_folded<true>, dim3(GROUPS, net->splits, net->runs),
           32 * WARPS, SHARED_BYTES, g);
}
