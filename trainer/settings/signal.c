// The signal is one of the user's columns to the reader, the features and act. So while a policy trades it, it stands
// last in data.features unless the user has named it there, and is left out where that key is printed.
#include "env/bars/bars.h"
#include "trainer/settings/keys.h"

#include <string.h>

const char *settings_policy_name(const Settings *settings) {
    static const char *const NAMES[] = {"auto", "sides", "sizes", "linear", "column", "weights"};
    return NAMES[settings_policy(settings)];
}

int settings_signal(const Settings *settings) {
    return settings_take_signal(settings) ? names_find(settings->data.features, settings->data.signal) : -1;
}

size_t own_features_length(const Settings *settings) {
    const char *features = settings->data.features, *comma = strrchr(features, ',');
    return !settings->signal_added ? strlen(features) : comma ? (size_t)(comma - features) : 0;
}

void signal_follow(Settings *settings) {
    char *features = settings->data.features;
    size_t length = own_features_length(settings), room = sizeof settings->data.features - length;
    features[length] = 0;
    settings->signal_added = settings_take_signal(settings) && *settings->data.signal &&
                             !strchr(settings->data.signal, ',') && settings_signal(settings) < 0 &&
                             strlen(settings->data.signal) + 1 < room;
    if (settings->signal_added) snprintf(features + length, room, "%s%s", length ? "," : "", settings->data.signal);
}

int signal_check(const Settings *settings, Error *error) {
    if (!settings_take_signal(settings)) return STATUS_OK;
    const char *policy = settings_policy_name(settings);
    if (!*settings->data.signal)
        return REFUSE(error, "train.policy = %s trades a column of the bars: name it in data.signal", policy);
    if (settings->data.synthetic)
        return REFUSE(error, "data.signal names a column of a file, and data.synthetic has none");
    if (settings_signal(settings) < 0)
        return REFUSE(error, "data.signal must name one column; to compare several, sweep with --grid data.signal=%s",
                      settings->data.signal);
    if (settings_policy(settings) == POLICY_WEIGHTS && names_find("auto, none", settings->risk.hedge) < 0)
        return REFUSE(error, "train.policy = weights trades them as they stand, so risk.hedge = %s cannot hold",
                      settings->risk.hedge);
    return STATUS_OK;
}
