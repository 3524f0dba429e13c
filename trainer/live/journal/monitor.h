// Whether an account's journal looks like its backtest. docs/morning.md has the limits.
#pragma once
#include "base/text/text.h"

// `state` is the account's file, or its journal's. `report` takes the findings, as words or as JSON.
int monitor_account(const char *state, const char *backtest, bool as_json, Text *report, bool *alarm, Error *error);
