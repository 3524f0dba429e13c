// Lists of named arrays as HDF5 files: versioned, checksummed and replaced atomically. Any thread may call these.
//
// Each array is the dataset of its name, and text is a scalar string. The root's attributes are `format`,
// `format_version`, `kind` and `checksum`. Equal lists give equal files.
#pragma once
#include "base/arrays.h"

// Covers the container and the arrays of every kind. Raise it where an older program would misread a newer file.
enum { CHECKPOINT_VERSION = 3 };

// What a file says of itself.
typedef struct {
    int version;
    char kind[64];
} CheckpointLabels;

// `kind` says what the file is for, such as "last", "best" or "act-state". A failure leaves the old file as it was.
int checkpoint_write(const char *path, const char *kind, const ArrayList *arrays, Error *error);
// Fills an empty list, in no set order. Refuses, with the path and the cause, a file that is missing, truncated,
// corrupted, foreign, newer or of another kind; a NULL `kind` takes any. After a failure there is nothing to free.
int checkpoint_read(const char *path, const char *kind, ArrayList *arrays, Error *error);
// As checkpoint_read, but only the arrays whose names start with `prefix`. The checksum covers them all, so it counts
// only where that is empty. `labels` may be NULL.
int checkpoint_peek(const char *path, const char *kind, const char *prefix, ArrayList *arrays, CheckpointLabels *labels,
                    Error *error);

// Of the names, shapes and bits of the arrays whose names start with `prefix`, in whatever order they are listed.
uint64_t checkpoint_hash(const ArrayList *arrays, const char *prefix);
