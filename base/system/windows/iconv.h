// POSIX's iconv over Windows' own converters, to UTF-8 from UTF-16 and from the code pages.
#pragma once
#include <stddef.h>

typedef struct Conversion *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t conversion, char **in, size_t *left, char **out, size_t *room);
int iconv_close(iconv_t conversion);
