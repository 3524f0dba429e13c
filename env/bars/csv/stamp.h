// Dates and times as one cell spells them. What only the whole file can settle, the order of day and month and the
// hour that autumn repeats, is left open in the Stamp.
#pragma once
#include "env/bars/csv/cells.h"
#include "env/time/calendar.h"

enum { ORDER_DMY = 1, ORDER_MDY = 2, ORDER_YMD = 4, ORDER_ANY = 7 };
enum { NO_OFFSET = INT32_MIN };
enum { CENTURY_PIVOT = 50 }; // two-digit years under this are 20xx, and the rest 19xx

typedef struct {
    int64_t local;   // what the clock read, as seconds since 1970; with `orders`, a code for stamp_in_order
    int32_t offset;  // seconds east of Greenwich, or NO_OFFSET
    uint8_t orders;  // for a date such as 01/02/03, the orders under which it exists; otherwise 0
    bool clocked;    // it gives a time of day
    bool fractional; // and a part of a second, which was rounded away
    Span zone;       // a zone's name that follows the time, where that fixes no offset
} Stamp;

// What a bare number stands for, throughout a column.
typedef enum {
    NUMBERS_AS_DATES,       // 20240102, 240102, 202401020930
    NUMBERS_AS_EPOCHS,      // seconds to nanoseconds since 1970, each told by its size
    NUMBERS_AS_SERIALS,     // a spreadsheet's days since 30 December 1899
    NUMBERS_AS_SHORT_DATES, // 2401020930, which could pass for an epoch
    NUMBERS_AS_LONG_DATES,  // 02012024093000 or 2024010209300000, which could too
    NUMBERS_AS_TICKS        // tenths of a microsecond since the year 1 (.NET) or 1601 (Windows), which could too
} StampNumbers;

bool stamp_parse(Span cell, StampNumbers numbers, Stamp *stamp);
// The same for a cell met alone. A number is a date where it can be, or else an epoch of nine digits or more.
bool stamp_guess(Span cell, Stamp *stamp);
// Adds a time of day from a column of its own. One without colons has lost its leading zeros if it is shorter than
// `digits`: 2 for hours, 4 with minutes, 6 with seconds, 9 with milliseconds.
bool stamp_add_clock(Span cell, int digits, Stamp *stamp);

// Of a Stamp.local with `orders`: the local time under one of them, and the three numbers as they were written.
int64_t stamp_in_order(int64_t code, unsigned order);
void stamp_fields(int64_t code, int fields[3]);
