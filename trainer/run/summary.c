// What a finished run has to say: summary.json, and the same in words.
#include "trainer/run/run.h"
#include "trainer/settings/keys.h"

static const char *precision_name(const Placement *placement) {
    return placement->precision == PRECISION_BF16 ? "bf16" : "fp32";
}

static void json_range(Json *json, const char *key, const Dataset *dataset, Range range) {
    if (range.end <= range.begin) {
        json_null(json, key);
        return;
    }
    char time[TIME_TEXT];
    json_begin_object(json, key);
    json_integer(json, "begin", range.begin);
    json_integer(json, "end", range.end);
    json_string(json, "from", time_format(dataset->times[range.begin], time));
    json_string(json, "to", time_format(dataset->times[range.end - 1], time));
    json_end(json);
}

static void json_ranges(Json *json, const Run *run) {
    json_begin_object(json, "ranges");
    json_range(json, "train", run->dataset, run->fold.train);
    json_range(json, "validation", run->dataset, run->fold.validation);
    json_range(json, "test", run->dataset, run->fold.test);
    json_end(json);
}

// The files without their folders, which say nothing of the bars and may say much of the user.
static void name_data(const Settings *settings, Text *name) {
    SettingPATHS part;
    if (!*settings->data.file) {
        settings_value(settings, KEY_data_synthetic, part, sizeof part);
        text_printf(name, "synthetic %s", part);
    }
    for (const char *path = settings->data.file; *path; path += strspn(path, "\n")) {
        snprintf(part, sizeof part, "%.*s", (int)strcspn(path, "\n"), path);
        text_printf(name, "%s%s", name->length ? ", " : "", system_file_name(part));
        path += strlen(part);
    }
}

static void remove_folders(const char *paths, char *text) {
    SettingPATHS folder;
    for (const char *path = paths; *path; path += strspn(path, "\n")) {
        snprintf(folder, sizeof folder, "%.*s", (int)strcspn(path, "\n*?["), path);
        size_t length = (size_t)(system_file_name(folder) - folder);
        folder[length] = 0;
        for (char *at = text; length > 1 && (at = strstr(at, folder));)
            memmove(at, at + length, strlen(at + length) + 1);
        path += strcspn(path, "\n");
    }
}

// Likewise for the places that a note names.
static void json_note(Json *json, const Settings *settings, const char *note) {
    char text[NOTE_BYTES];
    snprintf(text, sizeof text, "%s", note);
    if (system_is_absolute(settings->market.benchmark) && strstr(note, "market.benchmark") == note)
        remove_folders(settings->market.benchmark, text);
    else
        remove_folders(settings->data.file, text);
    json_string(json, NULL, text);
}

// The keys that only say which run of an experiment this is, or where it ran.
static bool is_circumstance(int key) {
    bool of_machine = !strcmp(SETTING_KEYS[key].section, "run") && key != KEY_run_epochs;
    return of_machine || key == KEY_fold_index || SETTING_KEYS[key].kind == KIND_PATHS;
}

static void json_changed_settings(Json *json, const Settings *settings) {
    SettingTEXT value;
    json_begin_object(json, "changed_settings");
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!(settings_key_scope(key) & SCOPE_ALL) || is_circumstance(key) || !settings_key_is_changed(settings, key))
            continue;
        settings_value(settings, key, value, sizeof value);
        json_string(json, settings_key_name(key), value);
    }
    json_end(json);
}

void summary_json_data(Json *json, const Settings *settings, const Dataset *dataset) {
    char time[TIME_TEXT];
    Text name = {0};
    name_data(settings, &name);
    json_begin_object(json, "data");
    json_string(json, "name", name.data);
    json_string(json, "from", time_format(dataset->times[0], time));
    json_string(json, "to", time_format(dataset->times[dataset->steps - 1], time));
    json_integer(json, "bars", dataset->market.bars);
    json_integer(json, "instruments", dataset->count);
    json_begin_array(json, "notes");
    for (int i = 0; i < dataset->notes.count; i++) json_note(json, settings, dataset->notes.text[i]);
    json_end(json);
    json_end(json);
    text_free(&name);
    json_hash(json, "terms_hash", dataset_hashes(dataset).terms);
    json_changed_settings(json, settings);
}

