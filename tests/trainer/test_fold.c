// A fold's ranges, and the folds that are refused.
#include "trainer/fold/fold.h"

#include "kernels/maths/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BARS = 10007, WARMUP = 512, MIDNIGHT = 1704067200 }; // 2024-01-01T00:00:00Z

static Quote quotes[BARS];
static float features[BARS][BUILTIN_FEATURES];
static int64_t times[BARS];
static Instrument instrument = {.bars = {0, BARS}};
static Dataset dataset = {.market = {BARS, BUILTIN_FEATURES, 0, quotes, &features[0][0], NULL},
                          .count = 1,
                          .instruments = &instrument,
                          .first_decision = WARMUP,
                          .times = times,
                          .steps = BARS};
static Fold fold;
static Error error;

// A bar a minute, whose close climbs from 100 by a cent a bar.
static int make_market(void **state) {
    (void)state;
    for (int bar = 0; bar < BARS; bar++) {
        times[bar] = MIDNIGHT + 60 * bar;
        double close = (10000 + bar) / 100.0;
        quotes[bar] = (Quote){.time = MIDNIGHT + 60 * bar,
                              .open = close,
                              .close = close,
                              .level = close,
                              .sigma = 1e-4,
                              .cold = bar < WARMUP};
    }
    return 0;
}

static int prepare(const char *text) {
    static Settings settings;
    settings_default(&settings);
    assert_int_equal(settings_read_text(&settings, text, strlen(text), "a.ini", &error), STATUS_OK);
    assert_int_equal(settings_check(&settings, &error), STATUS_OK);
    fold_free(&fold);
    return fold_prepare(&settings, &dataset, &fold, &error);
}

static void assert_ranges(const char *text, Range train, Range validation, Range test) {
    assert_int_equal(prepare(text), STATUS_OK);
    assert_memory_equal(&fold.members->train, &train, sizeof train);
    assert_memory_equal(&fold.members->validation, &validation, sizeof validation);
    assert_memory_equal(&fold.test, &test, sizeof test);
}

static void ranges_follow_shares_and_dates(void **state) {
    (void)state;
    assert_ranges("", (Range){512, 6004}, (Range){6004, 8005}, (Range){8005, BARS});
    assert_ranges("fold.embargo_bars=10", (Range){512, 6004}, (Range){6014, 8005}, (Range){8015, BARS});
    assert_ranges("[fold]\nvalidation_end=100%\nembargo_bars=10", (Range){512, 6004}, (Range){6014, BARS},
                  (Range){BARS, BARS});
    assert_ranges("[fold]\ntrain_end=2024-01-03\nvalidation_end=2024-01-04T00:00:30Z", (Range){512, 2880},
                  (Range){2880, 4321}, (Range){4321, BARS});
    assert_ranges("data.timezone=-05:00\nfold.train_end=20240103", (Range){512, 3180}, (Range){3180, 8005},
                  (Range){8005, BARS});
}

static void shares_round_down_exactly(void **state) {
    (void)state;
    dataset.market.bars = dataset.steps = instrument.bars.end = 10000; // 0.57 * 10000 is 5699.999... in floating point
    assert_ranges("fold.train_end=57%", (Range){512, 5700}, (Range){5700, 8000}, (Range){8000, 10000});
    dataset.market.bars = dataset.steps = instrument.bars.end = BARS;
}

static void walk_forward_parts_tile_the_test_range(void **state) {
    (void)state;
    for (int count = 1; count <= 7; count++) {
        for (int rolling = 0; rolling < 2; rolling++) {
            int64_t next = 8025;
            for (int index = 1; index <= count; index++) {
                char text[128];
                snprintf(text, sizeof text, "[fold]\nembargo_bars=20\ncount=%d\nindex=%d\nwindow=%s", count, index,
                         rolling ? "rolling" : "expanding");
                assert_int_equal(prepare(text), STATUS_OK);
                int64_t shift = next - 8025, end = fold.test.end;
                assert_ranges(text, (Range){512 + rolling * shift, 6004 + shift}, (Range){6024 + shift, 8005 + shift},
                              (Range){next, end});
                assert_in_range(end - next, (BARS - 8025) / count, (BARS - 8025) / count + 1);
                next = end;
            }
            assert_int_equal(next, BARS);
        }
    }
}

