// The backward pass of many narrow networks, with the learning pass and the inner layers' gradients folded in. Apart,
// the three wait on memory: nearly all that one writes, the next reads back. Here those units never leave the chip.
//
//     a block is one group of one split of a run, and takes its rows in rounds of eight bands
//
//     each warp        its band, forward and back  -> the band's shelf: [ inputs | slopes ] of the inner layers
//     barrier
//     each warpgroup   two squares of 64 x 64      += slopes^T x inputs, over all eight shelves, in registers
//     barrier
//
// The aux network's block makes the encoder's output again for itself. Every sum takes its rows in the order that
// weight_gradients.cu does, so no bit depends on the choice.
#include "kernels/bf16/backward_aux.cuh"
#include "kernels/bf16/backward_q.cuh"
#include "kernels/bf16/forward_q.cuh"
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
        if (first == Narrow::SAVED_SUM) return spot.band.kept(spot.unit); // where the forward pass left it
        const uint32_t *from = shelf + (shelf_place(first) + spot.unit) * UNIT_WORDS;
        return {from[0], from[32], from[64], from[96]};
    }
};

namespace {

using Tile = ResidentTile<Narrow, WARPS, true, ShelfStore>;
constexpr int SQUARE_SUMS = 8 * STRIP_UNITS, ALL_SUMS = SQUARE_SUMS + 4; // a warp's strip of a square; and its biases
constexpr int ONES_WORDS = UNIT_WORDS / 2, MOST_SHARED_BYTES = 227 * 1024;

// A group's block. Its weights follow it: those of the forward pass that it needs, and then its own.
template <ParameterGroup GROUP> struct Room {
    static constexpr bool OF_Q = GROUP == GROUP_Q;
    static constexpr int SHELF_UNITS =
        OF_Q ? shelf_place(Narrow::SLOPE_GRN2) + Narrow::WIDE : shelf_place(Narrow::SLOPE_VALUES);
    static constexpr int OWN_START = OF_Q ? Narrow::BACK_GLU : Narrow::FORE_AUX1;
    static constexpr int OWN_BYTES = ((OF_Q ? Narrow::FORE_AUX1 : Narrow::AUX_END) - OWN_START) * UNIT_BYTES;

    uint32_t shelves[WARPS][SHELF_UNITS][UNIT_WORDS];
    uint32_t ones[2][ONES_WORDS]; // by Format: eight columns, whose product with the slopes is the bias's gradient
    BandRoom<Narrow::WIDE> bands[WARPS];
    Narrow::QVectors q;
    Narrow::AuxVectors aux;
    alignas(128) uint64_t barrier;

    RULE int forward_bytes(const Net &net) {
        return (Narrow::forward_units(net) - (OF_Q ? 0 : Narrow::FORE_END - Narrow::FORE_GRN1)) * UNIT_BYTES;
    }
    RULE size_t bytes(const Net &net) { return sizeof(Room) + forward_bytes(net) + OWN_BYTES; }

    // By one thread.
    METHOD void copy_weights(const Net &net, int run) {
        char *to = (char *)(this + 1);
        expect_bytes(&barrier, forward_bytes(net) + OWN_BYTES + sizeof q + sizeof aux);
        copy_bulk(&q, Narrow::vectors_of(net, run).q, sizeof q, &barrier);
        copy_bulk(&aux, &Narrow::vectors_of(net, run).aux, sizeof aux, &barrier);
        copy_bulk(to, Narrow::forward_stream(net, run, PASS_LEARN), forward_bytes(net), &barrier);
        copy_bulk(to + forward_bytes(net), IN_RUN(&net, packed.streams, run) + OWN_START * UNIT_BYTES, OWN_BYTES,
                  &barrier);
    }
};

// 64 outputs of an inner layer. Each group has four.
struct Square {
    int layer, first_output;
    uint64_t slopes, inputs; // on the first shelf

