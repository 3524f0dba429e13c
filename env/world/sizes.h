// The envs and the lessons of the policy that learns the value of holding.
//
// Our orders move no price, so every bar teaches what a long position earns, whatever was held. A lesson therefore
// needs no account and no replay: it is drawn straight from the training range.
#pragma once
#include "env/market/holding.h"
#include "env/world/collect.h"

#define ENV_RISK 0.05 // the share of its equity that an env's position of 1 gains on a typical move

// The one of the network's outputs that stands for the value.
RULE float value_of(const float *values) { return values[ACTION_LONG]; }

RULE const float *moves_of(const World *world, const RunSpec *spec) {
    return spec->hedged ? world->market.moves[MOVES_HEDGED] : world->market.moves[MOVES_PLAIN];
}

RULE double units_a_position(const Rules *rules, const Account *account, const Quote *now) {
    return ENV_RISK * account->equity / (now->close * rules->multiplier * now->sigma);
}

// account_step for a value.
RULE Fill account_follow(const Rules *rules, const Isv *isv, Account *account, const Quote *now, const Quote *next,
                         double value) {
    double each = units_a_position(rules, account, now), held = account->units / each;
    double position = follow_value(frictions_at(rules, now, now->sigma, 0), value, held);
    Forced forced = forced_flat(rules, account, now);
    Order order = order_for_units(account->units, position == held ? account->units : position * each);
    Fill fill = account_fill(rules, isv, account, now, next, forced ? forced_order(forced) : order);
    // A trade starts small and grows, so it is scored by its largest size.
    account->entry_risk =
        max_of(account->entry_risk, fabs(account->units) * rules->multiplier * now->close * now->sigma);
    return fill;
}

RULE Outcome follow_turn(const World *world, int run, int env) {
    int32_t bar = IN_RUN(world, bar, run)[env];
    Account account = load_account(world, run, env);
    Quote now = load_quote(world, bar), next = load_quote(world, bar + 1);
    const Member *member = member_of(world, run, &now);
    float value = value_of(IN_RUN(world, net.values[PASS_ACT], run) + (int64_t)env * ACTIONS);
    bool flat = account.units == 0;
    Fill fill = account_follow(&member->rules, IN_RUN(world, producers.isv, run), &account, &now, &next, (double)value);
    IN_RUN(world, producers.chosen, run)
    [env] = fill.action + (flat ? CHOSE_WHILE_FLAT + (fill.opened ? WOULD_ENTER : 0) : 0);
    return outcome_of(&account, bar, &fill, &next, member);
}

RULE Sight sight_of_bar(int32_t bar) {
    Sight sight = {bar, {0}};
    return sight;
}

// Row `index` of the next step's batch.
// V(t) <- z(t) + gamma z(t + 1) + ... + gamma^n V(t + n). The sum is cut short at the training range's end, and is all
// there is where the position must be closed.
RULE Example draw_example(const World *world, int run, int index) {
    const RunSpec *spec = IN_RUN(world, spec, run);
    const Slot *slot = IN_RUN(world, producers.isv, run)->slot;
    int64_t round = *IN_RUN(world, producers.step, run) + world->uncounted + 1;
    Dice dice = roll_dice(spec->seed, round, (uint32_t)index, FOR_BATCHES);
    int32_t bar = first_bar(spec, world->market.choices, dice);
    const Member *member = member_of(world, run, world->market.quotes + bar);
    const float *moves = moves_of(world, spec) + bar;
    int ahead = (int)least(most(member->moves_end - bar, 0), spec->ahead), taken = 0;
    double earned = 0, discount = 1;
    for (; taken < ahead && discount > 0; taken++) {
        double move = clamp((double)moves[taken], slot[ISV_REWARD_NEG_CAP].value, slot[ISV_REWARD_POS_CAP].value);
        earned += discount * (move - member->rules.chance_drift);
        discount = is_finite((double)moves[taken + 1]) ? discount * spec->gamma : 0;
    }
    Example example = {
        sight_of_bar(bar),
        sight_of_bar(bar + taken),
        {ACTION_LONG, NEXT_IS_SAME, (float)earned, (float)discount, direction_label(world, run, member, bar)}};
    return example;
}
