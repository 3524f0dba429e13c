#include "trainer/sweep/experiment/experiment.h"

#include "checkpoints/checkpoint.h"
#include "trainer/settings/keys.h"

#include <stdlib.h>

// Takes out what differs between the runs of one point, or between machines.
static void generalise(Settings *settings) {
    settings->run.seed = settings->fold.index = 1;
    settings->run.threads = 0;
    snprintf(settings->run.device, sizeof settings->run.device, "auto");
}

// Both lists are in the order of their grids, which seldom changes, so the search starts after the last match.
static int find_run(const Sweep *sweep, const char *wanted, int *run, Error *error) {
    for (int tried = 0; tried < sweep->run_count; tried++) {
        char name[PATH_BYTES];
        *run = (*run + 1) % sweep->run_count;
        TRY(sweep_name(sweep, *run, name, error));
        if (!strcmp(name, wanted)) return STATUS_OK;
    }
    return REFUSE(error,
                  "%s holds a sweep with the run %s, which this command leaves out. A sweep may gain seeds and grid "
                  "values but not lose them: name them all (nothing is done twice), or use another --out, or --force",
                  sweep->folder, wanted);
}

static int compare_point(const Sweep *sweep, const Point *point, const StoredPoint *stored, Error *error) {
    Settings saved, now = point->settings;
    TRY(stored_point_settings(stored, &saved, error));
    generalise(&saved);
    generalise(&now);
    if (saved.run.precision == PRECISION_AUTO || now.run.precision == PRECISION_AUTO)
        saved.run.precision = now.run.precision;
    int status = settings_check_resume(&saved, &now, error);
    if (status)
        error_prefix(error, "%s holds a sweep with other settings (use another --out, or --force)", sweep->folder);
    TRY(status);
    // An older release may have read the same file differently, so there each run is checked by itself.
    return settings_are_older(&saved) ? STATUS_OK : run_check_data(sweep->folder, stored->hashes, point->hashes, error);
}

int sweep_compare(const Sweep *sweep, const Manifest *manifest, Error *error) {
    int run = -1;
    for (const StoredPoint *stored = manifest->points; stored < manifest->points + manifest->count; stored++) {
        for (int64_t entry = stored->first_run; entry < stored->first_run + stored->runs; entry++)
            TRY(find_run(sweep, manifest_run_folder(manifest, entry), &run, error));
        if (stored->settings) TRY(compare_point(sweep, sweep_point(sweep, run), stored, error));
    }
    return STATUS_OK;
}

int sweep_compare_stored(const Sweep *sweep, Error *error) {
    Manifest manifest;
    int status = manifest_read(&manifest, sweep->folder, error);
    if (!status) status = sweep_compare(sweep, &manifest, error);
    manifest_free(&manifest);
    return status;
}

// Stored hashes must keep their meaning as keys come and go. So a trial is always spelt as config.ini was in format 2,
// and this list never changes, but that a key which is removed gains the value that holds from then on.
static const char HASHED_KEYS[] =
    "[run] seed epochs device precision threads checkpoint_seconds [data] file synthetic bars symbol symbols columns "
    "date_order decimal timezone stamp dates interval price_scale adjust features carry_forward feature_lag "
    "feature_scaling=robust cleared_features builtin_features warmup_bars reader=2 [fold] train_end validation_end "
    "embargo_bars count index window min_t [market] capital multiplier lot cost_bps commission slippage spread_column "
    "spread_unit cost_scale cost_stated funding_long funding_short funding_column allow_short session session_zone "
    "early_close instruments [risk] leverage kelly_full kelly_floor dd_min_scale rebalance_band ruin units "
    "max_drawdown target_volatility correlation [reward] min_hold_bars min_hold_weight hold_weight hold_rate_target "
    "holding_charge drift_t [network] width aux_h1 aux_h2 aux_head [train] envs batch steps_per_epoch replay_steps "
    "episode_bars gamma learning_rate settle_steps least_rate input_threshold weight_decay grad_clip tau epsilon_end "
    "epsilon_steps keep_epoch=latest isv_warm_start [isv]";

static void spell_key(const Settings *settings, int key, const char *name, Text *text) {
    text_printf(text, "%s = ", name);
    size_t start = text->length;
    value_print(settings, &SETTING_KEYS[key], true, text);
    if (!text->failed && text->length == start) text->length--;
    text_add(text, "\n");
}

// A removed key has its value in `stored`, whose line then goes to `removed` too. Pins and later keys come last, and
// only where they do something that format 2 did not.
static int spell_trial(const Settings *settings, const char *stored, Text *text, Text *removed, Error *error) {
    char word[32], section[32] = "", name[72];
    Settings before;
    settings_default(&before);
    text_add(text, SETTINGS_HEADING "2\n");
    TRY(text_check(text, error));
    TRY(settings_read_text(&before, text->data, text->length, "format 2", error));
    bool hashed[KEY_COUNT] = {0};
    for (int at = 0, length = 0, key = 0; sscanf(HASHED_KEYS + at, "%31s%n", word, &length) == 1; at += length) {
        char *value = strchr(word, '=');
        if (sscanf(word, "[%31[a-z]", section) == 1) {
            text_printf(text, "\n%s\n", word);
        } else if (value) {
            snprintf(name, sizeof name, "\n%.*s = ", (int)(value - word), word);
            const char *line = strstr(stored, name), *kept = line ? line + strlen(name) : value + 1;
            text_printf(text, "%s%.*s\n", name + 1, (int)strcspn(kept, "\n"), kept);
            if (line && removed) text_printf(removed, "%s%.*s", name, (int)strcspn(kept, "\n"), kept);
        } else {
            snprintf(name, sizeof name, "%s.%s", section, word);
            TRY(settings_key_find(name, &key, error));
            hashed[key] = true;
            spell_key(settings, key, word, text);
        }
    }
    for (int key = 0; (key = settings_difference(settings, &before, SCOPE_ALL & ~SCOPE_NOTE, key)) >= 0; key++)
        if (!hashed[key])
            spell_key(settings, key, key < KEY_FIRST_PIN ? SETTING_KEYS[key].name : SETTING_KEYS[key].key, text);
    return text_check(text, error);
}

