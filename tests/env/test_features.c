#include "env/market/features.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { COUNT = 700, START = 1704067200, CLOCK_COLUMN = 52 };

static const FeatureOptions PLAIN = {.builtin = true};
static Error error;

// Whole-number prices, with two bars of no volume at the start and a halt in the middle.
static Bars made_up_bars(void) {
    Bars bars = {.count = COUNT, .items = calloc(COUNT, sizeof(Bar))};
    int close = 10000;
    for (int i = 0; i < COUNT; i++) {
        int live = i < 300 || i >= 310, open = close + live * (i * 7 % 5 - 2);
        close = open + live * ((i * i * 31 + i * 17) % 41 - 20);
        bars.items[i] = (Bar){.time = START + 300 * i,
                              .open = open,
                              .high = max_of(open, close) + live * (i % 4),
                              .low = min_of(open, close) - live * (i * 3 % 7),
                              .close = close,
                              .volume = live && i >= 2 ? 1 + i * i % 97 : 0};
    }
    assert_int_equal(bars_as_one(&bars, 0, &error), STATUS_OK);
    return bars;
}

static void add_columns(Bars *bars, int user) {
    bars->user = user;
    bars->columns = calloc((size_t)(bars->count * user), sizeof(double));
}

static Market built(const Bars *bars, const FeatureOptions *options) {
    Market market;
    assert_int_equal(market_build(bars, options, NULL, 0, FEATURE_GROUPS, &market, &error), STATUS_OK);
    return market;
}

static void assert_near(double got, double wanted, double slack) {
    if (!(fabs(got - wanted) <= slack)) fail_msg("%.9g should be %.9g", got, wanted);
}

// What pandas makes of the same bars, by the formulas in docs/features.md.
static const struct {
    int bar;
    double sigma, features[BUILTIN_FEATURES];
} GOLDEN[] = {
    {3, 0.00143625947, {-0.99804, -1.26798, -1.71213, -2.37090, -3.31964, -4.67192, -6.59128, -8.00000,
                        -1.32653, 1.37459,  -1.41326, 0,        0,        0,        0,        0,
                        0,        0,        0,        0,        0,        0,        0,        0,
                        -0.09882, 0,        0,        0,        0,        0,        0,        0,
                        -1.23913, -1.33784, 0,        0,        0,        0,        0.70641,  0.57581,
                        0.53429,  0.52333,  0.30580,  0.30580,  -0.11287, 0.09418,  0.86276,  0.55500,
                        0.16071,  0.03976,  0.00899,  0.00385,  0.06540,  -0.44229, 0.99786,  -0.89687}},
    {305, 0.00130055428, {0.15781,  0.55254,  0.90369,  1.07627,  1.19982,  1.41040,  1.81588,  2.47550,
                          0,        0,        0,        0,        0,        0,        1.18991,  -1.41425,
                          0.96974,  1.49407,  0.52520,  1.49987,  0.60263,  1.65704,  0.83347,  -1.51359,
                          0,        0,        -0.07881, 1.45457,  0.89624,  0.80219,  0.89921,  1.28974,
                          0,        0,        1.38785,  1.41781,  1.46190,  0,        -2.50707, -0.42329,
                          -0.12896, -0.07056, -1.30000, -1.30000, -1.30000, -1.30000, -4.28044, -4.20525,
                          -3.05047, -1.40661, -0.35924, -0.15432, 0.36244,  -0.98534, 0.93201,  -0.17058}},
    {699, 0.00124699618, {-0.36852, -0.54168, -0.36132, -0.04513, 0.31570,  0.73493,  1.28144,  2.00475,
                          1.19601,  -1.04733, -1.34477, -0.44834, -1.04382, 0.29814,  -0.22329, 1.18977,
                          0.74500,  -1.19082, -1.18985, 0,        0.07424,  1.33543,  1.11598,  -0.22341,
                          0.10564,  -0.82081, -0.50132, -0.18665, -0.29020, 0.29923,  0.59004,  1.04726,
                          1.09091,  -0.10976, -0.60938, 0.29464,  1.06869,  1.28191,  0.15716,  -0.14766,
                          -0.14895, -0.10207, 0.34452,  -0.10387, 0.64099,  -0.70344, -1.66503, -0.42136,
                          -0.15585, -0.37005, -0.09975, -0.04489, 0.44229,  -0.49188, -0.89687, 0.87066}},
};

static void features_match_pandas(void **state) {
    (void)state;
    Bars bars = made_up_bars();
    Market market = built(&bars, &PLAIN);
    for (int row = 0; row < COUNT_OF(GOLDEN); row++) {
        assert_near(market.quotes[GOLDEN[row].bar].sigma, GOLDEN[row].sigma, 1e-10);
        for (int i = 0; i < BUILTIN_FEATURES; i++)
            assert_near(market.features[GOLDEN[row].bar * BUILTIN_FEATURES + i], GOLDEN[row].features[i], 2e-5);
    }
    market_free(&market);
    bars_free(&bars);
}

static void a_roll_s_gap_reaches_no_feature(void **state) {
    (void)state;
    enum { ROLL = 401 }; // it opens at the close before
    Bars bars = made_up_bars();
    assert_true(bars.items[ROLL].open == bars.items[ROLL - 1].close);
    Market smooth = built(&bars, &PLAIN);
    for (Bar *bar = bars.items + ROLL; bar < bars.items + COUNT; bar++) {
        bar->open *= 1.25;
        bar->high *= 1.25;
        bar->low *= 1.25;
        bar->close *= 1.25;
    }
    bars.items[ROLL].roll = 1;
    Market rolled = built(&bars, &PLAIN);
    for (int i = 0; i < COUNT; i++) {
        assert_true(rolled.quotes[i].close == bars.items[i].close && rolled.quotes[i].roll == (i == ROLL));
        assert_near(rolled.quotes[i].level, smooth.quotes[i].close, 1e-9);
    }
    for (int i = 0; i < COUNT * BUILTIN_FEATURES; i++) assert_near(rolled.features[i], smooth.features[i], 1e-5);
    market_free(&smooth);
    market_free(&rolled);
    bars_free(&bars);
}

