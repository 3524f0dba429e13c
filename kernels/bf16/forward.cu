// The Q network's forward passes in one launch: a tile of rows goes from observations to action values.
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/tiling.cuh"

namespace {

constexpr int INPUT_UNITS = 4; // the encoder takes 64 columns at a time

// Inputs are rows of fp16, which are read in pairs.
DEVICE const uint32_t *input_row(const Net &net, int run, int pass, int row) {
    return (const uint32_t *)IN_RUN(&net, inputs[pass_input(pass)], run) +
           (size_t)row * ((net_columns(&net) - columns_left_out(&net)) / 2);
}

DEVICE Fragment load_inputs(const Net &net, Task task, Band band, int unit) {
    int left_out = columns_left_out(&net);
    const uint32_t *top =
        input_row(net, task.run, task.kind, band.top_row()) + (unit * 8 + lane_index() % 4 - left_out / 2);
    const uint32_t *bottom = top + 4 * (net_columns(&net) - left_out);
    return {__ldcs(top), __ldcs(bottom), __ldcs(top + 4), __ldcs(bottom + 4)};
}

// The first 64 columns, of which only the last eight may be the row's own.
DEVICE void gather_inputs(const Net &net, Task task, Band band, Fragment *units) {
    const uint32_t *lead[2], *last[2];
    UNROLL
    for (int r = 0; r < 2; r++) {
        const uint32_t *own = input_row(net, task.run, task.kind, band.top_row() + 8 * r);
        lead[r] = (const uint32_t *)(net.features + *own) + lane_index() % 4;
        last[r] = net.gathered == 64 ? lead[r] + 28 : own + BAR_COLUMNS / 2 + lane_index() % 4;
    }
    UNROLL
    for (int unit = 0; unit < INPUT_UNITS; unit++) {
        auto right = [&](int r) { return __ldcs(unit == INPUT_UNITS - 1 ? last[r] : lead[r] + 8 * unit + 4); };
        units[unit] = {__ldcs(lead[0] + 8 * unit), __ldcs(lead[1] + 8 * unit), right(0), right(1)};
    }
}

template <class Tile> DEVICE void encode(Tile &tile, const Net &net, Task task) {
    int columns = net_columns(&net);
    Fetched<Tile> fetched;
    auto fetch = [&](int first) {
        tile.template each<INPUT_UNITS>(
            [&](Spot spot) { fetched.slots[spot.slot] = load_inputs(net, task, spot.band, first + spot.unit); });
    };
    if (Tile::WIDTH == LEAST_FRAME && net.gathered)
        tile.each_band([&](Band band) { gather_inputs(net, task, band, fetched.slots); });
    else
        fetch(0);
    tile.template each<Tile::WIDE>([&](Spot spot) { widen({}, tile.sums(spot)); });
    tile.await_staged();
    ROLLED
    for (int first = 0;;) {
        advance<INPUT_UNITS>(tile, [&](Spot spot) { return fetched[spot]; });
        if (task.kind == PASS_LEARN)
            tile.template each<INPUT_UNITS>([&](Spot spot) {
                spot.band.save(Tile::SAVED_INPUT + first + spot.unit, converted<FP16, BF16>(fetched[spot]));
            });
        tile.template multiply<Tile::WIDE, INPUT_UNITS, WITH_BIAS, FP16>(NOT_SAVED, first ? ZERO_BIAS : ENCODER);
        first += INPUT_UNITS;
        if (first * 16 == columns) break;
        fetch(first);
    }
}

// Adds half of the GLU's output to the residual, which is kept.
template <class Tile> DEVICE void gate(Tile &tile, int half, bool saving) {
    tile.template multiply<Tile::WIDE, Tile::WIDE, FROM_BIAS>(saving && half == 0 ? Tile::SAVED_GRN2 : NOT_SAVED,
                                                              GLU + half);
    tile.template each<Tile::HALF>([&](Spot spot) {
        float *gates = tile.sums(spot), *values = tile.sums(tile.beside(spot)), sum[8];
        Fragment &kept = spot.band.kept(half * Tile::HALF + spot.unit);
        widen(kept, sum);
        UNROLL
        for (int i = 0; i < 8; i++) {
            gates[i] = fast_sigmoid(gates[i]);
            sum[i] = fmaf(gates[i], values[i], sum[i]);
        }
        kept = rounded(sum);
        if (!saving) return;
        spot.band.save(Tile::SAVED_SUM + half * Tile::HALF + spot.unit, rounded(sum));
        spot.band.save(Tile::SAVED_GLU + half * Tile::WIDE + spot.unit, rounded(gates));
        spot.band.save(Tile::SAVED_GLU + half * Tile::WIDE + Tile::HALF + spot.unit, rounded(values));
    });
}

// LayerNorm and the head, from the kept sum. Lane 4g + a ends with action a's value for its two rows.
template <class Tile>
DEVICE void read_out(Tile &tile, Band band, const Net &net, Task task, const typename Tile::QVectors &vectors) {
    int lane = lane_index();
    float head[4] = {}, sum[4] = {};
    RowSquares<BF16> row_squares;
#pragma unroll 8
    for (int unit = 0; unit < Tile::WIDE; unit++) {
        Fragment y = Tile::BLOCKS > 1 ? tile.current(band, unit) : band.kept(unit);
        mma(head, y, vectors.head.blocks[2 * unit][lane], vectors.head.blocks[2 * unit + 1][lane]);
        mma(sum, y, ONES, ONES);
        row_squares.add(y);
    }
    float2 totals = row_squares.totals();
    float squares[2] = {totals.x, totals.y}, scale[2], shift[2];
    float *values = IN_RUN(&net, values[task.kind], task.run) + (size_t)band.index * 16 * ACTIONS + lane;
    UNROLL
    for (int r = 0; r < 2; r++) {
        float mean = sum[2 * r] * net.packed.column_share,
              variance = fmaf(-mean, mean, squares[r] * net.packed.column_share);
        scale[r] = rsqrtf((variance < 0 ? 0 : variance) + 1e-5F);
        shift[r] = -mean * scale[r];
        values[32 * r] = fmaf(head[2 * r] + head[2 * r + 1], scale[r], vectors.head.offset[lane % 4]);
    }
    float2 *norms = (float2 *)IN_RUN(&net, packed.row_norms, task.run) + band.top_row();
    if (task.kind == PASS_LEARN && lane % 4 == 0) {
        norms[0] = {scale[0], shift[0]};
        norms[8] = {scale[1], shift[1]};
    }
}

// Tasks go by pass, then run, then tile. The narrowest frame's go by run first: its learning pass alone would wait on
// memory for what it saves, and mixed with the others it does not.
template <class OwnFrame> struct Forward {
    using Widths = OwnFrame;
    static constexpr bool FOLLOWS_UPDATE = true, BY_RUN = Widths::WIDTH == LEAST_FRAME;
    Net net;
    int first, last;

    __host__ __device__ int tasks_a_run(int height) const {
        int count = 0;
        for (int pass = first; pass <= last; pass++) count += tiles_over(forward_rows(&net, pass), height);
        return count;
    }

    int tasks(int height) const { return net.runs * tasks_a_run(height); }

    __host__ __device__ int most_units() const { return Widths::FORE_END - Widths::fore_encoder(net_columns(&net)); }

    METHOD Task task(int index, int height) const {
        int pass = first, tiles = tiles_over(forward_rows(&net, pass), height), run = 0, runs = net.runs;
        if (BY_RUN && runs > 1) {
            unsigned a_run = tasks_a_run(height);
            run = int(index / a_run);
            index = int(index % a_run);
            runs = 1;
        }
        while (index >= runs * tiles) {
            index -= runs * tiles;
            tiles = tiles_over(forward_rows(&net, ++pass), height);
        }
        run += index / tiles;
        return {pass, run, index % tiles * (height / 16), stream(run, pass), most_units()};
    }

    METHOD const char *stream(int run, int pass) const {
        int start = Widths::fore_encoder(net_columns(&net)) + pass_uses_target(pass) * Widths::TO_TARGET;
        return IN_RUN(&net, packed.streams, run) + start * UNIT_BYTES;
    }

    template <class Tile> METHOD void run(Tile &tile, Task task) const {
        bool target = pass_uses_target(task.kind), saving = task.kind == PASS_LEARN;
        auto &vectors = *(typename Tile::QVectors *)tile.vectors;
        tile.stage(&vectors, Tile::vectors_of(net, task.run).q + target, sizeof vectors);
        encode(tile, net, task);
        ROLLED
        for (int layer = GRN1; layer <= GRN2; layer++) {
            advance<Tile::WIDE>(tile, [&](Spot spot) {
                Fragment output = elu_of(tile.sums(spot));
                if (layer == GRN1) spot.band.kept(spot.unit) = output;
                return output;
            });
            tile.template multiply<Tile::WIDE, Tile::WIDE, FROM_BIAS>(!saving         ? NOT_SAVED
                                                                      : layer == GRN1 ? Tile::SAVED_ENCODER
                                                                                      : Tile::SAVED_GRN1,
                                                                      layer);
        }
        advance<Tile::WIDE>(tile, [&](Spot spot) { return rounded(tile.sums(spot)); });
        ROLLED
        for (int half = 0; half < 2; half++) gate(tile, half, saving);
        if (Tile::BLOCKS > 1) // each block has kept only its own columns
            advance<Tile::WIDE>(tile, [&](Spot spot) { return spot.band.kept(spot.unit); });
        else
            tile.sync();
        tile.each_band([&](Band band) { read_out(tile, band, net, task, vectors); });
    }
};

// Many narrow networks. A block would spend as long on starting and on its weights as on one tile, so here it keeps
// both networks of a run, and each of its warpgroups takes 64 rows of every pass in turn, again and again.
using Narrow = Frame<LEAST_FRAME>;
constexpr int KEEPING_WARPS = 8, KEEPING_BLOCKS = 2, GROUP_ROWS = 64, STEP_PASSES = PASS_LEARN + 1;
using KeepingTile = ResidentTile<Narrow, KEEPING_WARPS, true>;

// The two streams follow it.
struct KeepingRoom {
    BandRoom<Narrow::WIDE> bands[KEEPING_WARPS];
    Narrow::QVectors vectors[2];
    alignas(128) uint64_t barrier;
};

// The grid is (share of the rows, run).
__global__ __launch_bounds__(32 * KEEPING_WARPS,
                             KEEPING_BLOCKS) void forward_keeping(const __grid_constant__ Forward<Narrow> work,
                                                                  int turns) {
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(128) char shared[];
        auto &room = *(KeepingRoom *)shared;
        const Net &net = work.net;
        char *streams = shared + sizeof room;
        int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), group = warp / 4, run = blockIdx.y;
        int stream_bytes = work.most_units() * UNIT_BYTES;
        if (warp == 0 && elected()) open_barrier(&room.barrier, 1);
        fence_for_async();
        __syncthreads();
        await_predecessors();
        if (warp == 0 && elected()) {
            expect_bytes(&room.barrier, 2 * stream_bytes + sizeof room.vectors);
            copy_bulk(room.vectors, Narrow::vectors_of(net, run).q, sizeof room.vectors, &room.barrier);
            copy_bulk(streams, work.stream(run, PASS_ACT), stream_bytes, &room.barrier);
            copy_bulk(streams + stream_bytes, work.stream(run, PASS_TARGET), stream_bytes, &room.barrier);
        }
        // The groups are a pass apart, so that what the learning pass saves does not all come at once.
        auto pass_of = [&](int turn) { return (turn + (STEP_PASSES - 1) * group) % STEP_PASSES; };
        auto row_of = [&](int turn) {
            return GROUP_ROWS * (2 * (turn / STEP_PASSES * gridDim.x + blockIdx.x) + group);
        };
        auto ask_for = [&](int turn) {
            int pass = pass_of(turn), row = row_of(turn) + threadIdx.x % 128 / 2;
            if (!net.gathered || pass == PASS_TARGET || row >= net.rows[pass] || net.x & 128) return;
            prefetch_piece(net.features[*input_row(net, run, pass, row)].columns + threadIdx.x % 2 * 32);
        };
        ask_for(0);
        await_phase(&room.barrier, 0);
        ROLLED
        for (int turn = 0; turn < turns; turn++) {
            int pass = pass_of(turn), target = pass_uses_target(pass);
            ask_for(turn + 1);
            if ((int)row_of(turn) >= forward_rows(&net, pass)) continue;
            Task task = {pass, run, int(row_of(turn) / 16), nullptr, 0};
            KeepingTile tile(band_of<Narrow>(net, task, warp % 4, room.bands + warp), (char *)(room.vectors + target),
                             streams + target * stream_bytes);
            work.run(tile, task);
        }
    }
}

