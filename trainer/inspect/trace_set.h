// The traces of all the runs in and below some folders.
#pragma once
#include "trainer/inspect/flags.h"

// Starts as {0}.
typedef struct {
    Trace *traces;
    int count, capacity;
    int awaited; // runs that have yet to start
    int depth;   // of the search
} TraceSet;

// While `patient`, a folder that holds no run yet is awaited and not refused. Free the set whether this fails or not.
int trace_set_read(TraceSet *set, const char *const *folders, int count, bool patient, Error *error);
void trace_set_free(TraceSet *set);
// Fails where no epoch has ended, or a slot (that one, or any for -1) was never observed though it should have been.
int trace_set_check(const TraceSet *set, int slot, Error *error);

// Neighbours that differ in nothing but their seed and where they ran.
typedef struct {
    const Trace *traces;
    int count;
} SeedGroup;

SeedGroup group_from(const TraceSet *set, int first);

// By name or by id. Refuses any other with the list.
int slot_find(const char *typed, int *slot, Error *error);
