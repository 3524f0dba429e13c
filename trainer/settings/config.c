// Settings as a whole: loading, the checks across keys, the text of config.ini, and comparison.
#include "env/bars/bars.h"
#include "trainer/settings/keys.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(DATE_ORDER_DMY == 1 && DATE_ORDER_MDY == 2, "in the order of data.date_order's words");
_Static_assert(DECIMAL_POINT == 1 && DECIMAL_COMMA == 2, "in the order of data.decimal's words");

void settings_default(Settings *settings) {
    Error unused;
    memset(settings, 0, sizeof *settings);
    for (int key = 0; key < KEY_COUNT; key++)
        (void)value_store(settings, &SETTING_KEYS[key], SETTING_KEYS[key].fallback, (ValueOrigin){0}, &unused);
}

int settings_assign(Settings *settings, const char *assignment, Error *error) {
    const char *equals = strchr(assignment, '=');
    if (!equals) return REFUSE(error, "'%.200s' is not of the form section.key=value", assignment);
    char name[128];
    int key = 0;
    snprintf(name, sizeof name, "%.*s", (int)(equals - assignment), assignment);
    TRY(settings_key_find(name, &key, error));
    TRY(value_set(settings, &SETTING_KEYS[key], equals + 1, (ValueOrigin){0}, error));
    if (key == KEY_data_file && *settings->data.file) settings->data.synthetic = SETTING_SYNTHETIC_NONE;
    if (key == KEY_data_synthetic && settings->data.synthetic) *settings->data.file = 0;
    return STATUS_OK;
}

int settings_load(Settings *settings, const char *path, const char *const *assignments, int count, Error *error) {
    settings_default(settings);
    if (path) TRY(settings_read_file(settings, path, error));
    for (int i = 0; i < count; i++) {
        int status = settings_assign(settings, assignments[i], error);
        if (!status) continue;
        error_prefix(error, "--set");
        return status;
    }
    int status = settings_check(settings, error);
    if (status && path) error_prefix(error, "%s%s", path, count ? " with --set" : "");
    return status;
}

int settings_isv(const Settings *settings, IsvSettings *isv, Error *error) {
    memset(isv, 0, sizeof *isv);
    isv->hold_rate_target = settings->reward.hold_rate_target;
    isv->warm_start = settings->train.isv_warm_start;
    for (int slot = 0; slot < ISV_COUNT; slot++)
        if (!isnan(settings->isv[slot])) TRY(isv_pin(isv, slot, settings->isv[slot], error));
    return STATUS_OK;
}

static int check_fold(const Settings *settings, Error *error) {
    const Boundary *train = &settings->fold.train_end, *validation = &settings->fold.validation_end;
    if (settings->fold.index > settings->fold.count)
        return REFUSE(error, "fold.index is %" PRId64 ", but fold.count is only %" PRId64, settings->fold.index,
                      settings->fold.count);
    if (validation->share >= 0 && train->share >= validation->share)
        return REFUSE(error, "fold.train_end (%s) must come before fold.validation_end (%s)", train->text,
                      validation->text);
    if (validation->share == WHOLE_SHARE && settings->fold.count > 1)
        return REFUSE(error, "fold.count cuts the test range, and fold.validation_end = 100%% leaves none");
    return STATUS_OK;
}

int settings_check(const Settings *settings, Error *error) {
    if (*settings->data.file && settings->data.synthetic)
        return REFUSE(error, "data.file and data.synthetic are both set; keep one");
    TRY(signal_check(settings, error));
    if (settings->data.synthetic && *settings->data.features)
        return REFUSE(error, "data.features names columns of a file, and data.synthetic has none");
    if (*settings->data.symbols && (*settings->data.symbol || settings->data.synthetic))
        return REFUSE(error, "data.symbols and %s are both set; keep one",
                      settings->data.synthetic ? "data.synthetic" : "data.symbol");
    if (!isnan(settings->market.cash_rate) && *settings->market.cash_rate_column)
        return REFUSE(error, "market.cash_rate and market.cash_rate_column are both set; keep one");
    if (names_find("auto, none", settings->risk.hedge) < 0 && !(settings_sizes(settings) && *settings->data.symbols))
        return REFUSE(error,
                      "risk.hedge = %s needs a basket in data.symbols, and a train.policy of sizes, linear or column",
                      settings->risk.hedge);
    if (settings_sizes(settings) && !settings->data.builtin_features && !*settings->data.features)
        return REFUSE(error, "the value of holding needs inputs: set data.features or data.builtin_features");
    if (strcmp(settings->risk.rebalance, "none") != 0 && !settings_sizes(settings) && !*settings->data.symbols)
        return REFUSE(error, "on one instrument the DQN times its own trades, so risk.rebalance needs another "
                             "train.policy, such as sizes or linear");
    int lags = names_count(settings->data.feature_lag), features = names_count(settings->data.features);
    if (lags > 1 && lags != features)
        return REFUSE(error,
                      "data.feature_lag gives %d lags, and data.features names %d column%s%s: give one lag for all, or "
                      "one for each",
                      lags, features, features == 1 ? "" : "s",
                      settings->signal_added ? ", with data.signal last" : "");
    TRY(check_fold(settings, error));
    double lot = settings->market.lot, lots = lot > 0 ? settings->risk.units / lot : NAN;
    if (fabs(lots - floor(lots + 0.5)) > 1e-12 * lots)
        return REFUSE(error, "risk.units (%s) must be a whole number of lots, and market.lot is %s",
                      number_text(settings->risk.units).text, number_text(lot).text);
    IsvSettings isv;
    return settings_isv(settings, &isv, error);
}

