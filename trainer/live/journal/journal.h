// The journal: a row of CSV for every answer, in a file beside the state. New rows are saved in the state before they
// are appended, and the next start appends what is missing of them. So a kill neither loses a row nor doubles one.
#pragma once
#include "base/system/system.h"
#include "trainer/live/account/state.h"

#define JOURNAL_ENDING ".journal.csv"
// In the place of a reason: the rows before this one that are later than its time had a wrong date.
#define TAKEN_BACK "taken_back"

// The journal of an account that was not `restored` begins anew, and an older one is renamed.
int journal_open(char path[PATH_BYTES], const char *state, bool restored, Unwritten *unwritten, Listener listener,
                 Error *error);
void journal_add_answer(Unwritten *unwritten, const Paper *paper, int index);
void journal_add_taking_back(Unwritten *unwritten, int64_t clock);
// After the state has been saved.
int journal_write(const char *path, Unwritten *unwritten, Error *error);
