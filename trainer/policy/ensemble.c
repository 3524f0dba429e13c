#include "trainer/policy/ensemble.h"

#include <stdlib.h>

// What is kept of each seed while the next is read.
typedef struct {
    Policy first;
    int count;
    int64_t seeds[MOST_SEEDS];
    double epochs[MOST_SEEDS], validation_t[MOST_SEEDS];
    double slot_sums[ISV_COUNT];
    double weights[MOST_SEEDS * MOST_RUNGS], variance_sum;
} Gathering;

// Where a run was trained, and from which copy of the bars, is no part of what it is.
static bool may_differ(const char *key) {
    static const char *const KEYS[] = {"run.seed",    "run.device", "run.precision",     "run.checkpoint_seconds",
                                       "run.threads", "data.file",  "market.instruments"};
    for (int i = 0; i < COUNT_OF(KEYS); i++)
        if (!strcmp(key, KEYS[i])) return true;
    return false;
}

static int check_alike(const Policy *first, const Policy *other, Error *error) {
    if (other->seed_count > 1) return REFUSE(error, "this is an ensemble already");
    if (other->voter_count != first->voter_count)
        return REFUSE(error, "its ladder differs from that of the seeds before it");
    for (int key = 0; (key = settings_difference(&first->settings, &other->settings, SCOPE_ALL, key)) >= 0; key++)
        if (!may_differ(settings_key_name(key)))
            return REFUSE(error, "its %s differs from that of the seeds before it", settings_key_name(key));
    if (first->data_hash == other->data_hash) return STATUS_OK;
    return REFUSE(error, "it was trained on other bars than the seeds before it");
}

static bool in_group(const Array *array, const char *group) { return !strncmp(array->name, group, strlen(group)); }

// The first seed also gives all that the seeds share.
static int copy_arrays(const ArrayList *own, int seed, int each, ArrayList *arrays, Error *error) {
    for (const Array *array = own->items; array < own->items + own->count; array++) {
        char group[32];
        if (in_group(array, "weights/")) {
            int rung = (int)most(strtol(array->name + strlen("weights/"), NULL, 10) - 1, 0);
            TRY(arrays_add(arrays, policy_voter_group(seed * each + rung, group), strrchr(array->name, '/') + 1,
                           array->shape, array->data, error));
        } else if (!seed && !in_group(array, "isv/") && !in_group(array, "policy/voter_weights")) {
            TRY(arrays_add(arrays, NULL, array->name, array->shape, array->data, error));
        }
    }
    return STATUS_OK;
}

static int add_seed(Gathering *gathering, const ArrayList *own, ArrayList *arrays, Error *error) {
    Policy later, *policy = gathering->count ? &later : &gathering->first;
    TRY(policy_import(policy, own, error));
    int voter = gathering->count++, status = check_alike(&gathering->first, policy, error);
    gathering->seeds[voter] = policy->settings.run.seed;
    gathering->epochs[voter] = (double)policy->epoch;
    gathering->validation_t[voter] = policy->validation_t;
    for (int slot = 0; slot < ISV_COUNT; slot++) gathering->slot_sums[slot] += policy->isv.slot[slot].value;
    int each = gathering->first.voter_count;
    for (int rung = 0; !status && rung < each; rung++)
        gathering->weights[voter * each + rung] = policy->voters[rung].weight;
    gathering->variance_sum += policy->calibration.variance;
    if (voter) policy_free(policy);
    return status ? status : copy_arrays(own, voter, each, arrays, error);
}

// An undefined figure comes lowest.
static int compare_figures(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return isnan(x) || isnan(y) ? !isnan(x) - !isnan(y) : (x > y) - (x < y);
}

// Of an even number, the lower of the middle two.
static double median_of(double *figures, int count) {
    qsort(figures, (size_t)count, sizeof *figures, compare_figures);
    return figures[(count - 1) / 2];
}

static int describe(Gathering *gathering, ArrayList *arrays, Error *error) {
    Policy *policy = &gathering->first;
    for (int slot = 0; slot < ISV_COUNT; slot++)
        policy->isv.slot[slot].value = gathering->slot_sums[slot] / gathering->count;
    policy->epoch = (int64_t)median_of(gathering->epochs, gathering->count);
    policy->validation_t = median_of(gathering->validation_t, gathering->count);
    policy_follow_settings(policy);
    policy->calibration.variance = gathering->variance_sum / gathering->count;
    policy_restate(policy, arrays);
    int voters = gathering->count * policy->voter_count;
    for (int i = 0; i < voters; i++) gathering->weights[i] /= gathering->count;
    if (settings_sizes(&policy->settings))
        TRY(arrays_add(arrays, "policy", "voter_weights", vector_of(ARRAY_F64, voters), gathering->weights, error));
    TRY(isv_export(&policy->isv, "isv", arrays, error));
    return arrays_add(arrays, "policy", "seeds", vector_of(ARRAY_I64, gathering->count), gathering->seeds, error);
}

static int gather(Gathering *gathering, const char *const *runs, int count, ArrayList *arrays, Error *error) {
    for (int i = 0; i < count; i++) {
        ArrayList own = {0};
        TRY(policy_read_arrays(runs[i], &own, error));
        int status = add_seed(gathering, &own, arrays, error);
        arrays_free(&own);
        if (status) error_prefix(error, "%s", runs[i]);
        TRY(status);
    }
    return describe(gathering, arrays, error);
}

int ensemble_gather(const char *const *runs, int count, ArrayList *arrays, Error *error) {
    if (count < 1 || count > MOST_SEEDS)
        return REFUSE(error, "an ensemble takes 1 to %d seeds, not %d", MOST_SEEDS, count);
    Gathering *gathering = calloc(1, sizeof *gathering);
    if (!gathering) return FAIL(error, "out of memory for the ensemble");
    int status = gather(gathering, runs, count, arrays, error);
    policy_free(&gathering->first);
    free(gathering);
    if (status) arrays_free(arrays);
    return status;
}

int ensemble_load(Policy *policy, const char *const *runs, int count, Error *error) {
    ArrayList arrays = {0};
    TRY(ensemble_gather(runs, count, &arrays, error));
    int status = policy_import(policy, &arrays, error);
    arrays_free(&arrays);
    return status;
}
