// Finds the controllers that are stuck or restless, and says why from their inputs. docs/isv.md gives the thresholds.
#include "trainer/inspect/flags.h"

#include "kernels/maths/maths.h"
#include "trainer/fold/convert.h"

#include <inttypes.h>
#include <stdarg.h>

enum { SWING_EPOCHS = 16, FEWEST_SWINGS = 4, STALE_EPOCHS = 8, LAG_EPOCHS = 4, TELLING_TRADES = 10 };
#define SWING_SHARE 0.5  // of a slot's scale
#define BOUND_SHARE 0.02 // of the bound
#define LAG_RATIO 2.0

const char *flag_name(FlagKind kind) {
    static const char *const NAMES[FLAG_KINDS] = {"never_observed", "oscillates", "pinned", "idle",
                                                  "stale",          "on_bound",   "lags"};
    return NAMES[kind];
}

static void say(SlotFlag *flag, const char *format, ...) PRINTF_LIKE(2, 3);
static void say(SlotFlag *flag, const char *format, ...) {
    size_t length = strlen(flag->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flag->text + length, sizeof flag->text - length, format, arguments);
    va_end(arguments);
}

// `back` is 0 for the latest epoch.
static SlotReading reading(const Trace *trace, int slot, int back) {
    return trace->epochs[trace->count - 1 - back].slot[slot];
}

static bool is_kelly(int slot) { return slot >= ISV_KELLY_WINS && slot <= ISV_KELLY_SUM_LOSSES; }

// Means over the latest epochs.
static Metrics recent_metrics(const Trace *trace, int epochs) {
    Metrics mean = {0};
    for (int epoch = trace->count - epochs; epoch < trace->count; epoch++) {
#define X(name, meaning) mean.name += trace->epochs[epoch].metrics.name / epochs;
        EPOCH_METRICS(X)
#undef X
    }
    return mean;
}

static bool stays_out(Metrics recent) { return recent.share_flat + recent.share_hold > 0.9; }
static const char STAYS_OUT[] =
    ", as the agent stays out of the market, which is right where nothing is worth its costs";

// It chose to trade nothing in the latest epoch, so whatever trades feed a slot are exploration's.
static bool is_resting(const Trace *trace) {
    Metrics latest = recent_metrics(trace, 1);
    return stays_out(latest) && latest.validation_trades == 0;
}

static void explain_no_wins(Metrics recent, int epochs, SlotFlag *flag) {
    double closed = recent.train_trades * epochs;
    say(flag, "no trade won in %d epoch%s, of %.0f closed", epochs, epochs == 1 ? "" : "s", closed);
    if (closed >= TELLING_TRADES)
        say(flag, ": the costs may exceed any move, so check market.cost_bps, market.commission and market.slippage "
                  "with --dry-run");
    else
        say(flag, "%s",
            stays_out(recent) ? STAYS_OUT : ", which is too few: raise train.envs or train.steps_per_epoch");
}

static void explain_no_trades(const Trace *trace, Metrics recent, SlotFlag *flag) {
    const Settings *settings = &trace->settings;
    if (settings->train.episode_bars < 2)
        say(flag, ", since an episode ends after one bar: raise train.episode_bars");
    else if (settings->train.steps_per_epoch * trace->count < 16)
        say(flag, ", in so few steps: raise train.steps_per_epoch");
    else if (stays_out(recent))
        say(flag, "%s", STAYS_OUT);
    else if (strcmp(settings->market.session, "none") != 0)
        say(flag, ": check with --dry-run that market.session leaves bars to trade");
    else
        say(flag, " with a profit or a loss: check that prices move, or raise train.epsilon_end or train.episode_bars");
}

// Why a slot had nothing to observe in the latest epochs.
static void explain_silence(const Trace *trace, int epochs, SlotFlag *flag) {
    Metrics recent = recent_metrics(trace, epochs);
    int slot = flag->slot;
    if (slot == ISV_AUX_ACCURACY) {
        say(flag,
            "no bar had a label, as the close %.0f bars on was the same or lay past the training range: check "
            "that prices move, raise fold.train_end, or pin a shorter isv.aux_horizon",
            reading(trace, ISV_AUX_HORIZON, 0).value);
    } else if (slot_info(slot).cadence == EACH_STEP || slot == ISV_HOLD_TEMPERATURE || isnan(recent.train_trades)) {
        say(flag, "the run's metrics.csv does not show why");
    } else if (recent.train_trades == 0) {
        say(flag, "no trade closed in %d epoch%s", epochs, epochs == 1 ? "" : "s");
        explain_no_trades(trace, recent, flag);
    } else if (is_kelly(slot) || slot == ISV_DD_FLOOR) {
        say(flag, "no episode that was running at an epoch's end had %s: raise train.episode_bars or train.envs",
            is_kelly(slot) ? "closed a trade" : "a drawdown");
    } else {
        explain_no_wins(recent, epochs, flag);
    }
}

static bool pinned(const Trace *trace, SlotFlag *flag) {
    if (!trace->isv.pinned[flag->slot]) return false;
    bool by_mirror = isnan(trace->settings.isv[flag->slot]);
    say(flag, "pinned at %g by isv.%s: remove that setting to let it adapt", trace->isv.pin[flag->slot],
        slot_info(flag->slot + by_mirror).name);
    return true;
}