// The stream is given one bar at a time, so this also shows that a Market's row needs no later bar.
static void a_stream_restarted_at_every_bar_gives_the_market_s_bits(void **state) {
    (void)state;
    const FeatureOptions options = {
        .builtin = true, .names = "x", .lags = "3", .session = "09:30-16:00", .session_zone = "America/New_York"};
    Bars bars = made_up_bars();
    add_columns(&bars, 1);
    bars.instruments->first_complete = 5;
    for (int i = 0; i < COUNT; i++) {
        bars.columns[i] = i < 5 ? NAN : i;
        bars.items[i].symbol = 1 + i / 250;
    }
    Market market = built(&bars, &options);
    assert_true(market.quotes[7].cold && !market.quotes[8].cold);
    assert_true(market.quotes[250].roll);

    ArrayList saved = {0};
    for (int i = 0; i < COUNT; i++) {
        FeatureStream *stream = NULL;
        FeatureRow row;
        assert_int_equal(features_open(&options, &stream, &error), STATUS_OK);
        if (i) assert_int_equal(features_import(stream, "state", &saved, &error), STATUS_OK);
        features_step(stream, &bars.items[i], &bars.columns[i], &row);
        assert_memory_equal(&row.quote, &market.quotes[i], sizeof(Quote));
        assert_memory_equal(row.features, market.features + i * BUILTIN_FEATURES, BUILTIN_FEATURES * sizeof(float));
        assert_true(row.complete == (i >= 8) && row.raw[0] == (i >= 8 ? i - 3 : 0) && market.raw[i] == row.raw[0]);
        arrays_free(&saved);
        assert_int_equal(features_export(stream, "state", &saved, &error), STATUS_OK);
        features_close(stream);
    }
    FeatureStream *other = NULL;
    assert_int_equal(features_open(&PLAIN, &other, &error), STATUS_OK);
    assert_int_equal(features_import(other, "state", &saved, &error), STATUS_BAD_INPUT);
    features_close(other);
    arrays_free(&saved);
    market_free(&market);
    bars_free(&bars);
}

static void the_session_goes_by_the_clock_and_the_commonest_gap(void **state) {
    (void)state;
    Bars bars = made_up_bars();
    bars.items[100].time += 299; // a stray gap of one second
    Market market =
        built(&bars, &(FeatureOptions){.builtin = true, .session = "09:30-16:00", .session_zone = "America/New_York"});
    assert_int_equal(market_interval(&market, (Range){0, COUNT}), 300);
    for (int i = 101; i < COUNT; i++) {
        int minute = (5 * i + 19 * 60) % 1440; // in New York, in January
        assert_int_equal(market.quotes[i].shut, minute < 9 * 60 + 25 || minute > 15 * 60 + 45);
        assert_near(market.features[i * BUILTIN_FEATURES + CLOCK_COLUMN], sin(TWO_PI * minute / 1440), 1e-6);
    }
    market_free(&market);
    assert_int_equal(market_build(&bars, &(FeatureOptions){.session = "09:30-09:34"}, NULL, 0, 1, &market, &error),
                     STATUS_BAD_INPUT);
    bars_free(&bars);
}

static double covariance_at(const Bars *bars, int first_lag, int last_lag) {
    double *returns = calloc((size_t)bars->count, sizeof *returns), sum = 0;
    for (int i = 0; i < bars->count; i++) returns[i] = log(bars->items[i].close / bars->items[i].open) / 5e-4;
    for (int lag = first_lag; lag <= last_lag; lag++)
        for (int i = lag; i < bars->count; i++) sum += returns[i] * returns[i - lag] / (double)bars->count;
    free(returns);
    return sum;
}

static void synthetic_markets_follow_their_model(void **state) {
    (void)state;
    Bars trend, null, start;
    assert_int_equal(bars_synthesise("trend", 100000, &trend, &error), STATUS_OK);
    assert_int_equal(bars_synthesise("null", 100000, &null, &error), STATUS_OK);
    assert_int_equal(bars_synthesise("trend", 1000, &start, &error), STATUS_OK);
    assert_memory_equal(start.items, trend.items, 1000 * sizeof(Bar));
    assert_near(covariance_at(&null, 0, 0), 1, 0.015);
    assert_near(covariance_at(&null, 1, 20), 0, 0.045);
    assert_near(covariance_at(&trend, 1, 20), 0.15 * 0.15 * 0.97 * (1 - pow(0.97, 20)) / 0.03, 0.07);

    uint64_t hash = bars_hash(&start);
    start.items[500].symbol = 9;
    assert_true(bars_hash(&start) == hash);
    start.items[500].volume++;
    assert_true(bars_hash(&start) != hash);
    bars_free(&trend);
    bars_free(&null);
    bars_free(&start);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_match_pandas),
        cmocka_unit_test(a_roll_s_gap_reaches_no_feature),
        cmocka_unit_test(a_stream_restarted_at_every_bar_gives_the_market_s_bits),
        cmocka_unit_test(the_session_goes_by_the_clock_and_the_commonest_gap),
        cmocka_unit_test(synthetic_markets_follow_their_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
