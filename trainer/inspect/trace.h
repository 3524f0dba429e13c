// A run's ISV and metrics by epoch, as read back from its folder, and what can be told from them.
#pragma once
#include "base/text/json.h"
#include "base/text/text.h"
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
    bool finished; // with its summary or with a fault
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

// Runs that differ in nothing but their seed and where they ran.
typedef struct {
    const Trace *traces;
    int count;
} SeedGroup;

// `slot` is -1 for all.
void print_flags(SeedGroup group, int slot, FILE *out);
void print_heading(SeedGroup group, FILE *out);
int print_overview(SeedGroup group, FILE *out, Error *error);
// The epochs from `*printed` on, which it then advances; with `whole`, only those that every run has finished.
int print_slot(SeedGroup group, int slot, bool whole, int *printed, FILE *out, Error *error);
void trace_json(const Trace *trace, int slot, Json *json);
