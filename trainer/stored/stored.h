// Checkpoints as the program holds them, whichever release wrote the file. Any thread may call these.
#pragma once
#include "base/arrays.h"

// As checkpoint_read, and then brings the arrays up to date, by a step for each format version since the file's.
// A NULL `kind` takes any, and leaves the replay ring of a "last" packed, since only a resume needs it.
int stored_read(const char *path, const char *kind, ArrayList *arrays, Error *error);
// As checkpoint_write, with a replay ring packed.
int stored_write(const char *path, const char *kind, const ArrayList *arrays, Error *error);
