// One env's step, and the replay ring that it writes and the learner draws from.
//
// Round 0 of collecting comes before the first step, and step s (from 1) has round s, which writes slot
// s % replay_steps. Its batch is drawn from the rounds before, leaving that slot out.
#pragma once
#include "env/world/world.h"
#include "kernels/maths/random.h"

#include <assert.h>

// All that an observation is made of.
typedef struct {
    int32_t bar;
    float account[ACCOUNT_FEATURES];
} Sight;

RULE Account load_account(const World *world, int run, int env) {
    Account account;
#define X(type, array_type, name) account.name = READ_ONCE(IN_RUN(world, accounts.name, run)[env]);
    ACCOUNT_FIELDS(X)
#undef X
    return account;
}

RULE void store_account(const World *world, int run, int env, const Account *account) {
#define X(type, array_type, name) WRITE_ONCE(IN_RUN(world, accounts.name, run)[env], account->name);
    ACCOUNT_FIELDS(X)
#undef X
}

// Left in a GPU's cache, the quotes would crowd out the learner's saved activations.
RULE Quote load_quote(const World *world, int64_t bar) {
    Quote quote;
    static_assert(sizeof quote % 16 == 0, "it is read 16 bytes at a time");
    read_bytes_once(&quote, world->market.quotes + bar, sizeof quote);
    return quote;
}

// With one instrument, nothing waits for the quote to arrive. A fold's runs all read one copy of a basket's members,
// which a GPU's cache can hold.
RULE const Member *member_of(const World *world, int run, const Quote *quote) {
    if (world->member_count == 1) return IN_RUN(world, members, run);
    return IN_RUN(world, members, run - IN_RUN(world, spec, run)->members_from) + quote->instrument;
}

// The last member whose count at byte `offset` is no more than `index`.
RULE int find_member(const Member *members, int count, size_t offset, int64_t index) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        int middle = (low + high) / 2;
        if (*(const int64_t *)((const char *)(members + middle) + offset) <= index)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// At the close of `now`, which is that bar's quote.
RULE Sight account_sight(const World *world, int run, const Account *account, int64_t bar, const Quote *now) {
    Sight sight;
    sight.bar = (int32_t)bar;
    account_features(&member_of(world, run, now)->rules, IN_RUN(world, producers.isv, run), account, now,
                     sight.account);
    return sight;
}

RULE double epsilon_at(const RunSpec *spec, int64_t steps_done) {
    return 1 - (1 - spec->epsilon_end) * min_of((double)steps_done / (double)spec->epsilon_steps, 1);
}

// `start` is 0 for an env's first episode, and else 1 + the round that ended the one before.
RULE Dice episode_dice(const RunSpec *spec, int64_t start, int env) {
    return roll_dice(spec->seed, start, (uint32_t)env, FOR_EPISODES);
}

// Every close that training decides at is as likely as any other.
RULE int64_t draw_choice(const RunSpec *spec, Dice dice) {
    return spec->first_choice + index_below(dice.first, spec->choices);
}

RULE int32_t first_bar(const RunSpec *spec, const int32_t *choices, Dice dice) {
    return choices ? choices[draw_choice(spec, dice)] : (int32_t)draw_choice(spec, dice);
}

RULE int choose_action(const RunSpec *spec, bool allow_short, int64_t steps_done, int64_t round, int env, int greedy) {
    Dice dice = roll_dice(spec->seed, round, (uint32_t)env, FOR_EXPLORING);
    int first = allow_short ? ACTION_SHORT : ACTION_FLAT;
    bool explores = unit_interval(dice.first) < epsilon_at(spec, steps_done);
    return explores ? first + (int)index_below(dice.second, ACTIONS - first) : greedy;
}

// An env's step has three parts. After take_turn, the other two touch nothing in common, and so may run side by side.
typedef struct {
    Account account; // after the fill
    int32_t bar;     // at whose close it chose
    float reward;
    bool leaves; // no position may be chosen at its next close
    bool scored; // a trade closed with a profit or a loss
    double closed_score;
    int64_t closed_held;
    const Member *member;
} Outcome;

typedef struct {
    Outcome outcome;
    int action;
    Quote next;
    float before[ACCOUNT_FEATURES];
} Turn;

RULE Outcome outcome_of(const Account *account, int32_t bar, const Fill *fill, const Quote *next,
                        const Member *member) {
    Outcome outcome = {*account,
                       bar,
                       (float)fill->reward,
                       !is_holdable(next),
                       fill->closed && fill->closed_pnl != 0,
                       fill->closed_score,
                       fill->closed_held,
                       member};
    return outcome;
}

RULE int64_t round_of(const World *world, int run, bool priming) {
    return priming ? 0 : *IN_RUN(world, producers.step, run) + 1;
}

RULE Turn take_turn(const World *world, int run, int env, int64_t round) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    const Producers *producers = &world->producers;
    Turn turn;
    int32_t bar = IN_RUN(world, bar, run)[env];
    Account account = load_account(world, run, env);
    Quote now = load_quote(world, bar);
    turn.next = load_quote(world, bar + 1);
    float values[ACTIONS];
    read_bytes_once(values, IN_RUN(world, net.values[PASS_ACT], run) + (int64_t)env * ACTIONS, sizeof values);
    read_bytes_once(turn.before, IN_RUN(world, seen, run) + (int64_t)env * ACCOUNT_FEATURES, sizeof turn.before);
    const Member *member = member_of(world, run, &now);
    const Rules *rules = &member->rules;
    int greedy = greedy_action(values, rules->allow_short);
    turn.action = choose_action(spec, rules->allow_short, most(round - 1, 0), round, env, greedy);
    int entry = CHOSE_WHILE_FLAT + (greedy == ACTION_SHORT || greedy == ACTION_LONG ? WOULD_ENTER : 0);
    IN_RUN(producers, chosen, run)[env] = turn.action + (account.units == 0 ? entry : 0);
    Fill fill = account_step(rules, IN_RUN(producers, isv, run), &account, &now, &turn.next, turn.action);
    turn.outcome = outcome_of(&account, bar, &fill, &turn.next, member);
    return turn;
}

