// The part of an Intake that turns believed bars into bars of the policy's length, and has them decided on.
#pragma once
#include "trainer/live/feed/intake.h"

// Learns from the gap before an instrument's bar. Refuses a feed that proves coarser than the policy's bars.
int length_observe(Intake *intake, int index, int64_t gap, Error *error);
bool length_resamples(const Intake *intake, const Track *track);
// Of the track's bars as they come.
int64_t length_of_feed(const Intake *intake, const Track *track);
// Finishes every instrument's period that ends by `time`, so that a basket's bars stay in order.
int length_close_periods(Intake *intake, int64_t time, Error *error);
// A bar that is `overdue` was held back, and has had its answer if it is a whole one.
int length_take(Intake *intake, int index, Bar bar, const double *columns, bool overdue, Error *error);
// Finishes the periods that another instrument has finished, or `all` that are in hand.
int length_end_periods(Intake *intake, bool all, Error *error);
