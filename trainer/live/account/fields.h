// A Paper as named arrays.
#pragma once
#include "trainer/live/account/paper.h"

// Into an empty list. A basket's tracks are stacked, a row each, so that there are no more arrays than for one.
int paper_export(Paper *paper, ArrayList *arrays, Error *error);
// Into a paper that was just opened. Without `bars` it takes the accounts alone, and the features start cold.
int paper_import(Paper *paper, ArrayList *arrays, bool bars, Error *error);
// The first release kept one instrument's account and features, and nothing of its feed.
bool is_first_state(const ArrayList *arrays);
