// The lines of a file, a pipe or a block of memory, as UTF-8 (or the bytes of a legacy code page), whatever the
// compression, encoding and line ends. It never waits for a byte beyond the end of the line that is asked for.
#pragma once
#include "env/bars/csv/cells.h"

typedef struct {
    Span text;       // without its line end; `at` is NULL after the last line
    uint32_t number; // from 1
    bool unfinished; // the input ends in it, with no line end
} Line;

typedef struct TextStream TextStream;

// `path` is NULL for standard input.
int source_open_path(const char *path, TextStream **source, Error *error);
int source_open_memory(const void *bytes, size_t size, TextStream **source, Error *error);
// The line lasts until the next call. A quoted cell's line ends become spaces. After a failure the line's number is
// the place, or 0 where the fault is the whole file's.
int source_next(TextStream *source, Line *line, Error *error);
// As bar_stream_when_idle.
void source_when_idle(TextStream *source, int (*idle)(void *context, Error *error), void *context);
void source_close(TextStream *source);
