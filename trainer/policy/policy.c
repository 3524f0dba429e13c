#include "trainer/policy/policy.h"

#include "base/system/system.h"
#include "base/text/text.h"
#include "checkpoints/checkpoint.h"

#include <stdlib.h>

static const char GROUP[] = "policy", BEST[] = "best/";

// X(array, type, elements or 0 for a scalar, member of Policy)
#define STORED_FIELDS(X)                                                                                               \
    X("epoch", ARRAY_I64, 0, epoch)                                                                                    \
    X("validation_t", ARRAY_F64, 0, validation_t)                                                                      \
    X("bar_seconds", ARRAY_I64, 0, interval)                                                                           \
    X("data_hash", ARRAY_I64, 0, data_hash)                                                                            \
    X("train_times", ARRAY_I64, 2, train)                                                                              \
    X("validation_times", ARRAY_I64, 2, validation)                                                                    \
    X("test_times", ARRAY_I64, 2, test)                                                                                \
    X("first_decision_time", ARRAY_I64, 0, first_decision)

static ArrayShape field_shape(ArrayType type, int count) { return count ? vector_of(type, count) : scalar_of(type); }

static bool starts_with(const char *name, const char *prefix) { return !strncmp(name, prefix, strlen(prefix)); }

// An undefined validation_t shows no edge, so it stays flat too.
static bool kept_flat(const Settings *settings, double validation_t) {
    return !isnan(settings->fold.min_t) && !(validation_t >= settings->fold.min_t);
}

Period period_of(const Market *market, Range range) {
    if (range.end <= range.begin) return (Period){0, -1};
    return (Period){market->quotes[range.begin].time, market->quotes[range.end - 1].time};
}

int policy_export_settings(const Settings *settings, ArrayList *arrays, Error *error) {
    char *text = settings_text(settings);
    if (!text) return FAIL(error, "out of memory for the settings' text");
    int status = arrays_add(arrays, GROUP, "settings", vector_of(ARRAY_TEXT, (int64_t)strlen(text)), text, error);
    free(text);
    return status;
}

int policy_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const EpochRecord *record,
                    ArrayList *state, Error *error) {
    const Market *market = &dataset->market;
    const Policy policy = {
        .interval = market_interval(market, fold->spec.train.end),
        .data_hash = dataset->hash,
        .train = period_of(market, fold->spec.train),
        .validation = period_of(market, fold->spec.validation),
        .test = period_of(market, fold->test),
        .first_decision = fold->test.end > fold->test.begin ? market->quotes[fold->test.begin - 1].time : 0,
        .epoch = record ? record->best_epoch : 0,
        // Processors differ in the sign of the NaNs that they make, and the file must not.
        .validation_t = record && !isnan(record->best_t) ? record->best_t : (double)NAN,
    };
#define X(name, type, count, member)                                                                                   \
    TRY(arrays_add(state, GROUP, name, field_shape(type, count), &policy.member, error));
    STORED_FIELDS(X)
#undef X
    int64_t flat = kept_flat(settings, policy.validation_t);
    TRY(arrays_add(state, GROUP, "flat", scalar_of(ARRAY_I64), &flat, error));
    if (market->user) {
        ArrayShape columns = vector_of(ARRAY_F64, market->user);
        TRY(arrays_add(state, GROUP, "feature_mean", columns, fold->spec.scaling.mean, error));
        TRY(arrays_add(state, GROUP, "feature_deviation", columns, fold->spec.scaling.deviation, error));
    }
    return policy_export_settings(settings, state, error);
}

int policy_export(const ArrayList *state, ArrayList *best, Error *error) {
    for (int i = 0; i < state->count; i++) {
        const Array *array = &state->items[i];
        const char *name = starts_with(array->name, BEST) ? array->name + strlen(BEST) : array->name;
        bool trained = name != array->name && (starts_with(name, "weights/") || starts_with(name, "isv/"));
        if (trained || starts_with(array->name, "policy/"))
            TRY(arrays_add(best, NULL, name, array->shape, array->data, error));
    }
    return STATUS_OK;
}

static void follow_settings(Policy *policy) {
    policy->rules = settings_rules(&policy->settings);
    policy->flat = kept_flat(&policy->settings, policy->validation_t);
}

int policy_import_settings(Settings *settings, const ArrayList *arrays, Error *error) {
    const Array *text = arrays_find(arrays, GROUP, "settings");
    if (!text || text->shape.type != ARRAY_TEXT) return REFUSE(error, "the text policy/settings is missing");
    settings_default(settings);
    TRY(settings_read_text(settings, text->data, array_bytes(text->shape), "policy/settings", error));
    return settings_check(settings, error);
}

static int import_scaling(Policy *policy, const ArrayList *arrays, Error *error) {
    int user = names_count(policy->settings.data.features);
    if (!user) return STATUS_OK;
    Scaling *scaling = &policy->scaling;
    TRY(arrays_read(arrays, GROUP, "feature_mean", vector_of(ARRAY_F64, user), scaling->mean, error));
    return arrays_read(arrays, GROUP, "feature_deviation", vector_of(ARRAY_F64, user), scaling->deviation, error);
}