    template <class Room> DEVICE Square of(const Gradients &g, const Room &room, int index) {
        int layer = Room::OF_Q ? min(GRN1 + index, GLU) : AUX1 + index;
        int first_output = Room::OF_Q && index == 3 ? Narrow::WIDTH : 0;
        auto shelved = [&](int unit) { return describe_operand(room.shelves[0][shelf_place(unit)], 128, 256); };
        return {layer, first_output, shelved(g.layers[layer].slope_unit + first_output / 16),
                shelved(g.layers[layer].input_unit)};
    }
};

// A warpgroup adds the shelves of `steps` steps to its two squares, which have these formats.
template <Format FIRST, Format SECOND, class Room>
DEVICE void add_shelves(const Room &room, const Square (&squares)[2], float (&sums)[2][ALL_SUMS], int steps) {
    constexpr int APART = sizeof room.shelves[0] / 16;
    pin<2 * ALL_SUMS>(*sums);
    ROLLED
    for (int first = 0; first < steps * BANDS * APART; first += BANDS * APART) {
        wgmma_fence();
        UNROLL
        for (int band = 0; band < BANDS; band++) {
            int at = first + band * APART;
            wgmma_transposed<64, FIRST>(sums[0], squares[0].slopes + at, squares[0].inputs + at);
            wgmma_transposed<64, SECOND>(sums[1], squares[1].slopes + at, squares[1].inputs + at);
            wgmma_transposed<8, FIRST>(sums[0] + SQUARE_SUMS, squares[0].slopes + at,
                                       describe_operand(room.ones[FIRST], 128, 256));
            wgmma_transposed<8, SECOND>(sums[1] + SQUARE_SUMS, squares[1].slopes + at,
                                        describe_operand(room.ones[SECOND], 128, 256));
        }
        wgmma_commit();
    }
    wgmma_wait<0>();
    pin<2 * ALL_SUMS>(*sums);
}

template <class Room>
DEVICE void pass_band(const Net &net, Room &room, Task task, Band band, int warp, const Fetched<Tile> &inputs) {
    Tile tile(band, &room.q, (const char *)(&room + 1), {room.shelves[warp][0] + lane_index()});
    const char *own_weights = tile.weights + Room::forward_bytes(net);
    if constexpr (Room::OF_Q) {
        q_forward(tile, net, task, inputs, true);
        tile.sync();
        Tile back(band, &room.q.head, own_weights, tile);
        q_backward(back, net, task.run);
    } else {
        encode(tile, net, task, inputs, false);
        tile.each<Tile::WIDE>([&](Spot spot) { tile.save(spot, Tile::SAVED_ENCODER, elu_of(tile.sums(spot))); });
        Tile aux(band, &room.aux, own_weights, tile);
        aux_forward_and_backward(aux, net, task.run);
    }
}

template <class Room> DEVICE void work_in(const Gradients &g, Room &room) {
    const Net &net = g.net;
    int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), steps = g.steps();
    Task task = {PASS_LEARN, (int)blockIdx.z, 0, nullptr, 0};
    if (threadIdx.x < 2 * ONES_WORDS)
        room.ones[threadIdx.x / ONES_WORDS][threadIdx.x % ONES_WORDS] = threadIdx.x < ONES_WORDS ? ONES : FP16_ONES;
    open_for_one_copier(&room.barrier);
    if (warp == 0 && elected()) room.copy_weights(net, task.run); // they are older than the kernel before
    const Square squares[2] = {Square::of(g, room, warp / 4 * 2), Square::of(g, room, warp / 4 * 2 + 1)};
    float sums[2][ALL_SUMS] = {};
    // A product takes four warps, so one that is past the last step does that step again.
    auto band_at = [&](int first) {
        int step = min(first + warp / BANDS, steps - 1);
        return band_of<Narrow>(net, task, (step * gridDim.y + blockIdx.y) * BANDS + warp % BANDS, room.bands + warp);
    };
    await_predecessors();
    Fetched<Tile> inputs = fetch_band<Tile>(net, task, band_at(0), look_up_bars(net, task, band_at(0)));
    await_phase(&room.barrier, 0);
    ROLLED
    for (int first = 0; first < steps; first += ROUND_STEPS) {
        uint2 next_bars = look_up_bars(net, task, band_at(first + ROUND_STEPS));
        pass_band(net, room, task, band_at(first), warp, inputs);
        fence_for_async();
        inputs = fetch_band<Tile>(net, task, band_at(first + ROUND_STEPS), next_bars);
        __syncthreads();
        int shelved = min(steps - first, ROUND_STEPS);
        if (Room::OF_Q)
            add_shelves<BF16, BF16>(room, squares, sums, shelved);
        else if (warp < 4)
            add_shelves<BF16, FP16>(room, squares, sums, shelved); // as saved_format has it
        else
            add_shelves<FP16, FP16>(room, squares, sums, shelved);
        __syncthreads();
    }
    UNROLL
    for (int i = 0; i < 2; i++)
        g.hand_in_plain(squares[i].layer, squares[i].first_output + warp % 4 * 16, 0, sums[i], sums[i] + SQUARE_SUMS);
}

// The grid is (group, split, run).
__global__ __launch_bounds__(32 * WARPS, 1) void backward_folded(const __grid_constant__ Gradients g) {
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(128) char shared[];
        if (blockIdx.x == GROUP_Q)
            work_in(g, *(Room<GROUP_Q> *)shared);
        else
            work_in(g, *(Room<GROUP_AUX> *)shared);
    }
}

size_t shared_bytes(const Net &net) { return most(Room<GROUP_Q>::bytes(net), Room<GROUP_AUX>::bytes(net)); }

} // namespace

// A block takes as long whether the other multiprocessors are busy or not, so at least half of them must be.
bool bf16_folds(const Queue *queue, const Net *net) {
    int blocks = GROUPS * net->splits * net->runs;
    return frame_width(net->layout.shape) == Narrow::WIDTH && shared_bytes(*net) <= MOST_SHARED_BYTES &&
           2 * blocks > round_up(blocks, queue->processors);
}

void bf16_backward_folded(Queue *queue, const Net *net) {
    Gradients g = {*net, 0, 0, 0, {}, {}, {}};
    g.cut<Narrow>(SIDE);
    launch(queue, backward_folded, dim3(GROUPS, net->splits, net->runs), 32 * WARPS, shared_bytes(*net), g);
}
