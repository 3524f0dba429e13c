// Every setting, in one table. The struct, the defaults, the checks, the help, the text of config.ini and the
// comparison of two runs all follow from it, so a new setting is one row here.
#pragma once
#include "base/text/text.h"
#include "env/bars/limits.h"
#include "isv/slots.h"

#include <math.h>

// What a key belongs to. Runs can share a graph where they agree on every key of SCOPE_MARKET and SCOPE_ENGINE.
enum {
    SCOPE_MARKET = 1, // the bars, their features and their hours
    SCOPE_ENGINE = 2, // the engine's shape, its device and the epoch loop
    SCOPE_RUN = 4,    // a scalar of one run, held in its RunSpec
    SCOPE_ALL = SCOPE_MARKET | SCOPE_ENGINE | SCOPE_RUN,
    SCOPE_NOTE = 8, // tells the verdict or a sweep something and changes no bit of a run, so it may differ on resuming
};

// The end of a range: a share of all bars, or a date that fold_prepare reads in data.timezone.
typedef struct {
    int64_t share; // in parts of WHOLE_SHARE, so that rounding down is exact; -1 for a date
    char text[48];
} Boundary;
enum { WHOLE_SHARE = 1000000000 };

// The C type of each kind of value. For "none", an OPTIONAL number is NaN and a text is empty.
#define SECOND_WORD (-(double)INFINITY) // an OPTIONAL number's, where it has two
typedef int64_t SettingINTEGER;
typedef double SettingNUMBER, SettingOPTIONAL;
typedef bool SettingFLAG;
typedef int SettingCHOICE; // the index among the row's words
typedef char SettingWORD[128], SettingTEXT[8192];
typedef SettingTEXT SettingPATHS; // absolute, one a line
typedef Boundary SettingBOUNDARY;

// X(section, key, kind, scope, default, allowed values, meaning)
#define RUN_SETTINGS(X)                                                                                                \
    X(run, seed, INTEGER, RUN, "1", FROM(0, 9e15), "keys every random number of the run")                              \
    X(run, epochs, INTEGER, ENGINE, "32", FROM(1, 1e6), "epochs to train; each ends with a validation")                \
    X(run, device, WORD, ENGINE, "auto", FORM(DEVICE), "where to train")                                               \
    X(run, precision, CHOICE, ENGINE, "auto", ONE_OF("auto, fp32, bf16"), "auto is bf16 where the GPU has it")         \
    X(run, threads, INTEGER, ENGINE, "all", FROM_OR(1, 1024, "all"), "CPU threads; no result depends on them")         \
    X(run, checkpoint_seconds, NUMBER, ENGINE, "60", FROM(0, 1e9), "least time between two checkpoints")               \
    X(run, seed_ledgers, FLAG, NOTE, "false", FORM(FLAG),                                                              \
      "every seed of a basket's sweep writes its ledger and its trades")

