// A tile of rows, from observations to action values.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

constexpr int INPUT_UNITS = 4; // the encoder takes 64 columns at a time

// Inputs are rows of fp16, which are read in pairs.
DEVICE const uint32_t *input_row(const Net &net, Task task, int row) {
    return (const uint32_t *)IN_RUN(&net, inputs[pass_input(task.kind)], task.run) +
           (size_t)row * ((net_columns(&net) - columns_left_out(&net)) / 2);
}

DEVICE Fragment load_inputs(const Net &net, Task task, Band band, int unit) {
    int left_out = columns_left_out(&net);
    const uint32_t *top = input_row(net, task, band.top_row()) + (unit * 8 + lane_index() % 4 - left_out / 2);
    const uint32_t *bottom = top + 4 * (net_columns(&net) - left_out);
    return {__ldcs(top), __ldcs(bottom), __ldcs(top + 4), __ldcs(bottom + 4)};
}

// The bars of this lane's two rows, where their features are gathered.
DEVICE uint2 look_up_bars(const Net &net, Task task, Band band) {
    if (!net.gathered) return {};
    return {*input_row(net, task, band.top_row()), *input_row(net, task, band.top_row() + 8)};
}

// The first 64 columns of a band of the narrowest frame. Of gathered ones, only the last eight may be the row's own.
template <class Tile> DEVICE Fetched<Tile> fetch_band(const Net &net, Task task, Band band, uint2 bars) {
    Fetched<Tile> fetched;
    if (!net.gathered) {
        UNROLL
        for (int unit = 0; unit < INPUT_UNITS; unit++) fetched.slots[unit] = load_inputs(net, task, band, unit);
        return fetched;
    }
    const uint32_t *lead[2], *last[2];
    UNROLL
    for (int r = 0; r < 2; r++) {
        lead[r] = (const uint32_t *)(net.features + (r ? bars.y : bars.x)) + lane_index() % 4;
        last[r] = net.gathered == 64
                      ? lead[r] + 28
                      : input_row(net, task, band.top_row() + 8 * r) + BAR_COLUMNS / 2 + lane_index() % 4;
    }
    UNROLL
    for (int unit = 0; unit < INPUT_UNITS; unit++) {
        auto right = [&](int r) { return __ldcs(unit == INPUT_UNITS - 1 ? last[r] : lead[r] + 8 * unit + 4); };
        fetched.slots[unit] = {__ldcs(lead[0] + 8 * unit), __ldcs(lead[1] + 8 * unit), right(0), right(1)};
    }
    return fetched;
}

template <class Tile> DEVICE void fetch_inputs(Tile &tile, const Net &net, Task task, int first, Fetched<Tile> &to) {
    tile.template each<INPUT_UNITS>(
        [&](Spot spot) { to.slots[spot.slot] = load_inputs(net, task, spot.band, first + spot.unit); });
}

template <class Tile> DEVICE Fetched<Tile> first_inputs(Tile &tile, const Net &net, Task task) {
    Fetched<Tile> fetched;
    if constexpr (Tile::WIDTH == LEAST_FRAME)
        tile.each_band([&](Band band) { fetched = fetch_band<Tile>(net, task, band, look_up_bars(net, task, band)); });
    else
        fetch_inputs(tile, net, task, 0, fetched);
    return fetched;
}

// Leaves the encoder's sums, before their ELU.
template <class Tile> DEVICE void encode(Tile &tile, const Net &net, Task task, Fetched<Tile> fetched, bool saving) {
    tile.template each<Tile::WIDE>([&](Spot spot) { widen({}, tile.sums(spot)); });
    tile.await_staged();
    ROLLED
    for (int first = 0;;) {
        advance<INPUT_UNITS>(tile, [&](Spot spot) { return fetched[spot]; });
        if (saving)
            tile.template each<INPUT_UNITS>([&](Spot spot) {
                spot.band.save(Tile::SAVED_INPUT + first + spot.unit, converted<FP16, BF16>(fetched[spot]));
            });
        tile.template multiply<Tile::WIDE, INPUT_UNITS, WITH_BIAS, FP16>(NOT_SAVED, first ? ZERO_BIAS : ENCODER);
        first += INPUT_UNITS;
        if (first * 16 == net_columns(&net)) break;
        fetch_inputs(tile, net, task, first, fetched);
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
        tile.save(spot, Tile::SAVED_GLU + half * Tile::WIDE, rounded(gates));
        tile.save(tile.beside(spot), Tile::SAVED_GLU + half * Tile::WIDE, rounded(values));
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

// The network's QVectors are in the tile's `vectors`, or on their way there. The learning pass is `saving`.
template <class Tile>
DEVICE void q_forward(Tile &tile, const Net &net, Task task, const Fetched<Tile> &inputs, bool saving) {
    const auto &vectors = *(const typename Tile::QVectors *)tile.vectors;
    encode(tile, net, task, inputs, saving);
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
