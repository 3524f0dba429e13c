// Validation: the greedy target network trades every segment side by side, and one team scores them.
#pragma once
#include "env/world/collect.h"

RULE int segment_count(const RunSpec *spec) {
    return (int)divide_up(spec->validation.end - spec->validation.begin, SEGMENT_BARS);
}

// The bars whose closes open and end a segment. One past the run's own count has no bars.
RULE Range segment_closes(const RunSpec *spec, int index) {
    Range closes;
    closes.begin = least(spec->validation.begin + (int64_t)index * SEGMENT_BARS, spec->validation.end) - 1;
    closes.end = least(closes.begin + SEGMENT_BARS, spec->validation.end - 1);
    return closes;
}

// Starts a segment or trades its next bar, and returns what it sees then.
RULE Sight advance_segment(const World *world, int run, int index, bool starting) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    Segment *stored = IN_RUN(world, segments, run) + index;
    Range closes = segment_closes(spec, index);
    Segment segment = {account_open(&spec->rules), closes.begin, 0, 0};
    if (!starting) segment = *stored;
    if (!starting && segment.bar < closes.end) {
        const float *values = IN_RUN(world, net.values[PASS_VALIDATE], run) + (int64_t)index * ACTIONS;
        const Quote *now = world->market.quotes + segment.bar++;
        double equity = segment.account.equity;
        Fill fill = account_carry_on(&spec->rules, IN_RUN(world, producers.isv, run), &segment.account, now, now + 1,
                                     greedy_action(values, spec->rules.allow_short));
        segment.trades += fill.opened;
        if (segment.account.units != 0)
            segment.exposure += segment.account.units * spec->rules.multiplier * now[1].open / equity;
    }
    Sight sight = account_sight(world, run, &segment.account, segment.bar, world->market.quotes + segment.bar);
    *stored = segment;
    return sight;
}

typedef struct {
    double score, exposure;
    int64_t trades;
} Scores;

RULE Scores scores_merge(Scores a, Scores b) {
    a.score += b.score;
    a.exposure += b.exposure;
    a.trades += b.trades;
    return a;
}

RULE Scores scores_share(const World *world, int run, int member) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    Scores sums = {0, 0, 0};
    for (int index = member; index < segment_count(spec); index += TEAM) {
        const Segment *segment = IN_RUN(world, segments, run) + index;
        Scores one = {exact_log(max_of(segment->account.equity / spec->rules.capital, 1e-6)), segment->exposure,
                      segment->trades};
        sums = scores_merge(sums, one);
    }
    return sums;
}

RULE double mean_exposure(const RunSpec *spec, Scores scores) {
    return scores.exposure / (double)(spec->validation.end - spec->validation.begin);
}

// Of the segments' returns beyond what the mean exposure would have had from the market.
RULE Moments excess_share(const World *world, int run, int member, double exposure) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    Moments excess = {0, 0, 0, 0};
    for (int index = member; index < segment_count(spec); index += TEAM) {
        Range closes = segment_closes(spec, index);
        double market = world->market.quotes[closes.end].level / world->market.quotes[closes.begin].level - 1;
        double own = IN_RUN(world, segments, run)[index].account.equity / spec->rules.capital - 1;
        excess = moments_add(excess, own - exposure * market);
    }
    return excess;
}

RULE double t_statistic(Moments moments) {
    double n = (double)moments.n;
    return moments.m2 > 0 ? moments.mean / sqrt(moments.m2 / (n - 1) / n) : double_from_bits(0x7ff8ULL << 48U);
}

// Takes the epoch's totals, and clears them for the next.
RULE Metrics take_metrics(const World *world, int run, Scores scores, Moments excess) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    double *totals = IN_RUN(world, producers.totals, run), *norms = IN_RUN(world, net.norm_sums, run);
    double steps = (double)world->producers.steps_per_epoch, choices = steps * world->producers.envs;
    Metrics metrics;
    metrics.q_loss = totals[TOTAL_Q_LOSS] / steps;
    metrics.aux_loss = totals[TOTAL_AUX_LOSS] / steps;
    metrics.grad_norm = norms[GROUP_Q] / steps;
    metrics.aux_grad_norm = norms[GROUP_AUX] / steps;
    metrics.epsilon = epsilon_at(spec, *IN_RUN(world, producers.step, run));
    metrics.train_reward = totals[TOTAL_REWARD] / steps;
    metrics.validation_return = scores.score;
    metrics.validation_t = t_statistic(excess);
    metrics.validation_exposure = mean_exposure(spec, scores);
    metrics.validation_trades = (double)scores.trades;
    metrics.share_short = totals[TOTAL_ACTIONS + ACTION_SHORT] / choices;
    metrics.share_flat = totals[TOTAL_ACTIONS + ACTION_FLAT] / choices;
    metrics.share_long = totals[TOTAL_ACTIONS + ACTION_LONG] / choices;
    metrics.share_hold = totals[TOTAL_ACTIONS + ACTION_HOLD] / choices;
    metrics.train_trades = totals[TOTAL_TRADES];
    metrics.train_wins = totals[TOTAL_WINS];
    metrics.train_drawdown = totals[TOTAL_DRAWDOWN];
    for (int i = 0; i < TOTALS; i++) totals[i] = 0;
    norms[GROUP_Q] = norms[GROUP_AUX] = 0;
    return metrics;
}

RULE int64_t epochs_done(const World *world, int run) {
    return *IN_RUN(world, producers.step, run) / world->producers.steps_per_epoch;
}

RULE EpochRecord *record_of(const World *world, int run, int64_t epoch) {
    return world->records + epoch % RECORD_RING * world->net.runs + run;
}

// Fills in the epoch's record but for its `epoch`, which tells the host that the rest is there.
RULE void write_record(const World *world, int run, Scores scores, Moments excess) {
    int64_t step = *IN_RUN(world, producers.step, run), epoch = epochs_done(world, run);
    int64_t *best_epoch = IN_RUN(world, best_epoch, run);
    double *best = IN_RUN(world, best_figures, run);
    const Isv *isv = IN_RUN(world, producers.isv, run);
    const Fault *gradient_faults = IN_RUN(world, net.faults, run);
    Fault *fault = IN_RUN(world, producers.fault, run);
    Metrics metrics = take_metrics(world, run, scores, excess);
    watch(fault, scores.score, FAULT_VALIDATION, step);
    if (*best_epoch == 0 || scores.score > best[0]) {
        *best_epoch = epoch;
        best[0] = scores.score;
        best[1] = metrics.validation_t;
        *IN_RUN(world, best_isv, run) = *isv;
    }
    EpochRecord *record = record_of(world, run, epoch);
    record->step = step;
    record->metrics = metrics;
    record->isv = *isv;
    record->best_epoch = *best_epoch;
    record->best_return = best[0];
    record->best_t = best[1];
    record->fault = first_fault(fault, gradient_faults);
}

RULE bool is_best_epoch(const World *world, int run) {
    return *IN_RUN(world, best_epoch, run) == epochs_done(world, run);
}
