// What a stretch of bars says of itself.
#include "env/market/features.h"
#include "env/study/study.h"
#include "kernels/maths/random.h"
#include "tests/support/near.h"

#include <stdlib.h>

enum { BARS = 40000, MARGIN = 300 };

static Error error;

// A planted trend with one column of the user's, which `fill` gives for each bar away from the ends.
static Market market_with(double (*fill)(const Bar *bar, int index, const int *numbers), const int *numbers) {
    Bars bars;
    Market market;
    assert_int_equal(bars_synthesise("trend", BARS, &bars, &error), STATUS_OK);
    bars.user = 1;
    bars.columns = calloc(BARS, sizeof *bars.columns);
    assert_non_null(bars.columns);
    for (int i = MARGIN; i < BARS - MARGIN; i++) bars.columns[i] = fill(bars.items + i, i, numbers);
    assert_int_equal(market_build(&bars, &(FeatureOptions){.names = "x"}, NULL, 0, 1, &market, &error), STATUS_OK);
    bars_free(&bars);
    return market;
}

static int scale(const Market *market, Range bars, Scaling *scaling) {
    return study_scaling((Stretch){market, &bars, 1}, "x", scaling, &error);
}

static double large_then_constant(const Bar *bar, int index, const int *numbers) {
    (void)bar;
    return index >= numbers[0] && index < numbers[1] ? 1e9 + index % 2 : -7;
}

static void scaling_comes_from_its_range_alone(void **state) {
    (void)state;
    Market market = market_with(large_then_constant, (int[]){1000, 2000});
    Scaling scaling;
    assert_int_equal(scale(&market, (Range){1000, 2000}, &scaling), STATUS_OK);
    assert_near(scaling.mean[0], 1e9 + 0.5, 1e-5);
    assert_near(scaling.deviation[0], 0.5, 1e-5);
    assert_int_equal(scale(&market, (Range){2000, 3000}, &scaling), STATUS_BAD_INPUT);
    assert_non_null(strstr(error.text, "'x' is constant"));
    market_free(&market);
}

// Uniform in [0, 1), but for 999999 at every numbers[0]th bar.
static double with_outliers(const Bar *bar, int index, const int *numbers) {
    (void)bar;
    return index % numbers[0] ? unit_interval(roll_dice(1, 0, (uint32_t)index, FOR_CHECKS).first) : 999999;
}

static double rare_event(const Bar *bar, int index, const int *numbers) {
    (void)bar;
    return index % numbers[0] == 0;
}

static void outliers_do_not_flatten_a_column(void **state) {
    (void)state;
    const Range all = {MARGIN, BARS - MARGIN};
    Scaling scaling;
    for (int every = 200; every <= 20000; every *= 10) {
        Market market = market_with(with_outliers, &every);
        assert_int_equal(scale(&market, all, &scaling), STATUS_OK);
        assert_near(scaling.mean[0], 0.5, 0.01);
        assert_near(scaling.deviation[0], sqrt(1.0 / 12), 0.01);
        market_free(&market);
    }
    Market flags = market_with(rare_event, (int[]){1000});
    assert_int_equal(scale(&flags, all, &scaling), STATUS_OK);
    assert_near(scaling.deviation[0], sqrt(0.001), 0.002);
    market_free(&flags);
}

// The log of the close numbers[1] bars on, less that numbers[0] bars on unless numbers[2] makes it a level.
static double move_between(const Bar *bar, int index, const int *numbers) {
    (void)index;
    return log(bar[numbers[1]].close / (numbers[2] ? 1 : bar[numbers[0]].close));
}

static bool is_suspected(int from, int to, bool level) {
    Market market = market_with(move_between, (int[]){from, to, level});
    Leak leaks[MOST_USER_FEATURES];
    int count = 0;
    assert_int_equal(study_leaks((Stretch){&market, &(Range){MARGIN, BARS - MARGIN}, 1}, leaks, &count, &error),
                     STATUS_OK);
    market_free(&market);
    return count == 1;
}

static void leaks_are_told_from_honest_signals(void **state) {
    (void)state;
    static const int LEAKS[][2] = {{0, 1}, {1, 0}, {0, 30}, {-5, 5}, {0, 256}, {3, 4}, {60, 120}};
    for (int i = 0; i < COUNT_OF(LEAKS); i++)
        if (!is_suspected(LEAKS[i][0], LEAKS[i][1], false)) fail_msg("%d to %d passed", LEAKS[i][0], LEAKS[i][1]);
    assert_true(is_suspected(0, 1, true));
    for (int back = 1; back <= 256; back *= 4) assert_false(is_suspected(-back, 0, false));
    assert_false(is_suspected(0, 0, true));
}

enum { STOCKS = 20, DAYS = 1500, SPELLS = 5 };

static double centred(int history, int stream, int index) {
    return unit_interval(roll_dice((uint32_t)history, (uint32_t)stream, (uint32_t)index, FOR_CHECKS).first) - 0.5;
}

