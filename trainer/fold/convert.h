// Settings converted into the structs that the other layers take.
#pragma once
#include "env/market/features.h"
#include "env/market/portfolio.h"
#include "trainer/engine/engine.h"
#include "trainer/settings/settings.h"

// These point into `settings`.
ReadOptions settings_read_options(const Settings *settings);
FeatureOptions settings_feature_options(const Settings *settings);

// By which money is made and lost.
Rules settings_rules(const Settings *settings);
PortfolioRules settings_portfolio(const Settings *settings);
// Of the account that the agent sees and trades. For one instrument that is the real one. In a basket it is the
// instrument's alone, with the whole capital and none of the limits, which are the portfolio's.
Rules agent_rules(const Settings *settings, Rules real);

NetShape settings_net(const Settings *settings);
// For `runs` runs like `spec`.
EngineShape settings_engine_shape(const Settings *settings, int runs, const RunSpec *spec);
// All that does not depend on the bars, which fold_prepare adds. The settings must have passed settings_check.
RunSpec settings_run_spec(const Settings *settings);
int settings_threads(const Settings *settings);
// engine_place, by run.device, run.precision and run.threads.
int settings_place(const Settings *settings, Placement *placement, Error *error);
