// The forward passes of many narrow networks, but for the learning pass, which backward_folded.cu makes.
//
// A block would spend as long on starting and on its weights as on one tile. So here it keeps both networks of a run,
// and each of its two warpgroups takes 64 rows of every pass, again and again.
#include "kernels/bf16/forward_q.cuh"
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/resident.cuh"

namespace {

using Narrow = Frame<LEAST_FRAME>;
constexpr int WARPS = 8, RESIDENT = 2, GROUP_ROWS = 64;
using Tile = ResidentTile<Narrow, WARPS, true>;

// The online stream and the target's follow it.
struct Room {
    BandRoom<Narrow::WIDE> bands[WARPS];
    Narrow::QVectors vectors[2];
    alignas(128) uint64_t barrier;
};

// The grid is (share of the rows, run).
__global__ __launch_bounds__(32 * WARPS, RESIDENT) void forward_lean(const __grid_constant__ Net net) {
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(128) char shared[];
        auto &room = *(Room *)shared;
        char *streams = shared + sizeof room;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), run = blockIdx.y;
        int stream_bytes = Narrow::forward_units(net) * UNIT_BYTES;
        open_for_one_copier(&room.barrier);
        await_predecessors();
        if (warp == 0 && elected()) {
            expect_bytes(&room.barrier, 2 * stream_bytes + sizeof room.vectors);
            copy_bulk(room.vectors, Narrow::vectors_of(net, run).q, sizeof room.vectors, &room.barrier);
            copy_bulk(streams, Narrow::forward_stream(net, run, PASS_ACT), stream_bytes, &room.barrier);
            copy_bulk(streams + stream_bytes, Narrow::forward_stream(net, run, PASS_TARGET), stream_bytes,
                      &room.barrier);
        }
        ROLLED
        for (int row = GROUP_ROWS * (2 * blockIdx.x + warp / 4); row < max(net.rows[PASS_ACT], net.rows[PASS_NEXT]);
             row += 2 * GROUP_ROWS * gridDim.x) {
            Task acting = {PASS_ACT, run, row / 16, nullptr, 0}, next = {PASS_NEXT, run, row / 16, nullptr, 0};
            Band band = band_of<Narrow>(net, acting, warp % 4, room.bands + warp);
            bool acts = row < net.rows[PASS_ACT], learns = row < net.rows[PASS_NEXT];
            uint2 act_bars = acts ? look_up_bars(net, acting, band) : uint2{};
            uint2 next_bars = learns ? look_up_bars(net, next, band) : uint2{};
            Fetched<Tile> inputs = {}, later = {};
            if (acts) inputs = fetch_band<Tile>(net, acting, band, act_bars);
            if (learns) later = fetch_band<Tile>(net, next, band, next_bars);
            await_phase(&room.barrier, 0);
            ROLLED
            for (int pass = PASS_ACT; pass <= PASS_TARGET; pass++, inputs = later) {
                if (row >= forward_rows(&net, pass)) continue;
                bool target = pass_uses_target(pass);
                Tile tile(band, room.vectors + target, streams + target * stream_bytes);
                q_forward(tile, net, {pass, run, row / 16, nullptr, 0}, inputs, false);
            }
        }
    }
}

} // namespace

// Shares out each run's rows so that the last wave of blocks ends soonest. Starting a block costs about one pass.
void bf16_forward_lean(Queue *queue, const Net *net) {
    constexpr int PASSES_A_TILE = PASS_TARGET + 1;
    int tiles = (int)divide_up(most(net->rows[PASS_ACT], net->rows[PASS_NEXT]), 2 * GROUP_ROWS), best = 1;
    auto time = [&](int shares) {
        return divide_up((int64_t)shares * net->runs, RESIDENT * queue->processors) *
               (PASSES_A_TILE * divide_up(tiles, shares) + 1);
    };
    for (int shares = 2; shares <= tiles; shares++)
        if (time(shares) < time(best)) best = shares;
    launch(queue, forward_lean, dim3(best, net->runs), 32 * WARPS,
           sizeof(Room) + 2 * Narrow::forward_units(*net) * UNIT_BYTES, *net);
}
