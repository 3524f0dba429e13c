// From what a row's clock read to UTC.
#pragma once
#include "env/bars/table/reading.h"

// What the dates of a file say of their order. Starts as {0}.
typedef struct {
    int64_t count;
    unsigned excluded;  // orders under which some date does not exist
    int fields[3];      // of the last date
    int64_t changes[3]; // how often each has changed from row to row
    BarPlace doubt;     // the first date whose day and month differ
    int doubt_fields[3];
} DateEvidence;

// Takes in a row's open date. Refuses one that exists in no order that the setting and the rows above allow.
int dates_observe(DateEvidence *evidence, const ReadOptions *options, int64_t code, unsigned orders, BarPlace place,
                  Error *error);
// The orders that are left: one, or ORDER_DMY | ORDER_MDY.
unsigned dates_orders(const DateEvidence *evidence);
// Refuses for want of data.date_order.
int dates_refuse(const DateEvidence *evidence, const char *scope, Error *error);

// Sets the time in UTC where no change of the clocks can bear on it.
RULE bool time_has_fixed_offset(const Zone *zone, int64_t local, const Origin *origin, int64_t *time) {
    if (origin->offset == NO_OFFSET && (zone->transitions || zone->seasonal)) return false;
    *time = local - (origin->offset != NO_OFFSET ? origin->offset : zone->offset[0]);
    return true;
}
// `before` is the time of the row before, or INT64_MIN. It settles the hour that autumn repeats.
int time_to_utc(const Zone *zone, int64_t local, Origin origin, int64_t before, BarPlace place, int64_t *time,
                Error *error);

enum { HOUR = 3600, USUAL_EVENING = 17 * HOUR };

RULE int64_t time_of_day(int64_t local) { return floor_modulo(local, SECONDS_A_DAY); }
// A market with bars then trades through the night. Others have a night session that ends before it.
RULE bool at_dawn(int64_t local) { return time_of_day(local) >= 6 * HOUR && time_of_day(local) < 15 * HOUR / 2; }
// The true reading of the clock, for a bar that carries its trading day's date. A Monday's `night_session` began on
// Friday, where a market that trades through the night opens on Sunday.
int64_t time_from_trading_date(int64_t local, bool evening, bool night_session);
// The start of a bar of `length` seconds whose time marks its end. `before` is the end of the bar before.
int64_t time_from_end(int64_t end, int64_t length, int64_t before);
