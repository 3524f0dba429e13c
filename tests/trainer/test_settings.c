// Settings as people type them: each spelling gives the right value, or a refusal with its place and cause.
#include "kernels/maths/maths.h"
#include "trainer/fold/fold.h"
#include "trainer/settings/keys.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static Settings settings, other;
static Error error;

static int read_text(Settings *into, const char *text) {
    settings_default(into);
    TRY(settings_read_text(into, text, strlen(text), "a.ini", &error));
    return settings_check(into, &error);
}

static void assert_value(const char *name, const char *expected) {
    int key = 0;
    char value[8192];
    assert_int_equal(settings_key_find(name, &key, &error), STATUS_OK);
    settings_value(&settings, key, value, sizeof value);
    assert_string_equal(value, expected);
}

static void assert_said(const char *words) {
    if (!strstr(error.text, words)) fail_msg("'%s' lacks '%s'", error.text, words);
}

static void assert_round_trip(void) {
    char *text = settings_text(&settings);
    if (read_text(&other, text)) fail_msg("%s", error.text);
    assert_int_equal(settings_difference(&settings, &other, SCOPE_ALL, 0), -1);
    free(text);
}

static void spellings_give_the_right_value(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"\xEF\xBB\xBF[run]\r\nseed = 7\r\n", "run.seed", "7"},
        {"[run]\rseed = 7\repochs = 3\x1A", "run.epochs", "3"},
        {"  [ RUN ] # why\n  Seed=2\n\t\tEPOCHS : 3", "run.epochs", "3"},
        {"run.seed = 4", "run.seed", "4"},
        {"[run]\nseed = 5;five", "run.seed", "5"},
        {"[run]\nseed\u00A0=\u00A06\u00A0# six", "run.seed", "6"},
        {"[run]\ndevice = \u201CCUDA:1\u201D", "run.device", "cuda:1"},
        {"[run]\nthreads = ALL", "run.threads", "all"},
        {"[train]\nlearning-rate = '1E-3'", "train.learning_rate", "0.001"},
        {"[train]\ntau = 0,005", "train.tau", "0.005"},
        {"[train]\ngamma = .9", "train.gamma", "0.9"},
        {"[train]\nenvs = 1,024", "train.envs", "1024"},
        {"[data]\nbars = 1e5", "data.bars", "100000"},
        {"[market]\ncapital = 100_000", "market.capital", "100000"},
        {"[market]\ncapital = 1,250,000.5", "market.capital", "1250000.5"},
        {"[market]\ncapital = 1.250.000,5", "market.capital", "1250000.5"},
        {"[market]\ncapital = 250\u202F000", "market.capital", "250000"},
        {"[market]\ncapital = 1'250'000", "market.capital", "1250000"},
        {"[market]\nslippage = 1.125", "market.slippage", "1.125"},
        {"[market]\nfunding_short = \u22121.5%", "market.funding_short", "-1.5"},
        {"[market]\nallow_short = No", "market.allow_short", "false"},
        {"[market]\nsession = 09:30\u201316:00", "market.session", "09:30-16:00"},
        {"[market]\ncommission = 2", "market.cost_bps", "0"},
        {"[market]\ncost_bps = 0.5\nslippage = 2", "market.cost_bps", "0.5"},
        {"[market]\nspread_column = spread", "market.cost_bps", "0"},
        {"[data]\ntimezone = UTC+2", "market.session_zone", "UTC+2"},
        {"market.session_zone = utc\ndata.timezone = UTC+2", "market.session_zone", "UTC"},
        {"[data]\nadjust = Yes", "data.adjust", "true"},
        {"[risk]\nmax_drawdown = 7 %", "risk.max_drawdown", "0.07"},
        {"[market]\nlot = 0.1\n[risk]\nunits = 0.3", "risk.units", "0.3"},
        {"[fold]\ntrain_end = 0.29", "fold.train_end", "29%"},
        {"[fold]\ntrain_end = 62,5%", "fold.train_end", "62.5%"},
        {"[fold]\ntrain_end = 2024-03-01 09:30 ; open", "fold.train_end", "2024-03-01T09:30:00"},
        {"[fold]\ntrain_end = 1 Mar 2024", "fold.train_end", "2024-03-01"},
        {"[fold]\ntrain_end = 2024/03/01 09:30-05:00", "fold.train_end", "2024-03-01T14:30:00Z"},
        {"[data]\nsymbol = \"A ; \"\"B\"\" # C\" ; why", "data.symbol", "A ; \"B\" # C"},
        {"[data]\nsymbol = US#30", "data.symbol", "US#30"},
        {"[data]\nsymbol = caf\xE9 \x80", "data.symbol", "caf\u00E9 \u20AC"},
        {"[data]\nfeatures = \"a , b\", 'RSI 14',", "data.features", "a, b, RSI 14"},
        {"[data]\nfile = /none/a b.csv, \"/none/c, d.csv\"", "data.file", "/none/a b.csv, /none/c, d.csv"},
        {"[isv]\n458 = 20%", "isv.dd_floor", "0.2"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        if (read_text(&settings, CASES[i][0])) fail_msg("%s: %s", CASES[i][0], error.text);
        assert_value(CASES[i][1], CASES[i][2]);
        assert_round_trip();
    }
}

