// The learner's controllers against the formulas of docs/learner.md, through the engine's own steps.
#include "tests/support/rig.h"

#define SMALL NARROW "train.envs=16 train.batch=16 train.replay_steps=8 train.steps_per_epoch=1 "
#define LONG_RANGE SMALL "data.bars=50000 "
#define NO_EDGE SMALL "data.bars=6000 data.synthetic=null "

static double slot_of(Rig rig, int slot) { return rig.world->producers.isv->slot[slot].value; }

static void the_rates_settle_and_the_penalty_rises(void **state) {
    (void)state;
    Rig rig = rig_open(SMALL "train.settle_steps=100 train.learning_rate=0.002 train.tau=0.2 train.least_rate=0.1");
    for (int step = 1; step <= 200; step++) {
        rig_steps(rig, 1);
        assert_near(slot_of(rig, ISV_LEARNING_RATE), 0.002 * fmax(pow(fmin(100.0 / step, 1), 4), 0.1), 1e-15);
        assert_near(slot_of(rig, ISV_TARGET_RATE), fmin(0.2, 18.0 / step), 1e-15);
        assert_near(slot_of(rig, ISV_INPUT_PENALTY), 2.6 * step / 2000, 1e-15);
    }
    rig_close(rig);
}

static double weights_of_input(Rig rig, int input) {
    Tensor encoder = layout_tensor(&rig.net->layout, 0);
    for (int i = 1; strcmp(encoder.name, "encoder.w") != 0; i++) encoder = layout_tensor(&rig.net->layout, i);
    double squares = 0;
    for (int out = 0; out < encoder.outputs; out++)
        squares += pow(rig.net->weights[tensor_place(encoder, input * encoder.outputs + out)], 2);
    return sqrt(squares / encoder.outputs);
}

static void a_high_penalty_takes_every_input_but_the_sides(void **state) {
    (void)state;
    Rig free = rig_open(SMALL "train.input_threshold=0"), taxed = rig_open(SMALL "isv.input_penalty=100");
    rig_steps(free, 150);
    rig_steps(taxed, 150);
    assert_near(slot_of(free, ISV_INPUTS_ALIVE), BUILTIN_FEATURES, 0); // the harmonics are doubted
    assert_near(slot_of(taxed, ISV_INPUTS_ALIVE), 0, 0);
    for (int input = 0; input < MOST_BUILTIN + ACCOUNT_FEATURES; input++) {
        bool side = input == MOST_BUILTIN + ACCOUNT_LONG || input == MOST_BUILTIN + ACCOUNT_SHORT;
        assert_true(weights_of_input(free, input) > 0.02);
        assert_true(side ? weights_of_input(taxed, input) > 0.02 : weights_of_input(taxed, input) == 0);
    }
    rig_close(free);
    rig_close(taxed);
}

static double charge_under(const char *settings, double *fee, double *bars) {
    Trial *trial = open_trial(settings, 1, 0);
    const Member *member = trial->fold.members;
    double charge = trial->specs->isv.learner.holding_charge;
    *bars = (double)range_length(member->train);
    *fee = 0;
    for (int64_t bar = member->train.begin; bar < member->train.end; bar++)
        *fee += 1e-4 * trial->settings.market.cost_bps / trial->dataset.market.quotes[bar].sigma / *bars;
    trial_close(trial);
    return charge;
}

static void the_charge_follows_the_fee_and_the_evidence_but_no_unit(void **state) {
    (void)state;
#define DEAR "data.bars=20000 market.cost_bps=2 train.gamma=0.9 "
    double fee = 0, bars = 0, charge = charge_under(DEAR "data.synthetic=null", &fee, &bars);
    assert_near(charge, 0.1 * fee + 0.9 / sqrt(bars - 1), 1e-9);
    charge = charge_under(DEAR, &fee, &bars); // where the trend is proved
    assert_near(charge, 0.1 * fee + 0.45 / sqrt(bars - 1), 1e-9);
    assert_near(charge_under(DEAR "market.multiplier=50 market.capital=1e9", &fee, &bars), charge, 1e-12);
    assert_near(charge_under("data.bars=20000 reward.holding_charge=0.25", &fee, &bars), 0.25, 0);
}

