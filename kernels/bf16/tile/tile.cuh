// What the passes ask of a tile of rows that stays on the chip through all layers. Each kind of tile has its frame's
// names, and offers:
//
//   each<N>(f)          f(Spot) for those of the first N units, in any 16 rows, that this warp owns
//   each_band(f)        f(Band) for the 16 rows, if any, whose work along a row falls to this warp
//   sums(spot)          the spot's eight accumulators; beside(spot) is the spot half a layer on
//   current(band, unit) the fragments that the next product reads; put(spot, fragment) sets one
//   multiply<N, K, START, FORMAT>(at, bias, fetch)
//                       sums[N units] = current[K units] x the stream's next weights, saving `current` from unit `at`
//   publish<N>()        lets every warp read the N units that have been put
//   sync()              orders shared memory between the warps that work on the same rows
//   await_staged()      waits until the task's vectors are in `vectors`
//
// BLOCKS is how many blocks share the tile. Every sum takes its terms in the same order in all kinds, so they give the
// same bits.
#pragma once
#include "kernels/bf16/tile/formats.cuh"
#include "kernels/bf16/tile/hopper.cuh"

// Whether a product adds to the accumulators, and whether it adds a bias.
enum Start { ONWARD = 0, FROM_ZERO = 1, WITH_BIAS = 2, FROM_BIAS = FROM_ZERO | WITH_BIAS };

// The fragment that picks a product's bias out of the Biases at the start of a tile's `vectors`.
DEVICE Fragment bias_picker(int product) {
    uint32_t left = lane_index() % 4 == product ? ONES : 0, right = lane_index() % 4 + 4 == product ? ONES : 0;
    return {left, left, right, right};
}

// A band's room in shared memory.
template <int WIDE> struct BandRoom {
    uint4 notes[16];         // for each row
    Fragment kept[WIDE][32]; // a second set of activations, such as the residual
};

// 16 rows.
struct Band {
    int index;       // in the pass
    uint4 *notes;    // the start of its BandRoom
    uint32_t *saved; // this lane's word of the band's first unit

    METHOD int top_row() const { return index * 16 + lane_index() / 4; } // this lane also has the row 8 below
    METHOD Fragment &kept(int unit) const { return notes[16 + unit * 32 + lane_index()]; }
    METHOD Fragment load(int unit) const {
        const uint32_t *from = saved + unit * UNIT_WORDS;
        return {__ldcs(from), __ldcs(from + 32), __ldcs(from + 64), __ldcs(from + 96)};
    }
    METHOD void save(int unit, Fragment f) const {
        uint32_t *to = saved + unit * UNIT_WORDS;
        __stcs(to, f.x);
        __stcs(to + 32, f.y);
        __stcs(to + 64, f.z);
        __stcs(to + 96, f.w);
    }
};

// One unit of a band. `slot` is a constant once loops are unrolled, and indexes registers.
struct Spot {
    Band band;
    int unit, slot;
};

// Where a tile keeps the activations that it saves, unless it says otherwise: in global memory. `first` is a layer's.
struct FarStore {
    METHOD void save(Spot spot, int first, Fragment f) const { spot.band.save(first + spot.unit, f); }
    METHOD Fragment load(Spot spot, int first) const { return spot.band.load(first + spot.unit); }
};

// One tile's work.
struct Task {
    int kind, run, first_band;
    const char *stream;
    int units; // in the stream
};

// What a task needs beside its stream.
struct TaskVectors {
    const void *from;
    int bytes;
};

template <class F> DEVICE Band band_of(const Net &net, Task task, int offset, BandRoom<F::WIDE> *room) {
    int index = task.first_band + offset;
    uint32_t *saved = (uint32_t *)IN_RUN(&net, packed.saved, task.run) + (size_t)index * F::SAVED_UNITS * UNIT_WORDS;
    return {index, room->notes, saved + lane_index()};
}

// This lane's four columns of a unit of a vector, laid out as accumulators.
DEVICE void spread(const float *vector, int unit, float *c) {
    const float2 *at = (const float2 *)vector + unit * 8 + lane_index() % 4;
    float2 left = at[0], right = at[4];
    c[0] = c[2] = left.x;
    c[1] = c[3] = left.y;
    c[4] = c[6] = right.x;
    c[5] = c[7] = right.y;
}

// The next product's input becomes f(spot).
template <int N, class Tile, class F> DEVICE void advance(Tile &tile, F f) {
    tile.sync();
    tile.template each<N>([&](Spot spot) { tile.put(spot, f(spot)); });
    tile.template publish<N>();
}

// Saved units on their way into registers, all loads in flight together.
template <class Tile> struct Fetched {
    Fragment slots[Tile::SLOTS];

    template <int N> METHOD void fetch(Tile &tile, int first) {
        tile.template each<N>([&](Spot spot) { slots[spot.slot] = tile.load(spot, first); });
    }
    METHOD Fragment operator[](Spot spot) const { return slots[spot.slot]; }
};

struct NoFetch {
    METHOD void operator()(Spot) const {}
};

// A whole layer's product, and under it a fetch of the units that are needed right after.
template <Start START, class Tile>
DEVICE void multiply_and_fetch(Tile &tile, int save_at, Fetched<Tile> &fetched, int first) {
    tile.template multiply<Tile::WIDE, Tile::WIDE, START>(
        save_at, ZERO_BIAS, [&](Spot spot) { fetched.slots[spot.slot] = tile.load(spot, first); });
}

template <Format F = BF16> DEVICE Fragment elu_of(const float *sums) {
    float x[8];
    UNROLL
    for (int i = 0; i < 8; i++) x[i] = fast_elu(sums[i]);
    return rounded<F>(x);
}

// From the slope at an ELU's output to that at its input: times 1 + min(output, 0).
template <Format F = BF16> DEVICE Fragment through_elu(const float *slope, Fragment output) {
    return by_pairs([](uint32_t d, uint32_t h) { return pair_fma<F>(d, pair_min<F>(h, 0), d); }, rounded<F>(slope),
                    output);
}

// Sums of squares along a band's rows, by the tensor cores: the diagonal of the band times its transpose.
template <Format F> struct RowSquares {
    float top[4] = {}, bottom[4] = {};

    METHOD void add(Fragment f) {
        mma<F>(top, f, f.x, f.z);
        mma<F>(bottom, f, f.y, f.w);
    }
    // Of this lane's two rows.
    METHOD float2 totals() const {
        int g = lane_index() / 4, holder = 4 * g + g / 2;
        return {__shfl_sync(~0U, g % 2 ? top[1] : top[0], holder),
                __shfl_sync(~0U, g % 2 ? bottom[3] : bottom[2], holder)};
    }
};

// The sum over a band of a figure that each lane has for its two rows.
DEVICE float band_total(float top, float bottom) {
    float total = top + bottom;
    UNROLL
    for (int gap = 4; gap < 32; gap *= 2) total += __shfl_xor_sync(~0U, total, gap);
    return total;
}

// A block for each of the work's tasks.
template <class Work, class Tile, int RESIDENT>
__global__ __launch_bounds__(Tile::THREADS, RESIDENT) void run_tiles(const __grid_constant__ Work work) {
    if constexpr (HAS_BF16) {
        extern __shared__ __align__(128) char shared[];
        Task task = work.task(blockIdx.x, Tile::ROWS);
        if (Work::FOLLOWS_UPDATE) await_predecessors();
        Tile tile(*(typename Tile::Room *)shared, work.net, task);
        tile.stage(work.vectors(task));
        work.run(tile, task);
    }
}