// Trials, each as a hash of all that could change its results.
typedef struct {
    uint64_t *hashes;
    int64_t count;
} Trials;

static int trial_hash(Settings settings, const StoredPoint *stored, Text *removed, uint64_t *hash, Error *error) {
    generalise(&settings);
    settings.run.precision = PRECISION_AUTO;
    settings.run.checkpoint_seconds = 0;
    settings.market.cost_stated = settings.data.survivorship_free = false;
    *settings.data.file = *settings.market.instruments = *settings.data.cleared_features = 0;
    Text text = {0};
    DataHashes hashes = stored->hashes;
    int status = spell_trial(&settings, stored->removed, &text, removed, error);
    Array parts[] = {{"settings", vector_of(ARRAY_TEXT, (int64_t)text.length), text.data},
                     {"data", vector_of(ARRAY_I64, 2), &hashes}};
    if (!status) *hash = checkpoint_hash(&(ArrayList){parts, COUNT_OF(parts), COUNT_OF(parts)}, "");
    text_free(&text);
    return status;
}

static void drop_trial(Trials *trials, uint64_t hash) {
    int64_t kept = 0;
    for (int64_t i = 0; i < trials->count; i++)
        if (trials->hashes[i] != hash) trials->hashes[kept++] = trials->hashes[i];
    trials->count = kept;
}

// A point counts as tried once a run of it has shown a figure.
static int add_if_tried(const Sweep *sweep, const Manifest *manifest, const StoredPoint *stored, Trials *trials,
                        Error *error) {
    bool tried = false;
    for (int64_t run = stored->first_run; run < stored->first_run + stored->runs && !tried; run++) {
        char path[PATH_BYTES];
        TRY(system_join(path, sweep->folder, manifest_run_folder(manifest, run), error));
        tried = folder_holds(path, SUMMARY_FILE) || folder_holds(path, BEST_FILE);
    }
    if (!tried || !stored->settings) return STATUS_OK;
    Settings settings;
    uint64_t hash = 0;
    TRY(stored_point_settings(stored, &settings, error));
    TRY(trial_hash(settings, stored, NULL, &hash, error));
    drop_trial(trials, hash);
    trials->hashes[trials->count++] = hash;
    return STATUS_OK;
}

// Adds the point to the open list, and takes it off the earlier trials.
static int json_point(const Sweep *sweep, const Manifest *previous, int point, Trials *earlier, Json *json,
                      Error *error) {
    char name[PATH_BYTES];
    TRY(sweep_point_name(sweep, point, name, error));
    const StoredPoint *stored = manifest_find(previous, name);
    StoredPoint now = {.hashes = sweep->points[point].hashes, .removed = stored ? stored->removed : ""};
    Settings settings;
    if (stored && stored->settings && !now.hashes.bars) { // another shard has read bars that this one has not
        TRY(stored_point_settings(stored, &settings, error));
        if (!settings_are_older(&settings)) now.hashes = stored->hashes;
    }
    settings = sweep->points[point].settings;
    generalise(&settings);
    char *text = settings_text(&settings);
    if (!text) return FAIL(error, "out of memory for the settings' text");
    Text removed = {0};
    uint64_t hash = 0;
    int status = trial_hash(settings, &now, &removed, &hash, error);
    drop_trial(earlier, hash);
    json_begin_object(json, NULL);
    json_string(json, "folder", name);
    json_hash(json, "data_hash", now.hashes.bars);
    json_hash(json, "terms_hash", now.hashes.terms);
    json_string(json, "settings", text);
    if (removed.length) json_string(json, "removed_settings", removed.data);
    json_end(json);
    text_free(&removed);
    free(text);
    return status;
}

int sweep_json_experiment(const Sweep *sweep, const Manifest *previous, bool replacing, Json *json, Error *error) {
    const JsonValue *listed = json_member(previous->json, "earlier_hashes");
    Trials earlier = {calloc((size_t)(json_count(listed) + previous->count + 1), sizeof(uint64_t)), json_count(listed)};
    if (!earlier.hashes) return FAIL(error, "out of memory for the sweep's trials");
    for (int64_t i = 0; i < earlier.count; i++)
        earlier.hashes[i] = strtoull(json_as_text(json_element(listed, i)), NULL, 16);
    int status = STATUS_OK;
    for (int i = 0; replacing && i < previous->count && !status; i++)
        status = add_if_tried(sweep, previous, &previous->points[i], &earlier, error);

    const Manifest none = {0};
    json_begin_array(json, "configurations");
    for (int point = 0; point < sweep->point_count && !status; point++)
        status = json_point(sweep, replacing ? &none : previous, point, &earlier, json, error);
    json_end(json);
    json_integer(json, "earlier_trials", earlier.count);
    json_begin_array(json, "earlier_hashes");
    for (int64_t i = 0; i < earlier.count; i++) json_hash(json, NULL, earlier.hashes[i]);
    json_end(json);
    free(earlier.hashes);
    return status;
}
