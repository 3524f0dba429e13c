// What an earlier process left in a run's folder, and whether this one may go on from it.
#include "checkpoints/checkpoint.h"
#include "env/bars/csv/cells.h"
#include "trainer/run/run.h"

#include <stdlib.h>

RunStatus run_status(const char *folder) {
    return folder_holds(folder, SUMMARY_FILE) ? RUN_DONE : folder_holds(folder, FAULT_FILE) ? RUN_FAILED : RUN_MISSING;
}

const char *run_status_name(RunStatus status) {
    return status == RUN_DONE ? "done" : status == RUN_FAILED ? "failed" : "missing";
}

int run_read_fault(const char *folder, Error *fault, Error *error) {
    char path[PATH_BYTES], *text = NULL;
    size_t size = 0;
    TRY(system_join(path, folder, FAULT_FILE, error));
    TRY(system_read_file(path, 2 * sizeof fault->text, &text, &size, error));
    error_set(fault, "%.*s", (int)strcspn(text, "\r\n"), text);
    free(text);
    return STATUS_OK;
}

DataHashes dataset_hashes(const Dataset *dataset) {
    DataHashes hashes = {dataset->hash, terms_hash(&dataset->terms)};
    for (int i = 0; dataset->groups && i < dataset->count; i++)
        hashes.terms += (uint64_t)dataset->groups[i] * span_hash(span_of(dataset->instruments[i].symbol));
    return hashes;
}

DataHashes hashes_from_json(const JsonValue *object) {
    return (DataHashes){strtoull(json_as_text(json_member(object, "data_hash")), NULL, 16),
                        strtoull(json_as_text(json_member(object, "terms_hash")), NULL, 16)};
}

static int read_saved(const ArrayList *arrays, Settings *saved, StoredProgress *stored, Error *error) {
    TRY(arrays_read(arrays, "state", "step", scalar_of(ARRAY_I64), &stored->step, error));
    TRY(arrays_read(arrays, "policy", "data_hash", scalar_of(ARRAY_I64), &stored->hashes.bars, error));
    if (arrays_find(arrays, "state", "terms_hash"))
        TRY(arrays_read(arrays, "state", "terms_hash", scalar_of(ARRAY_I64), &stored->hashes.terms, error));
    FoldTimes *times = &stored->times;
    TRY(arrays_read(arrays, "policy", "train_times", vector_of(ARRAY_I64, 2), &times->train, error));
    TRY(arrays_read(arrays, "policy", "validation_times", vector_of(ARRAY_I64, 2), &times->validation, error));
    TRY(arrays_read(arrays, "policy", "test_times", vector_of(ARRAY_I64, 2), &times->test, error));
    TRY(arrays_read(arrays, "policy", "bar_seconds", scalar_of(ARRAY_I64), &times->interval, error));
    times->known = true;
    TRY(policy_import_settings(saved, arrays, error));
    stored->older = settings_are_older(saved);
    if (stored->step < 1 || stored->step > saved->run.epochs * saved->train.steps_per_epoch)
        return REFUSE(error, "state/step is %lld, which lies outside the run", (long long)stored->step);
    return STATUS_OK;
}

static int survey_checkpoint(const char *folder, Settings *saved, StoredProgress *stored, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, LAST_FILE, error));
    ArrayList arrays = {0};
    TRY(checkpoint_peek(path, "last", "policy/", &arrays, NULL, error));
    TRY(checkpoint_peek(path, "last", "state/", &arrays, NULL, error));
    stored->written = system_file_time(path);
    int status = read_saved(&arrays, saved, stored, error);
    if (status) error_prefix(error, "%s", path);
    arrays_free(&arrays);
    return status;
}

static bool period_from_json(const JsonValue *ranges, const char *name, Period *period) {
    const JsonValue *range = json_member(ranges, name);
    Error unused;
    *period = (Period){0, -1};
    return !time_parse(json_as_text(json_member(range, "from")), NULL, &period->first, &unused) &&
           !time_parse(json_as_text(json_member(range, "to")), NULL, &period->last, &unused);
}

