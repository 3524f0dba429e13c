// The bytes of a file, a pipe or a block of memory, inflated where they are gzip.
#pragma once
#include "base/error.h"

typedef struct ByteStream ByteStream;

// `path` is NULL for standard input. Close the stream even after a failure.
int bytes_open_path(const char *path, ByteStream **stream, Error *error);
int bytes_open_memory(const void *bytes, size_t size, ByteStream **stream, Error *error);
// Takes what is there, and waits only while that is nothing. `*got` is 0 at the end.
int bytes_read(ByteStream *stream, void *to, size_t room, size_t *got, Error *error);
// From here on a thread of its own inflates ahead of the reader, where there is gzip and a thread can be had.
void bytes_read_ahead(ByteStream *stream);
// As bar_stream_when_idle.
void bytes_when_idle(ByteStream *stream, int (*idle)(void *context, Error *error), void *context);
void bytes_close(ByteStream *stream);
