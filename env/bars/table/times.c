#include "env/bars/table/times.h"

static unsigned allowed_orders(DateOrder order) {
    return order == DATE_ORDER_DMY   ? ORDER_DMY
           : order == DATE_ORDER_MDY ? ORDER_MDY
           : order == DATE_ORDER_YMD ? ORDER_YMD
                                     : ORDER_ANY;
}

int dates_observe(DateEvidence *evidence, const ReadOptions *options, int64_t code, unsigned orders, BarPlace place,
                  Error *error) {
    int fields[3];
    stamp_fields(code, fields);
    unsigned allowed = allowed_orders(options->date_order);
    evidence->excluded |= ORDER_ANY & ~(orders & allowed);
    if (evidence->excluded == ORDER_ANY)
        return REFUSE_AT(
            place, error, "the date %02d/%02d/%02d does not exist in the order of day and month that %s", fields[0],
            fields[1], fields[2],
            allowed == ORDER_ANY
                ? "the dates above have, so no data.date_order fits them all. A spreadsheet may have swapped some"
                : "data.date_order gives");
    for (int i = 0; i < 3; i++) {
        evidence->changes[i] += evidence->count && fields[i] != evidence->fields[i];
        evidence->fields[i] = fields[i];
    }
    evidence->count++;
    if (!evidence->doubt.file && fields[0] != fields[1]) {
        evidence->doubt = place;
        memcpy(evidence->doubt_fields, fields, sizeof fields);
    }
    return STATUS_OK;
}

unsigned dates_orders(const DateEvidence *evidence) {
    unsigned orders = ORDER_ANY & ~evidence->excluded;
    if (orders == ORDER_YMD || !(orders & ORDER_YMD)) return orders;
    // 24-01-15 may have its year at either end. A year changes less often than a day.
    if (evidence->changes[2] > evidence->changes[0] && evidence->changes[2] >= evidence->changes[1]) return ORDER_YMD;
    bool year_last = evidence->changes[0] > evidence->changes[2];
    return year_last ? orders & ~(unsigned)ORDER_YMD : orders;
}

int dates_refuse(const DateEvidence *evidence, const char *scope, Error *error) {
    const int *fields = evidence->doubt_fields;
    bool year_too = dates_orders(evidence) & ORDER_YMD;
    return REFUSE_AT(evidence->doubt, error, "%s tells the order of day%s in %02d/%02d/%02d: set data.date_order to %s",
                     scope, year_too ? ", month and year" : " and month", fields[0], fields[1], fields[2],
                     year_too ? "dmy, mdy or ymd" : "dmy or mdy");
}

int time_to_utc(const Zone *zone, int64_t local, Origin origin, int64_t before, BarPlace place, int64_t *time,
                Error *error) {
    if (time_has_fixed_offset(zone, local, &origin, time)) return STATUS_OK;
    int64_t times[2];
    int count = zone_resolve(zone, local, times);
    *time = times[count == 2 && times[0] <= before];
    // Some zones skip midnight itself, which is no fault of a daily bar.
    if (count || !(origin.flags & ROW_CLOCKED)) return STATUS_OK;
    char text[TIME_TEXT];
    return REFUSE_AT(
        place, error,
        "%.19s never happened in the file's time zone, whose clocks went forward then: check data.timezone. "
        "A file that ignores daylight saving needs an offset, such as UTC-5",
        time_format(local, text));
}

int64_t time_from_trading_date(int64_t local, bool evening, bool night_session) {
    bool monday = floor_modulo(floor_divide(local, SECONDS_A_DAY), 7) == 4; // 1 January 1970 was a Thursday
    bool weekend = monday && night_session && (evening || time_of_day(local) < 6 * HOUR);
    return local - (evening + 2 * weekend) * (int64_t)SECONDS_A_DAY;
}

// 14:30:59 is the last second of a bar that ends at 14:31.
static int64_t whole_end(int64_t end, int64_t length) {
    return end + (length % 60 == 0 && floor_modulo(end, 60) == 59);
}

int64_t time_from_end(int64_t end, int64_t length, int64_t before) {
    int64_t start = whole_end(end, length) - length;
    return before < end ? most(start, whole_end(before, length)) : start;
}

int time_parse(const char *text, const Zone *zone, int64_t *time, Error *error) {
    Span cell = span_trim(span_of(text));
    Stamp stamp;
    if (!stamp_guess(cell, &stamp) || stamp.zone.at)
        return REFUSE(error, "'%s' is not a date or time: write it as 2024-01-02 or 2024-01-02T14:30:00Z",
                      shown(cell).text);
    int64_t local = stamp.local;
    for (unsigned order = ORDER_DMY, seen = 0; order <= ORDER_YMD; order *= 2) {
        if (!(stamp.orders & order)) continue;
        if (seen++ && stamp_in_order(stamp.local, order) != local)
            return REFUSE(error, "'%s' can be read in more than one order: write it as 2024-01-02", shown(cell).text);
        local = stamp_in_order(stamp.local, order);
    }
    int64_t times[2] = {local - (stamp.offset == NO_OFFSET ? 0 : stamp.offset)};
    if (stamp.offset == NO_OFFSET && zone) zone_resolve(zone, local, times);
    *time = times[0];
    return STATUS_OK;
}
