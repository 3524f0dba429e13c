// The ISV's slots as the user is told of them.
#pragma once
#include "base/text/json.h"

// A phrase without a full stop.
const char *slot_meaning(int slot);
// Adds `slots` to the open object: each one's name, id, cold value, bounds, cadence and meaning.
void slots_json(Json *json);