#define DATA_SETTINGS(X)                                                                                               \
    X(data, file, PATHS, MARKET, "", FORM(PATHS), "the bars; several files are joined in time order")                  \
    X(data, synthetic, CHOICE, MARKET, "none", ONE_OF("none, trend, null"), "a generated market in place of a file")   \
    X(data, bars, INTEGER, MARKET, "500000", FROM(2, 5e7), "length of the synthetic market")                           \
    X(data, symbol, WORD, MARKET, "", FORM(TEXT), "the symbol to read from a file that holds several")                 \
    X(data, symbols, TEXT, MARKET, "", FORM(NAMES), "all, or a list: the instruments of a basket")                     \
    X(data, columns, TEXT, MARKET, "", FORM(NAMES), "the columns in order, where the file does not tell")              \
    X(data, encoding, WORD, MARKET, "UTF-8", FORM(TEXT), "of the file's text, such as GBK or CP1252")                  \
    X(data, universe_column, WORD, MARKET, "auto", FORM(TEXT),                                                         \
      "column that is 1 where an instrument may be held, or none; auto finds one named like member")                   \
    X(data, date_order, CHOICE, MARKET, "auto", ONE_OF("auto, dmy, mdy, ymd"), "how to read a date like 01/02/2024")   \
    X(data, decimal, CHOICE, MARKET, "auto", ONE_OF("auto, point, comma"), "the decimal mark in a number like 1,234")  \
    X(data, timezone, WORD, MARKET, "UTC", FORM(ZONE), "zone of times that name none, fold dates included")            \
    X(data, stamp, CHOICE, MARKET, "auto", ONE_OF("auto, start, end"),                                                 \
      "which end of a bar its time gives; auto goes by the column's name")                                             \
    X(data, dates, CHOICE, MARKET, "auto", ONE_OF("auto, calendar, trading"),                                          \
      "trading: evening bars carry the next trading day's date")                                                       \
    X(data, interval, WORD, MARKET, "none", FORM(INTERVAL),                                                            \
      "resample finer bars to this length, such as 15m, 4h, 1d or 1w")                                                 \
    X(data, price_scale, NUMBER, MARKET, "1", ABOVE(0, 1e18), "every price is multiplied by this")                     \
    X(data, adjust, CHOICE, MARKET, "auto", FLAG_OR_AUTO,                                                              \
      "scale the bars by the file's adjusted close or splits; auto: where it has them")                                \
    X(data, features, TEXT, MARKET, "", FORM(NAMES), "columns of the file that the agent also observes")               \
    X(data, signal, WORD, MARKET, "", FORM(TEXT), "column with your own forecast or weights, which is then traded")    \
    X(data, carry_forward, TEXT, MARKET, "", FORM(NAMES),                                                              \
      "columns of data.features, or all, whose empty cells repeat the value above")                                    \
    X(data, feature_lag, TEXT, MARKET, "0", FORM(COUNTS), "bars by which those columns are delayed")                   \
    X(data, cleared_features, TEXT, NOTE, "", FORM(NAMES),                                                             \
      "columns that look like leaks or are slow, and that were known in time")                                         \
    X(data, survivorship_free, FLAG, NOTE, "false", FORM(FLAG),                                                        \
      "you vouch that the instruments were not chosen by having survived")                                             \
    X(data, builtin_features, FLAG, MARKET, "true", FORM(FLAG), "observe the 56 built-in market features")             \
    X(data, memory, FLAG, MARKET, "true", FORM(FLAG),                                                                  \
      "also observe running means of your columns, and the clock's harmonics")                                         \
    X(data, warmup_bars, INTEGER, MARKET, "512", FROM(0, 5e7), "first bars, which only warm the features")

#define FOLD_SETTINGS(X)                                                                                               \
    X(fold, train_end, BOUNDARY, RUN, "60%", FORM(BOUNDARY), "first bar not trained on")                               \
    X(fold, validation_end, BOUNDARY, RUN, "80%", FORM(BOUNDARY), "first bar not validated on; 100% leaves no test")   \
    X(fold, embargo_bars, INTEGER, RUN, "0", FROM(0, 5e7), "bars skipped at the start of validation and of test")      \
    X(fold, count, INTEGER, RUN, "1", FROM(1, 1e4), "walk-forward parts that the test range is cut into")              \
    X(fold, index, INTEGER, RUN, "1", FROM(1, 1e4), "the part that this run trades")                                   \
    X(fold, window, CHOICE, RUN, "expanding", ONE_OF("expanding, rolling"), "rolling moves training's start too")      \
    X(fold, min_t, OPTIONAL, RUN, "auto", FROM_OR(-1e6, 1e6, "none, auto"),                                            \
      "stay flat where validation_t is under this; auto is 2, or none for sides on a sure input")

