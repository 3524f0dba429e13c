// The migration of act's state, whose arrays come once, as a basket's stacks, and again under leap/before/.
#pragma once
#include "base/arrays.h"

int act_state_from_version_2(ArrayList *arrays, Error *error);
