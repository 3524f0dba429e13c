// All that `act` remembers, and its file.
#pragma once
#include "trainer/live/account/paper.h"

// The latest leap of the feed's clock, while later bars may yet show that its date was wrong.
typedef struct {
    int64_t bars;    // taken since, its own included; 0 where there is no such leap
    int64_t to;      // the time that it landed on
    int64_t between; // bars in a row that fell inside it
    bool followed;   // by a bar that goes on from it
    bool in_replay;  // it came in the middle of old bars that were being fed again
    Paper before;
} Leap;

// Rows that the journal's file may still lack, and the byte of it at which they begin.
typedef struct {
    Text rows;
    int64_t at;
} Unwritten;

typedef struct {
    Paper paper;
    Leap leap;
    Unwritten journal;
} LiveState;

// Into a paper that is closed or all zeros. The caller closes it, whatever the status.
int paper_copy(Paper *from, Paper *to, Error *error);
void leap_forget(Leap *leap);

int state_save(LiveState *state, const char *path, Error *error);
// Into a state whose paper was just opened. Refuses that of another policy or of other rules, unless it is to
// `take_over` the accounts.
int state_restore(LiveState *state, const char *path, bool take_over, Listener listener, Error *error);
