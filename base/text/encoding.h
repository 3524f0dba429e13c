// Bytes to text. Inside the program all text is UTF-8.
#pragma once
#include "base/text/text.h"
BEGIN_C

typedef enum {
    ENCODING_UTF8,
    ENCODING_UTF8_OR_WESTERN, // a byte that is no part of a UTF-8 character is of Windows' Western code page
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
    ENCODING_NAMED, // by the user
} Encoding;

// Of a file that an editor or a spreadsheet saved, by its first two bytes: a byte-order mark, or ASCII beside a zero.
Encoding encoding_of(const void *bytes, size_t size);

// One stream's. It starts with the first two members alone, and is closed even after a failure.
typedef struct {
    Encoding encoding;
    const char *name; // for ENCODING_NAMED, as iconv knows it
    bool foreign;     // a byte has been taken for Western
    void *converter;  // once one is needed. UTF-8 needs none
} Decoder;

// Adds the bytes to `text` as well-formed UTF-8, with U+FFFD for what is no character. Zeros and byte-order marks are
// kept. It takes all of them, unless `more` will follow and they end inside a character. It fails where the system
// cannot convert that encoding.
int decoder_add(Decoder *decoder, Text *text, const void *bytes, size_t size, bool more, size_t *taken, Error *error);
void decoder_close(Decoder *decoder);

// The same in one call, which returns how many bytes it took. A failure is left in the text, for text_check.
size_t text_decode(Text *text, Encoding encoding, const void *bytes, size_t size, bool more);

END_C
