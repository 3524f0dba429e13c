// What the world hands the learner, and how it judges an epoch.
#include "kernels/fp32/actor.h"
#include "tests/support/rig.h"

// Each row's reward is marked with its number as it is written, so a lesson tells where it came from.
static void check_draws(int ring) {
    enum { ENVS = 3, BATCH = 600, ROUNDS = 12 };
    char settings[256];
    snprintf(settings, sizeof settings, NARROW "train.envs=%d train.batch=%d train.replay_steps=%d", ENVS, BATCH, ring);
    Rig rig = rig_open(settings);
    for (int round = 0; round < ROUNDS; round++) {
        int drawn[ROUNDS * ENVS] = {0}, kept = (int)least(round + 1, ring - 1);
        for (int env = 0; env < ENVS; env++) {
            rig.world->replay[round % ring * ENVS + env].reward = (float)(round * ENVS + env);
            rig.world->replay[(round + 1) % ring * ENVS + env].reward = NAN; // the slot that the coming step writes
        }
        rig_stages(rig, STAGE_OBSERVE, STAGE_OBSERVE);
        for (int row = 0; row < BATCH; row++) {
            float mark = rig.net->lessons[row].reward;
            assert_true(mark >= (float)((round + 1 - kept) * ENVS) && mark < (float)((round + 1) * ENVS));
            drawn[(int)mark]++;
        }
        double share = (double)BATCH / (kept * ENVS);
        for (int row = (round + 1 - kept) * ENVS; row < (round + 1) * ENVS; row++)
            assert_near(drawn[row], share, 4 * sqrt(share));
        rig_stages(rig, STAGE_COLLECT, STAGE_COLLECT);
        rig_stages(rig, STAGE_PRODUCE, STAGE_PRODUCE);
        for (int env = 0; env < ENVS; env++)
            assert_true(isfinite(rig.world->replay[(round + 1) % ring * ENVS + env].reward));
    }
    rig_close(rig);
}

static void a_batch_is_drawn_evenly_from_all_but_the_slot_being_written(void **state) {
    (void)state;
    check_draws(2);
    check_draws(5);
}

// The first feature is the bar's number. Levels go up, stay and go down, while the closes only fall, as over rolls.
static void labels_stop_at_the_end_of_the_training_range(void **state) {
    (void)state;
    enum { BEGIN = 600, END = 620, HORIZON = 7 };
    Trial *trial = open_trial(NARROW "train.envs=200 train.batch=400 isv.aux_horizon=6.6 train.gamma=0.5", 1, 0);
    Quote *quotes = trial->dataset.market.quotes;
    for (ptrdiff_t bar = BEGIN; bar < END + HORIZON; bar++) {
        trial->dataset.market.features[bar * trial->dataset.market.builtin] = (float)bar;
        quotes[bar].level = (double)(100 + bar * bar % 5);
        quotes[bar].close = 100 - (double)bar / 100;
    }
    train_on(trial, (Range){BEGIN, END});
    Rig rig = rig_start(trial);
    int met[END] = {0}, labels[3] = {0};
    for (ptrdiff_t row = 0; row < 400; row++) {
        int bar = (int)((const float *)rig.net->inputs[PASS_LEARN])[row * net_columns(rig.net)];
        assert_in_range(bar, BEGIN, END - 2);
        assert_near(((const float *)rig.net->inputs[PASS_NEXT])[row * net_columns(rig.net)], bar + 1, 0);
        double change = bar + HORIZON < END ? quotes[bar + HORIZON].level - quotes[bar].level : 0;
        assert_near(rig.net->lessons[row].label, change == 0 ? NO_LABEL : change > 0, 0);
        assert_near(rig.net->lessons[row].discount, 0.5, 0); // the range's end is no ruin
        met[bar]++;
        labels[sign_of(change) + 1] += bar + HORIZON < END;
    }
    for (int bar = BEGIN; bar < END - 1; bar++) assert_true(met[bar] > 0);
    assert_true(labels[0] && labels[1] && labels[2]);
    rig_close(rig);
}

static void training_is_flat_outside_the_session(void **state) {
    (void)state;
    enum { ROWS = 256 * 16 };
    Rig rig = rig_open(NARROW "data.bars=8000 train.envs=256 train.batch=16 train.replay_steps=16 "
                              "market.session=09:30-16:00 market.session_zone=America/New_York");
    rig_steps(rig, 16);
    int rows[2] = {0}, held[2] = {0};
    for (ptrdiff_t row = 0; row < ROWS; row++) {
        float after[ACCOUNT_FEATURES];
        row_get_account(rig.world->replay + row, AFTER_STEP, after);
        int minute = (rig.world->replay[row].bar + 1 + 19 * 60) % 1440; // of the fill, in New York's winter
        bool within = minute >= 9 * 60 + 30 && minute < 15 * 60 + 59;
        rows[within]++;
        held[within] += after[ACCOUNT_LONG] != 0 || after[ACCOUNT_SHORT] != 0;
    }
    assert_true(held[true] > rows[true] / 5 && rows[false] > 1000);
    assert_int_equal(held[false], 0);
    rig_close(rig);
}

