// The calendar of risk.rebalance. An instrument may trade at the close of its first bar in each period: unlike the
// last, that one is known without a later row.
#pragma once
#include "env/time/zone.h"

// Plain data; {0} is every bar.
typedef struct {
    int64_t seconds, months; // a period's length is one of these
} Frequency;

typedef struct {
    Frequency every;
    Zone zone; // whose clocks say where a day begins
} Timetable;

// Such as 4h, 1d, 2w, 1mo, 3 months, 1q, 1y or monthly.
bool frequency_parse(const char *text, Frequency *every);
// Spelt one way. Returns `text`.
char *frequency_format(Frequency every, char text[TIME_TEXT]);
// Whether a bar at `time` is the first of its period, `gap` seconds after the one before.
bool timetable_is_due(const Timetable *timetable, int64_t time, int64_t gap);
