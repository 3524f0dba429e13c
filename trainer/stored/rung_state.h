// What only resuming needs of a ladder's last.h5, packed without loss into one array.
#pragma once
#include "base/arrays.h"

#define PACKED_RUNGS "rungs/packed"

// Whether an array of a ladder's state goes into the pack.
bool rung_state_takes(const Array *array);
// From all those arrays. The caller frees packed->data, whatever the status.
int rung_state_pack(const ArrayList *arrays, Array *packed, Error *error);
// Adds them again. Refuses bytes that rung_state_pack cannot have written.
int rung_state_unpack(ArrayList *arrays, Error *error);