// Short has the highest value, and hold the next.
static void check_choices(bool allow_short, int64_t step, double epsilon) {
    enum { ENVS = 4000 };
    Trial *trial = open_trial(NARROW "train.envs=4000 train.batch=1 train.replay_steps=2 train.epsilon_end=0.2", 1, 0);
    trial->fold.members->rules.allow_short = allow_short;
    Rig rig = rig_start(trial);
    for (ptrdiff_t env = 0; env < ENVS; env++)
        memcpy(rig.net->values[PASS_ACT] + env * ACTIONS, (float[]){3, 0, 1, 2}, ACTIONS * sizeof(float));
    *rig.world->producers.step = step;
    rig_stages(rig, STAGE_COLLECT, STAGE_COLLECT);
    int chosen[ACTIONS] = {0};
    for (int env = 0; env < ENVS; env++) chosen[rig.world->producers.chosen[env] % ACTIONS]++;
    for (int action = 0; action < ACTIONS; action++) {
        double p = allow_short ? epsilon / 4 : action == ACTION_SHORT ? 0 : epsilon / 3;
        if (action == (allow_short ? ACTION_SHORT : ACTION_HOLD)) p += 1 - epsilon;
        assert_near(chosen[action], ENVS * p, 4 * sqrt(ENVS * p * (1 - p)));
    }
    rig_close(rig);
}

static void exploring_fades_and_keeps_to_the_allowed_actions(void **state) {
    (void)state;
    check_choices(true, 0, 1);
    check_choices(false, 512, 0.6);
    check_choices(true, 1024, 0.2);
    check_choices(false, (int64_t)1 << 40U, 0.2);
}

typedef struct {
    double score, t, exposure, trades;
} Verdict;

// A bar at a time, with the actor and the account, which have tests of their own.
static Verdict validate_by_hand(Rig rig, int run) {
    enum { MOST_SEGMENTS = 8 };
    const RunSpec *spec = rig.trial->specs + run;
    const Market *market = &rig.trial->dataset.market;
    const Isv *isv = IN_RUN(rig.world, producers.isv, run);
    ArrayList arrays = {0};
    Actor *actor = NULL;
    assert_ok(layout_export(&rig.net->layout, IN_RUN(rig.net, target, run), Q_TENSORS, "target", &arrays, &error));
    assert_ok(actor_create(&actor, rig.net->layout.shape, &arrays, "target", &error));
    Verdict verdict = {0};
    double own[MOST_SEGMENTS], held[MOST_SEGMENTS], mean = 0, variance = 0;
    int n = 0;
    for (int64_t first = spec->members->validation.begin; first < spec->members->validation.end; first += 256, n++) {
        Account account = account_open(&spec->members->rules);
        int64_t end = least(first + 256, spec->members->validation.end);
        for (const Quote *next = market->quotes + first; next < market->quotes + end; next++) {
            float features[ACCOUNT_FEATURES], observation[MOST_INPUTS], values[ACTIONS];
            account_features(&spec->members->rules, isv, &account, next - 1, features);
            for (int column = 0; column < observation_columns(market); column++)
                observation[column] =
                    observation_at(market, &spec->scaling, next - 1 - market->quotes, features, column);
            actor_values(actor, observation, values);
            int action = spec->members->rules.allow_short ? ACTION_SHORT : ACTION_FLAT;
            for (int other = action; other < ACTIONS; other++) action = values[other] > values[action] ? other : action;
            double equity = account.equity;
            verdict.trades += account_carry_on(&spec->members->rules, isv, &account, next - 1, next, action).opened;
            verdict.exposure += account.units * spec->members->rules.multiplier * next->open / equity;
        }
        verdict.score += log(fmax(account.equity / spec->members->rules.capital, 1e-6));
        own[n] = account.equity / spec->members->rules.capital - 1;
        held[n] = market->quotes[end - 1].level / market->quotes[first - 1].level - 1;
    }
    verdict.exposure /= (double)(spec->members->validation.end - spec->members->validation.begin);
    for (int i = 0; i < n; i++) mean += (own[i] - verdict.exposure * held[i]) / n;
    for (int i = 0; i < n; i++) variance += pow(own[i] - verdict.exposure * held[i] - mean, 2) / (n - 1);
    verdict.t = n > 1 ? mean / sqrt(variance / n) : NAN;
    actor_destroy(actor);
    arrays_free(&arrays);
    return verdict;
}

