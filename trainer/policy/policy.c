#include "trainer/policy/policy.h"

#include "base/system/system.h"
#include "base/text/text.h"
#include "checkpoints/checkpoint.h"
#include "trainer/stored/stored.h"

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
bool policy_stays_out(const Settings *settings, bool sure, double validation_t) {
    const double AUTO_MIN_T = 2;
    if (settings->fold.min_t == SECOND_WORD) return !sure && !(validation_t >= AUTO_MIN_T);
    return !isnan(settings->fold.min_t) && !(validation_t >= settings->fold.min_t);
}

int policy_export_settings(const Settings *settings, ArrayList *arrays, Error *error) {
    char *text = settings_text(settings);
    if (!text) return FAIL(error, "out of memory for the settings' text");
    int status = arrays_add(arrays, GROUP, "settings", vector_of(ARRAY_TEXT, (int64_t)strlen(text)), text, error);
    free(text);
    return status;
}

enum { LEAK_COLUMN, LEAK_FIRST_BAR, LEAK_LAST_BAR, LEAK_HIT_RATE, LEAK_PARTS };

static int export_findings(const Dataset *dataset, const Fold *fold, ArrayList *arrays, Error *error) {
    const Text *terms = &dataset->terms.text;
    int64_t date_order = dataset->date_order;
    TRY(arrays_add(arrays, GROUP, "date_order", scalar_of(ARRAY_I64), &date_order, error));
    if (terms->length)
        TRY(arrays_add(arrays, GROUP, "instruments", vector_of(ARRAY_TEXT, (int64_t)terms->length), terms->data,
                       error));
    double leaks[MOST_USER_FEATURES][LEAK_PARTS];
    for (int i = 0; i < fold->leak_count; i++) {
        leaks[i][LEAK_COLUMN] = fold->leaks[i].column;
        leaks[i][LEAK_FIRST_BAR] = fold->leaks[i].first_bar;
        leaks[i][LEAK_LAST_BAR] = fold->leaks[i].last_bar;
        leaks[i][LEAK_HIT_RATE] = fold->leaks[i].hit_rate;
    }
    return arrays_add(arrays, GROUP, "leaks", matrix_of(ARRAY_F64, fold->leak_count, LEAK_PARTS), leaks, error);
}

static int import_findings(Policy *policy, const ArrayList *arrays, Error *error) {
    const Array *terms = arrays_find(arrays, GROUP, "instruments"), *listed = arrays_find(arrays, GROUP, "leaks");
    int user = names_count(policy->settings.data.features);
    int64_t date_order = DATE_ORDER_AUTO;
    if (arrays_find(arrays, GROUP, "date_order"))
        TRY(arrays_read(arrays, GROUP, "date_order", scalar_of(ARRAY_I64), &date_order, error));
    policy->date_order = date_order > 0 && date_order <= DATE_ORDER_YMD ? (DateOrder)date_order : DATE_ORDER_AUTO;
    policy->leak_count = listed ? (int)least(listed->shape.extent[0], user) : -1;
    double leaks[MOST_USER_FEATURES][LEAK_PARTS] = {{0}};
    if (listed)
        TRY(arrays_read(arrays, GROUP, "leaks", matrix_of(ARRAY_F64, policy->leak_count, LEAK_PARTS), leaks, error));
    for (int i = 0; i < policy->leak_count; i++)
        policy->leaks[i] = (Leak){(int)leaks[i][LEAK_COLUMN], (int)leaks[i][LEAK_FIRST_BAR],
                                  (int)leaks[i][LEAK_LAST_BAR], leaks[i][LEAK_HIT_RATE]};
    return terms ? terms_parse(&policy->terms, terms->data, error) : STATUS_OK;
}

void policy_outline(Policy *policy, const Settings *settings, const Dataset *dataset, const Fold *fold) {
    *policy = (Policy){
        .settings = *settings,
        .scaling = fold->spec.scaling,
        .interval = dataset_interval(dataset, fold->train.end),
        .data_hash = dataset->hash,
        .sure = fold->sure,
        .signal = dataset->signal,
        .train = dataset_period(dataset, fold->train),
        .validation = dataset_period(dataset, fold->validation),
        .test = dataset_period(dataset, fold->test),
        .first_decision = fold->test.end > fold->test.begin ? dataset->times[fold->test.begin - 1] : 0,
    };
    policy->calibration = (Calibration){fold->spec.hedged, (double)policy->interval / (1 - settings->train.gamma), 0};
    isv_start(&policy->isv, &fold->spec.isv);
}

static ArrayShape baselines_shape(void) { return vector_of(ARRAY_F64, sizeof(Baselines) / sizeof(double)); }

static ArrayShape calibration_shape(void) { return vector_of(ARRAY_F64, sizeof(Calibration) / sizeof(double)); }

