// What a run's controllers did, from the files of its folder.
#pragma once
#include "base/error.h"

#include <stdio.h>

// Prints a line for each warning and note on the ISV, with its likely cause; nothing where there is none. It reads
// config.ini, isv.csv and metrics.csv.
int inspect_print_flags(const char *folder, FILE *out, Error *error);
