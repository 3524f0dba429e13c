// A tile on mma.sync, for sm_80 on, in at most 90 KB of shared memory.
//
// The warps split the columns: warp w owns units w and w + HALF of every band. So each weight is used by one warp, and
// goes from L2 straight into its registers, DEPTH steps ahead and across the ends of layers. A step is WIDE units of
// the stream. The activations lie in shared memory, where all warps read them.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

template <class Widths, int BANDS, int DEPTH> struct MmaTile : Widths, FarStore {
    using Widths::HALF, Widths::WIDE;
    static constexpr int BLOCKS = 1, THREADS = 32 * HALF, SLOTS = 2 * BANDS, ROWS = 16 * BANDS;
    static constexpr bool SHORT_OF_REGISTERS = BANDS > 1;
    static_assert(THREADS >= 32 * BANDS, "every block has a warp for each band");

    struct Room {
        Fragment current[BANDS][WIDE][32];
        BandRoom<WIDE> bands[BANDS];
        char vectors[Widths::VECTOR_BYTES];
    };

    Room &room;
    char *vectors;
    Band first;
    int warp;
    const uint32_t *next; // this lane's word of the next weights to fetch
    int steps_left;
    uint4 weights[DEPTH][2];
    float accumulators[SLOTS][8];

    METHOD MmaTile(Room &shared, const Net &net, Task task)
        : room(shared), vectors(shared.vectors), first(band_of<Widths>(net, task, 0, shared.bands)),
          warp(threadIdx.x / 32), next((const uint32_t *)task.stream + warp * UNIT_WORDS + lane_index()),
          steps_left(task.units / WIDE) {
        UNROLL
        for (int slot = 0; slot < DEPTH; slot++) fetch(slot);
    }

    METHOD Band band(int i) const {
        return {first.index + i, room.bands[i].notes, first.saved + i * Widths::SAVED_UNITS * UNIT_WORDS};
    }
    METHOD Spot beside(Spot spot) const { return {spot.band, spot.unit + HALF, spot.slot + BANDS}; }
    METHOD float *sums(Spot spot) { return accumulators[spot.slot]; }
    METHOD Fragment &input(int band, int unit) { return room.current[band][unit][lane_index()]; }
    METHOD Fragment &current(Band of, int unit) { return input(of.index - first.index, unit); }
    METHOD void put(Spot spot, Fragment f) { current(spot.band, spot.unit) = f; }
    METHOD void sync() { __syncthreads(); }
    template <int N> METHOD void publish() { sync(); }

    template <int N, class F> METHOD void each(F f) {
        if (N < HALF && warp >= N) return;
        UNROLL
        for (int slot = 0; slot < (N == WIDE ? SLOTS : BANDS); slot++)
            f(Spot{band(slot % BANDS), warp + slot / BANDS * HALF, slot});
    }
    template <class F> METHOD void each_band(F f) {
        if (threadIdx.x / 32 < BANDS) f(band(threadIdx.x / 32));
    }

    METHOD void stage(TaskVectors own) { copy_by_block<THREADS>(vectors, own.from, own.bytes); }
    METHOD void await_staged() {
        commit_copies();
        await_copies<0>();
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
                Fragment a = input(i, step);
                mma<F>(accumulators[i], a, b[0]);
                mma<F>(accumulators[BANDS + i], a, b[1]);
            } else {
                mma<F>(accumulators[i], input(i, 2 * step), b[0]);
                mma<F>(accumulators[i], input(i, 2 * step + 1), b[1]);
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

template <int BANDS, int DEPTH, int RESIDENT, class Work> void launch_on_mma(Queue *queue, const Work &work) {
    using Tile = MmaTile<typename Work::Widths, BANDS, DEPTH>;
    static_assert(sizeof(typename Tile::Room) <= 99 * 1024, "Ampere and Ada cards allow no more");
    launch(queue, run_tiles<Work, Tile, RESIDENT>, work.tasks(Tile::ROWS), Tile::THREADS, sizeof(typename Tile::Room),
           work);
}