// The summary tells the data's hashes too, for a finished run whose last.h5 was deleted to save space.
static void survey_summary(const char *folder, StoredProgress *stored) {
    JsonValue *summary = NULL;
    Error unused; // an unreadable summary counts for nothing, and is written again
    if (json_load(folder, SUMMARY_FILE, &summary, &unused)) return;
    stored->epochs = json_as_integer(json_member(summary, "epochs"));
    stored->hashes = hashes_from_json(summary);
    const JsonValue *ranges = json_member(summary, "ranges");
    stored->times.known = period_from_json(ranges, "train", &stored->times.train) &&
                          period_from_json(ranges, "validation", &stored->times.validation);
    period_from_json(ranges, "test", &stored->times.test);
    stored->best_epoch = json_as_integer(json_member(summary, "best_epoch"));
    stored->best_return = json_as_number(json_member(summary, "validation_return"));
    stored->best_t = json_as_number(json_member(summary, "validation_t"));
    stored->weights_hash = strtoull(json_as_text(json_member(summary, "weights_hash")), NULL, 16);
    stored->older = names_find("0.1.0, 0.2.0", json_as_text(json_member(summary, "version"))) >= 0;
    char path[PATH_BYTES];
    if (!system_join(path, folder, SUMMARY_FILE, &unused)) stored->written = system_file_time(path);
    json_release(summary);
}

// `saved->format` stays 0 where no run has left its settings.
static int read_stored(const char *folder, Settings *saved, StoredProgress *stored, Error *error) {
    char path[PATH_BYTES];
    settings_default(saved);
    *stored = (StoredProgress){0};
    TRY(folder_check_version(folder, error));
    survey_summary(folder, stored);
    if (folder_holds(folder, LAST_FILE)) return survey_checkpoint(folder, saved, stored, error);
    TRY(system_join(path, folder, CONFIG_FILE, error));
    return system_path_kind(path) == PATH_MISSING ? STATUS_OK : settings_read_file(saved, path, error);
}

int run_inherit(const char *folder, Settings *settings, Error *error) {
    Settings saved;
    StoredProgress stored;
    TRY(read_stored(folder, &saved, &stored, error));
    if (!saved.format) return STATUS_OK;
    if (!stored.step) saved.run.precision = settings->run.precision;
    settings_inherit(settings, &saved);
    return settings_check(settings, error);
}

int run_survey(const char *folder, Settings *settings, StoredProgress *stored, Error *error) {
    Settings saved;
    TRY(read_stored(folder, &saved, stored, error));
    if (!saved.format) return STATUS_OK;
    stored->gains_keys = settings_gain_keys(&saved, settings);
    stored->same_path = !strcmp(saved.data.file, settings->data.file);
    stored->had_table = *saved.market.instruments;
    stored->last_fold = saved.fold.index == saved.fold.count;
    if (settings->run.precision == PRECISION_AUTO) {
        if (stored->step) settings->run.precision = saved.run.precision;
        saved.run.precision = settings->run.precision;
    }
    int status = settings_check_resume(&saved, settings, error);
    if (status) error_prefix(error, "cannot resume %s", folder);
    return status;
}

FoldTimes run_read_times(const char *folder, const Dataset *dataset) {
    Settings saved;
    StoredProgress stored;
    Error unused;
    bool fits = !read_stored(folder, &saved, &stored, &unused) && (stored.older || stored.hashes.bars == dataset->hash);
    return fits ? stored.times : (FoldTimes){0};
}

int run_read_scaling(const char *folder, const Dataset *dataset, Fold *fold, Error *error) {
    if (!dataset->market.user) return STATUS_OK;
    char path[PATH_BYTES];
    ArrayList arrays = {0};
    Scaling scaling = {0};
    ArrayShape columns = vector_of(ARRAY_F64, dataset->market.user);
    TRY(system_join(path, folder, folder_holds(folder, LAST_FILE) ? LAST_FILE : BEST_FILE, error));
    TRY(checkpoint_peek(path, NULL, "policy/feature_", &arrays, NULL, error));
    int status = arrays_read(&arrays, "policy", "feature_mean", columns, scaling.mean, error);
    if (!status) status = arrays_read(&arrays, "policy", "feature_deviation", columns, scaling.deviation, error);
    if (status) error_prefix(error, "%s", path);
    if (!status) fold->spec.scaling = scaling;
    arrays_free(&arrays);
    return status;
}

int run_check_data(const char *folder, DataHashes stored, DataHashes now, Error *error) {
    if (!stored.bars || !now.bars) return STATUS_OK;
    if (stored.bars != now.bars)
        return REFUSE(error,
                      "cannot resume %s: the data has changed. The bars of data.file had the hash %016llx and now have "
                      "%016llx; only their path may change",
                      folder, (unsigned long long)stored.bars, (unsigned long long)now.bars);
    if (stored.terms != now.terms)
        return REFUSE(error,
                      "cannot resume %s: the terms in market.instruments have changed; only their path may, and "
                      "labels that risk.hedge does not use. `trainer eval --set market.instruments=FILE` trades a "
                      "policy on other terms",
                      folder);
    return STATUS_OK;
}
