// Traces as tables, as flags in words and as JSON. Wherever a slot is asked for, -1 stands for all.
#pragma once
#include "base/text/json.h"
#include "trainer/inspect/trace_set.h"

// For each group of seeds: a heading, the overview or that slot by epoch, and the flags.
int view_tables(const TraceSet *set, int slot, Text *out, Error *error);
// The epochs from `*shown` on, which it then advances; with `complete`, only those that every run has finished.
int view_slot(SeedGroup group, int slot, bool complete, int *shown, Text *out, Error *error);
// A line for each warning and note, with its likely cause; nothing where there is none.
void view_flags(SeedGroup group, int slot, Text *out);
int view_flags_of_run(const char *folder, Text *out, Error *error);
// One document.
void view_json(const TraceSet *set, int slot, Text *out);
