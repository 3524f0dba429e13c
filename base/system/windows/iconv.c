// A character at a time, since Windows does not say where a conversion went wrong.
#include "base/system/windows/iconv.h"
#include "base/system/windows/win32.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PAGE_UTF16_LITTLE = 1200,
    PAGE_UTF16_BIG = 1201,
    PAGE_WESTERN = 1252,
    PAGE_GB18030 = 54936,
    PAGE_ISO_8859 = 28590
};

struct Conversion {
    UINT from;
};

typedef struct {
    wchar_t units[2];
    int count;    // 0 where the bytes are malformed
    size_t bytes; // that it needs, which may be more than there are
} Character;

static UINT page_of(const char *name) {
    static const struct {
        const char *name;
        UINT page;
    } NAMED[] = {{"UTF-16LE", PAGE_UTF16_LITTLE},
                 {"UTF-16BE", PAGE_UTF16_BIG},
                 {"GBK", 936},
                 {"GB2312", 936},
                 {"GB18030", PAGE_GB18030},
                 {"Big5", 950},
                 {"Shift_JIS", 932},
                 {"SJIS", 932},
                 {"EUC-KR", 949},
                 {"KOI8-R", 20866},
                 {"Latin1", PAGE_ISO_8859 + 1}},
      NUMBERED[] = {{"CP", 0}, {"Windows-", 0}, {"ISO-8859-", PAGE_ISO_8859}};
    for (size_t i = 0; i < ARRAYSIZE(NAMED); i++)
        if (!_stricmp(name, NAMED[i].name)) return NAMED[i].page;
    for (size_t i = 0; i < ARRAYSIZE(NUMBERED); i++) {
        size_t length = strlen(NUMBERED[i].name);
        if (_strnicmp(name, NUMBERED[i].name, length)) continue;
        UINT page = NUMBERED[i].page + (UINT)strtoul(name + length, NULL, 10);
        return IsValidCodePage(page) ? page : 0;
    }
    return 0;
}

iconv_t iconv_open(const char *to, const char *from) {
    iconv_t conversion = page_of(from) && !strcmp(to, "UTF-8") ? malloc(sizeof *conversion) : NULL;
    if (!conversion) return (iconv_t)(intptr_t)-1;
    conversion->from = page_of(from);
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
    if (page == PAGE_GB18030 && *at > 0x80)
        read.bytes = left > 1 && at[1] >= '0' && at[1] <= '9' ? 4 : 2;
    else if (IsDBCSLeadByteEx(page, *at))
        read.bytes = 2;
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
        size_t length =
            (size_t)WideCharToMultiByte(CP_UTF8, 0, read.units, read.count, spelt, sizeof spelt, NULL, NULL);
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