// Shares out each run's rows so that the last wave of blocks ends soonest. Starting a block costs about one turn.
void launch_keeping(Queue *queue, const Forward<Narrow> &work) {
    const Net &net = work.net;
    int tiles = (int)divide_up(most(net.rows[PASS_ACT], net.rows[PASS_LEARN]), 2 * GROUP_ROWS), best = 1;
    auto turns = [&](int shares) { return STEP_PASSES * (int)divide_up(tiles, shares); };
    auto time = [&](int shares) {
        return divide_up((int64_t)shares * net.runs, KEEPING_BLOCKS * queue->processors) * (turns(shares) + 1);
    };
    for (int shares = 2; shares <= tiles; shares++)
        if (time(shares) < time(best)) best = shares;
    launch(queue, forward_keeping, dim3(best, net.runs), 32 * KEEPING_WARPS,
           sizeof(KeepingRoom) + 2 * work.most_units() * UNIT_BYTES, work, turns(best));
}

} // namespace

void bf16_forward(Queue *queue, const Net *net, Pass first, Pass last, bool hopper) {
    Forward<Narrow> narrow = {*net, first, last};
    if (hopper && frame_width(net->layout.shape) == LEAST_FRAME && first == PASS_ACT && last == PASS_LEARN &&
        narrow.tasks(128) > 3 * queue->processors && !(net->x & 64))
        return launch_keeping(queue, narrow);
    in_frame(net, [&](auto frame) { launch_tiles(queue, Forward<decltype(frame)>{*net, first, last}, hopper); });
}