static int import_best(Policy *policy, const ArrayList *arrays, Error *error) {
    memset(policy, 0, sizeof *policy);
    if (!arrays_find(arrays, GROUP, "epoch"))
        return REFUSE(error, "it holds no policy, as a run's best.h5 or last.h5 does");
    TRY(policy_import_settings(&policy->settings, arrays, error));
#define X(name, type, count, member)                                                                                   \
    TRY(arrays_read(arrays, GROUP, name, field_shape(type, count), &policy->member, error));
    STORED_FIELDS(X)
#undef X
    if (policy->epoch < 1) return REFUSE(error, "it holds no policy yet: the run stopped within its first epoch");
    follow_settings(policy);
    TRY(import_scaling(policy, arrays, error));
    TRY(isv_import(&policy->isv, "isv", arrays, error));
    policy->hash = checkpoint_hash(arrays, "weights/") ^ checkpoint_hash(arrays, "isv/");
    return actor_create(&policy->actor, settings_net(&policy->settings), arrays, "weights", error);
}

int policy_import(Policy *policy, const ArrayList *arrays, Error *error) {
    if (!arrays_find(arrays, "best/weights", "encoder.w")) return import_best(policy, arrays, error);
    ArrayList best = {0};
    int status = policy_export(arrays, &best, error);
    if (!status) status = import_best(policy, &best, error);
    arrays_free(&best);
    return status;
}

int policy_load(Policy *policy, const char *path, Error *error) {
    char inside[PATH_BYTES];
    if (system_path_kind(path) == PATH_FOLDER) {
        TRY(system_join(inside, path, "best.h5", error));
        if (system_path_kind(inside) == PATH_MISSING) TRY(system_join(inside, path, "last.h5", error));
        if (system_path_kind(inside) == PATH_MISSING) return REFUSE(error, "%s: holds no best.h5 or last.h5", path);
        path = inside;
    }
    ArrayList arrays = {0};
    TRY(checkpoint_read(path, NULL, &arrays, error));
    int status = policy_import(policy, &arrays, error);
    if (status) error_prefix(error, "%s", path);
    arrays_free(&arrays);
    return status;
}

void policy_free(Policy *policy) {
    if (policy->actor) actor_destroy(policy->actor);
    policy->actor = NULL;
}

static bool may_change(const char *key) {
    static const char *const OPEN[] = {"market.", "risk.", "data.", "fold.min_t", "run.device", "run.threads"};
    for (int i = 0; i < COUNT_OF(OPEN); i++)
        if (starts_with(key, OPEN[i])) return strcmp(key, "data.builtin_features") != 0;
    return false;
}

// In a settings file, either of the other two fees replaces the default cost_bps. A saved policy's is no default.
static void warn_of_added_fees(const Settings *before, const Settings *after) {
    bool had_none = before->market.commission == 0 && before->market.slippage == 0;
    bool has_some = after->market.commission > 0 || after->market.slippage > 0;
    if (had_none && has_some && after->market.cost_bps > 0 && after->market.cost_bps == before->market.cost_bps)
        fprintf(stderr, "note: the run's market.cost_bps of %s is charged too; --set market.cost_bps=0 drops it\n",
                number_text(after->market.cost_bps).text);
}

int policy_assign(Policy *policy, const char *const *assignments, int count, Error *error) {
    Settings changed = policy->settings;
    for (int i = 0; i < count; i++) TRY(settings_assign(&changed, assignments[i], error));
    for (int key = 0; (key = settings_difference(&policy->settings, &changed, SCOPE_ALL, key)) >= 0; key++)
        if (!may_change(settings_key_name(key)))
            return REFUSE(error,
                          "%s was settled by training; a saved policy takes [market], [risk], fold.min_t and how its "
                          "bars are read",
                          settings_key_name(key));
    int columns = names_count(policy->settings.data.features);
    if (names_count(changed.data.features) != columns)
        return REFUSE(error, "data.features must name as many columns as in training (%d), in the same order", columns);
    TRY(settings_check(&changed, error));
    warn_of_added_fees(&policy->settings, &changed);
    policy->settings = changed;
    follow_settings(policy);
    return STATUS_OK;
}

int policy_read_time(const Policy *policy, const char *flag, const char *text, int64_t *time, Error *error) {
    Zone zone;
    TRY(zone_load(policy->settings.data.timezone, &zone, error));
    int status = time_parse(text, &zone, time, error);
    if (status) error_prefix(error, "%s", flag);
    return status;
}

void policy_warn_of_interval(const Policy *policy, int64_t interval) {
    if (interval && interval != policy->interval)
        fprintf(stderr, "warning: these bars are %lld s apart, but the policy was trained on bars of %lld s\n",
                (long long)interval, (long long)policy->interval);
}

int policy_choose(const Policy *policy, const Market *market, int64_t bar, const Account *account) {
    float own[ACCOUNT_FEATURES], observation[MOST_INPUTS], values[ACTIONS];
    account_features(&policy->rules, &policy->isv, account, &market->quotes[bar], own);
    for (int column = 0; column < observation_columns(market); column++)
        observation[column] = observation_at(market, &policy->scaling, bar, own, column);
    actor_values(policy->actor, observation, values);
    return greedy_action(values, policy->rules.allow_short);
}

const char *action_name(int action) {
    static const char *const NAMES[ACTIONS] = {"short", "flat", "long", "hold"};
    return NAMES[action];
}
