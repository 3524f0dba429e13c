// Holds a device against the CPU oracle. Each check adds a row to a table; a failure to run one is an Error.
#pragma once
#include "trainer/audit/trial.h"

#include <stdio.h>

typedef struct {
    Listener listener;        // hears each row as a result
    const char *trial, *path; // what the coming rows are about
    int passed, failed;
} AuditTable;

// The worst of some comparisons, and where it was. A NaN is worse than any number. Starts as {0}.
typedef struct {
    double figure;
    char where[96];
} Worst;

void worst_note(Worst *worst, double figure, const char *where);
// The figure counts what differs where `bound` is 0, and is else a relative error.
void table_add(AuditTable *table, const char *check, const Worst *worst, double bound);

// ||got - wanted|| / ||wanted||, or ||got|| where that is 0.
double relative_error(const float *got, const float *wanted, int64_t count);
// Of 4-byte words.
int64_t differing_words(const void *a, const void *b, size_t bytes);
// Notes each array whose name begins with `prefix` and whose bits differ between the two lists.
void compare_states(const ArrayList *a, const ArrayList *b, const char *prefix, Worst *worst);

// From the runs' `states`, takes one step and one validation stage by stage on `subject` and on the CPU, over poisoned
// outputs and between guards. fp32 must agree in every bit, and bf16 within the bounds in docs/architecture.md.
int audit_stages(const Trial *trial, const Placement *subject, const ArrayList *states, AuditTable *table,
                 Error *error);
// The same, from where an epoch on `subject` leaves the runs. If `shaken`, every weight first gets noise, so that no
// bias is near 0, no gain near 1, and the target is its own.
int audit_after_epoch(const Trial *trial, const Placement *subject, bool shaken, AuditTable *table, Error *error);
// Trains the trial's epochs in fp32 on both, through the graphs, and compares all state, the traces and the ledger.
int audit_training(const Trial *trial, const Placement *subject, AuditTable *table, Error *error);
// A run must give the same bits again, alone, and on the portable kernels.
int audit_repeats(const Trial *trial, const Placement *subject, AuditTable *table, Error *error);

Placement oracle_placement(void);
// All of those on a list of shapes, or on a few. STATUS_SKIPPED where there is no such device.
int audit_device(const char *device, bool quick, Listener listener, Error *error);
