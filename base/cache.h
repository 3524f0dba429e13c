// Asks the host's cache for memory a little before it is used.
#pragma once
#include "base/portable.h"

enum { CACHE_LINE = 64 };

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) ((void)(address))
#endif

// This is inlined by force, as any wrapper of it must be: gcc drops a call that does nothing but prefetch.
RULE void ask_for(const void *from, size_t bytes) {
    for (size_t at = 0; at < bytes; at += CACHE_LINE) PREFETCH((const char *)from + at);
    if (bytes > 1) PREFETCH((const char *)from + bytes - 1);
}
