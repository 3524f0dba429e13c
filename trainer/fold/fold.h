// From settings to what the engine trains on: the bars, the market, one fold's ranges and its RunSpec.
#pragma once
#include "env/market/features.h"
#include "trainer/engine/engine.h"
#include "trainer/settings/settings.h"

// These point into `settings`.
ReadOptions settings_read_options(const Settings *settings);
FeatureOptions settings_feature_options(const Settings *settings);

Rules settings_rules(const Settings *settings);
NetShape settings_net(const Settings *settings);
// For `runs` runs, the longest of whose validation ranges has `validation_bars`.
EngineShape settings_engine_shape(const Settings *settings, int runs, int64_t validation_bars);
// All but the ranges and the scaling, which fold_prepare adds. The settings must have passed settings_check.
RunSpec settings_run_spec(const Settings *settings);
// engine_place, by run.device, run.precision and run.threads.
int settings_place(const Settings *settings, Placement *placement, Error *error);

// What follows from the keys of SCOPE_MARKET, and so serves every run that agrees on those.
typedef struct {
    Market market;
    int64_t warmup; // the first bar that may be decided on
    uint64_t hash;  // bars_hash
    Notes notes;    // what the reader mended, for the caller to print once
    double read_seconds, feature_seconds;
} Dataset;

// Reads data.file or makes data.synthetic, and refuses settings with neither. After a failure there is nothing to free.
int dataset_load(const Settings *settings, Dataset *dataset, Error *error);
void dataset_free(Dataset *dataset);

typedef struct {
    RunSpec spec;   // with the training and validation ranges
    Range test;     // every bar of it is traded, decided at the close before; empty where validation_end is 100%
    Notes warnings; // for the caller to print
} Fold;

// Fold fold.index of fold.count. Refuses a fold that cannot be trained or traded, with the setting to change.
int fold_prepare(const Settings *settings, const Dataset *dataset, Fold *fold, Error *error);

// What --dry-run prints: the settings, what was read, the ranges, the costs, the sizes and the memory plan for `runs`
// such runs. After printing, it refuses a run that cannot fit.
int fold_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const Placement *placement,
                  int runs, FILE *out, Error *error);
