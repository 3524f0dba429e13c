// The ISV against the formulas of docs/isv.md, worked out from whole lists rather than running sums.
#include "tests/support/rig.h"

// More envs and rows than a team has members.
#define CROWD NARROW "train.envs=300 train.batch=270 train.steps_per_epoch=2 train.replay_steps=2 "
enum { ENVS = 300, BATCH = 270, WIDTH = 64, STEPS_AN_EPOCH = 2, EPOCHS = 230, MOST_TRADES = ENVS * STEPS_AN_EPOCH };

typedef struct {
    const char *name;
    double cold, low, high, rate; // a rate of 0 is Wiener's
} Row;

static const Row TABLE[] = {
    {"aux_accuracy", 0.5, -INFINITY, INFINITY, 0.05},
    {"hold_rate", 0, -INFINITY, INFINITY, 0.05},
    {"aux_rms", 0, -INFINITY, INFINITY, 0.05},
    {"aux_horizon", 60, 1, 240, 0.01},
    {"win_hold", 0, -INFINITY, INFINITY, 0.05},
    {"reward_pos_cap", 5, 1, 50, 0.01},
    {"kelly_wins", 2, 0.5, 100, 0.005},
    {"kelly_losses", 2, 0.5, 100, 0.005},
    {"kelly_sum_wins", 0.01, 0.001, 1, 0.005},
    {"kelly_sum_losses", 0.01, 0.001, 1, 0.005},
    {"dd_floor", 0.25, 0.1, 0.5, 0.01},
    {"hold_temperature", 50, 5, 50, 0},
    {"hold_pos_cap", 5, 0.5, 50, 0},
};

typedef struct {
    double value, target, alpha, seen[EPOCHS * STEPS_AN_EPOCH], changes[EPOCHS * STEPS_AN_EPOCH];
    int n, at_low, at_high, jumpy;
    bool pinned;
} Expected;

typedef struct {
    Rig rig;
    Expected slots[COUNT_OF(TABLE)];
    bool warm;
    double hold_rate_target;
    double winners[MOST_TRADES], closed[MOST_TRADES], held[MOST_TRADES];
    int winner_count, closed_count;
    int64_t draws;
} Story;

static double uniform(Story *story) { return (noise(0, story->draws++) + 1) / 2; }

static double mean_of(const double *x, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += x[i];
    return count ? sum / count : 0;
}

static double scatter_of(const double *x, int count) {
    double mean = mean_of(x, count), sum = 0;
    for (int i = 0; i < count; i++) sum += (x[i] - mean) * (x[i] - mean);
    return sum;
}

static Expected *expected(Story *story, const char *name) {
    int index = 0;
    while (strcmp(TABLE[index].name, name) != 0) assert_true(++index < COUNT_OF(TABLE));
    return story->slots + index;
}

static void observe(Story *story, const char *name, double target) {
    Expected *slot = expected(story, name);
    const Row *row = TABLE + (slot - story->slots);
    slot->target = target;
    if (slot->pinned) return;
    double bounded = fmin(fmax(target, row->low), row->high), alpha = row->rate;
    slot->at_low += bounded == row->low;
    slot->at_high += bounded == row->high;
    if (slot->n) slot->changes[slot->n - 1] = bounded - slot->seen[slot->n - 1];
    slot->seen[slot->n++] = bounded;
    if (alpha == 0) {
        double level = scatter_of(slot->seen, slot->n) / fmax(slot->n - 1, 1);
        double change = scatter_of(slot->changes, slot->n - 1) / fmax(slot->n - 2, 1);
        alpha = fmax(0.4, change / (change + level + 1e-8));
        slot->jumpy += alpha > 0.4;
    }
    slot->alpha = slot->n == 1 ? 1 : story->warm ? fmax(alpha, 1.0 / slot->n) : alpha;
    slot->value += slot->alpha * (bounded - slot->value);
}

static void observe_cap(Story *story, const char *name, const double *scores, int count) {
    if (!count) return;
    double top = mean_of(scores, count) + 2.3263479 * sqrt(scatter_of(scores, count) / count);
    for (int i = 0; i < count; i++) top = fmax(top, scores[i]);
    observe(story, name, 1.5 * top);
}

#define assert_close(got, wanted) assert_near(got, wanted, 1e-11 * (1 + fabs(wanted)))