int policy_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const EpochRecord *record,
                    const Baselines *baselines, ArrayList *state, Error *error) {
    const Market *market = &dataset->market;
    Policy policy;
    policy_outline(&policy, settings, dataset, fold);
    policy.epoch = record ? record->best_epoch : 0;
    // Processors differ in the sign of the NaNs that they make, and the file must not.
    policy.validation_t = record && !isnan(record->best_t) ? record->best_t : (double)NAN;
    TRY(arrays_add(state, GROUP, "sure", scalar_of(ARRAY_I64), &policy.sure, error));
    TRY(arrays_add(state, GROUP, "baselines", baselines_shape(), baselines, error));
#define X(name, type, count, member)                                                                                   \
    TRY(arrays_add(state, GROUP, name, field_shape(type, count), &policy.member, error));
    STORED_FIELDS(X)
#undef X
    if (settings_sizes(settings)) {
        TRY(arrays_add(state, GROUP, "calibration", calibration_shape(), &policy.calibration, error));
        int voters = settings_policy(settings) == POLICY_COLUMN ? READINGS : ladder_rungs(settings);
        TRY(arrays_add(state, GROUP, "voter_weights", vector_of(ARRAY_F64, voters), NULL, error));
    }
    int64_t flat = policy_stays_out(settings, policy.sure, policy.validation_t);
    TRY(arrays_add(state, GROUP, "flat", scalar_of(ARRAY_I64), &flat, error));
    if (market->user) {
        ArrayShape columns = vector_of(ARRAY_F64, market->user);
        TRY(arrays_add(state, GROUP, "feature_mean", columns, fold->spec.scaling.mean, error));
        TRY(arrays_add(state, GROUP, "feature_deviation", columns, fold->spec.scaling.deviation, error));
    }
    TRY(export_findings(dataset, fold, state, error));
    return policy_export_settings(settings, state, error);
}

static void overwrite(ArrayList *arrays, const char *name, const void *value) {
    const Array *array = arrays_find(arrays, GROUP, name);
    if (array) memcpy(array->data, value, array_bytes(array->shape));
}

void policy_restate(const Policy *policy, ArrayList *arrays) {
    const int64_t flat = policy->flat;
    const Array *weights = arrays_find(arrays, GROUP, "voter_weights");
    for (int i = 0; weights && i < policy->voter_count; i++) ((double *)weights->data)[i] = policy->voters[i].weight;
    overwrite(arrays, "calibration", &policy->calibration);
    overwrite(arrays, "epoch", &policy->epoch);
    overwrite(arrays, "validation_t", &policy->validation_t);
    overwrite(arrays, "flat", &flat);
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

void policy_follow_settings(Policy *policy) {
    policy->rules = settings_rules(&policy->settings);
    policy->signal = settings_signal(&policy->settings);
    policy->flat = policy_stays_out(&policy->settings, policy->sure, policy->validation_t);
}

int policy_import_settings(Settings *settings, const ArrayList *arrays, Error *error) {
    const Array *text = arrays_find(arrays, GROUP, "settings");
    if (!text || text->shape.type != ARRAY_TEXT) return REFUSE(error, "the text policy/settings is missing");
    settings_default(settings);
    TRY(settings_read_text(settings, text->data, array_bytes(text->shape), "policy/settings", error));
    return settings_check(settings, error);
}

static int import_scaling(Policy *policy, const ArrayList *arrays, Error *error) {
    const FeatureOptions options = settings_feature_options(&policy->settings);
    int user = user_inputs(&options);
    if (!user) return STATUS_OK;
    Scaling *scaling = &policy->scaling;
    TRY(arrays_read(arrays, GROUP, "feature_mean", vector_of(ARRAY_F64, user), scaling->mean, error));
    return arrays_read(arrays, GROUP, "feature_deviation", vector_of(ARRAY_F64, user), scaling->deviation, error);
}

const char *policy_voter_group(int voter, char group[32]) {
    snprintf(group, 32, voter ? "weights/%d" : "weights", voter + 1);
    return group;
}

static int import_voters(Policy *policy, const ArrayList *arrays, Error *error) {
    int64_t seeds[MOST_SEEDS] = {policy->settings.run.seed};
    const Array *listed = arrays_find(arrays, GROUP, "seeds");
    int64_t count = listed ? listed->shape.extent[0] : 1;
    if (count < 1 || count > MOST_SEEDS) return REFUSE(error, "policy/seeds must list 1 to %d seeds", MOST_SEEDS);
    if (listed) TRY(arrays_read(arrays, GROUP, "seeds", vector_of(ARRAY_I64, count), seeds, error));
    int64_t each = 1;
    const void *weights = NULL;
    if (settings_sizes(&policy->settings)) {
        const Array *stored = arrays_find(arrays, GROUP, "voter_weights");
        each = stored ? most(least(stored->shape.extent[0] / count, MOST_RUNGS), 1) : 1;
        TRY(arrays_view(arrays, GROUP, "voter_weights", vector_of(ARRAY_F64, count * each), &weights, error));
        TRY(arrays_read(arrays, GROUP, "calibration", calibration_shape(), &policy->calibration, error));
    }
    policy->seed_count = (int)count;
    policy->voters = calloc((size_t)(count * each), sizeof *policy->voters);
    if (!policy->voters) return FAIL(error, "out of memory for the policy");
    for (int i = 0; i < count * each; i++) {
        char group[32];
        Voter *voter = &policy->voters[i];
        *voter = (Voter){NULL, seeds[i / each], weights ? ((const double *)weights)[i] : 1.0 / (double)count};
        if (settings_have_networks(&policy->settings))
            TRY(actor_create(&voter->actor, settings_net(&policy->settings), arrays, policy_voter_group(i, group),
                             error));
        policy->voter_count++;
    }
    return STATUS_OK;
}

// Version 1 of act's state names its policy by a hash of the slots up to hold_neg_cap, so later ones must stay out of
// it.
static uint64_t hash_first_slots(const ArrayList *arrays) {
    uint64_t sum = 0;
    for (int i = 0; i < arrays->count; i++) {
        const ArrayList alone = {&arrays->items[i], 1, 1};
        if (!starts_with(alone.items->name, "isv/")) continue;
        const char *column = alone.items->name + strlen("isv/");
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(column, "."), column);
        if (isv_find(name) <= ISV_HOLD_NEG_CAP) sum += checkpoint_hash(&alone, "");
    }
    return sum;
}

