// What holds for every row, whether it comes from a whole file or from a feed.
#pragma once
#include "env/bars/detect/columns.h"
#include "env/bars/table/symbols.h"

enum { MOST_SPLIT_RATIOS = 4096 };

// What the files of one reading share. It is large: keep it on the heap.
typedef struct {
    ReadOptions options;
    int user;
    bool basket;
    int listed;         // the first symbols are those that data.symbols lists; 0 for all
    Zone zone;          // data.timezone
    int64_t settlement; // market.funding_interval in seconds, or 0
    bool carried[MOST_USER_FEATURES];
    Mends mends;
    int split_count;
    double split_ratio[MOST_SPLIT_RATIOS + 1]; // from 1
    Symbols symbols;
} BarReading;

// Refuses options that make no sense. Their texts must outlast the reading, which starts as {0}.
int reading_begin(BarReading *reading, const ReadOptions *options, Error *error);
// How many it may keep busy.
int reading_threads(const BarReading *reading);
// For a reading that is no basket.
int refuse_several_symbols(const BarReading *reading, BarPlace place, Error *error);
// A basket's name for that symbol.
void reading_instrument_name(const BarReading *reading, int number, char name[SYMBOL_BYTES]);

// Where a bar came from, and what is still open about it.
typedef struct {
    float factor;   // its running factor, or its adjusted close over its close; 0 where it has none
    float dividend; // a share, going ex at its open
    float base;     // the close before, as its return implies it; 0 where it has none
    uint32_t line;
    int32_t offset;    // as in a Stamp
    uint32_t contract; // a hash, 0 where there is none
    int16_t shift;     // minutes by which the file's clock is ahead of the bar's time
    uint16_t file;
    uint16_t symbol;   // its number
    uint16_t spelling; // as spelling_of gives it
    uint16_t split;    // its place in BarReading.split_ratio, or 0
    uint8_t orders;    // as in a Stamp
    uint8_t flags;
} Origin;

enum {
    ROW_CLOCKED = 1,    // its time has a time of day
    ROW_FRACTIONAL = 2, // and a part of a second
    ROW_WIDENED = 4,
    ROW_STRETCHED = 8,    // to more than twice its range
    ROW_CLOSE_UNDER = 16, // its close lay more than NEAR_PRICE under its low
    ROW_CLOSE_OVER = 32,
    ROW_LATE = 64,  // it stands after a later one of its file
    ROW_LAST = 128, // its file has no later one
};
#define NEAR_PRICE 0.003
#define LEAST_PRICE 1e-30
#define MOST_PRICE 1e30

// Refuses prices that no bar can have, and widens a high or low that does not hold the open and close.
int row_check(Bar *bar, Origin *origin, bool by_order, BarPlace place, Error *error);
// Gives prices to an ending row whose close is 0: its open, or without one the close before, at which nobody trades.
void row_mend_ending(Bar *bar, double close_before);
// Gives the empty cells of carried columns the values of a row that was dropped.
void row_inherit_columns(const BarReading *reading, const double *dropped, double *columns);
// Whether two rows of one time say the same.
bool rows_agree(const Bar *a, const double *a_columns, const Bar *b, const double *b_columns, int user);

// One instrument's contracts so far. Starts as {0}.
typedef struct {
    uint32_t contract, symbol;
    int64_t day, nights, renumberings; // changes of date, and those that came with another contract
} ContractTally;

// Takes in the next bar, and tells whether its contract is another under the same symbol.
bool contract_changes(ContractTally *tally, const Bar *bar, Origin origin);
// Whether such changes are rolls. Some vendors number a share afresh most nights.
bool contracts_roll(const BarReading *reading, const ContractTally *tally, bool numbered, Origin origin);
// Takes a bar on from the one before it, which is NULL at the start: marks a change of symbol as a roll, fills in a
// missing spread, and notes what was mended.
void row_follow(const Symbols *symbols, Mends *mends, const Bar *before, Bar *bar, Origin origin, BarPlace place);
// Whether a split of that ratio shows in the gap between two bars: 0 if not, or else what divides the earlier prices.
double split_shown(double ratio, const Bar *before, const Bar *bar);
// What divides the close `before` to give the one that a row's return implies, `gap` seconds later; 1 for no event. A
// return is a day's, so after a longer gap it says nothing. Less than a basis point is rounding.
RULE double return_event(double before, double base, int64_t gap) {
    return base > 0 && gap <= 4 * SECONDS_A_DAY && fabs(before - base) > 1e-4 * base ? before / base : 1;
}
