// The rows of one file, in the order in which they stand.
#pragma once
#include "env/bars/detect/layout.h"

enum { MOST_SYMBOLS = 1024 };

// The symbols met, for messages. Those beyond the first MOST_SYMBOLS go unnamed.
typedef struct {
    int count;
    uint32_t hash[MOST_SYMBOLS];
    Shown name[MOST_SYMBOLS];
    int16_t slots[4 * MOST_SYMBOLS]; // by hash: an index plus one
} Symbols;

// What the files of one reading share. It is large: keep it on the heap.
typedef struct {
    ReadOptions options;
    int user;
    Zone zone; // data.timezone
    Symbols symbols;
    Mends mends;
} BarReading;

// Refuses options that make no sense. They must outlast the reading, which starts as {0}.
int reading_begin(BarReading *reading, const ReadOptions *options, Error *error);
const char *reading_symbol(const BarReading *reading, uint32_t hash);
// As "ESH4, ESM4 and 16 more".
void reading_list_symbols(const BarReading *reading, char *text, size_t size);

// Where a bar came from, and what is still open about it.
typedef struct {
    uint32_t line;
    int32_t offset; // as in a Stamp
    uint16_t file;
    uint8_t orders; // as in a Stamp
    uint8_t flags;
} Origin;

enum {
    ROW_CLOCKED = 1, // its time has a time of day
    ROW_WIDENED = 2,
    ROW_LATE = 4, // it stands after a later one of its file
};

typedef struct {
    BarReading *reading;
    Place place; // of the line in hand
    TextStream *source;
    bool patient, started; // as for sample_take; the layout is known
    Sample sample;
    ColumnLayout layout;
    int replayed; // lines of the sample

    Shown zone_name; // where the times name their own zone
    Zone zone;
    uint32_t symbol, wanted_symbol, header_hash;
    uint32_t contract, contract_symbol; // of the last bar
    Stamp stamp;                        // likewise
    int drifts;                         // bars in a row whose offset has moved with the clock
    char whole_date[4 * sizeof(Shown)], whole_time[(TIME_PARTS + 1) * sizeof(Shown)];
    int64_t bars, others; // rows given out; rows of other symbols
    int idle, text_lines; // lines since the last bar; lines of text in all
    Place footer;         // a row with numbers and no time, which is a fault if a bar follows it
    Shown footer_time;
    Span cells[MOST_CELLS + 1];
} BarTable;

// Takes over the source, whatever happens. `name` must outlast the reading.
int table_open(BarReading *reading, const char *name, TextStream *source, bool patient, BarTable **table, Error *error);
// The next row, with Stamp.local as its time. Its prices are not yet checked: see row_check.
int table_next(BarTable *table, Bar *bar, Origin *origin, double *columns, bool *ended, Error *error);
// The zone of the times that have no offset.
const Zone *table_zone(const BarTable *table);
void table_close(BarTable *table);

// Refuses prices that no bar can have, and widens a high or low that does not hold the open and close.
int row_check(const BarTable *table, Bar *bar, Origin *origin, Error *error);
// Whether two rows of one time say the same.
bool rows_agree(const Bar *a, const double *a_columns, const Bar *b, const double *b_columns, int user);
// Takes a bar on from the one before it in time, which is NULL at the start: marks a roll, notes what was mended or
// looks like a split, and refuses an empty cell below a filled one.
int row_follow(BarReading *reading, const Bar *before, const double *before_columns, Bar *bar, const double *columns,
               Origin origin, Place place, Error *error);
