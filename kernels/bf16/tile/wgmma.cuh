// A tile on wgmma, for sm_90a.
//
// A warpgroup owns 64 rows, and each of its warps one band, whose activations stay in its registers. One more thread
// streams the weights through a ring in shared memory, which every group of the block reads. Two groups take turns on
// the tensor cores, so that one's epilogue runs under the other's product. Blocks stay for one task after another.
#pragma once
#include "kernels/bf16/tile/hopper.cuh"
#include "kernels/bf16/tile/tile.cuh"

template <class Widths, int GROUPS> struct WgmmaTile : Widths, FarStore {
    using Widths::HALF, Widths::WIDE;
    // A ring of eight chunks holds a whole product, by which the second group lags.
    static constexpr int STAGES = 8, CHUNK_UNITS = 2 * WIDE, CHUNK_BYTES = CHUNK_UNITS * UNIT_BYTES;
    static constexpr int WORKERS = 128 * GROUPS, THREADS = WORKERS + (GROUPS == 1 ? 32 : 128);
    static constexpr int SLOTS = WIDE, ROWS = 64 * GROUPS, BLOCKS = 1;
    static constexpr bool SHORT_OF_REGISTERS = false;
    static constexpr int TURN_BARRIER = 1; // the first of a pair

    struct Room {
        char ring[STAGES][CHUNK_BYTES];
        BandRoom<WIDE> bands[4 * GROUPS];
        char vectors[2][Widths::VECTOR_BYTES]; // of even and odd tasks
        RingBarriers<STAGES> barriers;
        RingBarriers<2> vector_barriers;
    };

    Room &room;
    char *vectors;
    Band band;
    int group;
    uint32_t round;  // the block's tasks before this one
    uint32_t &chunk; // read so far, by all tasks
    Fragment fragments[WIDE];
    float accumulators[WIDE * 8];

    METHOD WgmmaTile(Room &shared, const Net &net, Task task, int warp, uint32_t rounds, uint32_t &chunks)
        : room(shared), vectors(shared.vectors[rounds % 2]),
          band(band_of<Widths>(net, task, warp, shared.bands + warp)), group(warp / 4), round(rounds), chunk(chunks) {}

    METHOD Spot beside(Spot spot) const { return {band, spot.unit + HALF, spot.slot + HALF}; }
    METHOD float *sums(Spot spot) { return accumulators + 8 * spot.slot; }
    METHOD Fragment &current(Band, int unit) { return fragments[unit]; }
    METHOD void put(Spot spot, Fragment f) { fragments[spot.slot] = f; }
    METHOD void sync() { __syncwarp(); }
    template <int N> METHOD void publish() { sync(); }

    template <int N, class F> METHOD void each(F f) {
        UNROLL
        for (int unit = 0; unit < N; unit++) f(Spot{band, unit, unit});
    }
    template <class F> METHOD void each_band(F f) { f(band); }

    METHOD void await_staged() { room.vector_barriers.await_full(round); }

    DEVICE void take_turn(int group) {
        if (GROUPS == 2) asm volatile("bar.sync %0, 256;" ::"r"(TURN_BARRIER + group) : "memory");
    }
    DEVICE void give_turn(int group) {
        if (GROUPS == 2) asm volatile("bar.arrive %0, 256;" ::"r"(TURN_BARRIER + 1 - group) : "memory");
    }

    // Stores that never happen, but for which the fragments must be ready. Without them ptxas sinks an epilogue in
    // among the next product's instructions, where its inputs no longer fit in registers.
    template <int K> METHOD void settle() {
        if (group >= 0) return;
        UNROLL
        for (int k = 0; k < K; k++)
            asm volatile("st.volatile.shared.v4.b32 [%4], {%0,%1,%2,%3};" ::"r"(fragments[k].x), "r"(fragments[k].y),
                         "r"(fragments[k].z), "r"(fragments[k].w), "r"(shared_address(&band.kept(0)))
                         : "memory");
    }

    // Each chunk's fragments are saved just before it is issued, while the tensor cores work on the chunk before. What
    // is fetched takes the registers of the fragments that they are done with.
    template <int N, int K, Start START, Format F = BF16, class Fetch = NoFetch>
    METHOD void multiply(int save_at, int bias = ZERO_BIAS, Fetch fetch = {}) {
        constexpr int STEPS = CHUNK_UNITS / N, CHUNKS = K / STEPS, IN_FLIGHT = 2;
        settle<K>();
        Fragment picker = bias_picker(bias);
        if (!(START & FROM_ZERO)) pin<8 * N>(accumulators);
        take_turn(group);
        UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            uint64_t weights = describe_operand(room.ring[(chunk + c) % STAGES], 128, 256);
            UNROLL
            for (int k = c * STEPS; k < (c + 1) * STEPS; k++)
                if (save_at != NOT_SAVED) band.save(save_at + k, fragments[k]);
            room.barriers.await_full(chunk + c);
            wgmma_fence();
            if (START & WITH_BIAS && c == 0)
                wgmma<16 * N>(accumulators, picker, describe_operand(vectors, 128, 256), !(START & FROM_ZERO));
            UNROLL
            for (int step = 0; step < STEPS; step++)
                wgmma<16 * N, F>(accumulators, fragments[c * STEPS + step], weights + step * N * UNIT_BYTES / 16,
                                 START != FROM_ZERO || c || step);
            wgmma_commit();
            if (c == CHUNKS - 1) give_turn(group);
            if (c < IN_FLIGHT) continue;
            wgmma_wait<IN_FLIGHT>();
            room.barriers.release(chunk + c - IN_FLIGHT);
            UNROLL
            for (int k = (c - IN_FLIGHT) * STEPS; k < (c - IN_FLIGHT + 1) * STEPS; k++) fetch(Spot{band, k, k});
        }
        UNROLL
        for (int k = K - IN_FLIGHT * STEPS; k < K; k++) fetch(Spot{band, k, k});
        wgmma_wait<0>();
        pin<8 * N>(accumulators);
        chunk += CHUNKS;
        UNROLL
        for (int back = IN_FLIGHT; back > 0; back--) room.barriers.release(chunk - back);
    }
};

