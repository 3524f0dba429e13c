// The lines of a stream of bytes, as UTF-8, whatever the encoding and line ends. It never waits for a byte beyond the
// end of the line that is asked for.
#pragma once
#include "env/bars/csv/bytes.h"
#include "env/bars/csv/cells.h"

typedef struct {
    Span text;       // without its line end; `at` is NULL after the last line
    uint32_t number; // from 1
    bool unfinished; // the input ends in it, with no line end
    bool skipped;    // it was refused, and the next call goes on after it
} Line;

typedef struct TextStream TextStream;

// The bytes must outlast it. A `feed` may run for ever, and one bad line of it must cost no other. `encoding` is as
// data.encoding, or NULL. A byte-order mark overrules it.
int source_open(ByteStream *bytes, bool feed, const char *encoding, TextStream **source, Error *error);
// The same for a file, which it opens itself. Close it even after a failure.
int source_open_path(const char *path, TextStream **source, Error *error);
// The line lasts until the next call. A quoted cell's line ends become spaces. After a failure the line's number is
// the place, or 0 where the fault is the whole file's.
int source_next(TextStream *source, Line *line, Error *error);
// As bar_stream_when_line.
typedef int LineTaker(void *context, const char *line, size_t length, bool *taken, Error *error);
void source_when_line(TextStream *source, LineTaker *take, void *context);
// Whether any bytes so far were no UTF-8, and were read as Western for want of another name.
bool source_is_foreign(const TextStream *source);
void source_close(TextStream *source);
