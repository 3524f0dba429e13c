// A file's form: which column holds what, and how its numbers and times are spelt.
#pragma once
#include "env/bars/csv/stamp.h"
#include "env/bars/detect/names.h"
#include "env/bars/detect/sample.h"
#include "env/bars/mends.h"
#include "env/market/market.h"

enum { NO_COLUMN = -1 };
enum { PART_MINUTE, PART_SECOND, PART_HALF_DAY, TIME_PARTS };

typedef struct {
    char separator, mark;
    int column[ROLES];
    int clock, clock_digits; // the time of day, where it has a column of its own
    int part[TIME_PARTS];    // the rest of it, where that has columns too
    bool split_date;         // the time's column has only the day, and the year and month have their own
    StampNumbers numbers;
    int user, user_column[MOST_USER_FEATURES];
    int width;     // a row has no more cells than this
    int needed;    // and one with fewer than this lacks something that is read
    int body;      // the first line of the sample that is below the header
    bool by_order; // no name told the prices, so they are taken as open, high, low, close
} ColumnLayout;

// Messages leave out the file's name, and `*place` is the line that they are about.
int layout_find(const Sample *sample, const ReadOptions *options, ColumnLayout *layout, Mends *mends, Place *place,
                Error *error);

// The steps of that which go by the sample's cells.

// Chooses among the columns whose `rank` is under RANKS. False where none holds times.
bool layout_find_time(const Sample *sample, const int *rank, ColumnLayout *layout);
// Where no column holds a whole date. False unless the year, the month and the day each have one.
bool layout_find_split_date(const Sample *sample, const Span *names, int count, const int *rank, ColumnLayout *layout);
// Refuses numbers that could as well be other times.
int layout_check_times(const Sample *sample, const ReadOptions *options, const ColumnLayout *layout, Error *error);
// Minutes, seconds, and AM or PM, in the columns after the time's. `count` columns have names.
void layout_find_time_parts(const Sample *sample, const Span *names, int count, ColumnLayout *layout);
// Sets the time and the four prices after it, with a volume and a symbol where there seem to be such.
int layout_by_order(const Sample *sample, ColumnLayout *layout, Error *error);
int layout_find_mark(const Sample *sample, ColumnLayout *layout, Mends *mends, Place place, Error *error);
// Whether any of the column's cells is a number other than zero.
bool column_has_values(const Sample *sample, int column);
