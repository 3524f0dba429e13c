// Pieces of a line. Nothing here is terminated by a zero, and nothing depends on the locale.
#pragma once
#include "base/error.h"

#include <string.h>

typedef struct {
    const char *at, *end;
} Span;

RULE Span span_of(const char *text) { return (Span){text, text + strlen(text)}; }
RULE int span_length(Span span) { return (int)(span.end - span.at); }
RULE bool span_empty(Span span) { return span.at == span.end; }
RULE bool is_digit(char c) { return c >= '0' && c <= '9'; }
RULE char lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c); }
RULE bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }
RULE bool is_wide(char c) { return (unsigned char)c >= 0x80; }

// These remove `text` from the span's start or end, where it stands there.
RULE bool span_take(Span *span, const char *text) {
    int length = (int)strlen(text);
    if (span_length(*span) < length || memcmp(span->at, text, (size_t)length) != 0) return false;
    span->at += length;
    return true;
}
RULE bool span_take_last(Span *span, const char *text) {
    int length = (int)strlen(text);
    if (span_length(*span) < length || memcmp(span->end - length, text, (size_t)length) != 0) return false;
    span->end -= length;
    return true;
}

// Removes one space from the start: a plain one, a tab, or one of those that spreadsheets put in numbers.
bool span_take_space(Span *span);
Span span_trim(Span span);
bool span_has_digit(Span span);
// These three ignore the case of ASCII letters. `words` are in lower case, with single spaces between them.
bool span_same(Span a, Span b);
bool span_among(Span span, const char *words);
uint32_t span_hash(Span span); // never 0

// For messages: cut short, and with control characters replaced. Use as printf("%s", shown(cell).text).
typedef struct {
    char text[104];
} Shown;
Shown shown(Span span);

enum { MOST_CELLS = 4096 };

// Writes the line's cells, trimmed and without their quotes, and returns how many there are, up to MOST_CELLS.
// A separator that is a space stands for any run of spaces and tabs.
int cells_split(Span line, char separator, Span *cells);
// Whether the cell is empty or says that it is, as null, NaN and #N/A do.
bool cell_is_missing(Span cell);
