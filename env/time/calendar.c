#include "env/time/calendar.h"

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
