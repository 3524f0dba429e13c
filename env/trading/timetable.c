#include "env/trading/timetable.h"

#include "env/bars/bars.h"
#include "env/time/duration.h"

#include <stdio.h>
#include <stdlib.h>

enum { SECONDS_A_WEEK = 7 * SECONDS_A_DAY, FIRST_MONDAY = 4 * SECONDS_A_DAY, MOST_UNITS = 120 };

static const struct {
    const char *adverb, *names;
    Frequency one;
} UNITS[] = {
    {"hourly", "", {3600, 0}},
    {"daily", "", {SECONDS_A_DAY, 0}},
    {"weekly", "w, wk, wks, week, weeks", {SECONDS_A_WEEK, 0}},
    {"monthly", "mo, mon, mos, month, months", {0, 1}},
    {"quarterly", "q, quarter, quarters", {0, 3}},
    {"yearly, annually", "y, yr, yrs, year, years", {0, 12}},
};

bool frequency_parse(const char *text, Frequency *every) {
    char *unit = NULL;
    long count = strtol(text, &unit, 10);
    bool counted = count > 0 && count <= MOST_UNITS;
    for (int i = 0; i < COUNT_OF(UNITS); i++) {
        *every = UNITS[i].one;
        if (names_find(UNITS[i].adverb, text) >= 0) return true;
        if (!counted || names_find(UNITS[i].names, unit + strspn(unit, " ")) < 0) continue;
        *every = (Frequency){count * every->seconds, count * every->months};
        return true;
    }
    *every = (Frequency){0, 0};
    return duration_parse(text, &every->seconds);
}

char *frequency_format(Frequency every, char text[TIME_TEXT]) {
    if (!every.months) return duration_format(every.seconds, text);
    snprintf(text, TIME_TEXT, "%lldmo", (long long)every.months);
    return text;
}

// Weeks begin on Monday, and quarters in January.
static int64_t period_at(const Timetable *timetable, int64_t time) {
    int64_t local = time + zone_offset(&timetable->zone, time);
    if (timetable->every.seconds) return floor_divide(local - FIRST_MONDAY, timetable->every.seconds);
    Date date = date_from_days(floor_divide(local, SECONDS_A_DAY));
    return floor_divide(12 * (int64_t)date.year + date.month - 1, timetable->every.months);
}

bool timetable_is_due(const Timetable *timetable, int64_t time, int64_t gap) {
    if (!timetable->every.seconds && !timetable->every.months) return true;
    return period_at(timetable, time) != period_at(timetable, time - gap);
}
