#include "trainer/policy/paper.h"

#include "checkpoints/checkpoint.h"
#include "trainer/backtest/backtest.h"

static const char KIND[] = "act-state";

#define QUOTE_FIELDS(X)                                                                                                \
    X(int64_t, ARRAY_I64, time)                                                                                        \
    X(double, ARRAY_F64, open)                                                                                         \
    X(double, ARRAY_F64, close)                                                                                        \
    X(double, ARRAY_F64, level)                                                                                        \
    X(double, ARRAY_F64, sigma)                                                                                        \
    X(int32_t, ARRAY_I32, roll)                                                                                        \
    X(int32_t, ARRAY_I32, shut)

int paper_open(Paper *paper, const Policy *policy, Error *error) {
    *paper =
        (Paper){.policy = policy, .account = account_open(&policy->rules), .from = INT64_MIN, .action = ACTION_FLAT};
    FeatureOptions options = settings_feature_options(&policy->settings);
    return features_open(&options, &paper->features, error);
}

void paper_close(Paper *paper) {
    features_close(paper->features);
    paper->features = NULL;
}

static int decide(const Paper *paper, FeatureRow *row) {
    const Settings *settings = &paper->policy->settings;
    const Market one_bar = {
        .bars = 1,
        .builtin = settings->data.builtin_features ? BUILTIN_FEATURES : 0,
        .user = names_count(settings->data.features),
        .quotes = &row->quote,
        .features = row->features,
        .raw = row->raw,
    };
    const Policy *policy = paper->policy;
    float values[MOST_VOTERS * ACTIONS];
    policy_values(policy, &policy->rules, &one_bar, 0, &paper->account, values);
    return policy->flat ? ACTION_FLAT : policy_action(policy, &policy->rules, values, sign_of(paper->account.units));
}

// The reader allows empty cells at the start of its input, which after a restart is not the start of the bars.
static int check_columns(Paper *paper, const Bar *bar, const double *columns, Error *error) {
    const char *names = paper->policy->settings.data.features;
    int count = names_count(names), column = 0;
    while (column < count && !isnan(columns[column])) column++;
    char name[128], time[TIME_TEXT];
    if (paper->filled && column < count)
        return REFUSE(error, "the bar at %s has no value for %s", time_format(bar->time, time),
                      names_at(names, column, name, sizeof name));
    paper->filled = column == count;
    return STATUS_OK;
}

int paper_take(Paper *paper, const Bar *bar, const double *columns, Error *error) {
    const Policy *policy = paper->policy;
    TRY(check_columns(paper, bar, columns, error));
    if (paper->bars) {
        int64_t gap = bar->time - paper->latest.time;
        paper->least_gap = paper->least_gap ? least(paper->least_gap, gap) : gap;
    }
    FeatureRow row;
    features_step(paper->features, bar, columns, &row);
    if (paper->trading)
        account_carry_on(&policy->rules, &policy->isv, &paper->account, &paper->latest, &row.quote, (int)paper->action);
    if (row.complete && paper->bars >= policy->settings.data.warmup_bars && bar->time >= paper->from)
        paper->trading = true;
    if (paper->trading) paper->action = decide(paper, &row);
    paper->latest = row.quote;
    paper->bars++;
    return STATUS_OK;
}

Answer paper_answer(const Paper *paper) {
    const Policy *policy = paper->policy;
    if (!paper->trading) return (Answer){ACTION_FLAT, 0, "warmup"};
    if (policy->flat) return (Answer){ACTION_FLAT, 0, flat_reason_name(FLAT_BY_MIN_T)};
    Order order = account_order(&policy->rules, &policy->isv, &paper->account, &paper->latest, (int)paper->action);
    return (Answer){order.action, order.units, order.forced ? flat_reason_name(order.forced) : ""};
}

// Saving and restoring walk the same list of scalars.
static int move_scalar(ArrayList *arrays, bool saving, const char *group, const char *name, ArrayType type, void *value,
                       Error *error) {
    return saving ? arrays_add(arrays, group, name, scalar_of(type), value, error)
                  : arrays_read(arrays, group, name, scalar_of(type), value, error);
}

static int move_scalars(Paper *paper, ArrayList *arrays, bool saving, Error *error) {
#define X(type, array_type, name) TRY(move_scalar(arrays, saving, "progress", #name, array_type, &paper->name, error));
    PROGRESS_FIELDS(X)
#undef X
#define X(type, array_type, name)                                                                                      \
    TRY(move_scalar(arrays, saving, "account", #name, array_type, &paper->account.name, error));
    ACCOUNT_FIELDS(X)
#undef X
#define X(type, array_type, name)                                                                                      \
    TRY(move_scalar(arrays, saving, "latest", #name, array_type, &paper->latest.name, error));
    QUOTE_FIELDS(X)
#undef X
    return STATUS_OK;
}

static int export_paper(Paper paper, ArrayList *arrays, Error *error) {
    TRY(move_scalars(&paper, arrays, true, error));
    TRY(features_export(paper.features, "features", arrays, error));
    TRY(arrays_add(arrays, "policy", "hash", scalar_of(ARRAY_I64), &paper.policy->hash, error));
    return policy_export_settings(&paper.policy->settings, arrays, error);
}

int paper_save(const Paper *paper, const char *path, Error *error) {
    ArrayList arrays = {0};
    int status = export_paper(*paper, &arrays, error);
    if (!status) status = checkpoint_write(path, KIND, &arrays, error);
    arrays_free(&arrays);
    return status;
}

// How the bars are spelt may change between two starts; what is made of them may not.
static bool moves_decisions(const char *key) {
    static const char *const KEYS[] = {"market.", "risk.", "fold.min_t", "data.feature_lag", "data.warmup_bars"};
    for (int i = 0; i < COUNT_OF(KEYS); i++)
        if (!strncmp(key, KEYS[i], strlen(KEYS[i]))) return true;
    return false;
}

static int check_same_policy(const Policy *policy, const ArrayList *arrays, Error *error) {
    uint64_t hash = 0;
    TRY(arrays_read(arrays, "policy", "hash", scalar_of(ARRAY_I64), &hash, error));
    if (hash != policy->hash) return REFUSE(error, "this is the state of another policy; name a new file with --state");
    Settings saved;
    TRY(policy_import_settings(&saved, arrays, error));
    for (int key = 0; (key = settings_difference(&saved, &policy->settings, SCOPE_ALL, key)) >= 0; key++) {
        if (!moves_decisions(settings_key_name(key))) continue;
        char was[128], now[128];
        settings_value(&saved, key, was, sizeof was);
        settings_value(&policy->settings, key, now, sizeof now);
        return REFUSE(error,
                      "this account was kept with %s = %s, not %s; set that again, or name a new file with --state",
                      settings_key_name(key), was, now);
    }
    return STATUS_OK;
}

static int import_paper(Paper *paper, ArrayList *arrays, Error *error) {
    TRY(check_same_policy(paper->policy, arrays, error));
    TRY(move_scalars(paper, arrays, false, error));
    if (paper->action < 0 || paper->action >= ACTIONS || paper->account.halted < 0 ||
        paper->account.halted >= FORCED_REASONS)
        return REFUSE(error, "progress/action or account/halted is out of range");
    return features_import(paper->features, "features", arrays, error);
}

int paper_restore(Paper *paper, const char *path, Error *error) {
    ArrayList arrays = {0};
    TRY(checkpoint_read(path, KIND, &arrays, error));
    int status = import_paper(paper, &arrays, error);
    if (status) error_prefix(error, "%s", path);
    arrays_free(&arrays);
    return status;
}
