// Lengths of bars, as users write them.
#pragma once
#include "env/time/calendar.h"

// Such as 30s, 15m, 15 min, 4H, 1d or 1w: up to a day, or a week.
bool duration_parse(const char *text, int64_t *seconds);
// In the largest unit that divides it. Returns `text`.
char *duration_format(int64_t seconds, char text[TIME_TEXT]);
