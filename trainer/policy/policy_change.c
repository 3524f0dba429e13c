// What a user may change of a saved policy, and what to tell them of it.
#include "base/text/text.h"
#include "trainer/policy/policy.h"

enum { NAME_BYTES = 128 };

static bool may_change(const char *key) {
    static const char *const OPEN[] = {"market.", "risk.", "data.", "fold.min_t", "run.device", "run.threads"};
    for (int i = 0; i < COUNT_OF(OPEN); i++)
        if (!strncmp(key, OPEN[i], strlen(OPEN[i])))
            return names_find("data.builtin_features, data.memory, risk.hedge", key) < 0;
    return false;
}

// In a settings file, either of the other two fees replaces the default cost_bps. A saved policy's is no default.
static void note_added_fees(const Settings *before, const Settings *after, Notes *notes) {
    bool had_none = before->market.commission == 0 && before->market.slippage == 0;
    bool has_some = after->market.commission > 0 || after->market.slippage > 0;
    if (had_none && has_some && after->market.cost_bps > 0 && after->market.cost_bps == before->market.cost_bps)
        notes_add(notes, "the run's market.cost_bps of %s is charged too; --set market.cost_bps=0 drops it",
                  number_text(after->market.cost_bps).text);
}

// For each column of training, its place among the names now given. One name may be new, and stands for the one that
// is missing. With more, only their order could tell which is which.
static int match_features(const char *trained, const char *given, int *places, Notes *notes, Error *error) {
    int count = names_count(trained), missing = -1;
    bool used[MOST_USER_FEATURES] = {0};
    char name[NAME_BYTES], other[NAME_BYTES];
    if (names_count(given) != count)
        return REFUSE(error, "data.features must name the %d columns of training: %.1500s", count, trained);
    for (int column = 0; column < count; column++) {
        places[column] = names_find(given, names_at(trained, column, name, sizeof name));
        if (places[column] >= 0) {
            used[places[column]] = true;
            continue;
        }
        if (missing >= 0)
            return REFUSE(error,
                          "data.features lacks '%s' and '%s', which the policy was trained on. Columns are matched by "
                          "name: rename them in the file, or with data.columns",
                          names_at(trained, missing, other, sizeof other), name);
        missing = column;
    }
    if (missing < 0) return STATUS_OK;
    for (places[missing] = 0; used[places[missing]];) places[missing]++;
    notes_add(notes, "the column '%s' takes the place of '%s', which the policy was trained on",
              names_at(given, places[missing], other, sizeof other), names_at(trained, missing, name, sizeof name));
    return STATUS_OK;
}

static int assign_in_order(Settings *settings, const char *key, const char *list, const int *places, Error *error) {
    Text assignment = {0};
    text_printf(&assignment, "%s=", key);
    for (int column = 0, count = names_count(list); column < count; column++) {
        char item[NAME_BYTES];
        names_at(list, places[column], item, sizeof item);
        text_printf(&assignment, strchr(item, ',') ? "%s\"%s\"" : "%s%s", column ? "," : "", item);
    }
    int status = text_check(&assignment, error);
    if (!status) status = settings_assign(settings, assignment.data, error);
    text_free(&assignment);
    return status;
}

static int keep_trained_order(const Settings *trained, Settings *changed, Notes *notes, Error *error) {
    if (!strcmp(trained->data.features, changed->data.features)) return STATUS_OK;
    int places[MOST_USER_FEATURES] = {0};
    TRY(match_features(trained->data.features, changed->data.features, places, notes, error));
    bool lags_follow = names_count(changed->data.feature_lag) == names_count(changed->data.features) &&
                       strcmp(trained->data.feature_lag, changed->data.feature_lag) != 0;
    if (lags_follow) TRY(assign_in_order(changed, "data.feature_lag", changed->data.feature_lag, places, error));
    return assign_in_order(changed, "data.features", changed->data.features, places, error);
}

int policy_change(Policy *policy, const char *const *assignments, int count, Notes *notes, Error *error) {
    Settings changed = policy->settings;
    for (int i = 0; i < count; i++) TRY(settings_assign(&changed, assignments[i], error));
    if (!*changed.data.symbols != !*policy->settings.data.symbols)
        return REFUSE(error, "a policy trained on %s",
                      *changed.data.symbols ? "one instrument cannot trade a basket"
                                            : "a basket takes its instruments from data.symbols, even a single one");
    if (settings_policy(&changed) != settings_policy(&policy->settings))
        return REFUSE(error, "this policy's kind is %s, which was settled by training",
                      settings_policy_name(&policy->settings));
    for (int key = 0; (key = settings_difference(&policy->settings, &changed, SCOPE_ALL, key)) >= 0; key++)
        if (!may_change(settings_key_name(key)))
            return REFUSE(error,
                          "%s was settled by training; a saved policy takes [market], [risk] but for the hedge, "
                          "fold.min_t and how its bars are read",
                          settings_key_name(key));
    TRY(keep_trained_order(&policy->settings, &changed, notes, error));
    if (settings_signal(&changed) != policy->signal)
        return REFUSE(error, "data.signal may take another name, but the policy cannot trade another of its columns");
    TRY(settings_check(&changed, error));
    note_added_fees(&policy->settings, &changed, notes);
    if (strcmp(changed.market.instruments, policy->settings.market.instruments) != 0) {
        terms_free(&policy->terms);
        if (*changed.market.instruments) TRY(terms_read(&policy->terms, changed.market.instruments, error));
    }
    policy->settings = changed;
    policy_follow_settings(policy);
    return STATUS_OK;
}

int policy_read_time(const Policy *policy, const char *flag, const char *text, int64_t *time, Error *error) {
    Zone zone;
    TRY(zone_load(policy->settings.data.timezone, &zone, error));
    int status = time_parse(text, &zone, time, error);
    if (status) error_prefix(error, "%s", flag);
    return status;
}

void policy_check_interval(const Policy *policy, int64_t interval, Notes *notes) {
    if (interval && interval != policy->interval)
        notes_add(notes, "these bars are %lld s apart, but the policy was trained on bars of %lld s",
                  (long long)interval, (long long)policy->interval);
}