char *settings_text(const Settings *settings) {
    Text text = {0};
    text_printf(&text, SETTINGS_HEADING "%d\n", SETTINGS_VERSION);
    for (const Key *key = SETTING_KEYS; key < SETTING_KEYS + KEY_COUNT; key++) {
        if (key == SETTING_KEYS || strcmp(key->section, key[-1].section) != 0)
            text_printf(&text, "\n[%s]\n", key->section);
        int slot = (int)(key - SETTING_KEYS) - KEY_FIRST_PIN;
        if (slot >= 0 && isnan(settings->isv[slot])) continue;
        text_printf(&text, "%s = ", key->key);
        size_t start = text.length;
        value_print(settings, key, true, &text);
        if (!text.failed && text.length == start) text.length--;
        text_add(&text, "\n");
    }
    if (!text.failed) return text.data;
    text_free(&text);
    return NULL;
}

void settings_value(const Settings *settings, int key, char *text, size_t size) {
    Text value = {0};
    value_print(settings, &SETTING_KEYS[key], false, &value);
    snprintf(text, size, "%s", value.data ? value.data : "");
    text_free(&value);
}

static bool same_value(const Settings *a, const Settings *b, const Key *key) {
    const void *first = (const char *)a + key->offset, *second = (const char *)b + key->offset;
    switch (key->kind) {
    case KIND_WORD:
    case KIND_TEXT:
    case KIND_PATHS:
        return !strcmp(first, second);
    case KIND_BOUNDARY:
        return !strcmp(((const Boundary *)first)->text, ((const Boundary *)second)->text);
    default: // by bits, so that none equals none
        return !memcmp(first, second, key->size);
    }
}

int settings_difference(const Settings *a, const Settings *b, int scopes, int from) {
    for (int key = from; key < KEY_COUNT; key++)
        if (SETTING_KEYS[key].scope & scopes && !same_value(a, b, &SETTING_KEYS[key])) return key;
    return -1;
}

bool settings_key_is_changed(const Settings *settings, int key) {
    Settings unnamed = *settings;
    Error unused;
    (void)value_store(&unnamed, &SETTING_KEYS[key], SETTING_KEYS[key].fallback, (ValueOrigin){0}, &unused);
    unnamed.named[key] = false;
    values_follow(&unnamed);
    return !same_value(settings, &unnamed, &SETTING_KEYS[key]);
}

static bool inherits(const Settings *settings, int key) {
    if (key == KEY_data_file || key == KEY_data_synthetic)
        return !settings->named[KEY_data_file] && !settings->named[KEY_data_synthetic];
    return !settings->named[key] && key != KEY_run_device && key != KEY_run_threads && key != KEY_market_cost_stated;
}

void settings_inherit(Settings *settings, const Settings *stored) {
    const Settings own = *settings;
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!inherits(&own, key)) continue;
        size_t offset = SETTING_KEYS[key].offset;
        memcpy((char *)settings + offset, (const char *)stored + offset, SETTING_KEYS[key].size);
        settings->named[key] = true;
        if (key == KEY_data_features) settings->signal_added = stored->signal_added;
    }
    // A new point of a grid over the other fees gets the cost_bps that follows from its own.
    if (settings->market.commission == stored->market.commission &&
        settings->market.slippage == stored->market.slippage)
        settings->market.cost_stated |= stored->market.cost_stated;
    else
        settings->named[KEY_market_cost_bps] = own.named[KEY_market_cost_bps];
    values_follow(settings);
}

// Keys that older releases lacked, and that their files may need in order to be read or judged today.
static bool is_gained(const Settings *saved, int key) {
    return settings_are_older(saved) && (key == KEY_data_encoding || key == KEY_data_universe_column ||
                                         key == KEY_market_funding_interval || key == KEY_market_financing);
}

bool settings_gain_keys(const Settings *saved, const Settings *now) {
    for (int key = 0; (key = settings_difference(saved, now, SCOPE_ALL, key)) >= 0; key++)
        if (is_gained(saved, key)) return true;
    return false;
}

static bool may_change(const Settings *saved, const Settings *now, int key) {
    if (is_gained(saved, key)) return true;
    if (key == KEY_run_epochs) return now->run.epochs > saved->run.epochs;
    return key == KEY_run_device || key == KEY_run_threads || key == KEY_run_checkpoint_seconds ||
           key == KEY_data_file || key == KEY_market_instruments;
}

int settings_check_resume(const Settings *saved, const Settings *now, Error *error) {
    char changes[1536] = "";
    size_t length = 0;
    for (int key = 0; (key = settings_difference(saved, now, SCOPE_ALL, key)) >= 0 && length < sizeof changes; key++) {
        if (may_change(saved, now, key)) continue;
        char before[160], after[160];
        settings_value(saved, key, before, sizeof before);
        settings_value(now, key, after, sizeof after);
        length +=
            (size_t)snprintf(changes + length, sizeof changes - length, "%s%s was %s and is now %s", length ? "; " : "",
                             SETTING_KEYS[key].name, *before ? before : "empty", *after ? after : "empty");
    }
    if (!length) return STATUS_OK;
    return REFUSE(error,
                  "%s. A run resumes only with its own settings: just the epochs (upward), the device, the "
                  "threads, the time between checkpoints and the data's path may change",
                  changes);
}
