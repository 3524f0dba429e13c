// The file in which a broker lists what it holds.
#pragma once
#include "trainer/live/feed/intake.h"

// Writes a report for each row, in the order of the symbols. `positions` has room for MOST_INSTRUMENTS.
int positions_read(const char *path, BrokerReport *positions, int *count, Error *error);
