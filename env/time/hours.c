#include "env/time/hours.h"

#include <string.h>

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

int session_parse(const char *session, int32_t *opens, int32_t *length, Error *error) {
    *opens = *length = 0;
    if (!session || !*session || !strcmp(session, "none")) return STATUS_OK;
    int32_t closes = 0;
    const char *at = session_clock(session, opens);
    if (at) at = after_dash(at);
    if (at) at = session_clock(at, &closes);
    if (!at || *at) return REFUSE(error, "'%s' is not a session: write it as 09:30-16:00, on a 24-hour clock", session);
    *length = (int32_t)floor_modulo(closes - *opens - 1, SECONDS_A_DAY) + 1;
    return STATUS_OK;
}

int hours_load(const char *session, const char *zone, Hours *hours, Error *error) {
    TRY(zone_load(zone, &hours->zone, error));
    return session_parse(session, &hours->opens, &hours->length, error);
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
