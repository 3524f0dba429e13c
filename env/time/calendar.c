#include "env/time/calendar.h"

#include <string.h>

// Years are counted from 1 March here, which puts the leap day last and gives five months 153 days.
enum { DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719468 };

static int64_t days_before_march(int64_t year) {
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

int64_t days_from_date(Date date) {
    int month = date.month > 2 ? date.month - 3 : date.month + 9;
    return days_before_march(date.year - (date.month <= 2)) + (153 * month + 2) / 5 + date.day - 1 - DAYS_BEFORE_1970;
}

Date date_from_days(int64_t days) {
    days += DAYS_BEFORE_1970;
    int64_t year = floor_divide(days * 400, DAYS_IN_400_YEARS) + 1;
    while (days_before_march(year) > days) year--;
    int day = (int)(days - days_before_march(year)), month = (5 * day + 2) / 153;
    return (Date){(int)year + (month >= 10), month < 10 ? month + 3 : month - 9, day - (153 * month + 2) / 5 + 1};
}

int days_in_month(int year, int month) {
    if (month == 2) return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + (month + month / 8) % 2;
}

static char *put_pair(char *at, int value, char after) {
    at[0] = (char)('0' + value / 10 % 10);
    at[1] = (char)('0' + value % 10);
    at[2] = after;
    return at + 3;
}

char *time_format(int64_t time, char text[TIME_TEXT]) {
    Date date = date_from_days(floor_divide(time, SECONDS_A_DAY));
    int clock = (int)floor_modulo(time, SECONDS_A_DAY);
    put_pair(text, date.year / 100, 0);
    char *at = put_pair(put_pair(put_pair(text + 2, date.year, '-'), date.month, '-'), date.day, 'T');
    *put_pair(put_pair(put_pair(at, clock / 3600, ':'), clock / 60 % 60, ':'), clock % 60, 'Z') = 0;
    return text;
}

// H:MM or H:MM:SS with any spaces around it. NULL where it is neither.
static const char *session_clock(const char *at, int32_t *seconds) {
    int32_t parts[3] = {0}, count = 0;
    at += strspn(at, " ");
    do {
        if (count) at++;
        size_t digits = strspn(at, "0123456789");
        if (digits != 2 && (count || digits != 1)) return NULL;
        for (; digits; digits--) parts[count] = 10 * parts[count] + (*at++ - '0');
    } while (++count < 3 && *at == ':');
    *seconds = 3600 * parts[0] + 60 * parts[1] + parts[2];
    return count >= 2 && parts[1] < 60 && parts[2] < 60 && *seconds <= SECONDS_A_DAY ? at + strspn(at, " ") : NULL;
}

static const char *after_dash(const char *at) {
    static const char EN_DASH[] = "\xE2\x80\x93";
    if (*at == '-') return at + 1;
    return strncmp(at, EN_DASH, strlen(EN_DASH)) ? NULL : at + strlen(EN_DASH);
}

int hours_load(const char *session, const char *zone, Hours *hours, Error *error) {
    hours->opens = hours->length = 0;
    TRY(zone_load(zone, &hours->zone, error));
    if (!session || !*session || !strcmp(session, "none")) return STATUS_OK;
    int32_t closes = 0;
    const char *at = session_clock(session, &hours->opens);
    if (at) at = after_dash(at);
    if (at) at = session_clock(at, &closes);
    if (!at || *at) return REFUSE(error, "'%s' is not a session: write it as 09:30-16:00, on a 24-hour clock", session);
    hours->length = (int32_t)floor_modulo(closes - hours->opens - 1, SECONDS_A_DAY) + 1;
    return STATUS_OK;
}

static int64_t since_opening(const Hours *hours, int64_t time) {
    return time + zone_offset(&hours->zone, time) - hours->opens;
}

bool hours_shut_next(const Hours *hours, int64_t time, int64_t interval) {
    if (!hours->length) return false;
    int64_t start = since_opening(hours, time + interval), end = since_opening(hours, time + 2 * interval);
    return floor_modulo(start, SECONDS_A_DAY) + most(end - start, interval) >= hours->length;
}

bool hours_end_between(const Hours *hours, int64_t from, int64_t to) {
    return hours->length && floor_divide(since_opening(hours, to) - hours->length, SECONDS_A_DAY) >
                                floor_divide(since_opening(hours, from) - hours->length, SECONDS_A_DAY);
}
