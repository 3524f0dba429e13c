// Settings that an older release stored. Such a file names every key that its format had, and stands for a run that was
// made, so a newer key takes the value at which it does what was done before it existed.
#include "env/bars/bars.h"
#include "trainer/settings/keys.h"

#include <stdlib.h>
#include <string.h>

// The keys whose default would change an older run. `since` is the first format that has the key.
static const struct {
    int since;
    const char *before;
} ADDED[KEY_COUNT] = {
    [KEY_market_cost_stated] = {2, "false"}, [KEY_market_early_close] = {2, "fill"},
    [KEY_data_stamp] = {2, "start"},         [KEY_data_dates] = {2, "calendar"},
    [KEY_reward_holding_charge] = {2, "0"},  [KEY_reward_drift_t] = {2, "0"},
    [KEY_train_settle_steps] = {2, "none"},  [KEY_train_least_rate] = {2, "1"},
    [KEY_train_input_threshold] = {2, "0"},  [KEY_train_policy] = {3, "sides"},
    [KEY_data_memory] = {3, "false"},
};

bool key_is_removed(const char *name) {
    return names_find("data.reader, data.feature_scaling, train.keep_epoch", name) >= 0;
}

long format_of(const char *text) {
    for (; *text; text += strspn(text, "\r\n")) {
        text = typed_skip(text);
        if (!strncmp(text, SETTINGS_HEADING, strlen(SETTINGS_HEADING)))
            return (long)most(strtol(text + strlen(SETTINGS_HEADING), NULL, 10), 0);
        text += strcspn(text, "\r\n");
    }
    return 0;
}

int format_complete(Settings *settings, int format, const int line[KEY_COUNT], Error *error) {
    for (int key = 0; format && key < KEY_COUNT; key++) {
        if (line[key] || format >= ADDED[key].since) continue;
        TRY(value_store(settings, &SETTING_KEYS[key], ADDED[key].before, (ValueOrigin){0}, error));
        settings->named[key] = true;
    }
    values_follow(settings);
    return STATUS_OK;
}
