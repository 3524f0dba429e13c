// Settings converted into the structs that the other layers take.
#pragma once
#include "env/market/features.h"
#include "env/trading/portfolio.h"
#include "trainer/engine/engine.h"
#include "trainer/settings/settings.h"

// These point into `settings`.
ReadOptions settings_read_options(const Settings *settings);
FeatureOptions settings_feature_options(const Settings *settings);

// By which money is made and lost.
Rules settings_rules(const Settings *settings);
bool settings_have_cash_rate(const Settings *settings);
// Its sizing is that of a signal which gives sides.
PortfolioRules settings_portfolio(const Settings *settings);
// Sized for a steady volatility with the whole capital, and with no lots and no limits.
Rules unlimited_rules(Rules rules);
// Of the account that the agent sees and trades: the real one where that sizes itself, and else an unlimited one.
Rules agent_rules(const Settings *settings, Rules real);

NetShape settings_net(const Settings *settings);
// For `runs` runs like `spec`.
EngineShape settings_engine_shape(const Settings *settings, int runs, const RunSpec *spec);
// All that does not depend on the bars, which fold_prepare adds. The settings must have passed settings_check.
RunSpec settings_run_spec(const Settings *settings);
int settings_threads(const Settings *settings);
// engine_place, by run.device, run.precision and run.threads.
int settings_place(const Settings *settings, Placement *placement, Error *error);
