// A tile of the batch, from the learning targets back to the slope at the encoder.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

// What one row's error depends on.
struct ErrorSources {
    Lesson lesson;
    float4 online, target, own;
    float2 norm;
};

DEVICE ErrorSources gather_evidence(const Net &net, int run, int row) {
    if (row >= net.rows[PASS_LEARN]) return {}; // which has no error
    auto values = [&](Pass pass) { return ((const float4 *)IN_RUN(&net, values[pass], run))[row]; };
    return {IN_RUN(&net, lessons, run)[row], values(PASS_NEXT), values(PASS_TARGET), values(PASS_LEARN),
            ((const float2 *)IN_RUN(&net, packed.row_norms, run))[row]};
}

DEVICE float pick(float4 values, int action) {
    return action == 0 ? values.x : action == 1 ? values.y : action == 2 ? values.z : values.w;
}

// Finds the band's errors. The slope at the residual sum is then x slope[w] + y sum + z, for each row's notes.
template <class Tile>
DEVICE void weigh_errors(Band band, const Net &net, int run, const typename Tile::FoldedHead &head,
                         const ErrorSources (&rows)[2]) {
    int q = lane_index() % 4;
    float losses[2];
    uint32_t slopes[4];
    UNROLL
    for (int r = 0; r < 2; r++) {
        const ErrorSources &row = rows[r];
        float online[ACTIONS] = {row.online.x, row.online.y, row.online.z, row.online.w};
        int action = row.lesson.action;
        float own = pick(row.own, action);
        float error = own - learning_target(row.lesson, pick(row.target, next_action(row.lesson, online)));
        float slope = huber_slope(error), scaled = slope * row.norm.x,
              along = scaled * (head.offset[action] - own) * net.packed.column_share;
        losses[r] = huber(error);
        auto at_action = [&](float x) { return pack(action == q % 2 * 2 ? x : 0, action == q % 2 * 2 + 1 ? x : 0); };
        slopes[r] = at_action(q < 2 ? scaled : slope);
        slopes[2 + r] = at_action(q < 2 ? slope * row.norm.y : 0);
        auto twice = [](float x) { return pack(x, x); };
        uint4 note = {twice(scaled), twice(along * row.norm.x), twice(along * row.norm.y), (uint32_t)action};
        if (q == 0) band.notes[lane_index() / 4 + 8 * r] = note;
    }
    band.save(Tile::SLOPE_VALUES, {slopes[0], slopes[1], slopes[2], slopes[3]});
    float total = band_total(losses[0], losses[1]);
    if (lane_index() == 0 && band.index < net.loss_count) IN_RUN(&net, losses, run)[band.index].huber = total;
}

template <class Head> DEVICE Fragment sum_slope(uint4 top, uint4 bottom, const Head &head, int unit, Fragment sum) {
    auto slope = [&](uint4 note, int block, uint32_t pair) {
        return pair_fma(note.y, pair,
                        pair_fma(note.x, head.blocks[2 * unit + block][8 * note.w + lane_index() % 4], note.z));
    };
    return {slope(top, 0, sum.x), slope(bottom, 0, sum.y), slope(top, 1, sum.z), slope(bottom, 1, sum.w)};
}

// From half of the kept slope at the sum to the slopes at its gates and values, which the next product reads.
template <class Tile> DEVICE void ungate(Tile &tile, int half, const Fetched<Tile> &glu) {
    tile.sync();
    tile.template each<Tile::HALF>([&](Spot spot) {
        Fragment gates = glu[spot], values = glu[tile.beside(spot)];
        Fragment at_values = by_pairs(pair_product, spot.band.kept(half * Tile::HALF + spot.unit), gates);
        auto at_gate = [](uint32_t at_value, uint32_t value, uint32_t gate) {
            uint32_t both = pair_product(at_value, value);
            return pair_fma(both, pair_negative(gate), both);
        };
        tile.put(spot, by_pairs(at_gate, at_values, values, gates));
        tile.put(tile.beside(spot), at_values);
    });
    tile.template publish<Tile::WIDE>();
}

template <class Tile> DEVICE void q_backward(Tile &tile, const Net &net, int run) {
    auto &head = *(typename Tile::FoldedHead *)tile.vectors;
    await_predecessors();
    ErrorSources evidence[2];
    tile.each_band([&](Band band) {
        evidence[0] = gather_evidence(net, run, band.top_row());
        evidence[1] = gather_evidence(net, run, band.top_row() + 8);
    });
    Fetched<Tile> sums, saved;
    sums.template fetch<Tile::WIDE>(tile, Tile::SAVED_SUM);
    constexpr bool late = Tile::SHORT_OF_REGISTERS;
    if (!late) saved.template fetch<Tile::WIDE>(tile, Tile::SAVED_GLU);
    tile.await_staged();
    tile.each_band([&](Band band) { weigh_errors<Tile>(band, net, run, head, evidence); });
    if (late) saved.template fetch<Tile::WIDE>(tile, Tile::SAVED_GLU);
    tile.sync();
    tile.template each<Tile::WIDE>([&](Spot spot) {
        const uint4 *notes = spot.band.notes + lane_index() / 4;
        spot.band.kept(spot.unit) = sum_slope(notes[0], notes[8], head, spot.unit, sums[spot]);
    });

    ungate(tile, 0, saved);
    multiply_and_fetch<FROM_ZERO>(tile, Tile::SLOPE_GLU, saved, Tile::SAVED_GLU + Tile::WIDE);
    ungate(tile, 1, saved);
    tile.template multiply<Tile::WIDE, Tile::WIDE, ONWARD>(Tile::SLOPE_GLU + Tile::WIDE);

    advance<Tile::WIDE>(tile, [&](Spot spot) { return rounded(tile.sums(spot)); });
    multiply_and_fetch<FROM_ZERO>(tile, Tile::SLOPE_GRN2, saved, Tile::SAVED_GRN1);

    advance<Tile::WIDE>(tile, [&](Spot spot) { return through_elu(tile.sums(spot), saved[spot]); });
    tile.template each<Tile::WIDE>(
        [&](Spot spot) { widen(spot.band.kept(spot.unit), tile.sums(spot)); }); // the residual's share
    multiply_and_fetch<ONWARD>(tile, Tile::SLOPE_GRN1, saved, Tile::SAVED_ENCODER);
    tile.template each<Tile::WIDE>(
        [&](Spot spot) { spot.band.save(Tile::SLOPE_ENCODER + spot.unit, through_elu(tile.sums(spot), saved[spot])); });
}
