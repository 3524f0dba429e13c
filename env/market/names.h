// What the agent's inputs are called where a user reads of them.
#pragma once
#include "env/market/market.h"

// Such as "trend_32" or "return_lag_3". A number is a count of bars: a half-life, a span or a lag.
const char *builtin_feature_name(int column);