static void compare(Story *story) {
    const Slot *slots = story->rig.world->producers.isv->slot;
    for (int index = 0; index < COUNT_OF(TABLE); index++) {
        const Expected *wanted = story->slots + index;
        const Slot *got = slots + isv_find(TABLE[index].name);
        assert_int_equal(got->n, wanted->n);
        assert_close(got->value, wanted->value);
        assert_close(got->target, wanted->target);
        assert_close(got->alpha, wanted->alpha);
        if (TABLE[index].rate != 0 || wanted->pinned || !wanted->n) continue;
        assert_close(got->target_mean, mean_of(wanted->seen, wanted->n));
        assert_close(got->target_m2, scatter_of(wanted->seen, wanted->n));
        assert_close(got->diff_mean, mean_of(wanted->changes, wanted->n - 1));
        assert_close(got->diff_m2, scatter_of(wanted->changes, wanted->n - 1));
        assert_close(got->prev_target, wanted->seen[wanted->n - 1]);
    }
    assert_near(slots[ISV_REWARD_NEG_CAP].value, -2 * slots[ISV_REWARD_POS_CAP].value, 0);
    assert_near(slots[ISV_HOLD_NEG_CAP].value, -2 * slots[ISV_HOLD_POS_CAP].value, 0);
    assert_near(slots[ISV_HOLD_RATE_TARGET].value, story->hold_rate_target, 0);
}

// What an epoch is like: the size of all figures (0 for an epoch without trades or labels), and whether any trade wins.
typedef struct {
    double size, hold_share;
    bool losing;
} Mood;

// Empty at first, then tiny, long calm, huge, and last swinging between all of them.
static Mood mood_of(int epoch) {
    static const double SWINGS[] = {1e-3, 1e3, 0, 1, 30, 0.2, 1};
    if (epoch < 2) return (Mood){0, 0, false};
    if (epoch < 4) return (Mood){1e-3, 0.001, epoch == 2};
    if (epoch < 60) return (Mood){epoch / 20.0, epoch / 150.0, false};
    if (epoch < 80) return (Mood){1e3, 0.9, false};
    return (Mood){SWINGS[epoch % COUNT_OF(SWINGS)], epoch % 2 * 0.55, epoch % 11 == 0};
}

static void invent_step(Story *story, Mood mood) {
    const Producers *producers = &story->rig.world->producers;
    double holds = 0, correct = 0, labelled = 0, squares = 0;
    for (int env = 0; env < ENVS; env++) {
        producers->chosen[env] = uniform(story) < mood.hold_share ? ACTION_HOLD : env % ACTION_HOLD;
        holds += producers->chosen[env] == ACTION_HOLD;
        if (mood.size == 0 || uniform(story) < 0.3) continue;
        // Where scores are bunched the percentile is above the greatest, and where they have a tail, below.
        double score = 3 * mood.size * pow(uniform(story), mood.hold_share > 0.3 ? 20 : 0.2);
        int64_t held = 1 + (int64_t)(20 * mood.size * uniform(story));
        bool wins = !mood.losing && uniform(story) < 0.4;
        report_trade(producers, 0, env, wins ? score : -2 * score, held);
        story->closed[story->closed_count++] = wins ? score : 2 * score;
        if (wins) {
            story->held[story->winner_count] = (double)held;
            story->winners[story->winner_count++] = score;
        }
    }
    for (Losses *row = story->rig.net->losses; row < story->rig.net->losses + BATCH; row++) {
        row->labelled = mood.size > 0 && uniform(story) < 0.8;
        row->squares = (float)(100 * uniform(story));
        row->correct = row->labelled > 0 && uniform(story) < 0.6;
        correct += row->correct;
        labelled += row->labelled;
        squares += row->squares;
    }
    observe(story, "hold_rate", holds / ENVS);
    observe(story, "aux_rms", sqrt(squares / (BATCH * WIDTH)));
    if (labelled > 0) observe(story, "aux_accuracy", correct / labelled);
}