static void mistakes_are_refused_with_place_and_cause(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"[train]\nlearning_rte = 1",
         "a.ini:2: there is no setting train.learning_rte; did you mean train.learning_rate?"},
        {"[market]\nleverage = 2", "did you mean risk.leverage?"},
        {"[data]\nwarmup = 2", "did you mean data.warmup_bars?"},
        {"[isv]\ndd_flor = 0.2", "did you mean isv.dd_floor?"},
        {"\n[trian]\n", "a.ini:2: there is no section [trian]; did you mean [train]?"},
        {"seed = 1", "no [section] has begun"},
        {"[run]\nseed = 1\n[run]\nSEED = 1", "a.ini:4: run.seed is a duplicate: line 2"},
        {"[isv]\ndd_floor = 0.2\n458 = 0.2", "duplicate"},
        {"[run] seed = 1", "follows the section's name"},
        {"[run\n", "closing bracket"},
        {"[run]\nseed 1\nepoch = 2", "a.ini:2: this line is no"},
        {"[run]\nseed = 1\n  2", "a.ini:3: this line is no"},
        {"[run]\nseed =", "the value is missing"},
        {"[run]\nepochs = 32 epochs", "'32 epochs' is not a number"},
        {"[run]\nepochs = 0x10", "not a number"},
        {"[run]\nepochs = 2.5", "a whole number from 1"},
        {"[run]\nepochs = 50%", "a whole number"},
        {"[run]\nepochs = \"3\" 4", "follows the closing quote"},
        {"[run]\ndevice = \"cpu", "never closed"},
        {"[run]\ndevice = cuda:x", "auto, cpu, cuda or cuda:N"},
        {"[run]\nprecision = fp16", "one of auto, fp32, bf16"},
        {"[data]\nbars = 500.000", "thousands or decimals"},
        {"[data]\nbuiltin_features = maybe", "true or false"},
        {"[data]\ntimezone = Mars/Olympus", "a.ini:2: data.timezone"},
        {"[data]\nfile = a.csv\nsynthetic = null", "both set"},
        {"[market]\ncapital = 100,000", "thousands or decimals"},
        {"[market]\ncapital = 1,00,0", "not a number"},
        {"[market]\ncapital = nan", "above 0"},
        {"[market]\ncapital = 1e999", "too large"},
        {"[market]\nsession = 9 to 5ish", "a.ini:2: market.session"},
        {"[market]\nlot = 1\n[risk]\nunits = 1.5", "whole number of lots"},
        {"[market]\nlot = 10\n[risk]\nunits = 1", "whole number of lots"},
        {"[risk]\nkelly_floor = 0", "above 0 and up to 1"},
        {"[risk]\nruin = 1", "from 0 to under 1"},
        {"[network]\nwidth = 100", "a multiple of 64 from 64 to 1024"},
        {"[train]\nreplay_steps = 1", "from 2"},
        {"[fold]\ntrain_end = 60", "a share such as 60%"},
        {"[fold]\nvalidation_end = 101%", "a share such as 60%"},
        {"[fold]\ntrain_end = 2024-02-30", "a.ini:2: fold.train_end"},
        {"[fold]\ntrain_end = 80%", "must come before"},
        {"[fold]\nindex = 2", "fold.count is only 1"},
        {"[fold]\ncount = 2\nvalidation_end = 100%", "leaves none"},
        {"[isv]\ndd_floor = 0.6", "from 0.1 to 0.5"},
        {"[isv]\nreward_pos_cap = 4\nreward_neg_cap = -4", "always -2 times"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        if (read_text(&settings, CASES[i][0]) != STATUS_BAD_INPUT) fail_msg("%s was not refused", CASES[i][0]);
        assert_said(CASES[i][1]);
    }
}

