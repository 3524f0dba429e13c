// Scripted policies through the whole backtest.
#include "base/system/system.h"
#include "tests/support/near.h"
#include "trainer/backtest/backtest.h"

#include <stdlib.h>

static const char FOLDER[] = "backtest-output";

static Policy policy_of(const char *const *assignments, int count) {
    Policy policy = {0};
    Error error;
    if (settings_load(&policy.settings, NULL, assignments, count, &error)) fail_msg("%s", error.text);
    policy.rules = settings_rules(&policy.settings);
    isv_start(&policy.isv, &(IsvSettings){0});
    return policy;
}

// `script` has an action for each bar, or is NULL for always long.
static Backtest backtest_all(const int8_t *script, const Policy *policy, const Dataset *dataset) {
    Backtest result = {0};
    Error error;
    int8_t *actions = malloc((size_t)dataset->steps + 1);
    assert_non_null(actions);
    for (int64_t bar = 0; bar < dataset->steps; bar++)
        actions[bar] = (int8_t)(policy->flat ? ACTION_FLAT : script ? script[bar] : ACTION_LONG);
    Dataset ordered = *dataset;
    ordered.order = calloc((size_t)dataset->steps + 1, sizeof *ordered.order);
    assert_non_null(ordered.order);
    for (int32_t bar = 0; bar < dataset->steps; bar++) ordered.order[bar] = bar;
    if (system_make_folders(FOLDER, &error) ||
        backtest_run((Relay){policy, 1}, &ordered, (Range){1, dataset->steps}, actions, 2, FOLDER, &result, &error))
        fail_msg("%s", error.text);
    free(ordered.order);
    free(actions);
    return result;
}

static void assert_table(const char *name, const char *expected) {
    char path[PATH_BYTES], *text = NULL;
    size_t size = 0;
    Error error;
    assert_int_equal(system_join(path, FOLDER, name, &error), STATUS_OK);
    assert_int_equal(system_read_file(path, 4096, &text, &size, &error), STATUS_OK);
    assert_string_equal(strchr(text, '\n') + 1, expected);
    free(text);
}

// A roll into bar 2, and a session that is shut after bar 3.
static Dataset six_bars(void) {
    static int64_t times[] = {0, 60, 120, 180, 240, 300};
    static Instrument instrument = {.bars = {0, COUNT_OF(times)}};
    static Quote quotes[] = {
        {.time = 0, .open = 64, .close = 64, .level = 64, .sigma = 0.01},
        {.time = 60, .open = 64, .close = 80, .level = 80, .sigma = 0.01},
        {.time = 120, .open = 160, .close = 200, .level = 100, .sigma = 0.01, .roll = 1},
        {.time = 180, .open = 192, .close = 100, .level = 50, .sigma = 0.01, .shut = 1},
        {.time = 240, .open = 110, .close = 125, .level = 62.5, .sigma = 0.01},
        {.time = 300, .open = 130, .close = 125, .level = 62.5, .sigma = 0.01},
    };
    return (Dataset){.market = {.bars = COUNT_OF(quotes), .quotes = quotes},
                     .count = 1,
                     .instruments = &instrument,
                     .times = times,
                     .steps = COUNT_OF(times)};
}

static const char *const TWO_UNITS[] = {"market.capital=1024", "market.commission=1", "risk.units=2"};

static void the_files_and_figures_are_as_worked_by_hand(void **state) {
    (void)state;
    Policy policy = policy_of(TWO_UNITS, COUNT_OF(TWO_UNITS));
    Dataset dataset = six_bars();
    Backtest result = backtest_all(
        (int8_t[]){ACTION_LONG, ACTION_HOLD, ACTION_SHORT, ACTION_HOLD, ACTION_LONG, ACTION_HOLD}, &policy, &dataset);
    assert_table("test_ledger.csv", "1970-01-01T00:01:00Z,long,2,64,2,1054,80,0.25,128\n"
                                    "1970-01-01T00:02:00Z,hold,2,160,4,1130,200,0.25,640\n"
                                    "1970-01-01T00:03:00Z,short,-2,192,4,1294,100,-0.5,768\n"
                                    "1970-01-01T00:04:00Z,flat,0,110,2,1272,125,0.25,220\n"
                                    "1970-01-01T00:05:00Z,long,2,130,2,1260,125,0,260\n");
    assert_table("trades.csv",
                 "1970-01-01T00:01:00Z,1970-01-01T00:03:00Z,long,2,64,192,2,8,88,0.0859375,signal\n"
                 "1970-01-01T00:03:00Z,1970-01-01T00:04:00Z,short,2,192,110,1,4,160,0.1415929203539823,session\n"
                 "1970-01-01T00:05:00Z,1970-01-01T00:05:00Z,long,2,130,125,1,2,-12,-0.009433962264150943,open\n");
    const Performance *test = &result.test, *held = &result.buy_and_hold;
    assert_int_equal(test->trades, 3);
    assert_int_equal(test->forced[FORCED_SESSION], 1);
    assert_near(test->win_rate, 2.0 / 3, 0);
    assert_near(test->break_even_bps, 1e4 * (236 + 14) / 2016, 1e-9);
    assert_near(test->closing_cost, 2, 0);
    assert_near(test->closing_traded, 250, 0);
    assert_near(test->time_long - test->time_short - test->time_flat, 0.2, 1e-15);
    assert_near(test->mean_exposure, (160.0 / 1054 + 400.0 / 1130 - 200.0 / 1294 + 250.0 / 1260) / 5, 1e-15);
    // 16 units, which pay for the entry and the roll, and take no notice of the session.
    assert_near(held->curve.final_equity, 1024 + 16 * (16 + 125 - 160) - 3 * 16, 0);
    assert_near(held->time_long, 1, 0);
}