static void end_epoch(Rig rig, int64_t epoch, EpochRecord *records) {
    assert_ok(trial_train(rig.engine, epoch * rig.engine->shape.steps_per_epoch, &error));
    assert_ok(engine_records(rig.engine, epoch, records, &error));
}

#define BRIEF NARROW "train.envs=8 train.batch=8 train.steps_per_epoch=3 train.replay_steps=4 "

// The first run has a ragged last segment, the second fewer segments and no short, and the third one alone.
static void validation_scores_its_segments(void **state) {
    (void)state;
    Trial *trial = open_trial(BRIEF "fold.train_end=45% fold.validation_end=90% train.episode_bars=100 "
                                    "market.multiplier=5 risk.leverage=3",
                              3, 2);
    Member second = *trial->fold.members, third = second;
    second.validation.end = second.validation.begin + 512;
    second.rules.allow_short = false;
    third.validation.begin = third.validation.end - 40;
    give_member(trial, 1, second);
    give_member(trial, 2, third);
    Rig rig = rig_start(trial);
    rig_scramble(rig);
    EpochRecord records[3];
    end_epoch(rig, 1, records);
    for (int run = 0; run < 3; run++) {
        Verdict wanted = validate_by_hand(rig, run);
        const Metrics *got = &records[run].metrics;
        assert_true(wanted.trades > 0 && wanted.exposure != 0);
        assert_near(got->validation_trades, wanted.trades, 0);
        assert_near(got->validation_return, wanted.score, 1e-13);
        assert_near(got->validation_exposure, wanted.exposure, 1e-13);
        if (run < 2) assert_near(got->validation_t, wanted.t, 1e-10);
    }
    assert_true(isnan(records[2].metrics.validation_t));
    rig_close(rig);
}

static void a_value_s_validation_is_the_same_however_many_bars_a_pass_takes(void **state) {
    (void)state;
    static const int BARS[] = {1, 3, 8};
    EpochRecord records[COUNT_OF(BARS)];
    for (int i = 0; i < COUNT_OF(BARS); i++) {
        Rig rig = rig_open(BRIEF "train.policy=sizes market.cost_bps=0 fold.train_end=45% fold.validation_end=90%");
        assert_int_equal(rig.world->bars_a_pass, 8);
        rig.world->bars_a_pass = BARS[i];
        end_epoch(rig, 1, records + i);
        rig_close(rig);
        assert_true(records[i].metrics.validation_trades > 0);
        assert_memory_equal(&records[i].metrics, &records[0].metrics, sizeof(Metrics));
    }
}

// With a head that no input or training moves.
static void always_choose(Rig rig, int action) {
    for (int other = 0; other < ACTIONS; other++)
        rig.net->target[rig.net->layout.layer[HEAD].bias + 1 + other] = other == action ? 1000 : 0;
}

// In a market that only rises, short is ruined, flat scores 0 and long wins.
static void the_latest_epoch_is_kept_unless_it_is_clearly_worse(void **state) {
    (void)state;
    static const int ACTIONS_TAKEN[] = {ACTION_SHORT, ACTION_FLAT, ACTION_HOLD, ACTION_LONG, ACTION_FLAT};
    static const int BEST[] = {1, 2, 3, 4, 4};
    Trial *trial = open_trial(BRIEF "risk.units=1000000", 1, 0);
    Range range = trial->fold.members->validation;
    for (int64_t bar = range.begin - 1; bar < range.end; bar++) {
        Quote *quote = trial->dataset.market.quotes + bar;
        quote->open = (double)bar;
        quote->close = quote->level = (double)bar + 1;
    }
    Rig rig = rig_start(trial);
    size_t bytes = (size_t)rig.net->layout.end[GROUP_Q] * sizeof(float);
    EpochRecord records[1 + COUNT_OF(BEST)];
    for (int epoch = 1; epoch <= COUNT_OF(BEST); epoch++) {
        int best = BEST[epoch - 1];
        always_choose(rig, ACTIONS_TAKEN[epoch - 1]);
        end_epoch(rig, epoch, records + epoch);
        assert_int_equal(records[epoch].best_epoch, best);
        assert_near(records[epoch].best_return, records[best].metrics.validation_return, 0);
        assert_memory_equal(&records[epoch].best_t, &records[best].metrics.validation_t, sizeof(double));
        assert_memory_equal(rig.world->best_isv, &records[best].isv, sizeof(Isv));
        assert_int_equal(differing_words(rig.net->best, rig.net->target, bytes) == 0, best == epoch);
    }
    assert_near(records[1].metrics.validation_return, 2 * log(1e-6), 1e-13);
    assert_near(records[3].metrics.validation_return, 0, 0);
    rig_close(rig);
}

