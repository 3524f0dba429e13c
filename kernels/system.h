// Every call on the operating system that standard C lacks, so that a port has one place to look.
#pragma once
#include "kernels/error.h"
BEGIN_C

// A clock that never runs backward.
double system_seconds(void);
void system_sleep(double seconds);
// Bytes of main memory that a new allocation could have.
size_t system_free_memory(void);

END_C
