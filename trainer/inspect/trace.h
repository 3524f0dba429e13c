// A run's ISV and metrics by epoch, as read back from its folder, and what can be told from them.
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

// Reads as far as a live run has written, and finds the flags. Free the trace whether this fails or not.
int trace_read(Trace *trace, const char *folder, Error *error);
void trace_free(Trace *trace);
void trace_find_flags(Trace *trace);

RULE bool flag_warns(FlagKind kind) { return kind <= FLAG_OSCILLATES; }
// As JSON spells it.
const char *flag_name(FlagKind kind);
// The slot whose flag stands for this one: a mirror shares its cap's. -1 stays so.
RULE int flagged_slot(int slot) { return slot >= 0 && slot_info(slot).cadence == MIRRORED ? slot - 1 : slot; }

// These follow a schedule, or count what the learner keeps: they are meant to move, and no value of theirs is a fault.
RULE bool is_learners(int slot) { return slot >= ISV_LEARNING_RATE && slot <= ISV_ENTRY_RATE; }
