// Trading hours.
#pragma once
#include "env/time/zone.h"

// The daily trading session, by a zone's clocks. Plain data; {0} is always open, in UTC.
typedef struct {
    int32_t opens, length; // seconds after local midnight; seconds of clock time, 0 for no session
    Zone zone;
} Hours;

// `session` is as 09:30-16:00, or 18:00-17:00 for one that runs overnight. NULL, "" and "none" are always open.
int hours_load(const char *session, const char *zone, Hours *hours, Error *error);
// The session alone, as Hours has it.
int session_parse(const char *session, int32_t *opens, int32_t *length, Error *error);
// Whether the bar after the one that starts at `time` would start outside the session or reach its end.
bool hours_shut_next(const Hours *hours, int64_t time, int64_t interval);
// Whether a session ends in (from, to]. Given two neighbouring bars' times, this tells that a position held through
// the first was carried overnight, as after an early close.
bool hours_end_between(const Hours *hours, int64_t from, int64_t to);