static void utf16_is_read_and_binary_refused(void **state) {
    (void)state;
    static const uint16_t UNITS[] = u"\uFEFF[data]\r\nsymbol = \u00E9\U0001F4C8\r\n";
    for (int high = 0; high < 2; high++) {
        char bytes[sizeof UNITS];
        for (int i = 0; i < COUNT_OF(UNITS); i++) {
            bytes[2 * i + high] = (char)(UNITS[i] >> 8);
            bytes[2 * i + !high] = (char)UNITS[i];
        }
        settings_default(&settings);
        assert_int_equal(settings_read_text(&settings, bytes, sizeof bytes - 2, "a.ini", &error), STATUS_OK);
        assert_value("data.symbol", "\u00E9\U0001F4C8");
    }
    assert_int_equal(settings_read_text(&settings, "[run]\n\0seed=2", 13, "a.ini", &error), STATUS_BAD_INPUT);
    assert_said("binary");
}

static void long_lines_stay_whole(void **state) {
    (void)state;
    static char path[3000], text[80000];
    memset(path, 'p', sizeof path - 1);
    for (size_t at = 0; at < sizeof path - 2; at += 100) path[at] = '/';
    snprintf(text, sizeof text, "; %s seed = 9\n[data]\nfile = %s\nbars = 77\n", path, path);
    assert_int_equal(read_text(&settings, text), STATUS_OK);
    assert_value("data.file", path);
    assert_value("data.bars", "77");
    assert_round_trip();
    snprintf(text, sizeof text, "[run]\nseed = %70000d", 1);
    assert_int_equal(read_text(&settings, text), STATUS_BAD_INPUT);
    assert_said("a.ini:2: the line is longer");
}

static void assignments_stay_text(void **state) {
    (void)state;
    const char *sets[] = {"data.synthetic=trend", "data.file=/none/caf\xE9 ;#1.csv", "data.symbol=#A ; b", "run.seed=2",
                          "Run.Seed = 3"};
    assert_int_equal(settings_load(&settings, NULL, sets, COUNT_OF(sets), &error), STATUS_OK);
    assert_value("data.synthetic", "none");
    assert_value("data.file", "/none/caf\xE9 ;#1.csv");
    assert_value("data.symbol", "#A ; b");
    assert_value("run.seed", "3");
    assert_round_trip();
    assert_int_equal(settings_assign(&settings, "data.symbol=a\n[run]\nseed=9", &error), STATUS_BAD_INPUT);
    assert_int_equal(settings_assign(&settings, "run.seed", &error), STATUS_BAD_INPUT);
}

static void runs_are_compared_by_scope(void **state) {
    (void)state;
    assert_int_equal(read_text(&settings, ""), STATUS_OK);
    assert_int_equal(read_text(&other, "run.seed=2\nisv.dd_floor=0.2\ntrain.gamma=0.975\ntrain.envs=8"), STATUS_OK);
    assert_int_equal(settings_difference(&settings, &other, SCOPE_MARKET, 0), -1);
    assert_string_equal(settings_key_name(settings_difference(&settings, &other, SCOPE_ENGINE, 0)), "train.envs");
    assert_int_equal(settings_check_resume(&settings, &other, &error), STATUS_BAD_INPUT);
    assert_said("run.seed was 1 and is now 2; train.envs was 4096 and is now 8; isv.dd_floor was none and is now 0.2");

    const char *allowed = "[run]\nepochs=33\ndevice=cpu\nthreads=1\ncheckpoint_seconds=0\n[data]\nfile=/none/b.csv";
    assert_int_equal(read_text(&other, allowed), STATUS_OK);
    assert_int_equal(settings_check_resume(&settings, &other, &error), STATUS_OK);
    assert_int_equal(settings_check_resume(&other, &settings, &error), STATUS_BAD_INPUT);
    assert_said("run.epochs was 33 and is now 32");
}

static void precisions_are_in_the_order_of_their_words(void **state) {
    (void)state;
    assert_int_equal(read_text(&settings, "run.precision = fp32"), STATUS_OK);
    assert_int_equal(settings.run.precision, PRECISION_FP32);
    assert_int_equal(read_text(&settings, "run.precision = bf16"), STATUS_OK);
    assert_int_equal(settings.run.precision, PRECISION_BF16);
}

static void an_older_format_takes_no_default_of_today(void **state) {
    (void)state;
    const char *stored = "; mine\r\n" SETTINGS_HEADING "1\r\n[train]\r\nkeep_epoch = highest\r\ntau = 0.005\r\n";
    assert_int_equal(read_text(&settings, stored), STATUS_OK);
    assert_int_equal(settings.format, 1);
    assert_value("train.tau", "0.005");
    assert_value("train.input_threshold", "0");
    assert_value("market.early_close", "fill");
    assert_round_trip();
    assert_int_equal(read_text(&settings, SETTINGS_HEADING "4\n"), STATUS_BAD_INPUT);
    assert_said("a newer ISV Trainer");
    assert_int_equal(read_text(&settings, "train.keep_epoch = highest"), STATUS_BAD_INPUT);
    assert_said("no longer a setting");
}

