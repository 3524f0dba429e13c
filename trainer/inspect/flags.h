// What can be told from a trace.
#pragma once
#include "trainer/inspect/trace.h"

// Whether anything in such a run reads the slot. The others are traced all the same, and flagged only where they are
// pinned.
bool slot_steers(const Settings *settings, int slot);
void trace_find_flags(Trace *trace);

RULE bool flag_warns(FlagKind kind) { return kind <= FLAG_OSCILLATES; }
// As JSON spells it.
const char *flag_name(FlagKind kind);
// The slot whose flag stands for this one: a mirror shares its cap's. -1 stays so.
RULE int flagged_slot(int slot) { return slot >= 0 && slot_info(slot).cadence == MIRRORED ? slot - 1 : slot; }

// These follow a schedule, or count what the learner keeps: they are meant to move, and no value of theirs is a fault.
RULE bool is_learners(int slot) { return slot >= ISV_LEARNING_RATE && slot <= ISV_ENTRY_RATE; }
