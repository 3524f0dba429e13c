// A file's form: which column holds what, and how its numbers and times are spelt.
#pragma once
#include "env/bars/csv/stamp.h"
#include "env/bars/detect/names.h"
#include "env/bars/detect/sample.h"
#include "env/bars/mends.h"
#include "kernels/maths/maths.h"

enum { NO_COLUMN = -1 };
enum { PART_MINUTE, PART_SECOND, PART_HALF_DAY, TIME_PARTS };

typedef struct {
    char separator, mark;
    int column[ROLES];
    unsigned roles_end;      // no later role among the numbers has a column
    int clock, clock_digits; // the time of day, where it has a column of its own
    int part[TIME_PARTS];    // the rest of it, where that has columns too
    bool split_date;         // the time's column has only the day, and the year and month have their own
    StampNumbers numbers;
    bool ends;      // the times are those of the bars' ends
    Shown zone;     // that the header names for times without one, as zone_load takes it
    bool midpoints; // a close below zero is the middle of the quotes on a day without trades, as CRSP writes it
    bool numbered;  // the contract's column holds a vendor's own numbers, which may change without a roll
    int user, extra, user_column[MOST_USER_FEATURES + MOST_EXTRA_COLUMNS]; // StreamOptions.extra follow the user's
    int width;                                                             // a row has no more cells than this
    int needed;    // and one with fewer than this lacks something that is read
    int body;      // the first line of the sample that is below the header
    bool by_order; // no name told the prices, so they are taken as open, high, low, close
} ColumnLayout;

RULE bool layout_joins_times(const ColumnLayout *layout) {
    return layout->split_date || layout->part[PART_MINUTE] != NO_COLUMN || layout->part[PART_HALF_DAY] != NO_COLUMN;
}

RULE bool given(const char *setting) { return setting && *setting; }

// The columns' names, and what they say.
typedef struct {
    Span names[MOST_CELLS + 1], scratch[MOST_CELLS];
    Meaning meanings[MOST_CELLS + 1];
    int time_rank[MOST_CELLS + 1];
    int count;
    Span text; // the header's line, or data.columns
} Header;

// The steps of finding a layout which weigh a name against the cells.

// Whether the column's cells are what that role's would be.
bool column_suits(const Sample *sample, int column, Role role);
// A contract beside the symbol, a symbol under an unknown name, and an adjusted close that the other prices follow.
void layout_refine_roles(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout,
                         Mends *mends, BarPlace place);
// Sets `ends`.
void layout_find_ends(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout);
// Sets `zone`. Refuses a name that has several meanings.
int layout_find_zone(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout,
                     Mends *mends, BarPlace place, Error *error);

// Those which go by the sample's cells.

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
int layout_find_mark(const Sample *sample, ColumnLayout *layout, Mends *mends, BarPlace place, Error *error);
// Whether any of the column's cells is a number other than zero.
bool column_has_values(const Sample *sample, int column);
// Whether it holds times of day, by its colons or by the four prices that follow it.
bool column_is_clock_before_prices(const Sample *sample, int column);
