// The state's file, and whether a policy may go on from it.
#include "trainer/live/account/state.h"

#include "trainer/live/account/fields.h"
#include "trainer/stored/stored.h"

#include <time.h>

static const char KIND[] = "act-state", BEFORE[] = "leap/before";

int paper_copy(Paper *from, Paper *to, Error *error) {
    ArrayList arrays = {0};
    paper_open(to, from->policy);
    int status = paper_export(from, &arrays, error);
    if (!status) status = paper_import(to, &arrays, true, error);
    arrays_free(&arrays);
    return status;
}

void leap_forget(Leap *leap) {
    paper_close(&leap->before);
    *leap = (Leap){0};
}

static int export_leap(Leap *leap, ArrayList *arrays, Error *error) {
    const int64_t figures[] = {leap->bars, leap->to, leap->between, leap->followed, leap->in_replay};
    ArrayList own = {0};
    int status = paper_export(&leap->before, &own, error);
    for (const Array *array = own.items; !status && array < own.items + own.count; array++)
        status = arrays_add(arrays, BEFORE, array->name, array->shape, array->data, error);
    arrays_free(&own);
    TRY(status);
    return arrays_add(arrays, "leap", "figures", vector_of(ARRAY_I64, COUNT_OF(figures)), figures, error);
}

static int import_leap(Leap *leap, const Policy *policy, const ArrayList *arrays, Error *error) {
    int64_t figures[5];
    TRY(arrays_read(arrays, "leap", "figures", vector_of(ARRAY_I64, COUNT_OF(figures)), figures, error));
    *leap = (Leap){figures[0], figures[1], figures[2], figures[3], figures[4], {0}};
    ArrayList own = {0};
    int status = STATUS_OK;
    for (const Array *array = arrays->items; !status && array < arrays->items + arrays->count; array++)
        if (!strncmp(array->name, BEFORE, strlen(BEFORE)) && array->name[strlen(BEFORE)] == '/')
            status = arrays_add(&own, NULL, array->name + sizeof BEFORE, array->shape, array->data, error);
    paper_open(&leap->before, policy);
    if (!status) status = paper_import(&leap->before, &own, true, error);
    arrays_free(&own);
    return status;
}

static int export_state(LiveState *state, ArrayList *arrays, Error *error) {
    const Policy *policy = state->paper.policy;
    const uint64_t terms = terms_hash(&policy->terms);
    TRY(paper_export(&state->paper, arrays, error));
    if (state->leap.bars) TRY(export_leap(&state->leap, arrays, error));
    const Text *rows = &state->journal.rows;
    TRY(arrays_add(arrays, "journal", "at", scalar_of(ARRAY_I64), &state->journal.at, error));
    if (rows->length)
        TRY(arrays_add(arrays, "journal", "rows", vector_of(ARRAY_TEXT, (int64_t)rows->length), rows->data, error));
    TRY(arrays_add(arrays, "policy", "hash", scalar_of(ARRAY_I64), &policy->weights_hash, error));
    TRY(arrays_add(arrays, "policy", "terms_hash", scalar_of(ARRAY_I64), &terms, error));
    TRY(arrays_add(arrays, "policy", "bar_seconds", scalar_of(ARRAY_I64), &policy->interval, error));
    return policy_export_settings(&policy->settings, arrays, error);
}

int state_save(LiveState *state, const char *path, Error *error) {
    ArrayList arrays = {0};
    int status = export_state(state, &arrays, error);
    if (!status) status = stored_write(path, KIND, &arrays, error);
    arrays_free(&arrays);
    return status;
}

// The policy that a state was kept with.
typedef struct {
    Settings settings;
    uint64_t hash, terms_hash; // the first is of the weights, which no migration changes
    int64_t interval;
} Keeper;

static int read_keeper(Keeper *keeper, const Policy *policy, const ArrayList *arrays, Error *error) {
    TRY(policy_import_settings(&keeper->settings, arrays, error));
    TRY(arrays_read(arrays, "policy", "hash", scalar_of(ARRAY_I64), &keeper->hash, error));
    keeper->terms_hash = 0;
    if (is_first_state(arrays)) {
        TRY(arrays_read(arrays, "progress", "least_gap", scalar_of(ARRAY_I64), &keeper->interval, error));
        if (keeper->hash != policy->hash) return STATUS_OK;
        keeper->hash = policy->weights_hash;
        keeper->interval = policy->interval;
        return STATUS_OK;
    }
    TRY(arrays_read(arrays, "policy", "terms_hash", scalar_of(ARRAY_I64), &keeper->terms_hash, error));
    return arrays_read(arrays, "policy", "bar_seconds", scalar_of(ARRAY_I64), &keeper->interval, error);
}

// Lists of keys, or of their beginnings. How the bars are spelt may change between two starts, and is in none.
static const char *const DECIDING_KEYS[] = {"market.",          "risk.",         "fold.min_t", "data.feature_lag",
                                            "data.warmup_bars", "data.interval", NULL};
static const char *const FEATURE_KEYS[] = {"data.features",
                                           "data.feature_lag",
                                           "data.builtin_features",
                                           "data.interval",
                                           "data.price_scale",
                                           "data.memory",
                                           NULL};
static const char *const RISK_KEYS[] = {"risk.hedge", NULL};
// Under another value, the units and prices in the account would stand for something else.
static const char *const UNIT_KEYS[] = {"market.multiplier", "data.price_scale", NULL};