// Writes the row of replay. Unless the env starts afresh, what it sees now is what it sees next.
RULE void remember_turn(const World *world, int run, int env, int64_t round, const Turn *turn) {
    const Outcome *outcome = &turn->outcome;
    Sight after = account_sight(world, run, &outcome->account, outcome->bar + 1, &turn->next);
    ReplayRow row;
    row.bar = outcome->bar;
    row.action = turn->action + (outcome->account.halted || turn->next.ends ? ACTIONS : 0);
    row.reward = outcome->reward;
    row_put_account(&row, BEFORE_STEP, turn->before);
    row_put_account(&row, AFTER_STEP, after.account);
    write_bytes_once(IN_RUN(world, replay, run) + round % world->replay_steps * world->producers.envs + env, &row,
                     sizeof row);
    write_bytes_once(IN_RUN(world, seen, run) + (int64_t)env * ACCOUNT_FEATURES, after.account, sizeof after.account);
}

// Tells the producers, and leaves the env at its next bar, or at the start of another episode.
RULE void move_on(const World *world, int run, int env, int64_t round, const Outcome *outcome) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    const Member *member = outcome->member;
    Account account = outcome->account;
    int32_t bar = outcome->bar + 1;
    if (account.halted || outcome->leaves || account.age >= member->rules.episode_bars ||
        bar >= member->train.end - 1) {
        bar = first_bar(spec, world->market.choices, episode_dice(spec, round + 1, env));
        account = account_open(&member->rules);
    }
    if (outcome->scored) report_trade(&world->producers, run, env, outcome->closed_score, outcome->closed_held);
    store_account(world, run, env, &account);
    IN_RUN(world, bar, run)[env] = bar;
    IN_RUN(world, producers.earned, run)[env] = outcome->reward;
}

// The replay row that is row `index` of the next step's batch.
RULE int64_t draw_row(const World *world, int run, int index) {
    int64_t rounds = *IN_RUN(world, producers.step, run) + world->uncounted + 1, envs = world->producers.envs;
    int64_t slots = least(rounds, world->replay_steps - 1), all = world->replay_steps * envs;
    Dice dice = roll_dice(IN_RUN(world, spec, run)->seed, rounds, (uint32_t)index, FOR_BATCHES);
    int64_t row = (rounds - slots) % world->replay_steps * envs + index_below(dice.first, slots * envs);
    return row < all ? row : row - all;
}

// What the aux network is to foretell at that bar.
RULE float direction_label(const World *world, int run, const Member *member, int32_t bar) {
    double horizon = IN_RUN(world, producers.isv, run)->slot[ISV_AUX_HORIZON].value + 0.5;
    const Quote *now = world->market.quotes + bar;
    if (!(horizon >= 1 && horizon < (double)(member->train.end - bar))) return NO_LABEL;
    const Quote *then = now + (int64_t)horizon;
    double change = READ_ONCE(then->level) - READ_ONCE(now->level);
    // None comes from outside the universe, or from what trades under the symbol after an ending.
    bool left = world->market.choices && (!is_holdable(then - 1) || then->restarts);
    return change != 0 && !left ? (float)(change > 0) : NO_LABEL;
}

// A row of a batch: what was seen at its bar and at the one whose value it goes on from, and what it teaches.
typedef struct {
    Sight now, next;
    Lesson lesson;
} Example;

RULE Example replayed_example(const World *world, int run, int64_t index) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    ReplayRow row;
    read_bytes_once(&row, IN_RUN(world, replay, run) + index, sizeof row);
    const Member *member = member_of(world, run, world->market.quotes + row.bar);
    Example example = {
        {row.bar, {0}},
        {row.bar + 1, {0}},
        {(int16_t)(row.action % ACTIONS), (int16_t)(member->rules.allow_short ? NEXT_IS_BEST : NEXT_IS_BEST_LONG),
         row.reward, row.action < ACTIONS ? (float)spec->gamma : 0.0F, direction_label(world, run, member, row.bar)}};
    row_get_account(&row, BEFORE_STEP, example.now.account);
    row_get_account(&row, AFTER_STEP, example.next.account);
    return example;
}

// What an env sees, which it also notes. Collecting has noted it already, but for a fresh account or a new epoch's
// slots.
RULE Sight env_sight(const World *world, int run, int env) {
    float *seen = IN_RUN(world, seen, run) + (int64_t)env * ACCOUNT_FEATURES;
    Sight sight;
    sight.bar = IN_RUN(world, bar, run)[env];
    read_bytes_once(sight.account, seen, sizeof sight.account);
    if (world->uncounted && READ_ONCE(IN_RUN(world, accounts.age, run)[env]) > 0) return sight;
    Account account = load_account(world, run, env);
    Quote now = load_quote(world, sight.bar);
    sight = account_sight(world, run, &account, sight.bar, &now);
    write_bytes_once(seen, sight.account, sizeof sight.account);
    return sight;
}
