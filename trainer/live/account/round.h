// A policy that sizes by value decides on all the bars of one time together. That time's bars are a round.
#pragma once
#include "trainer/live/account/paper.h"

// Who is told of each new answer.
typedef struct {
    int (*answered)(void *context, int index, Error *error);
    void *context;
} Answering;

// Takes a bar, and has it decided on: at once under the policy sides, and else with its round. One that is `overdue`
// was held back, and has had its answer.
int round_take(Paper *paper, int index, const Bar *bar, const double *columns, bool overdue, Answering answering,
               Error *error);
// As paper_hold. The round does not wait for that instrument.
int round_hold(Paper *paper, int index, int64_t time, int reason, Answering answering, Error *error);
// Answers what is new or has changed, if no instrument is awaited or `anyway`. More bars of the time may still come.
int round_answer(Paper *paper, bool anyway, Answering answering, Error *error);
