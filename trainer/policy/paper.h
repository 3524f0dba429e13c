// A policy's paper account, fed one bar at a time. It decides as a backtest of the same bars would.
#pragma once
#include "trainer/policy/policy.h"

// X(C type, array type, name)
#define PROGRESS_FIELDS(X)                                                                                             \
    X(int64_t, ARRAY_I64, bars)      /* taken so far */                                                                \
    X(int64_t, ARRAY_I64, from)      /* the earliest time to decide at */                                              \
    X(int64_t, ARRAY_I64, least_gap) /* seconds between two of those bars, 0 before the second */                      \
    X(int64_t, ARRAY_I64, trading)   /* a decision was made at the latest bar */                                       \
    X(int64_t, ARRAY_I64, action)    /* that decision, which the next bar fills */                                     \
    X(int64_t, ARRAY_I64, filled)    /* a bar has had all of the user's columns */                                     \
    X(int64_t, ARRAY_I64, owed)      /* the caller may not have passed on the latest bar's answer */

typedef struct {
    const Policy *policy;
    FeatureStream *features;
    Account account;
    Quote latest;
#define X(type, array_type, name) type name;
    PROGRESS_FIELDS(X)
#undef X
} Paper;

// `policy` must outlive it. After a failure there is nothing to free.
int paper_open(Paper *paper, const Policy *policy, Error *error);
void paper_close(Paper *paper);

// Fills the standing decision at this bar's open, and decides at its close. The bar must be later than the last.
int paper_take(Paper *paper, const Bar *bar, const double *columns, Error *error);

typedef struct {
    int action;
    double units;       // to hold from the next open
    const char *forced; // why it is flat whatever the network says, or ""
} Answer;

// The answer to the latest bar.
Answer paper_answer(const Paper *paper);

int paper_save(const Paper *paper, const char *path, Error *error);
// Into a paper that was just opened. Refuses the state of another policy, or of other rules.
int paper_restore(Paper *paper, const char *path, Error *error);
