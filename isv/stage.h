// The produce stage: one team for each run sums the step's doings, runs the producers and counts the step.
#pragma once
#include "isv/producers.h"
#include "kernels/device/arena.h"
#include "kernels/device/device.h"
#include "kernels/maths/fault.h"
#include "kernels/net/net.h"

#include <assert.h>
BEGIN_C

// Each env's Moments, a column for each part.
typedef struct {
    int64_t *n;
    double *mean, *m2, *max;
} MomentColumns;

// Sums over the epoch so far, for metrics.csv. TOTAL_ACTIONS + a counts the choices of action a, exactly.
enum { TOTAL_Q_LOSS, TOTAL_AUX_LOSS, TOTAL_REWARD, TOTAL_TRADES, TOTAL_WINS, TOTAL_DRAWDOWN, TOTAL_ACTIONS };
enum { TOTALS = TOTAL_ACTIONS + ACTIONS };

// What an env reports of its choice: the action, which may have been random, and these bits.
enum { CHOSE_WHILE_FLAT = ACTIONS, WOULD_ENTER = 2 * ACTIONS };

typedef struct {
    size_t stride;
    int runs, envs, batch, width, columns; // the last two are the encoder's
    int64_t steps_per_epoch;
    const IsvSettings *settings;

    int64_t *step; // finished so far
    Isv *isv;
    double *totals; // [TOTALS]
    Fault *fault;

    // The envs write these: [envs]
    int32_t *chosen;
    float *earned;
    MomentColumns winners, closed;
    int64_t *winners_held;
    // These belong to the envs' accounts, and to the learner.
    const int64_t *wins, *losses;
    const double *sum_wins, *sum_losses, *deepest;
    const Losses *loss_sums;
    int loss_count;
    const float *input_squares;
    Orders *orders;
} Producers;

void producers_plan(Producers *producers, Arena *arena);
void produce_on_cpu(Queue *queue, const Producers *producers);
void produce_on_cuda(Queue *queue, const Producers *producers);

RULE Moments load_moments(const Producers *p, const MomentColumns *columns, int run, int env) {
    struct {
        size_t stride;
        MomentColumns of;
    } at = {p->stride, *columns};
    Moments moments = {IN_RUN(&at, of.n, run)[env], IN_RUN(&at, of.mean, run)[env], IN_RUN(&at, of.m2, run)[env],
                       IN_RUN(&at, of.max, run)[env]};
    return moments;
}

RULE void store_moments(const Producers *p, const MomentColumns *columns, int run, int env, Moments moments) {
    struct {
        size_t stride;
        MomentColumns of;
    } at = {p->stride, *columns};
    IN_RUN(&at, of.n, run)[env] = moments.n;
    IN_RUN(&at, of.mean, run)[env] = moments.mean;
    IN_RUN(&at, of.m2, run)[env] = moments.m2;
    IN_RUN(&at, of.max, run)[env] = moments.max;
}

// An env reports a trade that closed with a profit or a loss.
RULE void report_trade(const Producers *p, int run, int env, double score, int64_t held) {
    Moments closed = load_moments(p, &p->closed, run, env), winners = load_moments(p, &p->winners, run, env);
    int64_t winners_held = IN_RUN(p, winners_held, run)[env];
    store_moments(p, &p->closed, run, env, moments_add(closed, fabs(score)));
    if (!(score > 0)) return;
    store_moments(p, &p->winners, run, env, moments_add(winners, score));
    IN_RUN(p, winners_held, run)[env] = winners_held + held;
}

// As the step before `step` left it. That step's own update may still be under way.
RULE float input_size(const Producers *p, int run, int64_t step, int input) {
    if (input >= p->columns) return 0;
    int parts = p->width / SQUARED_TOGETHER;
    const float *squares = IN_RUN(p, input_squares, run) + (step - 1) % 2 * parts * p->columns + input;
    float sum = 0;
    for (ptrdiff_t part = 0; part < parts; part++) sum += squares[part * p->columns];
    return sqrtf(sum / (float)p->width);
}

// What a step's producers read and write of one run. A GPU works on a copy in shared memory.
typedef struct {
    Isv *isv;
    const IsvSettings *settings;
    double *totals;
} Books;

RULE Books books_of(const Producers *p, int run) {
    Books books = {IN_RUN(p, isv, run), IN_RUN(p, settings, run), IN_RUN(p, totals, run)};
    return books;
}

