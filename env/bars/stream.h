// Bars as they arrive. Each is given as soon as its line ends, so the feed's form is decided from the lines up to the
// first bar alone.
#pragma once
#include "env/bars/history/history.h"

typedef enum {
    ARRIVED_BAR,
    ARRIVED_FAULT, // a line that is no bar was passed over. The Error has its place and cause, and the stream goes on
    ARRIVED_END,
} ArrivalKind;

// What a row says of a split, a dividend and its running adjustment factor, as written; 0 where it says nothing.
typedef struct {
    double split, dividend, factor;
    double base; // the close before, as its return implies it
} EventCells;

typedef struct {
    ArrivalKind kind;
    uint32_t line;
    Bar bar;        // its close is 0 where the row has no price
    int instrument; // its number in this stream, up to MOST_SYMBOLS
    EventCells events;
    HistoryRules rules; // with the place, for history_take
    BarPlace place;
    char symbol[SYMBOL_BYTES]; // "" where the feed has none. A basket's keep their case where two differ in no more
    double extra[MOST_EXTRA_COLUMNS]; // NaN for an empty cell or a missing column
} Arrival;

typedef struct BarStream BarStream;

// `path` is NULL for standard input. It and the options' texts must outlast the stream. Nothing is read yet.
int bar_stream_open(const char *path, const ReadOptions *options, StreamOptions feed, BarStream **stream, Error *error);
// Waits for what comes next. It fails only where it cannot go on: the input breaks, or its form cannot be told.
// Exact repeats of recent bars, and symbols that the options leave out, are passed over. The caller takes each row into
// its History, judges late, revised and far-future bars, bad prints, events and empty cells (NaN in `columns`), and
// applies data.carry_forward and data.interval, since it alone has a memory that outlasts the process.
int bar_stream_next(BarStream *stream, Arrival *arrival, double *columns, Error *error);
// Has bar_stream_next call `idle` whenever the input has run dry, before it waits for more.
void bar_stream_when_idle(BarStream *stream, int (*idle)(void *context, Error *error), void *context);
// Has it offer each line that is not empty to `take`, before the header too, once all earlier bars have been given. The
// line is UTF-8, without its end or a closing zero. One that is `*taken` is not parsed, and a failure ends the stream.
void bar_stream_when_line(BarStream *stream,
                          int (*take)(void *context, const char *line, size_t length, bool *taken, Error *error),
                          void *context);
// What has been mended so far.
void bar_stream_notes(const BarStream *stream, Notes *notes);
void bar_stream_close(BarStream *stream);
