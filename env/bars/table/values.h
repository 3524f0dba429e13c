// From a row's numbers to a bar's.
#pragma once
#include "env/bars/table/reading.h"

// Where the row stands.
typedef struct {
    BarReading *reading;
    const ColumnLayout *layout;
    const BarPlace *place;
} RowSetting;

// Whether prices are scaled by an adjusted close.
bool row_adjusts(const RowSetting *setting);
// Fills in the bar's numbers and marks, and the origin's adjustments. A missing spread or cash rate is NaN. A close of
// 0 stays, and where the row has no open to go by all its prices are 0: see row_mend_ending. `value` is spoilt.
int values_to_bar(const RowSetting *setting, double *value, Bar *bar, Origin *origin, Error *error);
