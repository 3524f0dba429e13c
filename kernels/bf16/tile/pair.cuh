// A tile of 16 rows for Hopper, spread over a pair of blocks, for a batch too small to fill the card. Such a pass is
// one long wait, so each warp has one job, and none waits for another's:
//
//     feeders      bulk copies of this block's half of the stream -> ring
//     multipliers  ring -> registers, while the activations are under way; units u and u + HALF -> both blocks
//     band warp    whatever runs along a row
//
// A step is WIDE units of the stream. Both blocks have all the activations, in two buffers that take turns. An exchange
// fills one: warps store their units straight into both blocks, where a barrier counts the bytes. Neither block can get
// two exchanges ahead, since each exchange needs every multiplier's units.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

template <class Widths> struct PairTile : Widths, FarStore {
    using Widths::HALF, Widths::WIDE;
    static constexpr int BLOCKS = 2, ROWS = 16, SLOTS = 2, STAGES = 8, STAGE_STEPS = 4;
    static constexpr int MULTIPLIERS = HALF / BLOCKS, BAND_WARP = MULTIPLIERS, WORKERS = MULTIPLIERS + 1, FEEDERS = 3;
    static constexpr int THREADS = 32 * (WORKERS + FEEDERS);
    static constexpr bool SHORT_OF_REGISTERS = false;

    struct Room {
        char ring[STAGES][STAGE_STEPS * SLOTS][MULTIPLIERS][UNIT_BYTES];
        Fragment current[2][WIDE][32];
        BandRoom<WIDE> band;
        char vectors[Widths::VECTOR_BYTES];
        RingBarriers<STAGES> barriers;
        uint64_t arrived[2]; // by buffer
    };

    Room &room;
    char *vectors;
    Band band;
    int warp, unit;
    uint32_t exchanges = 0, stages = 0; // so far
    float accumulators[SLOTS][8];

    METHOD PairTile(Room &shared, const Net &net, Task task, int own_warp)
        : room(shared), vectors(shared.vectors), band(band_of<Widths>(net, task, 0, &shared.band)), warp(own_warp),
          unit(blockIdx.x % BLOCKS * MULTIPLIERS + own_warp) {}

    // By all threads, which must await_cluster before they use a barrier.
    DEVICE void open(Room &room, int warp) {
        if (warp >= WORKERS) {
            if (elected()) room.barriers.open_share(warp - WORKERS, FEEDERS, 1, 32 * MULTIPLIERS);
        } else if (warp < 2 && elected()) {
            open_barrier(room.arrived + warp, 1);
        }
        arrive_in_cluster();
    }

    // By one thread of a feeder, which has every FEEDERS-th stage.
    DEVICE void feed(Room &room, Task task, int feeder) {
        constexpr int PIECE = sizeof room.ring[0][0], PIECES = STAGE_STEPS * SLOTS, APART = HALF * UNIT_BYTES;
        ROLLED
        for (uint32_t use = feeder; use < task.units / (STAGE_STEPS * WIDE); use++) {
            if (use % STAGES % FEEDERS != feeder) continue;
            const char *from = task.stream + use * PIECES * APART + blockIdx.x % BLOCKS * PIECE;
            room.barriers.claim(use, PIECES * PIECE);
            UNROLL
            for (int piece = 0; piece < PIECES; piece++)
                room.barriers.fill(use, room.ring[use % STAGES][piece], from + piece * APART, PIECE, false);
        }
    }

    METHOD Spot beside(Spot spot) const { return {band, spot.unit + HALF, spot.slot + 1}; }
    METHOD float *sums(Spot spot) { return accumulators[spot.slot]; }
    METHOD Fragment &current(Band, int at) { return room.current[exchanges % 2][at][lane_index()]; }
    METHOD void put(Spot spot, Fragment f) {
        Fragment *place = &room.current[(exchanges + 1) % 2][spot.unit][lane_index()];
        UNROLL
        for (int block = 0; block < BLOCKS; block++) store_in_block(block, place, f, room.arrived + exchanges % 2);
    }
    METHOD void sync() { asm volatile("bar.sync 1, %0;" ::"n"(32 * WORKERS) : "memory"); }
    // The wait is put off until the units are needed.
    template <int N> METHOD void publish() {
        if (N < HALF && unit >= N) each<HALF>([&](Spot spot) { put(spot, {}); }); // every multiplier must take part
        if (threadIdx.x == 32 * BAND_WARP)
            expect_bytes(room.arrived + exchanges % 2, (N < HALF ? HALF : N) * UNIT_BYTES);
        exchanges++;
    }
    // Before the first exchange this names the phase before a barrier's first, which counts as over.
    METHOD void await_current() { await_phase(room.arrived + (exchanges + 1) % 2, (exchanges + 3) / 2 % 2); }

    template <int N, class F> METHOD void each(F f) {
        if (warp == BAND_WARP || (N < HALF && unit >= N)) return;
        f(Spot{band, unit, 0});
        if (N == WIDE) f(Spot{band, unit + HALF, 1});
    }
    template <class F> METHOD void each_band(F f) {
        if (warp != BAND_WARP) return;
        await_current();
        f(band);
    }

    METHOD void stage(TaskVectors own) { copy_by_block<32 * WORKERS>(vectors, own.from, own.bytes); }
    METHOD void await_staged() {
        commit_copies();
        await_copies<0>();
        sync();
    }

    template <int N, int K, Start START, Format F = BF16, class Fetch = NoFetch>
    METHOD void multiply(int save_at, int bias = ZERO_BIAS, Fetch saved = {}) {
        constexpr int STEPS = N * K / WIDE;
        if (warp == BAND_WARP) return;
        each<WIDE>(saved);
        each<N>([&](Spot spot) {
            if (START & FROM_ZERO) widen({}, sums(spot));
            if (START & WITH_BIAS)
                mma(sums(spot), bias_picker(bias), load_shared_unit(vectors + spot.unit * UNIT_BYTES));
        });
        uint4 weights[STEPS * SLOTS];
        UNROLL
        for (int piece = 0; piece < STEPS * SLOTS; piece++) {
            uint32_t use = stages + piece / (STAGE_STEPS * SLOTS);
            if (piece % (STAGE_STEPS * SLOTS) == 0) room.barriers.await_full(use);
            weights[piece] = load_shared_unit(room.ring[use % STAGES][piece % (STAGE_STEPS * SLOTS)][warp]);
        }
        await_current();
        Fragment a[K];
        UNROLL
        for (int k = 0; k < K; k++) a[k] = current(band, k);
        UNROLL
        for (int i = 0; i < STEPS * SLOTS; i++) mma<F>(accumulators[i % (N / HALF)], a[i / (N / HALF)], weights[i]);
        // Only now, since a bulk copy is not ordered after loads that are still in flight.
        UNROLL
        for (int i = 0; i < STEPS / STAGE_STEPS; i++) room.barriers.release_by_thread(stages++);
        if (save_at != NOT_SAVED) each<K>([&](Spot spot) { band.save(save_at + spot.unit, current(band, spot.unit)); });
    }
};

template <class Work>
__global__ __launch_bounds__(PairTile<typename Work::Widths>::THREADS,
                             1) void run_on_pairs(const __grid_constant__ Work work) {
    if constexpr (HAS_WGMMA) {
        using Tile = PairTile<typename Work::Widths>;
        extern __shared__ __align__(128) char shared[];
        auto &room = *(typename Tile::Room *)shared;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // so that the compiler knows it for uniform
        Tile::open(room, warp);
        Task task = work.task(blockIdx.x / Tile::BLOCKS, Tile::ROWS);
        await_cluster();
        if (Work::FOLLOWS_UPDATE) await_predecessors();
        if (warp >= Tile::WORKERS) {
            if (elected()) Tile::feed(room, task, warp - Tile::WORKERS);
        } else {
            Tile tile(room, work.net, task, warp);
            tile.stage(work.vectors(task));
            work.run(tile, task);
        }
    }
}

template <class Work> void launch_on_pairs(Queue *queue, const Work &work) {
    using Tile = PairTile<typename Work::Widths>;
    launch(queue, run_on_pairs<Work>, Grid(work.tasks(Tile::ROWS) * Tile::BLOCKS, Tile::BLOCKS), Tile::THREADS,
           sizeof(typename Tile::Room), work);
}
