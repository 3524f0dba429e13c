#include "trainer/backtest/rivals.h"

#include "trainer/backtest/lasso.h"

#include <stdlib.h>

static int8_t action_of(int side, bool allow_short) {
    return (int8_t)(ACTION_FLAT + (side < 0 && !allow_short ? 0 : side));
}

void yearly_momentum(const Market *market, Range bars, Range decided, bool allow_short, int8_t *actions) {
    const Quote *quotes = market->quotes;
    for (int64_t bar = decided.begin; bar < decided.end; bar++) {
        int64_t then = market_bar_at(market, bars, quotes[bar].time - 365 * (int64_t)SECONDS_A_DAY + 1) - 1;
        actions[bar] = action_of(then < bars.begin ? 0 : sign_of(quotes[bar].level - quotes[then].level), allow_short);
    }
}

// Of the actions at those closes, in typical moves after fees.
static double net_moves(const Market *market, const Rules *rules, Range closes, const int8_t *actions) {
    double net = 0;
    int held = 0;
    for (int64_t bar = closes.begin; bar < closes.end; bar++) {
        const Quote *now = market->quotes + bar;
        int side = now->shut ? 0 : actions[bar] - ACTION_FLAT;
        if (side) net += side * next_move(now);
        if (side != held)
            net -= abs(side - held) * quote_fee(rules, now, now->close) / (rules->multiplier * now->close * now->sigma);
        held = side;
    }
    return net;
}

static Range closes_before(Range traded) {
    return (Range){most(traded.begin - 1, 0), range_length(traded) ? traded.end - 1 : 0};
}

static void follow_span(const Market *market, Range closes, int64_t span, bool allow_short, int8_t *actions) {
    for (int64_t bar = closes.begin; bar < closes.end; bar++)
        actions[bar] =
            action_of(sign_of(market->quotes[bar].level - market->quotes[most(bar - span, 0)].level), allow_short);
}

static void fit_momentum(const Market *market, const Member *member, Range test, int8_t *actions) {
    enum { SHORTEST = 4, LONGEST = 4096 };
    Range known = {member->train.begin, member->validation.end - 1};
    int64_t chosen = SHORTEST;
    double best = -INFINITY;
    for (int64_t span = SHORTEST; span <= LONGEST && (span == SHORTEST || 8 * span <= range_length(known)); span *= 2) {
        follow_span(market, known, span, member->rules.allow_short, actions);
        double net = net_moves(market, &member->rules, known, actions);
        if (net > best) chosen = span;
        if (net > best) best = net;
    }
    follow_span(market, closes_before(test), chosen, member->rules.allow_short, actions);
}

// Takes a side when the forecast passes the band, and keeps it until it passes the other way.
static void follow_forecasts(const float *forecasts, Range closes, double band, bool allow_short, int8_t *actions) {
    int side = 0;
    for (int64_t bar = closes.begin; bar < closes.end; bar++) {
        if (fabsf(forecasts[bar]) > band) side = sign_of(forecasts[bar]);
        actions[bar] = action_of(side, allow_short);
    }
}

static double choose_band(const Market *market, const Fold *fold, const Forecaster *model, const float *forecasts,
                          int8_t *actions) {
    static const double BANDS[] = {0.25, 0.5, 0.75, 1, 1.5, 2, 3}; // in deviations of the forecast
    double chosen = INFINITY, best = 0;
    for (int i = 0; i < COUNT_OF(BANDS); i++) {
        double net = 0, band = BANDS[i] * model->deviation;
        for (const Member *member = fold->members; member < fold->members + fold->spec.member_count; member++) {
            follow_forecasts(forecasts, closes_before(member->validation), band, member->rules.allow_short, actions);
            net += net_moves(market, &member->rules, closes_before(member->validation), actions);
        }
        if (net > best) chosen = band;
        if (net > best) best = net;
    }
    return chosen;
}

static int fit_linear(const Dataset *dataset, const Fold *fold, int threads, float *forecasts, int8_t *actions,
                      Error *error) {
    const Market *market = &dataset->market;
    Forecaster model;
    TRY(lasso_fit(market, fold, threads, &model, error));
    for (int i = 0; i < dataset->count; i++) {
        Range bars = dataset_bars(dataset, i, (Range){fold->validation.begin, fold->test.end});
        for (int64_t bar = most(bars.begin - 1, dataset->instruments[i].bars.begin); bar < bars.end; bar++)
            forecasts[bar] = (float)forecast_at(&model, market, &fold->spec.scaling, bar);
    }
    double band = choose_band(market, fold, &model, forecasts, actions);
    for (int i = 0; i < dataset->count; i++)
        follow_forecasts(forecasts, dataset_bars(dataset, i, (Range){fold->test.begin - 1, fold->test.end}), band,
                         fold->members[i].rules.allow_short, actions);
    return STATUS_OK;
}

int rivals_fit(const Dataset *dataset, const Fold *fold, int threads, Rivals **rivals, Error *error) {
    size_t bars = (size_t)dataset->market.bars;
    Rivals *made = *rivals = calloc(1, sizeof *made);
    if (made && !range_length(fold->test)) return STATUS_OK;
    float *forecasts = calloc(bars, sizeof *forecasts);
    if (made) made->linear = malloc(bars);
    if (made && !dataset->basket) made->momentum = malloc(bars);
    bool allocated = forecasts && made && made->linear && (dataset->basket || made->momentum);
    int status = allocated ? fit_linear(dataset, fold, threads, forecasts, made->linear, error)
                           : FAIL(error, "out of memory for the baselines");
    if (!status && made && made->momentum) fit_momentum(&dataset->market, fold->members, fold->test, made->momentum);
    free(forecasts);
    if (status) {
        rivals_free(made);
        *rivals = NULL;
    }
    return status;
}

void rivals_free(Rivals *rivals) {
    if (!rivals) return;
    free(rivals->momentum);
    free(rivals->linear);
    free(rivals);
}
