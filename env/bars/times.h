// From what a row's clock read to UTC.
#pragma once
#include "env/bars/table.h"

// What the dates of a file say of their order. Starts as {0}.
typedef struct {
    int64_t count;
    unsigned excluded;  // orders under which some date does not exist
    int fields[3];      // of the last date
    int64_t changes[3]; // how often each has changed from row to row
    Place doubt;        // the first date whose day and month differ
    int doubt_fields[3];
} DateEvidence;

// Takes in a row's open date. Refuses one that exists in no order that the setting and the rows above allow.
int dates_observe(DateEvidence *evidence, const ReadOptions *options, int64_t code, unsigned orders, Place place,
                  Error *error);
// The orders that are left: one, or ORDER_DMY | ORDER_MDY.
unsigned dates_orders(const DateEvidence *evidence);
// Refuses for want of data.date_order.
int dates_refuse(const DateEvidence *evidence, const char *scope, Error *error);

// `before` is the time of the row before, or INT64_MIN. It settles the hour that autumn repeats.
int time_to_utc(const Zone *zone, int64_t local, Origin origin, int64_t before, Place place, int64_t *time,
                Error *error);
