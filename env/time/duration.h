// Lengths of bars, as users write them.
#pragma once
#include "env/time/calendar.h"

// Such as 30s, 15m, 15 min, 4H, 1d or 1w: up to a day, or a week.
bool duration_parse(const char *text, int64_t *seconds);
// The same for a setting, with the cause of a refusal. NULL, "" and "none" are 0.
int interval_read(const char *setting, const char *text, int64_t *seconds, Error *error);
// Whether it is such as 1M or 3M, which are months to some programs and minutes to others, and so no length here.
bool duration_may_be_months(const char *text);
// In the largest unit that divides it. Returns `text`.
char *duration_format(int64_t seconds, char text[TIME_TEXT]);
