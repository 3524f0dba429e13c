// The most that the reader takes.
#pragma once

enum { MOST_BARS = 50000000, MOST_INSTRUMENTS = 20000, MOST_USER_FEATURES = 192 };
enum { MOST_LINE_BYTES = 65536, SYMBOL_BYTES = 64, MOST_EXTRA_COLUMNS = 4 };
