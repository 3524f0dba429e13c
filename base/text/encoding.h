// Bytes to text. Inside the program all text is UTF-8.
#pragma once
#include "base/text/text.h"
BEGIN_C

typedef enum {
    ENCODING_UTF8,
    ENCODING_UTF8_OR_WESTERN, // a byte that is no part of a UTF-8 character is of Windows' Western code page
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
} Encoding;

// Of a file that an editor or a spreadsheet saved, by its first two bytes: a byte-order mark, or ASCII beside a zero.
Encoding encoding_of(const void *bytes, size_t size);

// Adds the bytes to `text` as well-formed UTF-8, with U+FFFD for what is no character. Zeros and byte-order marks are
// kept. Returns how many bytes it took: all of them, unless `more` will follow and they end inside a character.
size_t text_decode(Text *text, Encoding encoding, const void *bytes, size_t size, bool more);

// Whether decoding them as UTF-8 is sure to change nothing.
bool bytes_are_ascii(const void *bytes, size_t size);

END_C
