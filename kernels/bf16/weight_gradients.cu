// Every matrix's and bias's gradient in one launch. A block makes one split's share of a patch of up to 128 outputs
// by 128 inputs, slopes^T x inputs; the bias's gradient is the same product with a column of ones.
#include "kernels/bf16/patches.cuh"
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/hopper.cuh"

namespace {

DEVICE int bytes_across(int columns) { return (columns + 15) / 16 * UNIT_BYTES; }

// On mma.sync: eight warps of 32 outputs by 64 inputs, and a ring filled by cp.async.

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
        int lane = lane_index(), warp = threadIdx.x / 32, down = warp / 2 * 2, across = warp % 2 * STRIP_UNITS,
            steps = g.steps();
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
        float sums[2][8 * STRIP_UNITS] = {}, bias[2][4] = {};
        await_predecessors();
        for (int step = 0; step < STAGES - 1; step++) fetch(step);
        for (int step = 0; step < steps; step++) {
            await_copies<STAGES - 2>();
            __syncthreads();
            fetch(step + STAGES - 1);
            if (down * 16 >= patch.outputs || across * 16 >= patch.inputs) continue;
            const uint4 *slopes = room.slopes[step % STAGES][0] + down * 32 + slope_row();
            const uint4 *inputs = room.inputs[step % STAGES][0] + across * 32 + lane;
            if (saved_format(patch.layer) == BF16)
                add_step<BF16>(sums, bias, slopes, inputs, SIDE_BYTES, g.needs_bias(patch, across * 16));
            else
                add_step<FP16>(sums, bias, slopes, inputs, SIDE_BYTES, g.needs_bias(patch, across * 16));
        }
        UNROLL
        for (int i = 0; i < 2; i++) g.hand_in(patch, (down + i) * 16, across * 16, sums[i], bias[i]);
        if (warp == 7) g.count_step();
    }
}

// On wgmma: a warpgroup for each 64 outputs, and a ring filled by two more threads. Eight columns of ones follow each
// band of inputs.

template <int UNITS, int DEPTH> struct WgmmaRoom {
    static constexpr int SIDE_UNITS = UNITS, STAGES = DEPTH;
    static constexpr int THREADS = 32 * (SIDE_UNITS + 2 < 8 ? 8 : SIDE_UNITS + 2); // the eighth warp counts the step
    char slopes[STAGES][BANDS][UNITS * UNIT_BYTES], inputs[STAGES][BANDS][UNITS * UNIT_BYTES + UNIT_BYTES / 2];
    RingBarriers<STAGES> barriers;
};

// One operand's share. A single thread could not issue both fast enough.
template <class Room> DEVICE void feed_ring(const Gradients &g, const Patch &patch, Room &room, bool inputs) {
    constexpr int STAGES = Room::STAGES;
    int bytes = bytes_across(inputs ? patch.inputs : patch.outputs),
        pitch = inputs ? sizeof room.inputs[0][0] : sizeof room.slopes[0][0];
    char *ring = inputs ? room.inputs[0][0] : room.slopes[0][0];
    const char *from = g.units(0, 0, inputs ? patch.input_unit : patch.slope_unit);
    int band_bytes = g.saved_units * UNIT_BYTES;
    ROLLED
    for (uint32_t step = 0, steps = g.steps(); step < steps; step++, from += gridDim.y * BANDS * band_bytes) {
        room.barriers.claim(step, BANDS * bytes);
        UNROLL
        for (int band = 0; band < BANDS; band++)
            room.barriers.fill(step, ring + (step % STAGES * BANDS + band) * pitch, from + band * band_bytes, bytes,
                               true);
    }
}