static void hopeless_folds_are_refused(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"fold.train_end=5%", "too few bars to train on"},
        {"fold.embargo_bars=2001", "too few bars to validate on"},
        {"fold.validation_end=60.01%", "too few bars to validate on: 1 lie"},
        {"fold.count=2003", "too few bars to test on"},
        {"fold.train_end=2023-01-01", "run from 2024-01-01T00:00:00Z"},
        {"fold.validation_end=2025-01-01", "write 100%"},
        {"fold.train_end=2024-01-07", "must come before"},
        // The training range's highest close is 160.03, and later ones do not count.
        {"[market]\nlot=2\nmultiplier=500\ncapital=80000\n[risk]\nleverage=2", "a capital of 80015,"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        assert_int_equal(prepare(CASES[i][0]), STATUS_BAD_INPUT);
        if (!strstr(error.text, CASES[i][1])) fail_msg("'%s' lacks '%s'", error.text, CASES[i][1]);
    }
    assert_int_equal(prepare("[market]\nlot=2\nmultiplier=500\ncapital=80015\n[risk]\nleverage=2"), STATUS_OK);
    assert_int_equal(prepare("[market]\nlot=2\nmultiplier=500\ncapital=100\n[risk]\nunits=2"), STATUS_OK);
}

static void bars_drawn_thousands_of_times_are_warned_of(void **state) {
    (void)state;
    assert_int_equal(prepare(""), STATUS_OK);
    assert_int_equal(fold.warnings.count, 1);
    assert_non_null(strstr(fold.warnings.text[0], "about 6110 times")); // 32 * 256 * 4096 / 5492
    assert_int_equal(prepare("train.batch=256"), STATUS_OK);
    assert_int_equal(fold.warnings.count, 0);
}

// Two columns, whose fast means are partly news of their own. The first column tells the next move, and so does the
// news in the second's mean. So the first's mean foretells much, and adds nothing.
static void memory_is_doubted_unless_it_adds_to_its_column(void **state) {
    enum { COLUMNS = 2, USER = COLUMNS * MEMORY_VIEWS, MEAN = VIEW_FAST_MEAN * COLUMNS };
    static double raw[BARS][USER];
    double close = 100;
    for (int bar = 0; bar < BARS; bar++) {
        quotes[bar].close = quotes[bar].level = close;
        for (uint32_t i = 0; i < USER; i++) raw[bar][i] = standard_normal(roll_dice(1, bar, i, FOR_CHECKS));
        double forecast = 0.2 * (raw[bar][0] + raw[bar][MEAN + 1]);
        for (int column = 0; column < COLUMNS; column++) raw[bar][MEAN + column] += raw[bar][column];
        close *= 1 + 1e-4 * (forecast + standard_normal(roll_dice(2, bar, 0, FOR_CHECKS)));
    }
    const Market plain = dataset.market;
    dataset.market.user = USER;
    dataset.market.columns = COLUMNS;
    dataset.market.raw = *raw;
    assert_int_equal(prepare("data.features=told,remembered\ndata.file=a.csv"), STATUS_OK);
    const LearnerSettings *learner = &fold.spec.isv.learner;
    for (int i = 0; i < USER; i++)
        assert_int_equal(learner->family[BUILTIN_FEATURES + i],
                         i < COLUMNS || i == MEAN + 1 ? FAMILY_USER : FAMILY_DOUBTED);
    assert_int_equal(learner->family_size[FAMILY_USER], COLUMNS + 1);
    dataset.market = plain;
    make_market(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_follow_shares_and_dates),
        cmocka_unit_test(shares_round_down_exactly),
        cmocka_unit_test(walk_forward_parts_tile_the_test_range),
        cmocka_unit_test(hopeless_folds_are_refused),
        cmocka_unit_test(bars_drawn_thousands_of_times_are_warned_of),
        cmocka_unit_test(memory_is_doubted_unless_it_adds_to_its_column),
    };
    return cmocka_run_group_tests(tests, make_market, NULL);
}
