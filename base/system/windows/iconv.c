// A character at a time, since Windows does not say where a conversion went wrong.
#include "base/system/windows/iconv.h"
#include "base/system/windows/win32.h"

#include <errno.h>
#include <stdlib.h>

enum { PAGE_UTF16_LITTLE = 1200, PAGE_UTF16_BIG = 1201, PAGE_WESTERN = 1252 };

struct Conversion {
    UINT to, from;
};

typedef struct {
    wchar_t units[2];
    int count;    // 0 where the bytes are malformed
    size_t bytes; // that it needs, which may be more than there are
} Character;

static UINT page_of(const char *name) {
    if (!strcmp(name, "UTF-8")) return CP_UTF8;
    if (!strcmp(name, "UTF-16LE")) return PAGE_UTF16_LITTLE;
    if (!strcmp(name, "UTF-16BE")) return PAGE_UTF16_BIG;
    return strcmp(name, "CP1252") ? 0 : PAGE_WESTERN;
}

iconv_t iconv_open(const char *to, const char *from) {
    bool known = page_of(from) && (page_of(to) == CP_UTF8 || page_of(to) == PAGE_UTF16_LITTLE);
    iconv_t conversion = known ? malloc(sizeof *conversion) : NULL;
    if (!conversion) return (iconv_t)(intptr_t)-1;
    *conversion = (struct Conversion){page_of(to), page_of(from)};
    return conversion;
}

int iconv_close(iconv_t conversion) {
    free(conversion);
    return 0;
}

static Character read_wide(bool big, const unsigned char *at, size_t left) {
    Character read = {.bytes = 2};
    for (size_t i = 0; i < 2 && 2 * i + 1 < left; i++)
        read.units[i] = (wchar_t)(at[2 * i + !big] << 8 | at[2 * i + big]);
    if (IS_HIGH_SURROGATE(read.units[0])) {
        read.bytes = 4;
        read.count = IS_LOW_SURROGATE(read.units[1]) ? 2 : 0;
    } else {
        read.count = !IS_LOW_SURROGATE(read.units[0]);
    }
    return read;
}

static Character read_narrow(UINT page, const unsigned char *at, size_t left) {
    Character read = {.bytes = 1};
    if (page == CP_UTF8 && *at >= 0xC2 && *at <= 0xF4) read.bytes = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    for (size_t i = 1; i < read.bytes && i < left; i++)
        if ((at[i] & 0xC0U) != 0x80) return (Character){.bytes = 1};
    if (read.bytes <= left)
        read.count = MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, (const char *)at, (int)read.bytes, read.units, 2);
    // Windows passes the code page's five unassigned bytes on as control characters, and glibc refuses them.
    if (page == PAGE_WESTERN && read.units[0] >= 0x80 && read.units[0] < 0xA0) read.count = 0;
    return read;
}

size_t iconv(iconv_t conversion, char **in, size_t *left, char **out, size_t *room) {
    while (*left) {
        UINT from = conversion->from;
        const unsigned char *at = (const unsigned char *)*in;
        bool wide = from == PAGE_UTF16_LITTLE || from == PAGE_UTF16_BIG;
        Character read = wide ? read_wide(from == PAGE_UTF16_BIG, at, *left) : read_narrow(from, at, *left);
        char spelt[4];
        size_t length = 2 * (size_t)read.count;
        if (conversion->to == CP_UTF8)
            length = (size_t)WideCharToMultiByte(CP_UTF8, 0, read.units, read.count, spelt, sizeof spelt, NULL, NULL);
        else
            memcpy(spelt, read.units, length);
        errno = read.bytes > *left ? EINVAL : !read.count ? EILSEQ : length > *room ? E2BIG : 0;
        if (errno) return (size_t)-1;
        memcpy(*out, spelt, length);
        *in += read.bytes;
        *left -= read.bytes;
        *out += length;
        *room -= length;
    }
    return 0;
}
