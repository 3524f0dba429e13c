// The replay ring, which is nearly all of last.h5, packed without loss.
#pragma once
#include "base/arrays.h"

#define PACKED_REPLAY "replay/packed"

// From replay/bar, action, reward and accounts. The caller frees packed->data, whatever the status.
int replay_pack(const ArrayList *arrays, Array *packed, Error *error);
// Adds those four arrays. Refuses bytes that replay_pack cannot have written.
int replay_unpack(ArrayList *arrays, Error *error);