#define MARKET_SETTINGS(X)                                                                                             \
    X(market, capital, NUMBER, RUN, "100000", ABOVE(0, 1e15), "equity at the start")                                   \
    X(market, multiplier, NUMBER, RUN, "1", ABOVE(0, 1e12), "money that one unit earns on one price point")            \
    X(market, lot, NUMBER, RUN, "0", FROM(0, 1e12), "units are multiples of this; 0 allows fractions")                 \
    X(market, cost_bps, NUMBER, RUN, "0.5", FROM(0, 1e4), "basis points a side; 0 where one of the next three is set") \
    X(market, commission, NUMBER, RUN, "0", FROM(0, 1e12), "money a unit a side")                                      \
    X(market, slippage, NUMBER, RUN, "0", FROM(0, 1e12), "price points a side")                                        \
    X(market, spread_column, WORD, MARKET, "", FORM(TEXT), "column with ask less bid; each side pays half")            \
    X(market, spread_unit, NUMBER, MARKET, "1", ABOVE(0, 1e12), "price points that 1 in that column stands for")       \
    X(market, cost_scale, NUMBER, RUN, "1", FROM(0, 1e4), "every fee is multiplied by this")                           \
    X(market, cost_stated, FLAG, NOTE, "false", FORM(FLAG), "the costs are yours; giving any cost sets it")            \
    X(market, funding_long, NUMBER, RUN, "0", PERCENT(-1e4, 1e4), "percent a year that a long position pays")          \
    X(market, funding_short, NUMBER, RUN, "0", PERCENT(-1e4, 1e4), "percent a year that a short position pays")        \
    X(market, funding_column, WORD, MARKET, "", FORM(TEXT),                                                            \
      "column with the share of its value that a long pays at each bar")                                               \
    X(market, funding_interval, WORD, MARKET, "none", FORM(INTERVAL),                                                  \
      "time between settlements, where that column is filled forward between them")                                    \
    X(market, financing, CHOICE, RUN, "cash", ONE_OF("cash, none"),                                                    \
      "cash: a position is paid for, as shares are; none: as futures")                                                 \
    X(market, cash_rate, OPTIONAL, MARKET, "none", PERCENT_OR(-100, 1e4, "none"),                                      \
      "percent a year that cash earns and borrowed cash pays")                                                         \
    X(market, cash_rate_column, WORD, MARKET, "", FORM(TEXT),                                                          \
      "column with the percent a year that cash earns and borrowed cash pays")                                         \
    X(market, allow_short, FLAG, RUN, "true", FORM(FLAG), "whether the agent may go short")                            \
    X(market, session, WORD, MARKET, "none", FORM(SESSION), "hours outside which the account is flat")                 \
    X(market, session_zone, WORD, MARKET, "UTC", FORM(ZONE),                                                           \
      "zone of the session and of the clock features; data.timezone unless given")                                     \
    X(market, early_close, CHOICE, MARKET, "flat", ONE_OF("flat, fill"),                                               \
      "what an order comes to when its bar lies outside the session")                                                  \
    X(market, instruments, PATHS, MARKET, "", FORM(PATH), "a CSV of each symbol's [market] keys and labels")           \
    X(market, benchmark, PATHS, MARKET, "auto", FORM(BENCHMARK),                                                       \
      "what alpha is measured against; auto is the instrument, or a basket at equal risk")

