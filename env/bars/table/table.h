// The rows of one file or feed, in the order in which they stand.
#pragma once
#include "env/bars/detect/layout.h"
#include "env/bars/table/batch.h"
#include "env/bars/table/reading.h"

// All of it must outlast the table, and the name the reading.
typedef struct {
    const char *name;
    ByteStream *bytes;
    bool feed;          // no line past the first bar is waited for, and what a file would drop is refused
    const char *extra;  // as in StreamOptions
    const char *stem;   // a file's name as an instrument's
    bool among_several; // files
} TableInput;

typedef struct {
    BarReading *reading;
    TableInput input;
    BarPlace place; // of the line in hand
    TextStream *source;
    bool started, unwanted; // the layout is known; none of its rows is read
    bool broken;            // the last failure was not one line's alone
    Sample sample;
    ColumnLayout layout;
    Sides *sides; // where a line holds several symbols' bars, or NULL
    int side;     // the next of the line in hand, or 0 for a new line
    int replayed; // lines of the sample
    bool batches_tried;
    RowBatches *batches;

    bool zoned;      // the header or the times name their own zone
    Shown zone_name; // as the times do
    Zone zone;
    uint32_t symbol, wanted_symbol, header_hash; // hashes
    int symbol_number, instrument;               // of the last row; of the file's name, where that is the instrument's
    uint16_t spelling;                           // of whichever of those counts
    Stamp stamp;                                 // of the last bar
    int drifts;                                  // bars in a row whose offset has moved with the clock
    int64_t bars, others, zeros;                 // rows given out, with prices; of other symbols; with a price of 0
    BarPlace first_zero;
    int idle, text_lines; // lines since the last bar; lines of text in all
    BarPlace footer;      // a row with numbers and no time, which is a fault if a bar follows it
    Shown footer_time;
    ParsedRow row; // where there is no batch
    RowCells cells;
} BarTable;

// Close it even after a failure.
int table_open(BarReading *reading, TableInput input, BarTable **table, Error *error);
// The next row, with Stamp.local as its time and NaN for a missing spread. Its prices are not yet checked: see
// row_check.
int table_next(BarTable *table, Bar *bar, Origin *origin, double *columns, bool *ended, Error *error);
// The zone of the times that have no offset.
const Zone *table_zone(const BarTable *table);
void table_close(BarTable *table);

// Steps of table_next, for the row in `cells`: one that lacks a time or a price, and one with ParsedRow.unread cells.
int table_pass_incomplete(BarTable *table, const ParsedRow *row, Error *error);
int table_refuse_unread(const BarTable *table, unsigned unread, Error *error);