static uint64_t hash_weights(const Settings *settings, const ArrayList *arrays) {
    if (settings_have_networks(settings)) return checkpoint_hash(arrays, "weights/");
    return checkpoint_hash(arrays, "policy/baselines") + checkpoint_hash(arrays, "policy/voter_weights") +
           checkpoint_hash(arrays, "policy/feature_") + (uint64_t)settings_policy(settings);
}

static int import_best(Policy *policy, const ArrayList *arrays, Error *error) {
    if (!arrays_find(arrays, GROUP, "epoch"))
        return REFUSE(error, "it holds no policy, as a run's best.h5 or last.h5 does");
    TRY(policy_import_settings(&policy->settings, arrays, error));
#define X(name, type, count, member)                                                                                   \
    TRY(arrays_read(arrays, GROUP, name, field_shape(type, count), &policy->member, error));
    STORED_FIELDS(X)
#undef X
    if (policy->epoch < 1 && settings_have_networks(&policy->settings))
        return REFUSE(error, "it holds no policy yet: the run stopped within its first epoch");
    if (arrays_find(arrays, GROUP, "sure"))
        TRY(arrays_read(arrays, GROUP, "sure", scalar_of(ARRAY_I64), &policy->sure, error));
    policy_follow_settings(policy);
    TRY(import_scaling(policy, arrays, error));
    TRY(import_findings(policy, arrays, error));
    if (arrays_find(arrays, GROUP, "baselines"))
        TRY(arrays_read(arrays, GROUP, "baselines", baselines_shape(), &policy->baselines, error));
    TRY(isv_import(&policy->isv, "isv", arrays, error));
    policy->weights_hash = hash_weights(&policy->settings, arrays);
    policy->hash = policy->weights_hash ^ hash_first_slots(arrays);
    return import_voters(policy, arrays, error);
}

static bool is_last(const ArrayList *arrays) { return arrays_find(arrays, "best/weights", "encoder.w") != NULL; }

int policy_import(Policy *policy, const ArrayList *arrays, Error *error) {
    memset(policy, 0, sizeof *policy);
    ArrayList best = {0};
    int status = is_last(arrays) ? policy_export(arrays, &best, error) : STATUS_OK;
    if (!status) status = import_best(policy, is_last(arrays) ? &best : arrays, error);
    if (status) policy_free(policy);
    arrays_free(&best);
    return status;
}

static int find_file(const char *path, char file[PATH_BYTES], Error *error) {
    if (system_path_kind(path) != PATH_FOLDER) return system_join(file, "", path, error);
    TRY(system_join(file, path, "best.h5", error));
    if (system_path_kind(file) == PATH_MISSING) TRY(system_join(file, path, "last.h5", error));
    return system_path_kind(file) == PATH_MISSING ? REFUSE(error, "%s: holds no best.h5 or last.h5", path) : STATUS_OK;
}

int policy_read_arrays(const char *path, ArrayList *best, Error *error) {
    char file[PATH_BYTES];
    TRY(find_file(path, file, error));
    TRY(stored_read(file, NULL, best, error));
    if (!is_last(best)) return STATUS_OK;
    ArrayList last = *best;
    *best = (ArrayList){0};
    int status = policy_export(&last, best, error);
    if (status) arrays_free(best);
    arrays_free(&last);
    return status;
}

int policy_load(Policy *policy, const char *path, Error *error) {
    char file[PATH_BYTES];
    ArrayList arrays = {0};
    TRY(find_file(path, file, error));
    TRY(policy_read_arrays(file, &arrays, error));
    int status = policy_import(policy, &arrays, error);
    if (status) error_prefix(error, "%s", file);
    arrays_free(&arrays);
    return status;
}

void policy_free(Policy *policy) {
    for (int i = 0; i < policy->voter_count; i++)
        if (policy->voters[i].actor) actor_destroy(policy->voters[i].actor);
    free(policy->voters);
    terms_free(&policy->terms);
    policy->voters = NULL;
    policy->voter_count = 0;
}
