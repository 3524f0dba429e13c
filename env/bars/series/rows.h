// The rows of all the files of one reading, on their way to being Bars.
#pragma once
#include "env/bars/resample.h"
#include "env/bars/table/times.h"

typedef struct {
    char *name;
    Shown stem;         // the name as an instrument's
    int64_t begin, end; // its rows, until they are moved
    DateEvidence dates;
    Zone *zone;                    // where it names its own
    bool by_order, numbered, ends; // as in its ColumnLayout
    bool factors;                  // it has a column of them
    bool payments;                 // as in HistoryRules
    bool moved;                    // from ends to starts, and noted
} File;

// What a factor's change or a dividend may mean for the earlier prices.
typedef enum { FACTOR_MULTIPLIES, FACTOR_DIVIDES, DIVIDEND_IS_RAW, EVENT_READINGS } EventReading;

// For each, the log of how much likelier the prices' gaps are under it than if the vendor has adjusted them already.
typedef struct {
    double of[EVENT_READINGS];
} EventEvidence;

typedef struct {
    File *files;
    int file_count;
    bool any_ends, any_zero; // times that mark the bars' ends; a close of 0
    bool any_events;         // columns of factors or dividends
    EventEvidence events;    // of all the instruments
    DateOrder date_order;

    int64_t count, capacity;
    Bar *bars;
    Origin *origins;
    double *columns; // [count][reading.user]

    bool faulty; // a row's prices are wrong, which is said only if the files do not mix symbols
    Error fault;
    int64_t joined, averaged; // bars before any resampling, and those that look like averages
    BarReading *reading;
    Mends *mends; // the reading's, or those of one lot of instruments
} Rows;

RULE const File *row_file(const Rows *rows, int64_t row) { return &rows->files[rows->origins[row].file]; }
RULE BarPlace row_place(const Rows *rows, int64_t row) {
    const Origin *origin = &rows->origins[row];
    return (BarPlace){.file = row_file(rows, row)->name,
                      .line = origin->line,
                      .dated = true,
                      .local = rows->bars[row].time + 60 * (int64_t)origin->shift,
                      .symbol = rows->reading->symbols.name[origin->symbol].text};
}
RULE double *row_columns(const Rows *rows, int64_t row) { return rows->columns + row * rows->reading->user; }

// Chooses each file's order of day and month.
int rows_settle_dates(Rows *rows, Error *error);
// Parts the rows by instrument, makes each one's bars, and fills in what `bars` says of instruments.
int rows_to_instruments(Rows *rows, Bars *bars, Error *error);
// Its second part: joins, finishes and resamples each one's rows, and leaves out the instruments that are of no use.
int rows_to_bars(Rows *rows, Resampling resampling, Bars *bars, Error *error);
// One instrument's rows into one bar for each time, in UTC, oldest first, with rolls marked. `kept` starts
// empty, at or before the range, and grows to hold them.
int rows_join(Rows *rows, Range range, Range *kept, Error *error);
// Those joined rows into bars, likewise: adjusted, without the rows that only repeat, and with their marks and doubts.
int rows_finish(Rows *rows, Range range, Range *kept, Error *error);
// Parts symbols that differ only in letter case and share their times. The rows may be in any order.
int rows_settle_spellings(Rows *rows, Error *error);
// Keeps the closes of 0 that end their instruments, and drops the others. The rows may be in any order.
int rows_settle_zeros(Rows *rows, Error *error);

// The steps of that for the rows of one file.

void rows_put_oldest_first(Rows *rows, Range range);
// Refuses trading-day dates, or with data.dates turns them into the calendar's.
int rows_settle_evenings(Rows *rows, Range range, Error *error);
int rows_settle_zone(Rows *rows, Range range, Error *error);
int rows_check_columns(Rows *rows, Range range, Error *error);

// And for those of all the files.

int rows_sort(Rows *rows, Range range, Error *error);
// Refuses averaged candles, and a close that alone is adjusted.
int rows_check_prices(const Rows *rows, Range range, Error *error);
// The commonest gap; 0 for a single bar.
int64_t rows_interval(const Rows *rows, Range range);
void rows_move_to_starts(Rows *rows, Range range, int64_t interval);
EventEvidence rows_weigh_events(const Rows *rows, Range range);
// Scales earlier prices by the columns of splits, dividends and factors.
void rows_adjust(Rows *rows, Range range);
// Marks and notes the bars at whose prices perhaps nobody could trade.
int rows_doubt(Rows *rows, Range range, int64_t interval, Error *error);

void rows_swap(Rows *rows, int64_t a, int64_t b);
// Row i of the range becomes what its row order[i] was. `order` is spoilt.
void rows_permute(Rows *rows, Range range, uint32_t *order);
// The same for all the rows, which may move to other memory.
void rows_permute_all(Rows *rows, uint32_t *order);
