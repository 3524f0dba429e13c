// Threads that stand ready for loops of a few microseconds each, which would not repay starting threads.
//
// Nobody waits at a barrier: the caller does whatever work the others have not taken, and waits only for work that is
// under way. Where that keeps it waiting, as on a busy machine, the crew goes on with fewer threads for a while.
#pragma once
#include "base/error.h"
BEGIN_C

typedef struct Crew Crew;

// `threads` counts the caller's. For one, the crew is NULL.
int crew_create(Crew **crew, int threads, Error *error);
void crew_destroy(Crew *crew);
// Calls `work` on ranges that together cover 0 to `count`, which is under 2^32. Each thread keeps to the same part of
// equal loops, and so to its own cache. One thread at a time may call it.
void crew_run(Crew *crew, int64_t count, void (*work)(const void *context, Range tasks), const void *context);

END_C
