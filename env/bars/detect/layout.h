// Works out a file's form from its first lines.
#pragma once
#include "env/bars/detect/sides.h"

// Messages leave out the file's name, and `*place` is the line that they are about. `*sides` is as sides_find
// leaves it.
int layout_find(const Sample *sample, const ReadOptions *options, const char *extra, ColumnLayout *layout,
                Sides **sides, Mends *mends, BarPlace *place, Error *error);

int refuse_fraction(Span cell, Error *error);
