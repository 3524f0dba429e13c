#include "base/text/encoding.h"

#include <errno.h>
#ifdef _WIN32
#include "base/system/windows/iconv.h"
#else
#include <iconv.h>
#endif

enum { PIECE_BYTES = 4096 };
static const char REPLACEMENT[] = "\xEF\xBF\xBD";

Encoding encoding_of(const void *bytes, size_t size) {
    const unsigned char *start = bytes;
    if (size < 2) return ENCODING_UTF8_OR_WESTERN;
    if ((start[0] == 0xFF && start[1] == 0xFE) || (start[0] && !start[1])) return ENCODING_UTF16_LITTLE;
    if ((start[0] == 0xFE && start[1] == 0xFF) || (!start[0] && start[1])) return ENCODING_UTF16_BIG;
    return ENCODING_UTF8_OR_WESTERN;
}

bool bytes_are_ascii(const void *bytes, size_t size) {
    unsigned char seen = 0;
    for (size_t i = 0; i < size; i++) seen |= ((const unsigned char *)bytes)[i];
    return seen < 0x80;
}

typedef struct {
    iconv_t handle;
    bool open;
    bool checks; // the input is UTF-8 already, and is itself the result. glibc checks it fully only on a way to UTF-16
} Converter;

// Adds as much as is well formed, and moves `*at` past that. Returns 0, or errno as iconv left it.
static int convert(Converter *converter, const char *from, const char **at, const char *end, Text *text) {
    if (!converter->open) {
        converter->handle = iconv_open(converter->checks ? "UTF-16LE" : "UTF-8", from);
        converter->open = (intptr_t)converter->handle != -1;
    }
    if (!converter->open) return EILSEQ;
    int cause = E2BIG;
    while (cause == E2BIG) {
        char piece[PIECE_BYTES], *out = piece, *in = (char *)*at;
        // glibc converts all that it is given before it finds that the result has no room.
        size_t room = sizeof piece, given = (size_t)least(end - *at, PIECE_BYTES / 4), left = given;
        bool partial = *at + given < end;
        cause = iconv(converter->handle, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
        if (converter->checks)
            text_append(text, *at, given - left);
        else
            text_append(text, piece, sizeof piece - room);
        *at = in;
        if (partial && cause != EILSEQ) cause = E2BIG;
    }
    return cause;
}

size_t text_decode(Text *text, Encoding encoding, const void *bytes, size_t size, bool more) {
    static const char *const NAMES[] = {"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE"};
    bool wide = encoding == ENCODING_UTF16_LITTLE || encoding == ENCODING_UTF16_BIG;
    if (!size || (!wide && bytes_are_ascii(bytes, size))) {
        text_append(text, bytes, size);
        return size;
    }
    Converter stated = {.checks = !wide}, western = {0};
    const char *at = bytes, *end = at + size;
    while (at < end) {
        int cause = convert(&stated, NAMES[encoding], &at, end, text);
        if (!cause || (cause == EINVAL && more)) break;
        const char *next = at + least(end - at, wide ? 2 : 1);
        if (encoding != ENCODING_UTF8_OR_WESTERN || convert(&western, "CP1252", &at, next, text))
            text_add(text, REPLACEMENT);
        at = next;
    }
    if (stated.open) iconv_close(stated.handle);
    if (western.open) iconv_close(western.handle);
    return (size_t)(at - (const char *)bytes);
}
