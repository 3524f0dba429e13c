// What the agent meets: sizing, forced flats, reward and the account's features.
#include "tests/support/desk.h"

static double units_of(const Desk *desk, int action) {
    return account_order(&desk->rules, &desk->isv, &desk->account, &desk->now, action).units;
}

static void size_follows_leverage_kelly_and_drawdown(void **state) {
    (void)state;
    Desk desk = desk_open(1e5);
    desk.rules.leverage = 3;
    desk.rules.multiplier = 2;
    desk.rules.kelly_floor = 0.2;
    desk.rules.kelly_full = 0.8;
    assert_near(units_of(&desk, ACTION_LONG), 1500 * 0.2, 1e-9); // the cold priors give no edge

    // With the priors: 6 wins of 0.02 and 4 losses of 0.01, so Kelly's fraction is 0.6 - 0.4 / 2.
    desk.account.wins = 4;
    desk.account.sum_wins = 0.11;
    desk.account.losses = 2;
    desk.account.sum_losses = 0.03;
    assert_near(units_of(&desk, ACTION_SHORT), -1500 * 0.4 / 0.8, 1e-9);
    desk.rules.kelly_full = 0.1;
    assert_near(units_of(&desk, ACTION_LONG), 1500, 1e-9);

    desk.rules.dd_min_scale = 0.4;
    desk.account.peak = 1e5 / 0.875; // half way to the floor of 25%
    assert_near(units_of(&desk, ACTION_LONG), 1500 * 0.7, 1e-9);
    desk.isv.slot[ISV_DD_FLOOR].value = 0.1;
    assert_near(units_of(&desk, ACTION_LONG), 1500 * 0.4, 1e-9);

    desk.rules.units = 7;
    assert_near(units_of(&desk, ACTION_SHORT), -7, 0);
}

static void lots_round_toward_zero_but_to_one_at_least(void **state) {
    (void)state;
    Desk desk = desk_open(2990);
    desk.rules.lot = 10;
    assert_near(units_of(&desk, ACTION_LONG), 20, 0);
    assert_near(units_of(&desk, ACTION_SHORT), -20, 0);
    desk.rules.kelly_floor = 0.1;
    assert_near(units_of(&desk, ACTION_SHORT), -10, 0);
}

static void a_size_within_the_band_is_kept(void **state) {
    (void)state;
    Desk desk = desk_open(10000); // which wants 100 units
    const double held[] = {80, 79, 133, 134}, expected[] = {80, 100, 133, 100};
    for (int i = 0; i < COUNT_OF(held); i++) {
        desk.account.units = held[i];
        assert_near(units_of(&desk, ACTION_LONG), expected[i], 0);
        assert_near(units_of(&desk, ACTION_HOLD), held[i], 0);
    }
    desk.rules.rebalance_band = 5; // no band swallows a change of side
    assert_near(units_of(&desk, ACTION_SHORT), -100, 0);
    assert_near(units_of(&desk, ACTION_FLAT), 0, 0);
}

static void assert_forced(Desk *desk, int action, double price, Forced reason) {
    Fill fill = trade(desk, action, price, price);
    assert_int_equal(fill.forced, reason);
    assert_int_equal(fill.action, reason ? ACTION_FLAT : action);
    assert_int_equal(desk->account.units == 0, reason != FORCED_NOT);
}

static void it_is_flat_while_it_cannot_afford_a_lot(void **state) {
    (void)state;
    Desk desk = desk_open(500);
    desk.rules.lot = 10;
    desk.rules.leverage = 2;
    assert_forced(&desk, ACTION_SHORT, 101, FORCED_NOT); // exactly one lot at 100
    assert_forced(&desk, ACTION_HOLD, 101, FORCED_LOT);
    assert_forced(&desk, ACTION_LONG, 90, FORCED_LOT);
    assert_forced(&desk, ACTION_LONG, 90, FORCED_NOT);
}

static void it_is_flat_while_the_session_is_shut(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    assert_forced(&desk, ACTION_LONG, 100, FORCED_NOT);
    desk.now.shut = true;
    assert_forced(&desk, ACTION_HOLD, 100, FORCED_SESSION);
    assert_forced(&desk, ACTION_LONG, 100, FORCED_NOT);
}