static bool never_observed(const Trace *trace, SlotFlag *flag) {
    SlotReading last = reading(trace, flag->slot, 0);
    if (last.n > 0) return false;
    say(flag, "never observed, so still at its cold value of %g; ", last.value);
    explain_silence(trace, trace->count, flag);
    return true;
}

// Many trades without one win are a sign of wrong costs, even where staying out is the right answer to those.
static bool idle(const Trace *trace, SlotFlag *flag) {
    bool few_trades = recent_metrics(trace, trace->count).train_trades * trace->count < TELLING_TRADES;
    bool fed_by_trades = slot_info(flag->slot).cadence == EACH_EPOCH && flag->slot != ISV_HOLD_TEMPERATURE;
    if (reading(trace, flag->slot, 0).n > 0 || !fed_by_trades || !few_trades || !is_resting(trace)) return false;
    say(flag, "has had nothing to observe%s", STAYS_OUT);
    return true;
}

static bool stale(const Trace *trace, SlotFlag *flag) {
    int silent = 0;
    while (silent + 1 < trace->count && reading(trace, flag->slot, silent + 1).n == reading(trace, flag->slot, 0).n)
        silent++;
    if (silent < STALE_EPOCHS) return false;
    say(flag, "last observed in epoch %d; ", trace->count - silent);
    explain_silence(trace, silent, flag);
    return true;
}

// What a move is measured against: the range of a slot that has a narrow one, and otherwise its level.
static double scale_of(int slot, double level) {
    SlotInfo info = slot_info(slot);
    bool narrow = info.low > 0 ? info.high <= 10 * info.low : info.high <= 1;
    return narrow ? info.high - info.low : level;
}

static void explain_swings(const Trace *trace, SlotFlag *flag) {
    const Settings *settings = &trace->settings;
    if (flag->slot == ISV_HOLD_TEMPERATURE)
        say(flag,
            "hold_rate keeps crossing the band from reward.hold_rate_target (%g) to twice that: raise train.envs, "
            "move the target, or pin isv.hold_temperature",
            reading(trace, ISV_HOLD_RATE_TARGET, 0).value);
    else if (slot_info(flag->slot).cadence == EACH_STEP)
        say(flag, "the networks change too much within an epoch, or a step has too few samples: lower "
                  "train.learning_rate, or raise train.envs and train.batch");
    else
        say(flag,
            "each epoch's target rests on about %.0f trades in %" PRId64 " envs: raise train.envs or "
            "train.steps_per_epoch, or pin isv.%s",
            recent_metrics(trace, trace->count).train_trades, settings->train.envs, slot_info(flag->slot).name);
}

// Plain noise turns in two epochs of three, so only large moves count.
static bool oscillates(const Trace *trace, SlotFlag *flag) {
    int epochs = (int)least(trace->count, SWING_EPOCHS), swings = 0, direction = 0;
    double level = 0, lowest = INFINITY, highest = -INFINITY;
    for (int back = 0; back < epochs; back++) {
        double value = reading(trace, flag->slot, back).value;
        level += value / epochs;
        lowest = min_of(lowest, value);
        highest = max_of(highest, value);
    }
    for (int back = 0; back + 1 < epochs; back++) {
        double move = reading(trace, flag->slot, back).value - reading(trace, flag->slot, back + 1).value;
        if (!(fabs(move) > SWING_SHARE * scale_of(flag->slot, level))) continue;
        swings += direction == -sign_of(move);
        direction = sign_of(move);
    }
    if (swings < FEWEST_SWINGS) return false;
    say(flag, "oscillates between %.3g and %.3g, with %d sharp turns in %d epochs; ", lowest, highest, swings, epochs);
    explain_swings(trace, flag);
    return true;
}

static void explain_bound(const Trace *trace, bool low, SlotFlag *flag) {
    int slot = flag->slot;
    double target = reading(trace, slot, 0).target, bound = low ? slot_info(slot).low : slot_info(slot).high;
    const char *side = low ? "under" : "over", *more = low ? "raise" : "lower";
    Metrics latest = recent_metrics(trace, 1);
    if ((slot == ISV_KELLY_WINS || slot == ISV_KELLY_SUM_WINS) && low && latest.train_wins == 0)
        explain_no_wins(latest, 1, flag);
    else if (slot == ISV_DD_FLOOR)
        say(flag, "drawdowns of %.2g%% lie %s the %g%% bound: %s risk.leverage%s", 100 * target / 1.5, side,
            100 * bound, more, low ? " or ignore this slot" : "");
    else if (slot == ISV_HOLD_TEMPERATURE)
        say(flag,
            "hold_rate (%.2g) is %s reward.hold_rate_target (%g), so the min-hold penalty is at its %s: %s that "
            "target or ignore this slot",
            reading(trace, ISV_HOLD_RATE, 0).value, low ? "at or under" : "twice or more",
            reading(trace, ISV_HOLD_RATE_TARGET, 0).value, low ? "hardest" : "softest", low ? "lower" : "raise");
    else if (slot == ISV_AUX_HORIZON)
        say(flag, "winning trades last %.3g bars: %s reward.min_hold_bars, or pin isv.aux_horizon", target, more);
    else if (slot == ISV_KELLY_WINS || slot == ISV_KELLY_LOSSES)
        say(flag, "an episode so far holds %.3g %s trades: %s train.episode_bars or ignore this slot", target,
            slot == ISV_KELLY_WINS ? "winning" : "losing", more);
    else if (is_kelly(slot))
        say(flag, "an episode's %s so far come to %.2g%% of equity: %s risk.leverage or train.episode_bars",
            slot == ISV_KELLY_SUM_WINS ? "wins" : "losses", 100 * target, more);
    else
        say(flag, "the largest %s is %.3g times its risk: %s", slot == ISV_REWARD_POS_CAP ? "win" : "win or loss",
            target / 1.5,
            low ? "check with --dry-run that market.cost_bps and the other costs leave room to win"
                : "look for splits, unmarked rolls or bad prices (data.adjust, data.symbol), or for outsize costs");
}