static int first_difference(const Settings *a, const Settings *b, const char *const *keys) {
    for (int key = 0; (key = settings_difference(a, b, SCOPE_ALL, key)) >= 0; key++)
        for (const char *const *start = keys; *start; start++)
            if (key != KEY_market_instruments && !strncmp(settings_key_name(key), *start, strlen(*start))) return key;
    return -1;
}

static int refuse_difference(const Settings *saved, const Settings *now, const char *const *keys, const char *way_out,
                             Error *error) {
    int key = first_difference(saved, now, keys);
    if (key < 0) return STATUS_OK;
    char was[128], is[128];
    settings_value(saved, key, was, sizeof was);
    settings_value(now, key, is, sizeof is);
    return REFUSE(error, "this account was kept with %s = %s, not %s; set that again, or %s", settings_key_name(key),
                  was, is, way_out);
}

#define WAY_OUT "give --take-over to carry its position and equity on, or name a new file with --state"

static int check_same_policy(const Keeper *keeper, const Policy *policy, Error *error) {
    if (keeper->hash != policy->weights_hash) return REFUSE(error, "this is the state of another policy; " WAY_OUT);
    if (keeper->terms_hash != terms_hash(&policy->terms))
        return REFUSE(error, "this account was kept with other terms in market.instruments; " WAY_OUT);
    return refuse_difference(&keeper->settings, &policy->settings, DECIDING_KEYS, WAY_OUT, error);
}

static int check_same_units(const Settings *saved, const Settings *now, Error *error) {
    if (!*saved->data.symbols != !*now->data.symbols)
        return REFUSE(error, "a basket and a single instrument cannot take over from each other; name a new file with "
                             "--state, and tell it the position");
    if (!*now->data.symbols && settings_sizes(saved) != settings_sizes(now))
        return REFUSE(error, "on one instrument, the policies sides and sizes cannot take over from each other; name a "
                             "new file with --state, and tell it the position");
    return refuse_difference(saved, now, UNIT_KEYS, "name a new file with --state and tell it the position", error);
}

// The first release took any date, and then passed over every bar before it.
static bool is_stranded(const Policy *policy, const ArrayList *arrays) {
    const Array *latest = arrays_find(arrays, "latest", "time");
    if (!is_first_state(arrays) || !latest || latest->shape.type != ARRAY_I64 || latest->shape.rank) return false;
    int64_t horizon = most(time(NULL), most(policy->validation.last, policy->test.last));
    return *(const int64_t *)latest->data > horizon + (int64_t)SECONDS_A_YEAR;
}

static int import_journal(Unwritten *journal, const ArrayList *arrays, Error *error) {
    const Array *rows = arrays_find(arrays, "journal", "rows");
    if (rows) text_append(&journal->rows, rows->data, array_bytes(rows->shape));
    return arrays_read(arrays, "journal", "at", scalar_of(ARRAY_I64), &journal->at, error);
}

// Whether the features and the risk model can go on.
static bool sees_the_same(const Keeper *keeper, const Policy *policy) {
    const Settings *saved = &keeper->settings, *now = &policy->settings;
    if (settings_sizes(now) && (!settings_sizes(saved) || first_difference(saved, now, RISK_KEYS) >= 0)) return false;
    return first_difference(saved, now, FEATURE_KEYS) < 0 && keeper->interval == policy->interval;
}

static int import_state(LiveState *state, ArrayList *arrays, bool take_over, Listener listener, Error *error) {
    const Policy *policy = state->paper.policy;
    Keeper keeper;
    TRY(read_keeper(&keeper, policy, arrays, error));
    if (is_stranded(policy, arrays))
        return REFUSE(error, "its last bar is dated more than a year ahead, so it would pass over every real one. Name "
                             "a new file with --state, and give --position and --equity");
    int other = check_same_policy(&keeper, policy, error);
    if (!take_over) TRY(other);
    if (other) TRY(check_same_units(&keeper.settings, &policy->settings, error));
    bool lacks_volatility = is_first_state(arrays) && policy->rules.target_volatility > 0;
    bool bars = !other || (sees_the_same(&keeper, policy) && !lacks_volatility);
    if (is_first_state(arrays)) state->paper.capital = keeper.settings.market.capital;
    TRY(paper_import(&state->paper, arrays, bars, error));
    TRY(import_journal(&state->journal, arrays, error));
    paper_set_capital(&state->paper, state->paper.capital);
    if (bars && arrays_find(arrays, "leap", "figures")) TRY(import_leap(&state->leap, policy, arrays, error));
    if (keeper.hash != policy->weights_hash || !bars) {
        paper_change_policy(&state->paper);
        if (state->leap.bars) paper_change_policy(&state->leap.before);
    }
    if (other)
        tell(listener, TOLD_NOTE, "this policy takes over the position and the equity%s",
             bars ? ", and the features go on"
                  : ". Its features are others, so feed it the history again: until they are warm it only holds");
    return STATUS_OK;
}

int state_restore(LiveState *state, const char *path, bool take_over, Listener listener, Error *error) {
    ArrayList arrays = {0};
    TRY(stored_read(path, KIND, &arrays, error));
    int status = import_state(state, &arrays, take_over, listener, error);
    if (status) error_prefix(error, "%s", path);
    arrays_free(&arrays);
    return status;
}
