// What an instrument's earlier rows say of its next one, as in a file: whether it is a bar, and whether it traded.
// The account keeps that history, so that a restart forgets none of it.
#pragma once
#include "trainer/live/feed/backlog.h"
#include "trainer/live/feed/intake.h"

// A row without a price takes the last close if it tells an ending. Any other is a fault, and this returns false.
bool marks_find_price(Paper *paper, Arrival *arrival, Error *fault);
// Judges a new row, and sets `*fate` unless it is a bar. `after` is the history that its track must then take.
int marks_judge(Intake *intake, Arrival *arrival, const double *columns, History *after, BarFate *fate, Error *error);
// Raises `*latest` to the time of the last row in a sorted backlog that will prove to be a bar.
int marks_find_latest(const Paper *paper, const Backlog *backlog, int64_t *latest, Error *error);