#define RISK_SETTINGS(X)                                                                                               \
    X(risk, leverage, NUMBER, RUN, "1", ABOVE(0, 1e4),                                                                 \
      "greatest position value over equity; 5 on a basket unless given")                                               \
    X(risk, kelly_full, NUMBER, RUN, "0.1", SHARE_ABOVE(0, 1e4), "the Kelly fraction that earns full leverage")        \
    X(risk, kelly_floor, NUMBER, RUN, "0.25", SHARE_ABOVE(0, 1), "least share of leverage that Kelly sizing takes")    \
    X(risk, dd_min_scale, NUMBER, RUN, "0.25", SHARE_ABOVE(0, 1), "share of size left at the drawdown floor")          \
    X(risk, rebalance_band, NUMBER, RUN, "0.25", SHARE_FROM(0, 1e4),                                                   \
      "a size within this share of the held one is kept")                                                              \
    X(risk, rebalance, WORD, MARKET, "none", FORM(FREQUENCY), "trade only after the first bar of each such period")    \
    X(risk, ruin, NUMBER, RUN, "0.5", SHARE_UNDER(0, 1), "flat for good at this share of capital")                     \
    X(risk, units, OPTIONAL, RUN, "none", ABOVE_OR(0, 1e15, "none"), "trade this fixed size in place of sizing")       \
    X(risk, max_drawdown, OPTIONAL, RUN, "none", SHARE_OR(0, 1, "none"),                                               \
      "flat for good this far under the highest equity")                                                               \
    X(risk, target_volatility, OPTIONAL, RUN, "auto", SHARE_OR(0, 10, "auto"),                                         \
      "volatility a year to size for; auto is 10% on a basket, and none on one instrument")                            \
    X(risk, hedge, WORD, MARKET, "auto", FORM(TEXT), "auto, market, none, or a label of market.instruments")           \
    X(risk, max_weight, OPTIONAL, RUN, "auto", SHARE_OR(0, 1e4, "auto"),                                               \
      "greatest value of one position over equity; not for sides")                                                     \
    X(risk, correlation, NUMBER, RUN, "0.1", SHARE_FROM(0, 1),                                                         \
      "assumed between a basket's positions when sharing out that volatility")

#define REWARD_SETTINGS(X)                                                                                             \
    X(reward, min_hold_bars, NUMBER, RUN, "5", FROM(0, 1e6), "a trade closed sooner is penalised")                     \
    X(reward, min_hold_weight, NUMBER, RUN, "0.05", FROM(0, 1e3), "weight of that penalty")                            \
    X(reward, hold_weight, NUMBER, RUN, "0", FROM(0, 1e3), "weight of the reward for the hold action")                 \
    X(reward, hold_rate_target, NUMBER, RUN, "0.2", SHARE_FROM(0, 1),                                                  \
      "share of holds above which the penalty softens")                                                                \
    X(reward, holding_charge, OPTIONAL, RUN, "auto", FROM_OR(0, 10, "auto"),                                           \
      "typical moves taken from each bar with a position")                                                             \
    X(reward, drift_t, NUMBER, RUN, "3", FROM(0, 1e3),                                                                 \
      "the training range's drift is rewarded as far as its t passes this")

#define NETWORK_SETTINGS(X)                                                                                            \
    X(network, width, INTEGER, ENGINE, "64", WIDTH, "width of the encoder and the GRN")                                \
    X(network, aux_h1, INTEGER, ENGINE, "auto", WIDTH_OR_AUTO, "first layer of the aux trunk; auto is the width")      \
    X(network, aux_h2, INTEGER, ENGINE, "auto", WIDTH_OR_AUTO,                                                         \
      "second layer of the aux trunk; auto is half the width, or 64")                                                  \
    X(network, aux_head, INTEGER, ENGINE, "auto", WIDTH_OR_AUTO, "hidden layer of the aux head; auto is as for aux_h2")