static void ruin_is_for_good(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    desk.rules.ruin = 0.5;
    trade(&desk, ACTION_LONG, 100, 51);
    assert_forced(&desk, ACTION_HOLD, 50, FORCED_NOT);
    assert_forced(&desk, ACTION_HOLD, 120, FORCED_RUIN);
    assert_near(desk.account.equity, 1200, 0);
    assert_forced(&desk, ACTION_LONG, 120, FORCED_RUIN);
}

static void the_drawdown_limit_outlasts_the_sizings_memory(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    desk.rules.max_drawdown = 0.25;
    desk.rules.episode_bars = 1;
    trade(&desk, ACTION_LONG, 100, 200);
    assert_forced(&desk, ACTION_HOLD, 151, FORCED_NOT);
    assert_forced(&desk, ACTION_HOLD, 150, FORCED_NOT);
    assert_forced(&desk, ACTION_HOLD, 300, FORCED_DRAWDOWN);
    assert_forced(&desk, ACTION_LONG, 300, FORCED_DRAWDOWN);
}

static void the_sizings_memory_starts_afresh_and_the_position_carries_on(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    desk.rules.episode_bars = 3;
    desk.rules.units = 1;
    trade(&desk, ACTION_LONG, 100, 110);
    trade(&desk, ACTION_SHORT, 110, 115);
    assert_int_equal(desk.account.wins, 1);
    assert_near(desk.account.sum_wins, 0.01, 1e-15);
    assert_near(desk.account.deepest, 5.0 / 1010, 1e-15);
    trade(&desk, ACTION_HOLD, 115, 117);
    assert_int_equal(desk.account.wins + desk.account.age, 0);
    assert_near(desk.account.sum_wins + desk.account.deepest, 0, 0);
    assert_near(desk.account.peak, 1003, 0);
    assert_near(desk.account.highest, 1010, 0);
    assert_near(desk.account.units, -1, 0);
    assert_int_equal(desk.account.held, 2);
}

static void features_stay_finite_below_zero_equity(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    desk.rules.leverage = 10;
    desk.rules.episode_bars = 1;
    trade(&desk, ACTION_LONG, 100, 50);
    assert_forced(&desk, ACTION_SHORT, 50, FORCED_RUIN);
    float features[ACCOUNT_FEATURES];
    account_features(&desk.rules, &desk.isv, &desk.account, &desk.now, features);
    for (int i = 0; i < ACCOUNT_FEATURES; i++) assert_near(features[i], 0.5, 0.5);
}

static void the_cost_feature_is_the_whole_fee_over_a_typical_move(void **state) {
    (void)state;
    Desk desk = desk_open(1000);
    desk.rules.multiplier = 20;
    desk.rules.cost_bps = 5;
    desk.rules.commission = 2;
    desk.rules.slippage = 0.25;
    float features[ACCOUNT_FEATURES];
    account_features(&desk.rules, &desk.isv, &desk.account, &desk.now, features);
    assert_near(features[ACCOUNT_FEE], (1 + 2 + 5) / 20.0, 1e-7);
}

static void long_only_never_chooses_short(void **state) {
    (void)state;
    const float values[ACTIONS] = {9, 1, 3, 2}, broken[ACTIONS] = {9, NAN, NAN, NAN};
    assert_int_equal(greedy_action(values, true), ACTION_SHORT);
    assert_int_equal(greedy_action(values, false), ACTION_LONG);
    assert_int_equal(greedy_action(broken, false), ACTION_FLAT);
}