static bool on_bound(const Trace *trace, SlotFlag *flag) {
    SlotInfo info = slot_info(flag->slot);
    if (info.low == 0) return false; // a share or a mean, whose bounds only say what it can be
    SlotReading last = reading(trace, flag->slot, 0);
    bool low = last.target <= info.low && last.value <= info.low * (1 + BOUND_SHARE);
    bool high = last.target >= info.high && last.value >= info.high * (1 - BOUND_SHARE);
    if (!low && !high) return false;
    say(flag, "sits on its %s bound of %g; ", low ? "lower" : "upper", low ? info.low : info.high);
    explain_bound(trace, low, flag);
    return true;
}

static bool lags(const Trace *trace, SlotFlag *flag) {
    SlotInfo info = slot_info(flag->slot);
    if (info.cadence != EACH_EPOCH || trace->count <= LAG_EPOCHS) return false;
    SlotReading last = reading(trace, flag->slot, 0);
    double target = 0;
    for (int back = 0; back < LAG_EPOCHS; back++) {
        SlotReading then = reading(trace, flag->slot, back);
        double wanted = clamp(then.target, info.low, info.high);
        bool far = last.target > last.value ? wanted > LAG_RATIO * then.value : then.value > LAG_RATIO * wanted;
        if (!far || !(then.n > 0)) return false;
        target += wanted / LAG_EPOCHS;
    }
    say(flag, "lags at %.3g behind a target near %.3g; ", last.value, target);
    if (!trace->isv.warm_start)
        say(flag,
            "at an alpha of %.2g it remembers the first epoch for about %.0f more: set train.isv_warm_start = true",
            last.alpha, 1 / last.alpha);
    else
        say(flag,
            "at an alpha of %.2g it still averages over early epochs, when the policy was another: raise "
            "run.epochs, or pin isv.%s = %.3g",
            last.alpha, info.name, target);
    return true;
}

bool slot_steers(const Settings *settings, int slot) {
    if (!settings_have_networks(settings)) return false;
    if (settings_sizes(settings))
        return slot == ISV_REWARD_POS_CAP || slot == ISV_REWARD_NEG_CAP ||
               (slot >= ISV_LEARNING_RATE && slot <= ISV_INPUTS_ALIVE);
    if (is_kelly(slot)) return !(settings_rules(settings).target_volatility > 0);
    return true;
}

static bool applies(const Trace *trace, int slot, FlagKind kind) {
    Cadence cadence = slot_info(slot).cadence;
    if (!trace->traced[slot] || cadence == MIRRORED) return false;
    if (!slot_steers(&trace->settings, slot) || cadence == FROM_SETTING || is_learners(slot))
        return kind == FLAG_PINNED;
    bool of_level = kind == FLAG_OSCILLATES || kind == FLAG_ON_BOUND || kind == FLAG_LAGS;
    bool of_trading = slot != ISV_AUX_ACCURACY && slot != ISV_AUX_RMS;
    return !(of_level && of_trading && is_resting(trace));
}

void trace_find_flags(Trace *trace) {
    // The first that holds explains the rest.
    static const struct {
        FlagKind kind;
        bool (*holds)(const Trace *, SlotFlag *);
    } TESTS[] = {{FLAG_PINNED, pinned},
                 {FLAG_IDLE, idle},
                 {FLAG_NEVER_OBSERVED, never_observed},
                 {FLAG_OSCILLATES, oscillates},
                 {FLAG_STALE, stale},
                 {FLAG_ON_BOUND, on_bound},
                 {FLAG_LAGS, lags}};
    trace->flag_count = 0;
    for (int slot = 0; trace->count && slot < ISV_COUNT; slot++)
        for (int test = 0; test < COUNT_OF(TESTS); test++) {
            SlotFlag flag = {.slot = slot, .kind = TESTS[test].kind};
            if (!applies(trace, slot, flag.kind) || !TESTS[test].holds(trace, &flag)) continue;
            trace->flags[trace->flag_count++] = flag;
            break;
        }
}