static void json_leak(Json *json, const Settings *settings, const Leak *leak) {
    char name[128];
    json_begin_object(json, NULL);
    json_string(json, "column", names_at(settings->data.features, leak->column, name, sizeof name));
    json_integer(json, "first_bar", leak->first_bar);
    json_integer(json, "last_bar", leak->last_bar);
    json_number(json, "hit_rate", leak->hit_rate);
    json_end(json);
}

void summary_json_leaks(Json *json, const Settings *settings, const Leak *leaks, int count, const Backtest *backtest) {
    json_begin_array(json, "leaks");
    if (backtest->signal.leak.hit_rate > 0) json_leak(json, settings, &backtest->signal.leak);
    for (int i = 0; i < count; i++) json_leak(json, settings, &leaks[i]);
    json_end(json);
}

static double to_millionths(double value) { return floor(value * 1e6 + 0.5) / 1e6; }

// A ladder is judged as one, once it is weighed.
static EpochRecord standing_of(const Run *run) {
    EpochRecord standing =
        run->history.epochs ? history_standing(&run->history, run->history.epochs) : (EpochRecord){0};
    const StoredProgress *stored = &run->stored;
    if (!run->history.epochs && settings_have_networks(&run->settings)) // it was only tested again
        standing = (EpochRecord){.epoch = stored->epochs,
                                 .best_epoch = stored->best_epoch,
                                 .best_return = stored->best_return,
                                 .best_t = stored->best_t};
    if (!settings_sizes(&run->settings)) return standing;
    standing.best_t = run->weighing.trial.t;
    standing.best_return =
        policy_stays_out(&run->settings, run->fold.sure, standing.best_t) ? 0 : run->weighing.trial.growth;
    return standing;
}

static void json_readings(Json *json, const Run *run) {
    static const char *const NAMES[READINGS] = {[READ_AS_RETURN] = "return", [READ_AS_SCORE] = "score"};
    json_begin_array(json, "readings");
    for (int i = 0; i < READINGS; i++) {
        json_begin_object(json, NULL);
        json_string(json, "as", NAMES[i]);
        json_number(json, "correlation", run->weighing.correlations[i]);
        json_number(json, "weight", run->weighing.weights[i]);
        json_end(json);
    }
    json_end(json);
}

static void json_ladder(Json *json, const Run *run) {
    json_begin_array(json, "ladder");
    for (int rung = 0; rung < ladder_rungs(&run->settings); rung++) {
        RunSpec spec = ladder_spec(&run->settings, &run->fold.spec, rung);
        json_begin_object(json, NULL);
        json_number(json, "input_threshold", spec.isv.learner.threshold);
        json_number(json, "weight_decay", to_millionths((double)spec.optimiser.weight_decay));
        json_integer(json, "moves_ahead", spec.ahead);
        json_number(json, "correlation", run->weighing.correlations[rung]);
        json_number(json, "weight", run->weighing.weights[rung]);
        json_end(json);
    }
    json_end(json);
}

void summary_json_policy(Json *json, const Settings *settings, bool hedged) {
    json_string(json, "policy", settings_policy_name(settings));
    if (settings_sizes(settings)) json_flag(json, "hedged", hedged && settings_policy(settings) != POLICY_WEIGHTS);
}

static void json_policy(Json *json, const Run *run) {
    int policy = settings_policy(&run->settings);
    summary_json_policy(json, &run->settings, run->fold.spec.hedged);
    if (policy == POLICY_SIZES) json_ladder(json, run);
    if (policy == POLICY_COLUMN) json_readings(json, run);
}

// All that depends on the machine, the clock or when the run was stopped.
static void json_timings(Json *json, const Run *run, const Placement *placement) {
    const Timings *timings = &run->timings;
    json_begin_object(json, "timings");
    json_string(json, "hardware", placement->name);
    json_integer(json, "batch_runs", timings->batch_runs);
    json_integer(json, "first_step", run->stored.step);
#define X(name) json_number(json, #name, to_millionths(timings->name));
    RUN_PHASES(X)
#undef X
    json_number(json, "total", to_millionths(system_seconds() - timings->started));
    json_number(json, "device_busy", to_millionths(timings->device_busy));
    json_end(json);
}