#define TRAIN_SETTINGS(X)                                                                                              \
    X(train, policy, CHOICE, MARKET, "auto", ONE_OF("auto, sides, sizes, linear, column, weights"),                    \
      "the DQN, the value of holding, a lasso, or data.signal; auto is column with that, and sizes on a basket")       \
    X(train, envs, INTEGER, ENGINE, "4096", FROM(1, 16777216), "accounts that trade side by side")                     \
    X(train, batch, INTEGER, ENGINE, "4096", FROM(1, 16777216), "replay rows that one step learns from")               \
    X(train, steps_per_epoch, INTEGER, ENGINE, "256", FROM(1, 1e9), "steps between two validations")                   \
    X(train, replay_steps, INTEGER, ENGINE, "256", FROM(2, 1e8), "steps of every env that the replay ring holds")      \
    X(train, episode_bars, INTEGER, RUN, "1024", FROM(1, 1e9), "bars after which an env starts afresh")                \
    X(train, gamma, NUMBER, RUN, "0.975", SHARE_UNDER(0, 1), "discount a bar; 0.9 for all but sides unless given")     \
    X(train, learning_rate, NUMBER, RUN, "0.0012", ABOVE(0, 1e30), "AdamW's step size, before it settles")             \
    X(train, settle_steps, INTEGER, RUN, "4608", FROM_OR(1, 9e15, "none"), "the step from which the rates fall")       \
    X(train, least_rate, NUMBER, RUN, "0.05", SHARE_FROM(0, 1), "share of the learning rate that remains")             \
    X(train, input_threshold, NUMBER, RUN, "2.6", FROM(0, 100), "the t that an input must reach to earn weights")      \
    X(train, weight_decay, NUMBER, RUN, "0.1", FROM(0, 1e6), "AdamW's decoupled decay")                                \
    X(train, grad_clip, NUMBER, RUN, "10", ABOVE(0, 1e30), "greatest norm of each network's gradient")                 \
    X(train, tau, NUMBER, RUN, "0.02", SHARE_ABOVE(0, 1), "share by which the target network follows each step")       \
    X(train, epsilon_end, NUMBER, RUN, "0.15", SHARE_FROM(0, 1), "the exploration rate that remains")                  \
    X(train, epsilon_steps, INTEGER, RUN, "1024", FROM(1, 9e15), "steps over which exploration falls from 1 to that")  \
    X(train, isv_warm_start, FLAG, RUN, "true", FORM(FLAG), "a slot's nth observation weighs at least 1/n")

#define SETTING_SECTIONS(X)                                                                                            \
    X(run, RUN_SETTINGS)                                                                                               \
    X(data, DATA_SETTINGS)                                                                                             \
    X(fold, FOLD_SETTINGS)                                                                                             \
    X(market, MARKET_SETTINGS)                                                                                         \
    X(risk, RISK_SETTINGS)                                                                                             \
    X(reward, REWARD_SETTINGS)                                                                                         \
    X(network, NETWORK_SETTINGS)                                                                                       \
    X(train, TRAIN_SETTINGS)

// A CHOICE is one of these, a Precision or one of ReadOptions' kinds. run.threads is 0 for all.
enum { SETTING_SYNTHETIC_NONE, SETTING_SYNTHETIC_TREND, SETTING_SYNTHETIC_NULL };
enum { EARLY_CLOSE_FLAT, EARLY_CLOSE_FILL };
enum { POLICY_AUTO, POLICY_SIDES, POLICY_SIZES, POLICY_LINEAR, POLICY_COLUMN, POLICY_WEIGHTS };
enum { FINANCING_CASH, FINANCING_NONE };
enum { WINDOW_EXPANDING, WINDOW_ROLLING };

// Keys by number: the table's rows, as KEY_run_seed, then the pins.
enum {
#define ROW(section, key, ...) KEY_##section##_##key,
#define SECTION(section, ROWS) ROWS(ROW)
    SETTING_SECTIONS(SECTION)
#undef SECTION
#undef ROW
        KEY_FIRST_PIN,
    KEY_COUNT = KEY_FIRST_PIN + ISV_COUNT
};

// A plain value: copy it freely.
typedef struct {
#define FIELD(section, key, kind, ...) Setting##kind key;
#define SECTION(section, ROWS)                                                                                         \
    struct {                                                                                                           \
        ROWS(FIELD)                                                                                                    \
    } section;
    SETTING_SECTIONS(SECTION)
#undef SECTION
#undef FIELD
    SettingOPTIONAL isv[ISV_COUNT]; // the pins, as isv.NAME
    bool named[KEY_COUNT];          // a file or an assignment gave the value
    bool signal_added;              // data.features ends with data.signal, which the user did not name there
    int format;                     // the version in the heading of the file that was read; 0 without one
} Settings;