static void invent_epoch_end(Story *story, Mood mood) {
    const World *world = story->rig.world;
    double wins[ENVS], losses[ENVS];
    for (int env = 0; env < ENVS; env++) {
        wins[env] = mood.losing ? 0 : floor(10 * mood.size * uniform(story));
        losses[env] = mood.size == 0 ? 0 : floor(15 * mood.size * uniform(story)) + (env == 0);
        world->accounts.wins[env] = (int64_t)wins[env];
        world->accounts.losses[env] = (int64_t)losses[env];
        world->accounts.sum_wins[env] = wins[env] * 0.01 * uniform(story);
        world->accounts.sum_losses[env] = losses[env] * 0.02 * uniform(story);
        world->accounts.deepest[env] = fmin(0.15 * mood.size, 1) * uniform(story);
    }
    observe_cap(story, "reward_pos_cap", story->winners, story->winner_count);
    observe_cap(story, "hold_pos_cap", story->closed, story->closed_count);
    if (mood.size > 0) {
        const double *deepest = world->accounts.deepest;
        observe(story, "kelly_wins", mean_of(wins, ENVS));
        observe(story, "kelly_losses", mean_of(losses, ENVS));
        observe(story, "kelly_sum_wins", mean_of(world->accounts.sum_wins, ENVS));
        observe(story, "kelly_sum_losses", mean_of(world->accounts.sum_losses, ENVS));
        observe(story, "dd_floor", 1.5 * (mean_of(deepest, ENVS) + 0.6744898 * sqrt(scatter_of(deepest, ENVS) / ENVS)));
    }
    double overrun =
        (expected(story, "hold_rate")->value - story->hold_rate_target) / fmax(story->hold_rate_target, 0.01);
    observe(story, "hold_temperature", 5 + 45 * fmin(fmax(overrun, 0), 1));
    if (story->winner_count) observe(story, "win_hold", mean_of(story->held, story->winner_count));
    if (expected(story, "win_hold")->n) observe(story, "aux_horizon", expected(story, "win_hold")->value);
    story->winner_count = story->closed_count = 0;
}

static Story *open_story(const char *settings, bool warm, double hold_rate_target) {
    Story *story = test_calloc(1, sizeof *story);
    story->rig = rig_open(settings);
    story->warm = warm;
    story->hold_rate_target = hold_rate_target;
    for (int index = 0; index < COUNT_OF(TABLE); index++)
        story->slots[index].value = story->slots[index].target = TABLE[index].cold;
    return story;
}

static void pin(Story *story, const char *name, double value) {
    Expected *slot = expected(story, name);
    slot->pinned = true;
    slot->n = 1;
    slot->value = slot->target = value;
}

static void tell_story(Story *story, int epochs) {
    compare(story);
    for (int step = 0; step < epochs * STEPS_AN_EPOCH; step++) {
        Mood mood = mood_of(step / STEPS_AN_EPOCH);
        invent_step(story, mood);
        if (step % STEPS_AN_EPOCH == STEPS_AN_EPOCH - 1) invent_epoch_end(story, mood);
        rig_stages(story->rig, STAGE_PRODUCE, STAGE_PRODUCE);
        compare(story);
    }
}

static void close_story(Story *story) {
    rig_close(story->rig);
    test_free(story);
}

static void slots_follow_their_formulas_to_both_bounds(void **state) {
    (void)state;
    assert_int_equal(COUNT_OF(TABLE), ISV_COUNT - 9); // two mirrors, a setting, and test_controllers.c's six
    for (int warm = 0; warm < 2; warm++) {
        Story *story = open_story(warm ? CROWD : CROWD "train.isv_warm_start=false", warm, 0.2);
        tell_story(story, EPOCHS);
        for (int index = 0; index < COUNT_OF(TABLE); index++) {
            const Expected *slot = story->slots + index;
            bool bounded = slot->at_low && slot->at_high && slot->at_low + slot->at_high < slot->n;
            if (isfinite(TABLE[index].high) && !bounded) fail_msg("%s missed a bound", TABLE[index].name);
            if (TABLE[index].rate != 0) assert_near(slot->alpha, TABLE[index].rate, 0); // the warm start is over
            if (TABLE[index].rate == 0 && !slot->jumpy) fail_msg("%s kept its least rate", TABLE[index].name);
        }
        close_story(story);
    }
}

static void a_pin_holds_and_counts_as_observed(void **state) {
    (void)state;
    Story *story = open_story(CROWD "isv.win_hold=17 isv.hold_rate=0.005 isv.reward_neg_cap=-6 isv.hold_pos_cap=0.5 "
                                    "isv.kelly_wins=2 isv.dd_floor=0.3 reward.hold_rate_target=0",
                              true, 0);
    pin(story, "win_hold", 17);
    pin(story, "hold_rate", 0.005);
    pin(story, "reward_pos_cap", 3);
    pin(story, "hold_pos_cap", 0.5);
    pin(story, "kelly_wins", 2);
    pin(story, "dd_floor", 0.3);
    tell_story(story, 12);
    assert_near(story->rig.world->producers.isv->slot[ISV_AUX_HORIZON].value, 17, 0);
    assert_near(story->rig.world->producers.isv->slot[ISV_HOLD_TEMPERATURE].value, 27.5, 1e-12);
    close_story(story);
}

