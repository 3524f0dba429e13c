// A tile for the narrowest frame, whose whole stream of weights fits in shared memory.
//
//              stream, copied once        each warp
//     block    [ encoder | grn1 | ... ]   16 rows x all 64 columns, in registers from layer to layer
//
// After the copy a warp waits for no other on mma.sync, and only for its group on wgmma. So the warps of several
// blocks hide each other's epilogues.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

template <class Widths, int WARPS, bool ON_WGMMA, class Store = FarStore> struct ResidentTile : Widths, Store {
    using Widths::HALF, Widths::WIDE;
    static constexpr int THREADS = 32 * WARPS, SLOTS = WIDE, ROWS = 16 * WARPS, BLOCKS = 1;
    static constexpr bool SHORT_OF_REGISTERS = false;

    // The stream follows it.
    struct Room {
        BandRoom<WIDE> bands[WARPS];
        char vectors[Widths::VECTOR_BYTES];
    };

    char *vectors;
    const char *weights; // of the next product
    Band band;
    bool staged; // by the block, before this tile
    Fragment fragments[WIDE];
    float accumulators[WIDE][8];

    METHOD ResidentTile(Room &room, const Net &net, Task task)
        : vectors(room.vectors), weights((const char *)(&room + 1)),
          band(band_of<Widths>(net, task, threadIdx.x / 32, room.bands + threadIdx.x / 32)), staged(false) {
        copy_by_block<THREADS>(&room + 1, task.stream, task.units * UNIT_BYTES);
    }
    // With vectors and weights that are in shared memory already.
    METHOD ResidentTile(Band own, void *staged_vectors, const char *stream, Store store = {})
        : Store(store), vectors((char *)staged_vectors), weights(stream), band(own), staged(true) {}

    METHOD Spot beside(Spot spot) const { return {band, spot.unit + HALF, spot.slot + HALF}; }
    METHOD float *sums(Spot spot) { return accumulators[spot.slot]; }
    METHOD Fragment &current(Band, int unit) { return fragments[unit]; }
    METHOD void put(Spot spot, Fragment f) { fragments[spot.slot] = f; }
    METHOD void sync() { __syncwarp(); }
    template <int N> METHOD void publish() { sync(); }

    template <int N, class F> METHOD void each(F f) {
        UNROLL
        for (int unit = 0; unit < N; unit++) f(Spot{band, unit, unit});
    }
    template <class F> METHOD void each_band(F f) { f(band); }

    METHOD void stage(TaskVectors own) { copy_by_block<THREADS>(vectors, own.from, own.bytes); }
    METHOD void await_staged() {
        if (staged) return;
        commit_copies();
        await_copies<0>();
        if constexpr (ON_WGMMA && HAS_WGMMA) fence_for_async();
        __syncthreads();
    }

    template <int N, int K, Start START, Format F = BF16, class Fetch = NoFetch>
    METHOD void multiply(int save_at, int bias = ZERO_BIAS, Fetch fetch = {}) {
        auto meanwhile = [&] {
            each<WIDE>(fetch);
            if (save_at != NOT_SAVED) each<K>([&](Spot spot) { Store::save(spot, save_at, fragments[spot.slot]); });
        };
        if constexpr (ON_WGMMA && HAS_WGMMA)
            multiply_as_group<N, K, START, F>(bias, meanwhile);
        else
            multiply_as_warp<N, K, START, F>(bias, meanwhile);
        weights += N * K * UNIT_BYTES;
    }

    // Four warps share each reading of the weights.
    template <int N, int K, Start START, Format F, class Other>
    METHOD void multiply_as_group(int bias, Other meanwhile) {
        Fragment picker = bias_picker(bias);
        uint64_t operand = describe_operand(weights, 128, 256);
        if (!(START & FROM_ZERO)) pin<8 * N>(*accumulators);
        wgmma_fence();
        if (START & WITH_BIAS)
            wgmma<16 * N>(*accumulators, picker, describe_operand(vectors, 128, 256), !(START & FROM_ZERO));
        UNROLL
        for (int k = 0; k < K; k++)
            wgmma<16 * N, F>(*accumulators, fragments[k], operand + k * N * UNIT_BYTES / 16, START != FROM_ZERO || k);
        wgmma_commit();
        meanwhile();
        wgmma_wait<0>();
        pin<8 * N>(*accumulators);
    }

    template <int N, int K, Start START, Format F, class Other>
    METHOD void multiply_as_warp(int bias, Other meanwhile) {
        meanwhile();
        each<N>([&](Spot spot) {
            if (START & FROM_ZERO) widen({}, sums(spot));
            if (START & WITH_BIAS)
                mma(sums(spot), bias_picker(bias), load_shared_unit(vectors + spot.unit * UNIT_BYTES));
        });
        UNROLL
        for (int k = 0; k < K; k++)
            each<N>([&](Spot spot) {
                mma<F>(sums(spot), fragments[k], load_shared_unit(weights + (k * N + spot.unit) * UNIT_BYTES));
            });
    }
};

template <int WARPS, int RESIDENT, bool ON_WGMMA, class Work> void launch_resident(Queue *queue, const Work &work) {
    using Tile = ResidentTile<typename Work::Widths, WARPS, ON_WGMMA>;
    launch(queue, run_tiles<Work, Tile, RESIDENT>, work.tasks(Tile::ROWS), Tile::THREADS,
           sizeof(typename Tile::Room) + work.most_units() * UNIT_BYTES, work);
}