// Every env values the actions alike, but that each third one is best off with `best`.
static void the_entry_rate_counts_flat_envs_by_their_best_action(void **state) {
    (void)state;
    enum { ENVS = 300 };
    for (int best = 0; best < ACTIONS; best++) {
        Rig rig = rig_open(NARROW "train.envs=300 train.batch=1 train.replay_steps=2");
        int flat = 0, tempted = 0;
        for (ptrdiff_t env = 0; env < ENVS; env++) {
            float *values = rig.net->values[PASS_ACT] + env * ACTIONS;
            for (int action = 0; action < ACTIONS; action++)
                values[action] = (float)(action == (env % 3 ? ACTION_FLAT : best));
            flat += rig.world->accounts.units[env] == 0;
            tempted += rig.world->accounts.units[env] == 0 && env % 3 == 0;
        }
        assert_true(tempted > 0 && flat < ENVS);
        rig_stages(rig, STAGE_COLLECT, STAGE_COLLECT);
        rig_stages(rig, STAGE_PRODUCE, STAGE_PRODUCE);
        bool enters = best == ACTION_SHORT || best == ACTION_LONG;
        assert_near(slot_of(rig, ISV_ENTRY_RATE), enters ? (double)tempted / flat : 0, 0);
        rig_close(rig);
    }
}

static LearnerSettings learner_of(const char *settings) {
    Rig rig = rig_open(settings);
    LearnerSettings learner = rig.trial->specs->isv.learner;
    rig_close(rig);
    return learner;
}

static bool is_sure(const char *settings) {
    Rig rig = rig_open(settings);
    bool sure = rig.trial->fold.sure;
    rig_close(rig);
    return sure;
}

static void the_less_an_edge_is_proved_the_more_is_charged(void **state) {
    (void)state;
    assert_true(is_sure(LONG_RANGE));
    assert_false(is_sure(NO_EDGE));
#define BARELY "data.bars=4000 " // where the best t is 3
    double fee = 0, bars = 0, cheap = charge_under(BARELY "market.cost_bps=0", &fee, &bars);
    assert_near(cheap, 0.45 / sqrt(bars - 1), 1e-9);
    double dear = charge_under(BARELY "market.cost_bps=5", &fee, &bars);
    assert_near(dear, 0.025 * fee + 0.9 / sqrt(bars - 1), 1e-9);
}

// With a batch as large as the range, the threshold is more than Adam can step.
static void a_proved_input_can_outgrow_its_penalty_however_short_the_range(void **state) {
    (void)state;
    LearnerSettings trend = learner_of(LONG_RANGE "train.batch=32768"), none = learner_of(NO_EDGE);
    double steps = trend.threshold * sqrt(trend.batch_share);
    assert_true(steps > 2);
    int proved = 0;
    for (int input = 0; input < BUILTIN_FEATURES; input++) {
        assert_near(none.asked[input], 1, 0);
        if (trend.asked[input] == 1) continue;
        assert_near(trend.asked[input] * steps, steps / (1.2 + steps), 1e-6);
        proved++;
    }
    assert_in_range(proved, 1, BUILTIN_FEATURES - 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rates_settle_and_the_penalty_rises),
        cmocka_unit_test(a_high_penalty_takes_every_input_but_the_sides),
        cmocka_unit_test(the_charge_follows_the_fee_and_the_evidence_but_no_unit),
        cmocka_unit_test(the_entry_rate_counts_flat_envs_by_their_best_action),
        cmocka_unit_test(the_less_an_edge_is_proved_the_more_is_charged),
        cmocka_unit_test(a_proved_input_can_outgrow_its_penalty_however_short_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