int run_write_summary(const Run *run, const Placement *placement, Error *error) {
    EpochRecord standing = standing_of(run);
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-summary");
    json_integer(&json, "format_version", SUMMARY_VERSION);
    json_string(&json, "version", TRAINER_VERSION);
    json_integer(&json, "seed", run->settings.run.seed);
    json_integer(&json, "fold", run->settings.fold.index);
    json_integer(&json, "epochs", standing.epoch);
    json_string(&json, "device", placement->device);
    json_string(&json, "precision", precision_name(placement));
    json_hash(&json, "data_hash", run->dataset->hash);
    summary_json_data(&json, &run->settings, run->dataset);
    summary_json_leaks(&json, &run->settings, run->fold.leaks, run->fold.leak_count, &run->backtest);
    json_ranges(&json, run);
    json_integer(&json, "best_epoch", standing.best_epoch);
    json_number(&json, "validation_return", standing.best_return);
    json_number(&json, "validation_t", standing.best_t);
    json_flag(&json, "validation_edge", standing.best_t >= EDGE_T);
    json_policy(&json, run);
    json_hash(&json, "weights_hash", run->weights_hash);
    backtest_json(&run->backtest, &run->settings, &json);
    owned_json(run->folder, &json);
    json_timings(&json, run, placement);
    json_end(&json);
    int status = folder_write_text(run->folder, SUMMARY_FILE, &text, error);
    text_free(&text);
    return status;
}

// By its own choice: on some bar at least, it was free to trade.
static bool stayed_out(const Backtest *backtest) {
    int64_t free_bars = backtest->bars;
    for (int reason = FORCED_NOT + 1; reason < FLAT_REASONS; reason++) free_bars -= backtest->test.forced[reason];
    return free_bars > 0 && !backtest->test.trades;
}

static void describe_validation(const Run *run, Text *text) {
    EpochRecord standing = standing_of(run);
    double t = standing.best_t, min_t = run->settings.fold.min_t;
    if (standing.best_epoch) text_printf(text, "Best epoch %lld: ", (long long)standing.best_epoch);
    text_printf(text, "%s return %+.4f, ", standing.best_epoch ? "validation" : "Validation", standing.best_return);
    if (isnan(t))
        text_printf(text, "validation_t undefined: no edge on validation\n");
    else if (t < EDGE_T)
        text_printf(text, "validation_t %.2f, under %d: no edge on validation\n", t, EDGE_T);
    else
        text_printf(text, "validation_t %.2f\n", t);
    if (is_finite(min_t) && !(t >= min_t))
        text_printf(text, "That falls short of fold.min_t, %g: the fold stays flat\n", min_t);
    else if (settings_policy(&run->settings) == POLICY_COLUMN && policy_stays_out(&run->settings, false, t))
        text_add(text, isnan(t) ? "The signal did not rise with the returns of the validation range, so it stayed out\n"
                                : "So the signal stayed out; fold.min_t = none trades it all the same\n");
    else if (policy_stays_out(&run->settings, run->fold.sure, t) || stayed_out(&run->backtest))
        text_add(text, "It found nothing worth its costs, and stayed out\n");
}

static void describe_doubts(const Run *run, Text *text) {
    for (int i = 0; i < run->dataset->notes.count; i++)
        text_printf(text, "Of the bars: %s\n", run->dataset->notes.text[i]);
    for (const Leak *leak = run->fold.leaks; leak < run->fold.leaks + run->fold.leak_count; leak++) {
        char name[128];
        text_printf(text, "The column '%s' looks like a leak (right %.0f%% of the time), %s\n",
                    names_at(run->settings.data.features, leak->column, name, sizeof name), 100 * leak->hit_rate,
                    leak_is_cleared(&run->settings, leak->column)
                        ? "and data.cleared_features clears it"
                        : "which bars an edge until data.cleared_features names it");
    }
}

void run_describe(const Run *run, const Placement *placement, Text *text) {
    double seconds = system_seconds() - run->timings.started;
    if (settings_have_networks(&run->settings))
        text_printf(text, "%s: %lld epochs on %s in %s, %.1f s\n", run->folder, (long long)run->history.epochs,
                    placement->device, precision_name(placement), seconds);
    else
        text_printf(text, "%s: the policy %s, with no network to train, %.1f s\n", run->folder,
                    settings_policy_name(&run->settings), seconds);
    describe_doubts(run, text);
    describe_validation(run, text);
}