// From a NumPy model of the step in float64, written apart from env/market/account.h.
static const struct {
    double open, close, sigma;
    int action;
    double equity, reward, features[ACCOUNT_FEATURES];
} GOLDEN[] = {
    {100.1, 100.8, 0.004, ACTION_LONG, 1.021439, 1.674925, {1, 0, 0.17329, 0.41873, 0.8, 0.075, 0, 0.8}},
    {100.9, 101.5, 0.005, ACTION_HOLD, 1.043839, 1.811111, {1, 0, 0.27465, 0.60545, 0.6, 0.06, 0, 0.8}},
    {101.6, 102.1, 0.005, ACTION_LONG, 1.063039, 1.182266, {1, 0, 0.34657, 0.71085, 0.4, 0.06, 0, 0.8}},
    {102, 101.2, 0.004, ACTION_SHORT, 1.084494, 1.256894, {0, 1, 0.17329, 0.37679, 0.8, 0.075, 0, 1}},
    {101, 99, 0.006, ACTION_HOLD, 1.157793, 3.075, {0, 1, 0.27465, 1, 0.6, 0.05, 0, 1}},
    {99.2, 99.6, 0.007, ACTION_SHORT, 1.132017, -0.9276251, {0, 1, 0.34657, 0.62082, 0.4, 0.042857, 0.11132, 0.91651}},
    {99.5, 98.1, 0.006, ACTION_FLAT, 1.135299, 0.0960713, {0, 0, 0, 0, 0, 0.05, 0.097143, 0.92714}},
    {98, 101.4, 0.004, ACTION_HOLD, 1.135299, -0.15, {0, 0, 0, 0, 0, 0.075, 0.097143, 0.92714}},
    {101.5, 101.1, 0.009, ACTION_LONG, 1.117426, -1.061267, {1, 0, 0.17329, -0.26532, 0.8, 0.033333, 0.17433, 0.86925}},
    {101, 100, 0.008, ACTION_LONG, 1.071751, -1.208924, {1, 0, 0.27465, -0.66703, 0.6, 0.0375, 0.37158, 0.72132}},
    {100.2,
     100.3,
     0.007,
     ACTION_SHORT,
     1.074786,
     0.08482796,
     {0, 1, 0.17329, -0.040644, 0.8, 0.042857, 0.35847, 0.57421}},
    {100.4, 102.9, 0.002, ACTION_HOLD, 0.9943861, -3.853176, {0, 1, 0.27465, -0.60326, 0.6, 0.15, 0.70568, 0.3697}},
    {103, 102.5, 0.006, ACTION_FLAT, 0.9903383, -0.6425762, {0, 0, 0, 0, 0, 0.05, 0.72316, 0.11441}},
};

static void reward_and_features_match_the_reference(void **state) {
    (void)state;
    Desk desk = desk_open(1);
    Rules *rules = &desk.rules;
    Slot *slot = desk.isv.slot;
    rules->cost_bps = 3;
    rules->leverage = 4;
    rules->kelly_full = 0.5;
    rules->kelly_floor = rules->dd_min_scale = 0.25;
    rules->min_hold_bars = 5;
    rules->min_hold_weight = rules->hold_weight = 0.05;
    slot[ISV_KELLY_WINS].value = 3;
    slot[ISV_KELLY_SUM_WINS].value = 0.03;
    slot[ISV_DD_FLOOR].value = 0.2;
    slot[ISV_REWARD_POS_CAP].value = 3;
    slot[ISV_REWARD_NEG_CAP].value = -6;
    slot[ISV_HOLD_TEMPERATURE].value = 20;
    slot[ISV_HOLD_POS_CAP].value = 1.5;
    slot[ISV_HOLD_NEG_CAP].value = -3;
    desk.now.sigma = 0.004;
    for (int bar = 0; bar < COUNT_OF(GOLDEN); bar++) {
        Quote next = next_bar(&desk, GOLDEN[bar].open, GOLDEN[bar].close);
        next.sigma = GOLDEN[bar].sigma;
        assert_near(trade_into(&desk, GOLDEN[bar].action, next).reward, GOLDEN[bar].reward, 1e-6);
        assert_near(desk.account.equity, GOLDEN[bar].equity, 1e-6);
        float features[ACCOUNT_FEATURES];
        account_features(rules, &desk.isv, &desk.account, &desk.now, features);
        for (int i = 0; i < ACCOUNT_FEATURES; i++) assert_near(features[i], GOLDEN[bar].features[i], 1e-5);
    }
    assert_near(trade(&desk, ACTION_LONG, 102.5, 90).reward, -6, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(size_follows_leverage_kelly_and_drawdown),
        cmocka_unit_test(lots_round_toward_zero_but_to_one_at_least),
        cmocka_unit_test(a_size_within_the_band_is_kept),
        cmocka_unit_test(it_is_flat_while_it_cannot_afford_a_lot),
        cmocka_unit_test(it_is_flat_while_the_session_is_shut),
        cmocka_unit_test(ruin_is_for_good),
        cmocka_unit_test(the_drawdown_limit_outlasts_the_sizings_memory),
        cmocka_unit_test(the_sizings_memory_starts_afresh_and_the_position_carries_on),
        cmocka_unit_test(features_stay_finite_below_zero_equity),
        cmocka_unit_test(the_cost_feature_is_the_whole_fee_over_a_typical_move),
        cmocka_unit_test(long_only_never_chooses_short),
        cmocka_unit_test(reward_and_features_match_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