static void min_t_keeps_the_policy_flat_but_not_the_baseline(void **state) {
    (void)state;
    Policy policy = policy_of(TWO_UNITS, COUNT_OF(TWO_UNITS));
    policy.flat = true;
    Dataset dataset = six_bars();
    Backtest result = backtest_all(NULL, &policy, &dataset);
    assert_int_equal(result.test.forced[FLAT_BY_MIN_T], 5);
    assert_int_equal(result.test.forced[FORCED_SESSION], 0);
    assert_near(result.test.curve.total_return, 0, 0);
    assert_true(isnan(result.test.break_even_bps) && isnan(result.test.win_rate));
    assert_int_equal(result.buy_and_hold.trades, 1);
    assert_table("trades.csv", "");
}

static void an_early_close_leaves_a_position_overnight(void **state) {
    (void)state;
    // Three days of hourly bars from 09:00. The second stops at noon.
    Bar items[19];
    Bars bars = {.items = items};
    for (int day = 0; day < 3; day++)
        for (int hour = 9; hour < (day == 1 ? 12 : 17); hour++)
            items[bars.count++] =
                (Bar){.time = (day * 24 + hour) * 3600, .open = 100, .high = 100, .low = 100, .close = 100};
    Policy policy = policy_of((const char *[]){"market.session=09:00-17:00", "data.warmup_bars=0"}, 2);
    Dataset dataset;
    Error error;
    assert_int_equal(bars_as_one(&bars, 0, &error), STATUS_OK);
    assert_int_equal(dataset_build(&policy.settings, NULL, &bars, &dataset, &error), STATUS_OK);
    Backtest result = backtest_all(NULL, &policy, &dataset);
    assert_int_equal(result.test.nights_held, 1);
    assert_int_equal(result.test.trades, 2);
    assert_int_equal(result.buy_and_hold.nights_held, 2);
    dataset_free(&dataset);
}

static void always_long_on_nq_pays_for_eight_rolls_and_earns_no_gap(void **state) {
    (void)state;
    const char *path = SOURCE_DIR "/../shared/data/series/nq_future_1m.csv.gz";
    if (system_path_kind(path) != PATH_FILE) skip();
    const char *const nq[] = {"market.capital=1e6",    "market.multiplier=20", "market.lot=1",
                              "market.commission=2.5", "market.slippage=0.25", "risk.units=1",
                              "data.warmup_bars=0"};
    Policy policy = policy_of(nq, COUNT_OF(nq));
    Bars bars;
    Dataset dataset = {0};
    Error error;
    if (bars_read(&path, 1, &(ReadOptions){0}, &bars, &error) ||
        dataset_build(&policy.settings, NULL, &bars, &dataset, &error))
        fail_msg("%s", error.text);
    assert_int_equal(bars.count, 704282);
    double gaps = 0;
    for (int64_t bar = 1; bar < bars.count; bar++) {
        if (!bars.items[bar].roll) continue;
        double gap = bars.items[bar].open - bars.items[bar - 1].close;
        assert_true(gap > 0.01 * bars.items[bar - 1].close);
        gaps += gap;
    }
    Performance test = backtest_all(NULL, &policy, &dataset).test;
    assert_int_equal(test.rolls_held, 8);
    assert_int_equal(test.trades, 1);
    assert_near(test.costs, (1 + 2 * 8) * 7.5, 0);
    // Prices are whole quarters, so the sum is exact.
    double points = bars.items[bars.count - 1].close - bars.items[1].open - gaps;
    assert_near(test.curve.final_equity, 1e6 + 20 * points - test.costs, 0);
    dataset_free(&dataset);
    bars_free(&bars);
}

static int remove_output(void **state) {
    (void)state;
    remove("backtest-output/test_ledger.csv");
    remove("backtest-output/trades.csv");
    remove("backtest-output/checks.csv");
    return remove(FOLDER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_files_and_figures_are_as_worked_by_hand),
        cmocka_unit_test(min_t_keeps_the_policy_flat_but_not_the_baseline),
        cmocka_unit_test(an_early_close_leaves_a_position_overnight),
        cmocka_unit_test(always_long_on_nq_pays_for_eight_rolls_and_earns_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, remove_output);
}