static void metrics_are_means_over_their_own_epoch(void **state) {
    (void)state;
    Rig rig = rig_open(BRIEF "train.epsilon_steps=12 train.epsilon_end=0.5");
    EpochRecord record;
    end_epoch(rig, 1, &record);
    double huber = 0, entropy = 0, reward = 0, shares[ACTIONS] = {0};
    for (int step = 4; step <= 6; step++) {
        if (step < 6) rig_steps(rig, 1);
        if (step == 6) end_epoch(rig, 2, &record);
        double labelled = 0;
        for (int i = 0; i < 8; i++) labelled += rig.net->losses[i].labelled;
        for (int i = 0; i < 8; i++) {
            huber += rig.net->losses[i].huber / 24.0;
            entropy += rig.net->losses[i].entropy / labelled / 3;
            reward += rig.world->replay[step % 4 * 8 + i].reward / 24.0;
            shares[rig.world->replay[step % 4 * 8 + i].action] += 1 / 24.0;
        }
    }
    const Metrics *got = &record.metrics;
    const double pairs[][2] = {
        {got->q_loss, huber},          {got->aux_loss, entropy},     {got->train_reward, reward},
        {got->share_short, shares[0]}, {got->share_flat, shares[1]}, {got->share_long, shares[2]},
        {got->share_hold, shares[3]},  {got->epsilon, 0.75},         {(double)record.step, 6}};
    for (int i = 0; i < COUNT_OF(pairs); i++) assert_near(pairs[i][0], pairs[i][1], 1e-14);
    rig_close(rig);
}

// `spoilt` is set after `stage` of step 5. The run exports nothing from then on, and its neighbour is untouched.
static void check_fault(Rig rig, Stage stage, float *spoilt, double *spoilt_double, const char *said) {
    rig_steps(rig, 4);
    rig_stages(rig, STAGE_FORWARD, stage);
    if (spoilt) *spoilt = NAN;
    if (spoilt_double) *spoilt_double = INFINITY;
    rig_stages(rig, stage + 1, STAGE_OBSERVE);
    if (stage != STAGE_OBSERVE) rig_steps(rig, 3);
    assert_ok(engine_snapshot(rig.engine, &error));
    for (int run = 0; run < 2; run++) {
        ArrayList arrays = {0};
        Fault fault;
        Error cause;
        assert_ok(engine_export(rig.engine, run, &arrays, &fault, &error));
        assert_int_equal(arrays.count > 0, run == 1);
        fault_describe(fault, &cause);
        if (run == 0) assert_string_equal(cause.text, said);
        arrays_free(&arrays);
    }
    rig_close(rig);
}

static void a_value_that_is_not_finite_is_named_with_its_step(void **state) {
    (void)state;
    Rig rig = rig_start(open_trial(BRIEF, 2, 0));
    check_fault(rig, STAGE_FORWARD, &rig.net->lessons[7].reward, NULL, "the Q loss is not finite at step 5");
    rig = rig_start(open_trial(BRIEF, 2, 0));
    check_fault(rig, STAGE_FORWARD, rig.net->weights + rig.net->layout.layer[AUX_OUT].bias, NULL,
                "the aux loss is not finite at step 5");
    rig = rig_start(open_trial(BRIEF, 2, 0));
    check_fault(rig, STAGE_GRADIENTS, rig.net->gradient, NULL, "the Q network's gradient is not finite at step 5");
    rig = rig_start(open_trial(BRIEF, 2, 0));
    check_fault(rig, STAGE_GRADIENTS, rig.net->gradient + rig.net->layout.layer[AUX_OUT].bias, NULL,
                "the aux network's gradient is not finite at step 5");
    rig = rig_start(open_trial(BRIEF, 2, 0)); // the clamp would hide this one
    check_fault(rig, STAGE_UPDATE, NULL, rig.world->accounts.sum_wins,
                "the ISV slot kelly_sum_wins is not finite at step 6");
    rig = rig_start(open_trial(BRIEF, 2, 0));
    check_fault(rig, STAGE_OBSERVE, rig.net->v, NULL, "a weight or a replay row is not finite at step 5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_is_drawn_evenly_from_all_but_the_slot_being_written),
        cmocka_unit_test(labels_stop_at_the_end_of_the_training_range),
        cmocka_unit_test(exploring_fades_and_keeps_to_the_allowed_actions),
        cmocka_unit_test(validation_scores_its_segments),
        cmocka_unit_test(a_value_s_validation_is_the_same_however_many_bars_a_pass_takes),
        cmocka_unit_test(training_is_flat_outside_the_session),
        cmocka_unit_test(the_latest_epoch_is_kept_unless_it_is_clearly_worse),
        cmocka_unit_test(metrics_are_means_over_their_own_epoch),
        cmocka_unit_test(a_value_that_is_not_finite_is_named_with_its_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
