// A run's ISV and metrics by epoch, as read back from its folder.
#pragma once
#include "env/world/record.h"
#include "trainer/settings/settings.h"

typedef struct {
    double value, target, alpha, n;
} SlotReading;

typedef struct {
    SlotReading slot[ISV_COUNT];
    Metrics metrics; // NaN where metrics.csv has no such row or column
} Epoch;

typedef enum {
    FLAG_NEVER_OBSERVED,
    FLAG_OSCILLATES,
    FLAG_PINNED,
    FLAG_IDLE,
    FLAG_STALE,
    FLAG_ON_BOUND,
    FLAG_LAGS,
    FLAG_KINDS
} FlagKind;

// At most one for each slot.
typedef struct {
    int slot;
    FlagKind kind;
    char text[400]; // what was seen, its likely cause and the setting to change
} SlotFlag;

typedef struct {
    char *folder;
    Settings settings;
    IsvSettings isv;
    bool traced[ISV_COUNT]; // an older release's run lacks the later slots
    bool finished;          // with its summary or with a fault
    int count, capacity;
    Epoch *epochs; // [count], from epoch 1
    int flag_count;
    SlotFlag flags[ISV_COUNT];
} Trace;

// Reads as far as a live run has written. Free the trace whether this fails or not.
int trace_read(Trace *trace, const char *folder, Error *error);
void trace_free(Trace *trace);
