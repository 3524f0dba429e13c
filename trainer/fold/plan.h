// What --dry-run says of a fold.
#pragma once
#include "trainer/fold/fold.h"

// The settings, what was read, the ranges, the costs, the sizes and the memory plan for `runs` such runs. All but the
// settings are comments, so that the text is itself a settings file. It is whole even where a run cannot fit, which is
// refused.
int fold_describe(const Settings *settings, const Dataset *dataset, const Fold *fold, const Placement *placement,
                  int runs, Text *out, Error *error);
