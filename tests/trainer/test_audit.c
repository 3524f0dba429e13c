// The audit, with the CPU as its subject: it passes what is right, and it can fail.
#include "tests/support/rig.h"
#include "trainer/audit/twins.h"

// Ragged everywhere, and more than one chain of rows.
#define RAGGED                                                                                                         \
    NARROW "network.aux_h2=128 train.envs=37 train.batch=259 train.steps_per_epoch=2 train.replay_steps=3 "            \
           "train.episode_bars=5 run.epochs=2 "
enum { RUNS = 2 };

static Trial *trial;
static ArrayList states[RUNS]; // one step before an epoch's end
static Placement subject;

static int prepare(void **state) {
    (void)state;
    Rig rig = rig_start(trial = open_trial(RAGGED, RUNS, 5));
    subject = one_cpu_thread();
    rig_steps(rig, 1);
    assert_ok(trial_export(rig.engine, states, &error));
    engine_destroy(rig.engine);
    return 0;
}

static int tidy(void **state) {
    (void)state;
    for (int run = 0; run < RUNS; run++) arrays_free(states + run);
    trial_close(trial);
    return 0;
}

static void keep_row(void *context, Told kind, const char *line) {
    (void)kind;
    snprintf(context, NOTE_BYTES, "%s", line);
}

static bool passes(Worst worst, double bound) {
    char printed[NOTE_BYTES] = "";
    AuditTable table = {{keep_row, printed}, "trial", "path", 0, 0};
    table_add(&table, "check", &worst, bound);
    assert_int_equal(table.passed + table.failed, 1);
    assert_int_equal(strncmp(printed, "FAIL", 4) == 0, table.failed);
    assert_true(table.passed || strstr(printed, worst.where));
    return table.passed;
}

static void the_cpu_passes(void **state) {
    (void)state;
    AuditTable table = {{0}, "ragged", "cpu", 0, 0};
    assert_ok(audit_stages(trial, &subject, states, &table, &error));
    assert_true(table.passed > STAGES);
    Trial *plain = open_trial(RAGGED, RUNS, 0); // a policy takes no columns that its settings do not name
    assert_ok(audit_training(plain, &subject, &table, &error));
    trial_close(plain);
    assert_ok(audit_repeats(trial, &subject, &table, &error));
    assert_int_equal(table.failed, 0);
}

// Two CPUs that both read poison would agree, so this holds a poisoned engine against a clean one.
static void poison_reaches_no_result(void **state) {
    (void)state;
    Twins twins;
    Engine *engines[2] = {NULL, NULL};
    ArrayList ends[2][RUNS] = {{{0}}};
    assert_ok(twins_open(&twins, trial, &subject, states, &error));
    assert_ok(trial_engine(trial, &subject, 0, RUNS, states, &engines[0], &error));
    engines[1] = twins.engine[SUBJECT];
    assert_true(isnan(engines[1]->shop.world.net.losses[0].huber));
    for (int i = 0; i < 2; i++) {
        assert_ok(trial_train(engines[i], 3, &error));
        assert_ok(trial_export(engines[i], ends[i], &error));
    }
    Worst worst = {0};
    for (int run = 0; run < RUNS; run++) {
        compare_states(&ends[0][run], &ends[1][run], "", &worst);
        arrays_free(&ends[0][run]);
        arrays_free(&ends[1][run]);
    }
    assert_true(passes(worst, 0));
    engine_destroy(engines[0]);
    twins_close(&twins);
}

static bool twins_pass(Twins *twins, bool guards) {
    Worst worst = {0};
    assert_ok(twins_look(twins, &error));
    if (guards) twins_check_guards(twins, &worst);
    if (!guards) twins_compare(twins, "", &worst);
    return passes(worst, 0);
}

static void a_flipped_bit_fails_in_any_buffer_or_guard(void **state) {
    (void)state;
    Twins twins;
    assert_ok(twins_open(&twins, trial, &subject, states, &error));
    assert_true(twins_pass(&twins, false) && twins_pass(&twins, true));
    const Arena *arena = &twins.engine[SUBJECT]->arena;
    for (const Buffer *buffer = arena->buffers; buffer < arena->buffers + arena->count; buffer++) {
        char *end = twins.image[SUBJECT] + (RUNS - 1) * arena->stride + buffer->offset + array_bytes(buffer->shape);
        Worst inside = {0}, beyond = {0};
        end[-1] ^= 1;
        end[0] ^= 1;
        twins_compare(&twins, buffer->name, &inside);
        twins_check_guards(&twins, &beyond);
        end[-1] ^= 1;
        end[0] ^= 1;
        assert_false(passes(inside, 0) || passes(beyond, 0));
        assert_string_equal(inside.where, buffer->name);
        assert_string_equal(beyond.where, buffer->name);
    }
    twins.engine[SUBJECT]->shop.world.net.m[0] *= -1;
    assert_true(!twins_pass(&twins, false) && twins_pass(&twins, true));
    twins_close(&twins);
}

static void states_differ_by_a_bit_or_a_missing_array(void **state) {
    (void)state;
    ArrayList lists[3] = {{0}};
    assert_ok(arrays_add(lists, "a", "x", vector_of(ARRAY_F32, 2), (float[]){1, 0.0F}, &error));
    assert_ok(arrays_add(lists + 1, "a", "x", vector_of(ARRAY_F32, 2), (float[]){1, -0.0F}, &error));
    for (int other = 0; other < 3; other++) {
        Worst worst = {0}, nothing = {0};
        compare_states(lists, lists + other, "a/", &worst);
        compare_states(lists, lists + other, "b/", &nothing);
        assert_int_equal(passes(worst, 0), other == 0);
        assert_false(passes(nothing, 0));
    }
    arrays_free(lists);
    arrays_free(lists + 1);
}

static bool within_2_percent(float got, float wanted) {
    Worst worst = {0};
    worst_note(&worst, 0.001, "before");
    worst_note(&worst, relative_error((float[]){0, got}, (float[]){0, wanted}, 2), "here");
    worst_note(&worst, 0.002, "after");
    return passes(worst, 0.02);
}

static void a_bound_fails_on_nan(void **state) {
    (void)state;
    assert_true(within_2_percent(101, 100) && within_2_percent(0, 0));
    assert_false(within_2_percent(103, 100) || within_2_percent(1, 0));
    assert_false(within_2_percent(NAN, 1) || within_2_percent(1, NAN) || within_2_percent(NAN, NAN));
    assert_false(within_2_percent(INFINITY, 1) || within_2_percent(1, INFINITY) || within_2_percent(NAN, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpu_passes),
        cmocka_unit_test(poison_reaches_no_result),
        cmocka_unit_test(a_flipped_bit_fails_in_any_buffer_or_guard),
        cmocka_unit_test(states_differ_by_a_bit_or_a_missing_array),
        cmocka_unit_test(a_bound_fails_on_nan),
    };
    return cmocka_run_group_tests(tests, prepare, tidy);
}