static void a_stated_cost_is_told_from_the_default(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", "false"},
        {"market.commission = 0", "false"},
        {"market.cost_bps = 0.5", "true"},
        {"market.cost_bps = 0", "true"},
        {"market.slippage = 1", "true"},
        {SETTINGS_HEADING "1\nmarket.cost_bps = 0.5", "false"},
        {SETTINGS_HEADING "1\nmarket.cost_bps = 2", "true"},
        {SETTINGS_HEADING "2\nmarket.cost_bps = 2\nmarket.cost_stated = false", "true"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        assert_int_equal(read_text(&settings, CASES[i][0]), STATUS_OK);
        assert_value("market.cost_stated", CASES[i][1]);
        assert_round_trip();
        assert_int_equal(other.market.cost_stated, settings.market.cost_stated);
    }
}

static void unnamed_keys_keep_their_stored_values(void **state) {
    (void)state;
    const char *stored = "run.device=cuda:1\ndata.synthetic=null\ntrain.tau=0.5\nmarket.cost_bps=3\nisv.dd_floor=0.2";
    assert_int_equal(read_text(&other, stored), STATUS_OK);
    assert_int_equal(read_text(&settings, "run.epochs=999"), STATUS_OK);
    settings_inherit(&settings, &other);
    assert_int_equal(settings_check_resume(&other, &settings, &error), STATUS_OK);
    assert_value("run.epochs", "999");
    assert_value("run.device", "auto");
    assert_value("market.cost_stated", "true");

    assert_int_equal(read_text(&settings, "train.tau=0.25\ndata.file=/none/a.csv\nmarket.commission=1"), STATUS_OK);
    settings_inherit(&settings, &other);
    assert_value("train.tau", "0.25");
    assert_value("data.synthetic", "none");
    assert_value("market.cost_bps", "0");
}

// A key that is in the table but reaches nothing would be accepted and ignored.
static bool same_bytes(const void *a, const void *b, size_t size) { return !memcmp(a, b, size); }

static bool same_run(const Settings *a, const Settings *b) {
    const RunSpec specs[] = {settings_run_spec(a), settings_run_spec(b)};
    const Rules rules[] = {settings_rules(a), settings_rules(b)};
    const PortfolioRules portfolios[] = {settings_portfolio(a), settings_portfolio(b)};
    return same_bytes(specs, specs + 1, sizeof *specs) && same_bytes(rules, rules + 1, sizeof *rules) &&
           same_bytes(portfolios, portfolios + 1, sizeof *portfolios);
}

// These act through a fold's training range, and have tests of their own.
static bool needs_bars(int key) {
    return !strcmp(SETTING_KEYS[key].section, "fold") || key == KEY_reward_holding_charge || key == KEY_reward_drift_t;
}

static void every_scalar_of_a_run_reaches_its_spec(void **state) {
    (void)state;
    for (int key = 0; key < settings_key_count(); key++) {
        const char *name = settings_key_name(key);
        if (settings_key_scope(key) != SCOPE_RUN || needs_bars(key)) continue;
        static const char *const VALUES[] = {"0.375", "3", "7", "-7", "false", "none"};
        settings_default(&settings);
        settings.named[KEY_market_cost_bps] = true;
        other = settings;
        for (int i = 0; i < COUNT_OF(VALUES); i++) {
            char assignment[128];
            snprintf(assignment, sizeof assignment, "%s=%s", name, VALUES[i]);
            if (!settings_assign(&other, assignment, &error)) break;
        }
        assert_int_equal(settings_difference(&settings, &other, SCOPE_ALL, 0), key);
        if (same_run(&settings, &other)) fail_msg("%s changes nothing", name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_give_the_right_value),
        cmocka_unit_test(mistakes_are_refused_with_place_and_cause),
        cmocka_unit_test(utf16_is_read_and_binary_refused),
        cmocka_unit_test(long_lines_stay_whole),
        cmocka_unit_test(assignments_stay_text),
        cmocka_unit_test(runs_are_compared_by_scope),
        cmocka_unit_test(precisions_are_in_the_order_of_their_words),
        cmocka_unit_test(an_older_format_takes_no_default_of_today),
        cmocka_unit_test(a_stated_cost_is_told_from_the_default),
        cmocka_unit_test(unnamed_keys_keep_their_stored_values),
        cmocka_unit_test(every_scalar_of_a_run_reaches_its_spec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