// train.policy, and never POLICY_AUTO.
RULE int settings_policy(const Settings *settings) {
    if (settings->train.policy != POLICY_AUTO) return settings->train.policy;
    return *settings->data.signal ? POLICY_COLUMN : *settings->data.symbols ? POLICY_SIZES : POLICY_SIDES;
}
const char *settings_policy_name(const Settings *settings);
// Whether the policy gives each bar a value, from which portfolio_rebalance finds the sizes. All but the DQN do.
RULE bool settings_sizes(const Settings *settings) { return settings_policy(settings) != POLICY_SIDES; }
// Whether a ladder of networks learns that value.
RULE bool settings_have_ladder(const Settings *settings) { return settings_policy(settings) == POLICY_SIZES; }
// A policy without networks has no device, no epochs and no use for a seed.
RULE bool settings_have_networks(const Settings *settings) { return settings_policy(settings) <= POLICY_SIZES; }
RULE int64_t settings_epochs(const Settings *settings) {
    return settings_have_networks(settings) ? settings->run.epochs : 0;
}
RULE bool settings_take_signal(const Settings *settings) { return settings_policy(settings) >= POLICY_COLUMN; }
// The place of data.signal in data.features; -1 where the policy takes none.
int settings_signal(const Settings *settings);

typedef enum { BENCHMARK_AUTO, BENCHMARK_ALL, BENCHMARK_MIX, BENCHMARK_FILE } BenchmarkKind;
enum { MOST_BENCHMARK_PARTS = 32 };
// One symbol is a mix of one.
typedef struct {
    int count;
    char symbols[MOST_BENCHMARK_PARTS][SYMBOL_BYTES];
    double shares[MOST_BENCHMARK_PARTS];
} BenchmarkMix;
BenchmarkKind settings_benchmark(const Settings *settings, BenchmarkMix *mix);

// Defaults, then the file where `path` is not NULL, then each "section.key=value", then settings_check.
int settings_load(Settings *settings, const char *path, const char *const *assignments, int count, Error *error);

// The steps of that. Each leaves the keys that it does not meet as they are, but for a file in an older format: there
// newer keys take the values at which the file means what it meant.
void settings_default(Settings *settings);
int settings_read_file(Settings *settings, const char *path, Error *error);
// `name` stands for the file in messages, and relative paths start from the working directory.
int settings_read_text(Settings *settings, const char *text, size_t size, const char *name, Error *error);
// "section.key=value", as --set takes it. data.file and data.synthetic each take the other's place.
int settings_assign(Settings *settings, const char *assignment, Error *error);
// What no single key can tell, such as fold.index against fold.count. It asks for no source of bars.
int settings_check(const Settings *settings, Error *error);

// For a run that goes on, or joins a sweep: each key that `settings` does not name takes its value in `stored`.
// run.device and run.threads belong to the machine, and stay.
void settings_inherit(Settings *settings, const Settings *stored);

// The pins and the two settings that the ISV reads. It refuses nothing that settings_check has passed.
int settings_isv(const Settings *settings, IsvSettings *isv, Error *error);

// The text of config.ini, which reads back to the same settings. The caller frees it. NULL without memory.
char *settings_text(const Settings *settings);
// Every key with its default, its allowed values and its meaning.
void settings_describe(Text *text);

int settings_key_count(void);
// Takes any case. Refuses an unknown name with the nearest right one.
int settings_key_find(const char *name, int *key, Error *error);
// "section.key"
const char *settings_key_name(int key);
int settings_key_scope(int key);
// The value, spelt one way only, without quotes. It is cut short where it does not fit.
void settings_value(const Settings *settings, int key, char *text, size_t size);
// The first key from `from` on, of one of `scopes`, whose values differ; -1 where there is none.
int settings_difference(const Settings *a, const Settings *b, int scopes, int from);
// Whether the key has another value than it would have, among these settings, had nobody named it.
bool settings_key_is_changed(const Settings *settings, int key);
// Refuses by name every change but to run.epochs (upward), run.device, run.threads, run.checkpoint_seconds,
// the paths and the keys of SCOPE_NOTE. The caller compares the data's hashes.
int settings_check_resume(const Settings *saved, const Settings *now, Error *error);
// Whether a release stored them whose reader could give other bars for the same file.
static inline bool settings_are_older(const Settings *settings) {
    return settings->format == 1 || settings->format == 2;
}
// Whether `now` gives an older run one of the few later keys that it may take on resuming.
bool settings_gain_keys(const Settings *saved, const Settings *now);