// A member has one input too, whose size is `size`.
RULE StepSums step_share(const Producers *p, int run, int member, float size) {
    static_assert((int)TEAM == (int)MOST_INPUTS, "a member for each input");
    InputSums inputs = weigh_input(IN_RUN(p, isv, run), &IN_RUN(p, settings, run)->learner, member, size);
    StepSums sums = {{0, 0, 0, 0}, 0, 0, 0, 0, 0, 0, inputs, {0, 0}};
    for (int env = member; env < p->envs; env += TEAM) {
        int chosen = IN_RUN(p, chosen, run)[env];
        for (int action = 0; action < ACTIONS; action++) sums.chosen[action] += (chosen & (ACTIONS - 1)) == action;
        sums.entries.flat += (chosen & CHOSE_WHILE_FLAT) != 0;
        sums.entries.entering += (chosen & WOULD_ENTER) != 0;
        sums.reward += IN_RUN(p, earned, run)[env];
    }
    for (int i = member; i < p->loss_count; i += TEAM) {
        Losses losses = IN_RUN(p, loss_sums, run)[i];
        sums.huber += losses.huber;
        sums.entropy += losses.entropy;
        sums.squares += losses.squares;
        sums.correct += losses.correct;
        sums.labelled += losses.labelled;
    }
    return sums;
}

// It also clears the envs' tallies of trades for the next epoch.
RULE EpochSums epoch_share(const Producers *p, int run, int member) {
    Moments none = {0, 0, 0, 0};
    EpochSums sums = {none, none, 0, 0, 0, 0, 0, none};
    for (int env = member; env < p->envs; env += TEAM) {
        EpochSums one = {load_moments(p, &p->winners, run, env),
                         load_moments(p, &p->closed, run, env),
                         IN_RUN(p, winners_held, run)[env],
                         IN_RUN(p, wins, run)[env],
                         IN_RUN(p, losses, run)[env],
                         IN_RUN(p, sum_wins, run)[env],
                         IN_RUN(p, sum_losses, run)[env],
                         moments_add(none, IN_RUN(p, deepest, run)[env])};
        sums = epoch_sums_merge(sums, one);
        store_moments(p, &p->winners, run, env, none);
        store_moments(p, &p->closed, run, env, none);
        IN_RUN(p, winners_held, run)[env] = 0;
    }
    return sums;
}

RULE void watch_slots(const Producers *p, int run, const Isv *isv, int64_t step) {
    const Slot *slot = isv->slot;
    double all = 0;
    for (int i = 0; i < ISV_COUNT; i++) all += slot[i].value + slot[i].target;
    if (is_finite(all)) return;
    for (int i = 0; i < ISV_COUNT; i++)
        watch(IN_RUN(p, fault, run), slot[i].value + slot[i].target, FAULT_SLOT + i, step);
}

// The parts of closing a step, which touch nothing in common, and so may run side by side.
enum { CLOSE_TOTALS, CLOSE_MEASURES, CLOSE_LEARNER, CLOSING_PARTS };

// `step` counts this one.
RULE void close_step(const Producers *p, Books books, int part, int64_t step, const StepSums *sums) {
    if (part == CLOSE_MEASURES) produce_step(books.isv, books.settings, sums, p->envs, (double)p->batch * p->width);
    if (part == CLOSE_LEARNER) produce_learner(books.isv, books.settings, step, &sums->inputs, sums->entries);
    if (part != CLOSE_TOTALS) return;
    books.totals[TOTAL_Q_LOSS] += sums->huber / p->batch;
    books.totals[TOTAL_AUX_LOSS] += sums->entropy / max_of(sums->labelled, 1);
    books.totals[TOTAL_REWARD] += sums->reward / p->envs;
    for (int action = 0; action < ACTIONS; action++) books.totals[TOTAL_ACTIONS + action] += sums->chosen[action];
}

// After that, one member's part of the orders for the next step. The last member, whose input is seldom there, also
// looks for faults and counts the step.
RULE void give_orders(const Producers *p, int run, Books books, int64_t step, const StepSums *sums, int member,
                      float size) {
    Orders *orders = IN_RUN(p, orders, run) + (step + 1) % 2;
    orders->keep[member] = input_keep(books.isv, &books.settings->learner, &sums->inputs, member, size);
    if (member != TEAM - 1) return;
    orders->rate = (float)books.isv->slot[ISV_LEARNING_RATE].value;
    orders->tau = (float)books.isv->slot[ISV_TARGET_RATE].value;
    watch(IN_RUN(p, fault, run), sums->huber, FAULT_Q_LOSS, step);
    watch(IN_RUN(p, fault, run), sums->entropy, FAULT_AUX_LOSS, step);
    watch_slots(p, run, books.isv, step);
    *IN_RUN(p, step, run) = step;
}

RULE void close_epoch(const Producers *p, int run, int64_t step, const EpochSums *sums) {
    double *totals = IN_RUN(p, totals, run);
    totals[TOTAL_TRADES] = (double)sums->closed.n;
    totals[TOTAL_WINS] = (double)sums->winners.n;
    totals[TOTAL_DRAWDOWN] = sums->deepest.mean;
    produce_epoch(IN_RUN(p, isv, run), IN_RUN(p, settings, run), sums);
    watch_slots(p, run, IN_RUN(p, isv, run), step);
}

END_C
