// Windows' own header, and what the files of this folder share.
#pragma once
#include "base/system/native.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef struct {
    wchar_t text[PATH_BYTES];
} WidePath;

// Empty where the path is too long or is not UTF-8, which every call then refuses.
WidePath wide_path(const char *path);
// GetLastError as errno would give it.
int last_cause(void);

// The zones that the program carries. cmake/Windows.cmake writes them.
typedef struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} ZoneFile;

extern const ZoneFile ZONE_FILES[];
extern const int ZONE_FILE_COUNT;
