// Dates, time zones and trading hours. Times are seconds since 1970, UTC. Nothing here reads TZ or the locale.
#pragma once
#include "base/error.h"

enum { SECONDS_A_DAY = 86400, TIME_TEXT = 32, MOST_TRANSITIONS = 1024 };

typedef struct {
    int year, month, day;
} Date;

int64_t days_from_date(Date date);
Date date_from_days(int64_t days);
int days_in_month(int year, int month);

RULE int64_t floor_divide(int64_t x, int64_t unit) { return x / unit - (x % unit < 0); }
RULE int64_t floor_modulo(int64_t x, int64_t unit) { return x - floor_divide(x, unit) * unit; }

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

// As 2024-01-02T14:30:00Z. Returns `text`.
char *time_format(int64_t time, char text[TIME_TEXT]);
// A date with an optional time and offset, in any unambiguous form that a bar file may have, or an epoch. One without
// an offset is read in `zone`, or in UTC where that is NULL.
int time_parse(const char *text, const Zone *zone, int64_t *time, Error *error);

// The daily trading session, by a zone's clocks. Plain data; {0} is always open, in UTC.
typedef struct {
    int32_t opens, length; // seconds after local midnight; seconds of clock time, 0 for no session
    Zone zone;
} Hours;

// `session` is as 09:30-16:00, or 18:00-17:00 for one that runs overnight. NULL, "" and "none" are always open.
int hours_load(const char *session, const char *zone, Hours *hours, Error *error);
// Whether the bar after the one that starts at `time` would start outside the session or reach its end.
bool hours_shut_next(const Hours *hours, int64_t time, int64_t interval);
// Whether a session ends in (from, to]. Given two neighbouring bars' times, this tells that a position held through
// the first was carried overnight, as after an early close.
bool hours_end_between(const Hours *hours, int64_t from, int64_t to);
