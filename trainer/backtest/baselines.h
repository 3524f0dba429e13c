// What a researcher would try before a network: momentum, and a linear forecast from the agent's market inputs.
#pragma once
#include "trainer/backtest/simulation.h"

// Chooses `policy->baselines` on its training and validation ranges, and leaves none where the bars lack those. It
// needs only what policy_outline gives.
int baselines_fit(Policy *policy, const Dataset *dataset, int threads, Error *error);

Script momentum_script(void);
// Beside the value of holding, it goes through the same hedge and sizing.
Script linear_script(const Settings *settings);
