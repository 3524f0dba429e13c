// A tile of the batch through the aux trunk and head, and back. It reads the encoder's output and writes no slope
// for it: that is the stop-gradient.
#pragma once
#include "kernels/bf16/tile/tile.cuh"

template <class Tile> DEVICE void note_squares(Tile &tile, Band band, const Net &net, int run) {
    RowSquares<FP16> squares;
    UNROLL
    for (int unit = 0; unit < Tile::WIDE; unit++) squares.add(tile.current(band, unit));
    float2 rows = squares.totals();
    int left = net.rows[PASS_LEARN] - band.top_row();
    float total = band_total(left > 0 ? rows.x : 0, left > 8 ? rows.y : 0);
    if (lane_index() == 0 && band.index < net.loss_count) IN_RUN(&net, losses, run)[band.index].squares = total;
}

// From the hidden layer's output, through the logit, to the hidden layer's slope. Even lanes answer for the top row,
// and odd lanes for the bottom one: `label` is that row's, and so is the logit that is returned.
template <class Tile>
DEVICE float turn_around(Tile &tile, Band band, const typename Tile::AuxVectors &vectors, float label) {
    float logit[2] = {}, weights[8], x[8];
    UNROLL
    for (int unit = 0; unit < Tile::SLIM; unit++) {
        widen<FP16>(tile.current(band, unit), x);
        spread(vectors.out, unit, weights);
        UNROLL
        for (int i = 0; i < 8; i++) logit[i / 2 % 2] = fmaf(x[i], weights[i], logit[i / 2 % 2]);
    }
    UNROLL
    for (int i = 0; i < 4; i++) logit[i % 2] += __shfl_xor_sync(~0U, logit[i % 2], 1 + i / 2);

    float own = (lane_index() % 2 ? logit[1] : logit[0]) + vectors.out_bias;
    float judged = AUX_SCALE * direction_slope(own, label);
    float slope[2] = {__shfl_sync(~0U, judged, 0, 4), __shfl_sync(~0U, judged, 1, 4)};
    constexpr int LOT = 4; // units are stored together, since no load from shared memory may pass a store
    Fragment slopes[LOT];
    UNROLL
    for (int unit = 0; unit < Tile::SLIM; unit++) {
        spread(vectors.out, unit, weights);
        UNROLL
        for (int i = 0; i < 8; i++) x[i] = slope[i / 2 % 2] * weights[i];
        slopes[unit % LOT] = through_elu<FP16>(x, tile.current(band, unit));
        if (unit % LOT < LOT - 1) continue;
        UNROLL
        for (int i = 0; i < LOT; i++) tile.current(band, unit + 1 - LOT + i) = slopes[i];
    }
    band.save(Tile::SLOPE_LOGIT,
              lane_index() % 4 ? Fragment{} : Fragment{pack<FP16>(slope[0], 0), pack<FP16>(slope[1], 0), 0, 0});
    return own;
}

DEVICE void note_losses(Band band, const Net &net, int run, float logit, float label) {
    Losses own;
    judge_direction(logit, label, &own);
    auto total = [](float x) { return band_total(x, __shfl_xor_sync(~0U, x, 1)); };
    float entropy = total(own.entropy), correct = total(own.correct), labelled = total(own.labelled);
    Losses *losses = IN_RUN(&net, losses, run) + band.index;
    if (lane_index() == 0 && band.index < net.loss_count) {
        losses->entropy = entropy;
        losses->correct = correct;
        losses->labelled = labelled;
    }
}

template <class Tile> DEVICE void aux_forward_and_backward(Tile &tile, const Net &net, int run) {
    auto &vectors = *(typename Tile::AuxVectors *)tile.vectors;
    await_predecessors();
    Fetched<Tile> saved;
    saved.template fetch<Tile::WIDE>(tile, Tile::SAVED_ENCODER);
    float label, logit;
    tile.each_band([&](Band band) {
        int row = band.top_row() + lane_index() % 2 * 8;
        label = row < net.rows[PASS_LEARN] ? IN_RUN(&net, lessons, run)[row].label : NO_LABEL;
    });
    tile.await_staged();
    auto linear = [&](Spot spot) { return rounded<FP16>(tile.sums(spot)); };
    auto elu = [&](Spot spot) { return elu_of<FP16>(tile.sums(spot)); };

    advance<Tile::WIDE>(tile, [&](Spot spot) { return converted<BF16, FP16>(saved[spot]); });
    tile.template multiply<Tile::WIDE, Tile::WIDE, FROM_BIAS, FP16>(NOT_SAVED, 0);
    advance<Tile::WIDE>(tile, [&](Spot spot) { return spot.band.kept(spot.unit) = elu(spot); });
    tile.template multiply<Tile::SLIM, Tile::WIDE, FROM_BIAS, FP16>(Tile::SAVED_AUX1, 1);
    advance<Tile::SLIM>(tile, elu);
    tile.template multiply<Tile::WIDE, Tile::SLIM, FROM_BIAS, FP16>(Tile::SAVED_AUX2, 2);
    advance<Tile::WIDE>(tile, linear);
    tile.each_band([&](Band band) { note_squares(tile, band, net, run); });
    tile.template multiply<Tile::SLIM, Tile::WIDE, FROM_BIAS, FP16>(Tile::SAVED_AUX3, 3);
    advance<Tile::SLIM>(tile, [&](Spot spot) {
        Fragment output = elu(spot);
        spot.band.save(Tile::SAVED_AUX_HIDDEN + spot.unit, output);
        return output;
    });

    tile.each_band([&](Band band) { logit = turn_around(tile, band, vectors, label); });
    tile.sync();
    tile.each_band([&](Band band) { note_losses(band, net, run, logit, label); });

    tile.template multiply<Tile::WIDE, Tile::SLIM, FROM_ZERO, FP16>(Tile::SLOPE_AUX_HIDDEN);
    advance<Tile::WIDE>(tile, linear);
    saved.template fetch<Tile::SLIM>(tile, Tile::SAVED_AUX2); // each thread reads what it saved itself
    tile.template multiply<Tile::SLIM, Tile::WIDE, FROM_ZERO, FP16>(Tile::SLOPE_AUX3);
    advance<Tile::SLIM>(tile, [&](Spot spot) { return through_elu<FP16>(tile.sums(spot), saved[spot]); });
    tile.template multiply<Tile::WIDE, Tile::SLIM, FROM_ZERO, FP16>(Tile::SLOPE_AUX2);
    tile.template each<Tile::WIDE>([&](Spot spot) {
        Fragment slope = through_elu<FP16>(tile.sums(spot), spot.band.kept(spot.unit));
        tile.save(spot, Tile::SLOPE_AUX1, converted<FP16, BF16>(slope));
    });
}
