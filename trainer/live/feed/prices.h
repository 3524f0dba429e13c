// The part of an Intake that believes a new bar's prices, or holds the bar back.
#pragma once
#include "trainer/live/feed/intake.h"

// Leaves `*fate` as it is where the bar is believed.
int prices_take(Intake *intake, int index, const Arrival *arrival, const double *columns, BarFate *fate, Error *error);
// Looks again at the bars that are held back, by `cells` and by what the user has told since.
int prices_review(Intake *intake, int index, EventCells cells, Error *error);