// Stocks that move together, each in `spells` ranges. They share a column of noise that changes every `period` days;
// under a period of 0, each has its own return `ahead` days on.
static bool basket_is_suspected(int history, int spells, int period, int ahead) {
    static Quote quotes[STOCKS * DAYS];
    static double column[STOCKS * DAYS];
    Range ranges[STOCKS * SPELLS];
    for (int bar = 0; bar < STOCKS * DAYS; bar++) {
        int day = bar % DAYS;
        double open = day ? quotes[bar - 1].close : 100;
        double close = open * (1 + 0.04 * centred(history, 0, day) + 0.02 * centred(history, 1, bar));
        quotes[bar] = (Quote){.time = INT64_C(86400) * day, .open = open, .close = close, .level = close};
        column[bar] = period ? centred(history, 2, day / period) : 0;
        if (!period && day >= ahead) column[bar - ahead] = close / open;
    }
    for (int i = 0; i < STOCKS * spells; i++) ranges[i] = (Range){i * DAYS / spells, (i + 1) * DAYS / spells - 9};
    Market market = {.quotes = quotes, .raw = column, .user = 1, .columns = 1};
    Leak leaks[MOST_USER_FEATURES];
    int count = 0;
    assert_int_equal(study_leaks((Stretch){&market, ranges, STOCKS * spells}, leaks, &count, &error), STATUS_OK);
    if (count && !period) assert_int_equal(leaks[0].last_bar, ahead);
    return count == 1;
}

static void noise_that_a_basket_shares_is_no_leak(void **state) {
    (void)state;
    static const int PERIODS[] = {1, 5, 21, 63, 250};
    int accused = 0;
    for (int history = 0; history < 60; history++)
        accused += basket_is_suspected(history, history % 2 ? SPELLS : 1, PERIODS[history % COUNT_OF(PERIODS)], 0);
    assert_in_range(accused, 0, 1);
    for (int ahead = 1; ahead <= 100; ahead *= 10) {
        assert_true(basket_is_suspected(ahead, 1, 0, ahead));
        assert_true(basket_is_suspected(ahead, SPELLS, 0, ahead));
    }
}

static void the_price_step_is_that_of_the_grid(void **state) {
    (void)state;
    Market market = market_with(rare_event, (int[]){2});
    double step = NAN;
    assert_int_equal(study_price_step(&market, (Range){0, 2000}, &step, &error), STATUS_OK);
    assert_near(step, 0, 1e-6);
    for (Quote *quote = market.quotes; quote < market.quotes + 2000; quote++) {
        quote->open = floor(quote->open * 80) / 4;
        quote->close = floor(quote->close * 80) / 4;
    }
    assert_int_equal(study_price_step(&market, (Range){0, 2000}, &step, &error), STATUS_OK);
    assert_near(step, 0.25, 1e-9);
    market_free(&market);
}

static double noisy_next_return(const Bar *bar, int index, const int *numbers) {
    (void)numbers;
    return (bar[1].close > bar->close) + 20 * unit_interval(roll_dice(1, 0, (uint32_t)index, FOR_CHECKS).first);
}

static void copies_of_an_instrument_add_no_evidence(void **state) {
    (void)state;
    enum { FIRST = 1000, COUNT = 30000, COPIES = 4 };
    Market market = market_with(noisy_next_return, NULL);
    Range bars = {FIRST, FIRST + COUNT + 1}, ranges[COPIES] = {bars, bars, bars, bars};
    Scaling scaling;
    assert_int_equal(scale(&market, bars, &scaling), STATUS_OK);
    static int64_t times[COUNT];
    double mean = 0, drift = 0, total = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        times[i] = market.quotes[FIRST + i].time;
        mean += market.raw[FIRST + i] / COUNT;
        drift += next_move(market.quotes + FIRST + i) / COUNT;
    }
    for (int bar = FIRST; bar < FIRST + COUNT; bar++) {
        double product = (market.raw[bar] - mean) * (next_move(market.quotes + bar) - drift);
        total += product;
        squares += product * product;
    }
    assert_true(total / sqrt(squares) > 5);
    for (int count = 1; count <= COPIES; count++) {
        Evidence evidence;
        assert_int_equal(study_evidence((Stretch){&market, ranges, count}, &scaling, times, COUNT, &evidence, &error),
                         STATUS_OK);
        assert_near(evidence.input_t[market.builtin], total / sqrt(squares), 1e-4);
        assert_near(evidence.input_crowding[market.builtin], sqrt(count), 1e-9);
        assert_near(evidence.drift_crowding, sqrt(count), 1e-9);
    }
    market_free(&market);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_comes_from_its_range_alone),
        cmocka_unit_test(outliers_do_not_flatten_a_column),
        cmocka_unit_test(leaks_are_told_from_honest_signals),
        cmocka_unit_test(the_price_step_is_that_of_the_grid),
        cmocka_unit_test(noise_that_a_basket_shares_is_no_leak),
        cmocka_unit_test(copies_of_an_instrument_add_no_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