static void a_slot_at_its_cold_value_still_blends(void **state) {
    (void)state;
    IsvSettings settings = {.warm_start = false};
    Isv isv;
    isv_start(&isv, &settings);
    isv_observe(&isv, &settings, ISV_DD_FLOOR, 0.25);
    isv_observe(&isv, &settings, ISV_DD_FLOOR, 0.45);
    assert_near(isv.slot[ISV_DD_FLOOR].value, 0.252, 1e-15);
}

enum { MOVES_NOTHING, MOVES_Q, MOVES_AUX };

// Two epochs with one slot pinned. Unlike a user's pin, this one leaves a cap's mirror alone until an epoch ends.
static Rig train_with(const char *name, double value) {
    Trial *trial = open_trial(NARROW "train.envs=64 train.batch=64 train.steps_per_epoch=6 train.replay_steps=8 "
                                     "risk.kelly_full=1 risk.kelly_floor=0.01 risk.leverage=20 reward.hold_weight=0.05",
                              1, 0);
    int slot = isv_find(name);
    trial->specs[0].isv.pinned[slot] = true;
    trial->specs[0].isv.pin[slot] = value;
    Rig rig = rig_start(trial);
    rig_steps(rig, strstr(name, "_cap") ? 5 : 12);
    return rig;
}

static void each_slot_is_read_by_its_consumer(void **state) {
    (void)state;
    static const struct {
        const char *name;
        double values[2];
        int moves;
    } CASES[] = {
        {"aux_accuracy", {0, 1}, MOVES_NOTHING},  {"aux_rms", {0, 9}, MOVES_NOTHING},
        {"hold_rate_target", {0.01, 1}, MOVES_Q}, {"hold_rate", {0, 1}, MOVES_Q},
        {"aux_horizon", {3, 200}, MOVES_AUX},     {"win_hold", {3, 200}, MOVES_AUX},
        {"reward_pos_cap", {1, 50}, MOVES_Q},     {"reward_neg_cap", {-2, -100}, MOVES_Q},
        {"kelly_wins", {0.5, 100}, MOVES_Q},      {"kelly_losses", {0.5, 100}, MOVES_Q},
        {"kelly_sum_wins", {0.1, 1}, MOVES_Q},    {"kelly_sum_losses", {0.001, 1}, MOVES_Q},
        {"dd_floor", {0.1, 0.5}, MOVES_Q},        {"hold_temperature", {5, 50}, MOVES_Q},
        {"hold_pos_cap", {0.5, 50}, MOVES_Q},     {"hold_neg_cap", {-1, -100}, MOVES_Q},
        {"learning_rate", {1e-3, 2e-3}, MOVES_Q}, {"target_rate", {0.01, 0.5}, MOVES_Q},
        {"input_penalty", {0, 3}, MOVES_Q},       {"inputs_alive", {1, 50}, MOVES_NOTHING},
        {"holding_charge", {0, 0.1}, MOVES_Q},    {"entry_rate", {0, 1}, MOVES_NOTHING},
    };
    assert_int_equal(COUNT_OF(CASES), ISV_COUNT);
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        Rig a = train_with(CASES[i].name, CASES[i].values[0]), b = train_with(CASES[i].name, CASES[i].values[1]);
        int moves = MOVES_NOTHING;
        for (int group = GROUP_AUX; group >= GROUP_Q; group--)
            if (differing_words(a.net->weights, b.net->weights, (size_t)a.net->layout.end[group] * sizeof(float)))
                moves = group == GROUP_Q ? MOVES_Q : MOVES_AUX;
        if (moves != CASES[i].moves) fail_msg("%s moves %d, but should move %d", CASES[i].name, moves, CASES[i].moves);
        rig_close(a);
        rig_close(b);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_follow_their_formulas_to_both_bounds),
        cmocka_unit_test(a_pin_holds_and_counts_as_observed),
        cmocka_unit_test(a_slot_at_its_cold_value_still_blends),
        cmocka_unit_test(each_slot_is_read_by_its_consumer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
