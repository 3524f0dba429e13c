// Validation: the greedy target network trades every segment side by side, and one team scores them.
#pragma once
#include "env/world/sizes.h"

// One past the run's own count has no bars.
RULE Segment open_segment(const World *world, int run, int index) {
    const Member *members = IN_RUN(world, members, run);
    int64_t own = least(index, IN_RUN(world, spec, run)->segments - 1);
    Segment segment;
    segment.member = find_member(members, world->member_count, offsetof(Member, segments_before), own);
    const Member *member = members + segment.member;
    segment.account = account_open(&member->rules);
    segment.closes.begin = member->validation.begin + (own - member->segments_before) * SEGMENT_BARS - 1;
    segment.closes.end = least(segment.closes.begin + (own == index ? SEGMENT_BARS : 0), member->validation.end - 1);
    segment.bar = segment.closes.begin;
    segment.trades = 0;
    segment.exposure = segment.earned = 0;
    return segment;
}

RULE Fill follow_segment(const World *world, int run, Segment *segment, int64_t bar, float value) {
    const Member *member = IN_RUN(world, members, run) + segment->member;
    const Rules *rules = &member->rules;
    const Quote *now = world->market.quotes + bar;
    double each = units_a_position(rules, &segment->account, now), risk = ENV_RISK * segment->account.equity;
    Fill fill = account_follow(rules, IN_RUN(world, producers.isv, run), &segment->account, now, now + 1,
                               now->cold ? 0 : (double)value);
    double move = bar + 2 < member->validation.end ? (double)moves_of(world, IN_RUN(world, spec, run))[bar] : 0;
    if (risk > 0)
        segment->earned += (is_finite(move) ? segment->account.units / each * move : 0) - fill.traded * fill.fee / risk;
    return fill;
}

// Starts a segment or trades its next bars_a_pass, and returns what it sees then.
RULE Sight advance_segment(const World *world, int run, int index, bool starting, bool sizes) {
    Segment *stored = IN_RUN(world, segments, run) + index;
    Segment segment = starting ? open_segment(world, run, index) : *stored;
    const Rules *rules = &IN_RUN(world, members, run)[segment.member].rules;
    int together = sizes ? world->bars_a_pass : 1;
    const float *values = IN_RUN(world, net.values[PASS_VALIDATE], run) + (int64_t)index * together * ACTIONS;
    for (int left = starting ? 0 : together; left && segment.bar < segment.closes.end; left--, values += ACTIONS) {
        const Quote *now = world->market.quotes + segment.bar++;
        double equity = segment.account.equity;
        Fill fill = sizes ? follow_segment(world, run, &segment, segment.bar - 1, value_of(values))
                          : account_carry_on(rules, IN_RUN(world, producers.isv, run), &segment.account, now, now + 1,
                                             now->cold ? ACTION_FLAT : greedy_action(values, rules->allow_short));
        segment.trades += fill.opened;
        if (segment.account.units != 0)
            segment.exposure += segment.account.units * rules->multiplier * now[1].open / equity;
    }
    Sight sight = sizes ? sight_of_bar((int32_t)segment.bar)
                        : account_sight(world, run, &segment.account, segment.bar, world->market.quotes + segment.bar);
    *stored = segment;
    return sight;
}

// For the value of holding: what a row of PASS_VALIDATE sees, once its segment has advanced.
RULE Sight sight_ahead(const World *world, int run, int row) {
    const Segment *segment = IN_RUN(world, segments, run) + row / world->bars_a_pass;
    return sight_of_bar((int32_t)least(segment->bar + row % world->bars_a_pass, segment->closes.end));
}

typedef struct {
    double score, squares, exposure;
    int64_t trades;
} Scores;

RULE Scores scores_merge(Scores a, Scores b) {
    a.score += b.score;
    a.squares += b.squares;
    a.exposure += b.exposure;
    a.trades += b.trades;
    return a;
}

RULE double segment_growth(const World *world, int run, const Segment *segment) {
    return segment->account.equity / IN_RUN(world, members, run)[segment->member].rules.capital;
}

// `member` is the team's.
RULE Scores scores_share(const World *world, int run, int member) {
    Scores sums = {0, 0, 0, 0};
    for (int index = member; index < IN_RUN(world, spec, run)->segments; index += TEAM) {
        const Segment *segment = IN_RUN(world, segments, run) + index;
        double score = world->sizes ? segment->earned : exact_log(max_of(segment_growth(world, run, segment), 1e-6));
        Scores one = {score, score * score, segment->exposure, segment->trades};
        sums = scores_merge(sums, one);
    }
    return sums;
}

RULE double mean_exposure(const RunSpec *spec, Scores scores) {
    return scores.exposure / (double)spec->validation_bars;
}

// Of the segments' returns beyond what the mean exposure would have had from the market. A basket's instruments are
// held at unlike sizes, so there each segment answers for its own member's mean.
RULE Moments excess_share(const World *world, int run, int member, double exposure) {
    const Segment *segments = IN_RUN(world, segments, run);
    Moments excess = {0, 0, 0, 0};
    for (int index = member; index < IN_RUN(world, spec, run)->segments; index += TEAM) {
        const Segment *segment = segments + index;
        const Quote *quotes = world->market.quotes;
        if (world->sizes) {
            excess = moments_add(excess, segment->earned);
            continue;
        }
        if (world->member_count > 1) {
            const Member *owner = IN_RUN(world, members, run) + segment->member;
            exposure = 0;
            for (int64_t i = 0; i < member_segments(owner); i++)
                exposure += segments[owner->segments_before + i].exposure;
            exposure /= (double)range_length(owner->validation);
        }
        double market = quotes[segment->closes.end].level / quotes[segment->closes.begin].level - 1;
        excess = moments_add(excess, segment_growth(world, run, segment) - 1 - exposure * market);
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
    metrics.validation_t = t_statistic(excess) / spec->crowding;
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

// Validation is too short to rank epochs that differ a little, and the later ones have settled more. So an epoch is
// passed over only where it falls this many standard errors short of the best so far.
#define CLEARLY_WORSE 3.0

RULE bool is_worth_keeping(const World *world, int run, Scores scores) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    if (world->sizes) return true; // its score grows with the values' scale, which is only set after training
    bool first = *IN_RUN(world, best_epoch, run) == 0;
    double *champion = IN_RUN(world, champion, run), count = (double)spec->segments;
    double variance =
        count > 1 ? (scores.squares - scores.score * scores.score / count) * count / (count - 1) : scores.squares;
    if (first || scores.score > champion[0]) {
        champion[0] = scores.score;
        champion[1] = variance;
    }
    return champion[0] - scores.score <= CLEARLY_WORSE * spec->crowding * sqrt(max_of(champion[1] + variance, 0));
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
    if (is_worth_keeping(world, run, scores)) {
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
