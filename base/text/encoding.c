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

static bool is_ascii(const char *at, const char *end) {
    unsigned char seen = 0;
    while (at < end) seen |= (unsigned char)*at++;
    return seen < 0x80;
}

// The length of the UTF-8 character there, by the Unicode standard's table 3-7. It is 0 where there is none, and
// reaches past the end where the bytes so far could begin one. glibc's iconv checks this only on a way through a
// module.
static int character_length(const char *at, const char *end) {
    unsigned lead = (unsigned char)*at;
    int length = lead < 0x80 ? 1 : lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (int i = 1; i < length && i < end - at; i++, lowest = 0x80, highest = 0xBF)
        if ((unsigned char)at[i] < lowest || (unsigned char)at[i] > highest) return 0;
    return length;
}

// These two add as much as is well formed, and move `*at` past that. They return 0, or errno as iconv leaves it.

static int copy_utf8(const char **at, const char *end, Text *text) {
    const char *begin = *at;
    int length = 0;
    while (*at < end && (length = character_length(*at, end)) && length <= end - *at) *at += length;
    text_append(text, begin, (size_t)(*at - begin));
    return *at == end ? 0 : length ? EINVAL : EILSEQ;
}

static int convert(iconv_t converter, const char **at, const char *end, Text *text) {
    int cause = E2BIG;
    while (cause == E2BIG) {
        char piece[PIECE_BYTES], *out = piece, *in = (char *)*at;
        // glibc converts all that it is given before it finds that the result has no room.
        size_t room = sizeof piece, left = (size_t)least(end - *at, PIECE_BYTES / 4);
        bool partial = *at + left < end;
        cause = iconv(converter, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
        text_append(text, piece, sizeof piece - room);
        *at = in;
        if (partial && cause != EILSEQ) cause = E2BIG;
    }
    return cause;
}

static int open_converter(Decoder *decoder, Error *error) {
    const char *const names[] = {[ENCODING_UTF8_OR_WESTERN] = "CP1252",
                                 [ENCODING_UTF16_LITTLE] = "UTF-16LE",
                                 [ENCODING_UTF16_BIG] = "UTF-16BE",
                                 [ENCODING_NAMED] = decoder->name};
    if (decoder->converter) return STATUS_OK;
    iconv_t converter = iconv_open("UTF-8", names[decoder->encoding]);
    if ((intptr_t)converter == -1)
        return REFUSE(error,
                      "this system cannot convert text from '%s', as `iconv -l` would show: save the file as UTF-8",
                      names[decoder->encoding]);
    decoder->converter = converter;
    return STATUS_OK;
}

int decoder_add(Decoder *decoder, Text *text, const void *bytes, size_t size, bool more, size_t *taken, Error *error) {
    bool western = decoder->encoding == ENCODING_UTF8_OR_WESTERN, utf8 = western || decoder->encoding == ENCODING_UTF8;
    bool wide = decoder->encoding == ENCODING_UTF16_LITTLE || decoder->encoding == ENCODING_UTF16_BIG;
    const char *at = size ? bytes : "", *end = at + size;
    *taken = size;
    if (!size || (utf8 && is_ascii(at, end))) {
        text_append(text, at, size);
        return STATUS_OK;
    }
    if (!utf8) TRY(open_converter(decoder, error));
    while (at < end) {
        int cause = utf8 ? copy_utf8(&at, end, text) : convert(decoder->converter, &at, end, text);
        if (!cause || (cause == EINVAL && more)) break;
        const char *next = at + least(end - at, wide ? 2 : 1);
        if (western) TRY(open_converter(decoder, error));
        if (!western || convert(decoder->converter, &at, next, text)) text_add(text, REPLACEMENT);
        decoder->foreign |= western;
        at = next;
    }
    *taken -= (size_t)(end - at);
    return STATUS_OK;
}

void decoder_close(Decoder *decoder) {
    if (decoder->converter) iconv_close(decoder->converter);
    decoder->converter = NULL;
}

size_t text_decode(Text *text, Encoding encoding, const void *bytes, size_t size, bool more) {
    Decoder decoder = {.encoding = encoding};
    Error unused;
    size_t taken = 0;
    if (decoder_add(&decoder, text, bytes, size, more, &taken, &unused)) text->failed = true;
    decoder_close(&decoder);
    return taken;
}
