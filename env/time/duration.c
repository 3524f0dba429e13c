#include "env/time/duration.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// Any start of a name will do, and so will its plural.
static const struct {
    const char *name;
    int64_t seconds;
} UNITS[] = {{"weeks", 7 * (int64_t)SECONDS_A_DAY},
             {"days", SECONDS_A_DAY},
             {"hours", 3600},
             {"minutes", 60},
             {"seconds", 1},
             {"hrs", 3600},
             {"mins", 60},
             {"secs", 1},
             {"wks", 7 * (int64_t)SECONDS_A_DAY}};

static bool starts_name(const char *typed, const char *name) {
    for (; *typed; typed++, name++)
        if (tolower((unsigned char)*typed) != *name) return false;
    return true;
}

bool duration_may_be_months(const char *text) {
    char *unit = NULL;
    long count = strtol(text, &unit, 10);
    return count > 0 && 12 % count == 0 && !strcmp(unit + strspn(unit, " "), "M");
}

bool duration_parse(const char *text, int64_t *seconds) {
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    if (!digits || digits > 6 || !*unit || duration_may_be_months(text)) return false;
    for (int i = 0; i < COUNT_OF(UNITS); i++) {
        if (!starts_name(unit, UNITS[i].name)) continue;
        *seconds = strtoll(text, NULL, 10) * UNITS[i].seconds;
        return *seconds > 0 && (*seconds <= SECONDS_A_DAY || *seconds == UNITS[0].seconds);
    }
    return false;
}

int interval_read(const char *setting, const char *text, int64_t *seconds, Error *error) {
    *seconds = 0;
    if (!text || !*text || !strcmp(text, "none") || duration_parse(text, seconds)) return STATUS_OK;
    return REFUSE(error, "%s: '%s' is not a length such as 15m, 4h or 1d", setting, text);
}

char *duration_format(int64_t seconds, char text[TIME_TEXT]) {
    int unit = 0;
    while (seconds % UNITS[unit].seconds) unit++;
    snprintf(text, TIME_TEXT, "%lld%c", (long long)(seconds / UNITS[unit].seconds), *UNITS[unit].name);
    return text;
}
