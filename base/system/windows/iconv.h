// POSIX's iconv over Windows' own converters, between UTF-8, UTF-16LE, UTF-16BE and CP1252.
#pragma once
#include <stddef.h>

typedef struct Conversion *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t conversion, char **in, size_t *left, char **out, size_t *room);
int iconv_close(iconv_t conversion);
