// The Q network's forward passes in one launch: a tile of rows goes from observations to action values.
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/tiling.cuh"

namespace {

constexpr int INPUT_UNITS = 4; // the encoder takes 64 columns at a time

// Inputs are plain rows of fp16.
DEVICE Fragment load_inputs(const uint32_t *inputs, int columns, Band band, int unit) {
    const uint32_t *top = inputs + (size_t)band.top_row() * (columns / 2) + unit * 8 + lane_index() % 4;
    const uint32_t *bottom = top + 8 * (columns / 2);
    return {__ldcs(top), __ldcs(bottom), __ldcs(top + 4), __ldcs(bottom + 4)};
}

template <class Tile> DEVICE void encode(Tile &tile, const Net &net, Task task) {
    const uint32_t *inputs = (const uint32_t *)IN_RUN(&net, inputs[pass_input(task.kind)], task.run);
    int columns = net_columns(&net);
    Fetched<Tile> fetched;
    auto fetch = [&](int first) {
        tile.template each<INPUT_UNITS>(
            [&](Spot spot) { fetched.slots[spot.slot] = load_inputs(inputs, columns, spot.band, first + spot.unit); });
    };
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
        int start = Widths::fore_encoder(net_columns(&net));
        const char *stream =
            IN_RUN(&net, packed.streams, run) + (start + pass_uses_target(pass) * Widths::TO_TARGET) * UNIT_BYTES;
        return {pass, run, index % tiles * (height / 16), stream, most_units()};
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

} // namespace

void bf16_forward(Queue *queue, const Net *net, Pass first, Pass last, bool hopper) {
    in_frame(net, [&](auto frame) { launch_tiles(queue, Forward<decltype(frame)>{*net, first, last}, hopper); });
}