// The weights of more runs than this cannot stay in L2 from step to step.
constexpr int CACHED_RUNS = 4;

template <class Tile, class Work> DEVICE void feed_ring(typename Tile::Room &room, const Work &work, int tasks) {
    uint32_t chunk = 0;
    bool once = work.net.runs > CACHED_RUNS;
    for (int index = blockIdx.x, round = 0; index < tasks; index += gridDim.x, round++) {
        Task task = work.task(index, Tile::ROWS);
        TaskVectors vectors = work.vectors(task);
        room.vector_barriers.claim(round, vectors.bytes);
        room.vector_barriers.fill(round, room.vectors[round % 2], vectors.from, vectors.bytes, false);
        ROLLED
        for (int at = 0; at < task.units * UNIT_BYTES; at += Tile::CHUNK_BYTES, chunk++) {
            room.barriers.claim(chunk, Tile::CHUNK_BYTES);
            room.barriers.fill(chunk, room.ring[chunk % Tile::STAGES], task.stream + at, Tile::CHUNK_BYTES, once);
        }
    }
}

template <class Work, int GROUPS>
__global__ __launch_bounds__(WgmmaTile<typename Work::Widths, GROUPS>::THREADS,
                             1) void run_on_wgmma(const __grid_constant__ Work work, int tasks) {
    if constexpr (HAS_WGMMA) {
        using Tile = WgmmaTile<typename Work::Widths, GROUPS>;
        extern __shared__ __align__(128) char shared[];
        auto &room = *(typename Tile::Room *)shared;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // so that the compiler knows it for uniform
        if (warp == 0 && elected()) room.vector_barriers.open_share(0, 1, 1, Tile::WORKERS);
        room.barriers.open(warp, 1, 4 * GROUPS);
        if (Work::FOLLOWS_UPDATE) await_predecessors();
        if (warp >= 4 * GROUPS) {
            if (GROUPS == 2) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
            if (warp == 4 * GROUPS && elected()) feed_ring<Tile>(room, work, tasks);
        } else {
            if (GROUPS == 2) asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
            uint32_t chunk = 0;
            if (warp / 4 == 1) Tile::give_turn(1);
            for (int index = blockIdx.x, round = 0; index < tasks; index += gridDim.x, round++) {
                Task task = work.task(index, Tile::ROWS);
                Tile tile(room, work.net, task, warp, round, chunk);
                work.run(tile, task);
                room.vector_barriers.release_by_thread(round);
            }
            if (warp / 4 == 0) Tile::take_turn(0);
        }
    }
}

template <int GROUPS, class Work> void launch_on_wgmma(Queue *queue, const Work &work) {
    using Tile = WgmmaTile<typename Work::Widths, GROUPS>;
    int tasks = work.tasks(Tile::ROWS), blocks = (int)divide_up(tasks, divide_up(tasks, queue->processors));
    launch(queue, run_on_wgmma<Work, GROUPS>, blocks, Tile::THREADS, sizeof(typename Tile::Room), work, tasks);
}
