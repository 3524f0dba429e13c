// A tile on mma.sync, for sm_80 on, in at most 90 KB of shared memory.
//
// The warps split the columns: warp w owns units w and w + HALF of every band. So each weight is used by one warp, and
// goes from L2 straight into its registers, DEPTH steps ahead and across the ends of layers. A step is WIDE units of
// the stream. The activations lie in shared memory, where all warps read them.
//
// A pass then takes as long as one multiprocessor takes to fetch all its weights. So where many would stand idle, the
// warps are spread over a cluster of CLUSTER blocks.
#pragma once
#include "kernels/bf16/tile/cluster.cuh"
#include "kernels/bf16/tile/tile.cuh"

template <class Widths, int BANDS, int DEPTH, int CLUSTER> struct MmaTile : Widths, FarStore {
    using Widths::HALF, Widths::WIDE;
    static constexpr int BLOCKS = CLUSTER, BUFFERS = BLOCKS > 1 ? 2 : 1, THREADS = 32 * HALF / BLOCKS,
                         SLOTS = 2 * BANDS, ROWS = 16 * BANDS;
    static constexpr bool SHORT_OF_REGISTERS = BANDS > 1;
    static_assert(THREADS >= 32 * BANDS, "every block has a warp for each band");

    struct Room {
        Fragment current[BUFFERS][BANDS][WIDE][32];
        BandRoom<WIDE> bands[BANDS];
        char vectors[Widths::VECTOR_BYTES];
        Exchange<BLOCKS> exchange;
    };

    Room &room;
    char *vectors;
    Band first;
    int warp; // among the cluster's
    int exchanges = 0;
    const uint32_t *next; // this lane's word of the next weights to fetch
    int steps_left;
    uint4 weights[DEPTH][2];
    float accumulators[SLOTS][8];

    METHOD MmaTile(Room &shared, const Net &net, Task task)
        : room(shared), vectors(shared.vectors), first(band_of<Widths>(net, task, 0, shared.bands)),
          warp((blockIdx.x % BLOCKS * THREADS + threadIdx.x) / 32),
          next((const uint32_t *)task.stream + warp * UNIT_WORDS + lane_index()), steps_left(task.units / WIDE) {
        if constexpr (BLOCKS > 1) room.exchange.open();
        UNROLL
        for (int slot = 0; slot < DEPTH; slot++) fetch(slot);
    }

    METHOD Band band(int i) const {
        return {first.index + i, room.bands[i].notes, first.saved + i * Widths::SAVED_UNITS * UNIT_WORDS};
    }
    METHOD Spot beside(Spot spot) const { return {spot.band, spot.unit + HALF, spot.slot + BANDS}; }
    METHOD float *sums(Spot spot) { return accumulators[spot.slot]; }
    METHOD Fragment &in_buffer(int buffer, int band, int unit) {
        return room.current[buffer % BUFFERS][band][unit][lane_index()];
    }
    METHOD Fragment &current(Band of, int unit) { return in_buffer(exchanges, of.index - first.index, unit); }
    METHOD void put(Spot spot, Fragment f) {
        Fragment &place = in_buffer(exchanges + 1, spot.band.index - first.index, spot.unit);
        if constexpr (BLOCKS > 1)
            room.exchange.send(exchanges, &place, f);
        else
            place = f;
    }
    METHOD void sync() { __syncthreads(); }
    template <int N> METHOD void publish() {
        if constexpr (BLOCKS > 1) {
            static_assert(N >= HALF, "every warp must take part");
            room.exchange.receive(exchanges++, N * BANDS * UNIT_BYTES);
        } else {
            sync();
        }
    }

    template <int N, class F> METHOD void each(F f) {
        if (N < HALF && warp >= N) return;
        UNROLL
        for (int slot = 0; slot < (N == WIDE ? SLOTS : BANDS); slot++)
            f(Spot{band(slot % BANDS), warp + slot / BANDS * HALF, slot});
    }
    template <class F> METHOD void each_band(F f) {
        if (threadIdx.x / 32 < BANDS) f(band(threadIdx.x / 32));
    }

    METHOD void stage(void *to, const void *from, int bytes) { copy_by_block<THREADS>(to, from, bytes); }
    METHOD void await_staged() {
        commit_copies();
        await_copies<0>();
        if constexpr (BLOCKS > 1) room.exchange.await_open();
        sync();
    }

    METHOD void fetch(int slot) {
        if (steps_left-- > 0) {
            weights[slot][0] = load_unit(next);
            weights[slot][1] = load_unit(next + HALF * UNIT_WORDS);
        }
        next += WIDE * UNIT_WORDS;
    }

    // Step `step` of a product N units wide.
    template <int N, Format F> METHOD void multiply_step(int step, const uint4 (&b)[2]) {
        UNROLL
        for (int i = 0; i < BANDS; i++) {
            if (N == WIDE) {
                Fragment a = in_buffer(exchanges, i, step);
                mma<F>(accumulators[i], a, b[0]);
                mma<F>(accumulators[BANDS + i], a, b[1]);
            } else {
                mma<F>(accumulators[i], in_buffer(exchanges, i, 2 * step), b[0]);
                mma<F>(accumulators[i], in_buffer(exchanges, i, 2 * step + 1), b[1]);
            }
        }
    }

    template <int N, int K, Start START, Format F = BF16, class Fetch = NoFetch>
    METHOD void multiply(int save_at, int bias = ZERO_BIAS, Fetch saved = {}) {
        if (!SHORT_OF_REGISTERS) each<WIDE>(saved);
        constexpr int STEPS = N * K / WIDE, LONGEST = DEPTH < 8 ? 8 : DEPTH, SPAN = STEPS < LONGEST ? STEPS : LONGEST;
        each<N>([&](Spot spot) {
            const uint32_t *b = (const uint32_t *)vectors + spot.unit * UNIT_WORDS + lane_index();
            if (START & FROM_ZERO) widen({}, sums(spot));
            if (START & WITH_BIAS) mma(sums(spot), bias_picker(bias), uint4{b[0], b[32], b[64], b[96]});
        });
        if (save_at != NOT_SAVED)
            each<K>([&](Spot spot) { spot.band.save(save_at + spot.unit, current(spot.band, spot.unit)); });
        ROLLED
        for (int base = 0; base < STEPS; base += SPAN) {
            UNROLL
            for (int step = 0; step < SPAN; step++) {
                multiply_step<N, F>(base + step, weights[step % DEPTH]);
                if constexpr (SPAN < DEPTH) { // the next product must find its first step in slot 0
                    UNROLL
                    for (int slot = step; slot + SPAN < DEPTH; slot += SPAN) {
                        weights[slot][0] = weights[slot + SPAN][0];
                        weights[slot][1] = weights[slot + SPAN][1];
                    }
                    fetch(step + DEPTH - SPAN);
                } else {
                    fetch(step % DEPTH);
                }
                __syncwarp(); // or ptxas sinks every fetch to the end of the loop
            }
        }
        if (SHORT_OF_REGISTERS) each<WIDE>(saved);
    }
};

template <int BANDS, int DEPTH, int RESIDENT, int CLUSTER = 1, class Work>
void launch_on_mma(Queue *queue, const Work &work) {
    using Tile = MmaTile<typename Work::Widths, BANDS, DEPTH, CLUSTER>;
    static_assert(sizeof(typename Tile::Room) <= 99 * 1024, "Ampere and Ada cards allow no more");
    launch(queue, run_tiles<Work, Tile, RESIDENT>, Grid(work.tasks(Tile::ROWS) * CLUSTER, CLUSTER), Tile::THREADS,
           sizeof(typename Tile::Room), work);
}
