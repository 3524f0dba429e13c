// Text for files and pipes: numbers that read back exactly, a growing buffer and CSV cells.
#pragma once
#include "base/error.h"

#include <stdio.h>
BEGIN_C

enum { NUMBER_SIZE = 32 };

// Writes the shortest decimal that reads back as `value`, such as 0.1, 100000, -2.5e-07, nan or -inf, and a closing
// zero. Returns its length.
int number_print(char text[NUMBER_SIZE], double value);

// The same as a value, for use among printf's arguments: printf("%s", number_text(x).text).
typedef struct {
    char text[NUMBER_SIZE];
} NumberText;
NumberText number_text(double value);

// A growing string, which starts as {0}. Once memory runs out it stops growing, and text_check says so.
typedef struct {
    char *data; // ends in a zero; NULL until something is added
    size_t length, capacity;
    bool failed;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_number(Text *text, double value);
int text_check(const Text *text, Error *error);
void text_free(Text *text);

// A CSV cell of text, quoted where needed. One that a spreadsheet would run as a formula gets an apostrophe in front.
void text_csv_cell(Text *text, const char *cell);
// A CSV cell of a figure; empty for NaN.
void text_csv_number(Text *text, double value);

END_C
