// Dates. Times are seconds since 1970, UTC. Nothing here reads TZ or the locale.
#pragma once
#include "base/error.h"

enum { SECONDS_A_DAY = 86400, TIME_TEXT = 32 };

typedef struct {
    int year, month, day;
} Date;

int64_t days_from_date(Date date);
Date date_from_days(int64_t days);
int days_in_month(int year, int month);

RULE int64_t floor_divide(int64_t x, int64_t unit) { return x / unit - (x % unit < 0); }
RULE int64_t floor_modulo(int64_t x, int64_t unit) { return x % unit + (x % unit < 0 ? unit : 0); }

// As 2024-01-02T14:30:00Z. Returns `text`.
char *time_format(int64_t time, char text[TIME_TEXT]);
