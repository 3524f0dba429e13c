// Time zones.
#pragma once
#include "env/time/calendar.h"

enum { MOST_TRANSITIONS = 1024 };

// When in a year the clocks change, as in a POSIX TZ string.
typedef struct {
    char kind;            // 'M': by month, week and weekday; 'J': a day from 1, never 29 February; 'D': a day from 0
    int month, week, day; // week 5 is the last
    int32_t seconds;      // after that day's local midnight
} ClockChange;

// Plain data, with nothing to free. {0} is UTC. Offsets are seconds east of Greenwich.
typedef struct {
    int transitions;
    int64_t at[MOST_TRANSITIONS];
    int32_t offset[MOST_TRANSITIONS + 1]; // offset[i] holds until at[i]
    bool seasonal;                        // after the last transition, the yearly rule below holds
    int32_t standard, daylight;
    ClockChange spring, autumn;
} Zone;

// Takes an IANA name such as America/New_York, or an offset such as UTC+2 or -05:00. NULL and "" are UTC.
int zone_load(const char *name, Zone *zone, Error *error);
int32_t zone_offset(const Zone *zone, int64_t time);
// The times at which the zone's clocks read `local`, earlier first, and how many there are: 2 in the hour that autumn
// repeats, and 0 in the hour that spring skips, where times[0] goes by the offset before the change.
int zone_resolve(const Zone *zone, int64_t local, int64_t times[2]);