// The sums are handed in here too: where the two formats' loops meet with them live, ptxas serialises every wgmma.
template <Format F, class Room> DEVICE void make_strips(const Gradients &g, const Patch &patch, Room &room, int warp) {
    constexpr int STAGES = Room::STAGES, SIDE_UNITS = Room::SIDE_UNITS;
    float sums[SIDE_UNITS * 8 + 4] = {};
    pin<COUNT_OF(sums)>(sums);
    for (uint32_t step = 0, steps = g.steps(); step < steps; step++) {
        room.barriers.await_full(step);
        wgmma_fence();
        UNROLL
        for (int band = 0; band < BANDS; band++)
            wgmma_transposed<16 * SIDE_UNITS + 8, F>(
                sums, describe_operand(room.slopes[step % STAGES][band] + warp / 4 * (SIDE_BYTES / 2), 128, 256),
                describe_operand(room.inputs[step % STAGES][band], 128, 256));
        wgmma_commit();
        wgmma_wait<1>();
        if (step) room.barriers.release(step - 1);
    }
    wgmma_wait<0>();
    pin<COUNT_OF(sums)>(sums);
    UNROLL
    for (int unit = 0; unit < SIDE_UNITS; unit += STRIP_UNITS)
        g.hand_in(patch, warp * 16, unit * 16, sums + 8 * unit, sums + SIDE_UNITS * 8);
}

template <class Room>
__global__ __launch_bounds__(Room::THREADS, 2) void gradients_on_wgmma(const __grid_constant__ Gradients g) {
    if constexpr (HAS_WGMMA) {
        constexpr int FIRST_FEEDER = Room::SIDE_UNITS, ONES_A_BAND = UNIT_BYTES / 2 / sizeof(uint4);
        extern __shared__ __align__(128) char shared[];
        auto &room = *(Room *)shared;
        Patch patch = g.patch();
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), warps = patch.outputs > 64 ? 8 : 4;
        bool bf16 = saved_format(patch.layer) == BF16;
        uint32_t ones = bf16 ? ONES : FP16_ONES;
        UNROLL
        for (int first = 0; first < Room::STAGES * BANDS * ONES_A_BAND; first += Room::THREADS)
            if (uint32_t i = first + threadIdx.x; i < Room::STAGES * BANDS * ONES_A_BAND) {
                char *band = room.inputs[0][0] + i / ONES_A_BAND * sizeof room.inputs[0][0];
                ((uint4 *)(band + sizeof room.slopes[0][0]))[i % ONES_A_BAND] = {ones, ones, ones, ones};
            }
        room.barriers.open(warp, 2, warps);
        await_predecessors();
        if (warp == FIRST_FEEDER || warp == FIRST_FEEDER + 1) {
            if (elected()) feed_ring(g, patch, room, warp > FIRST_FEEDER);
        } else if (warp < warps) {
            if (bf16)
                make_strips<BF16>(g, patch, room, warp);
            else
                make_strips<FP16>(g, patch, room, warp);
        }
        if (warp == 7) g.count_step();
    }
}

template <class Room> void launch_on_wgmma(Queue *queue, dim3 grid, const Gradients &g) {
    launch(queue, gradients_on_wgmma<Room>, grid, Room::THREADS, sizeof(Room), g);
}

} // namespace

// No bit depends on the size of the patches. Where multiprocessors would stand idle, they are quartered.
void bf16_weight_gradients(Queue *queue, const Net *net, bool hopper, bool outer_only) {
    Gradients g = {*net, 0, 0, 0, {}, {}, {}};
    int patches = 0, copies = net->splits * net->runs;
    in_frame(net, [&](auto frame) {
        patches = g.cut<decltype(frame)>(SIDE / 2, outer_only);
        if (patches * copies > least(queue->processors, MOST_PATCHES))
            patches = g.cut<decltype(frame)>(SIDE, outer_only);
    });
    dim3 grid(patches, net->splits, net->runs);
    static_assert(sizeof(MmaRoom) <= 97 * 1024, "Ampere and Ada cards allow no more");
    if (!hopper)
        launch(queue, gradients_on_mma<MmaRoom>, grid, 256, sizeof(MmaRoom), g);
    else if (g.side < SIDE)
        launch_on_wgmma<WgmmaRoom<SIDE_UNITS / 2, 8>>(queue, grid, g);
    else if (patches * copies <= queue->processors) // a ring too deep for two blocks to share a multiprocessor
        launch_on_wgmma<WgmmaRoom<SIDE_UNITS, 8>>(queue, grid, g);
    else
        launch_on_wgmma<WgmmaRoom<SIDE_UNITS, 6>>(queue, grid, g);
}
