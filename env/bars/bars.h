// Price bars: from vendors' files, from a pipe, or made up.
#pragma once
#include "base/error.h"
#include "base/notes.h"
#include "env/bars/limits.h"
#include "env/time/zone.h"

// Past the volume, zero is the plain case of every member.
typedef struct {
    int64_t time; // of the bar's start: seconds since 1970, UTC
    double open, high, low, close, volume;
    uint32_t symbol;      // a hash of its name, 0 where there is none
    int16_t roll;         // the contract differs from the bar before's
    int16_t doubted;      // its prices may be no prices that anyone could trade at
    float spread;         // at the open
    float funding;        // the share of its value that a long position carried into the bar pays
    float funding_within; // and that which one held after the open's fill pays
    float cash_rate;      // percent a year
    float ending;         // with `ends`: the return that a holder gets after the close, from -1 up
    bool ends;            // the row says that the instrument ends here
    bool excluded;        // the instrument is not in the universe at the close
    bool untradable;      // nobody could trade at the open
} Bar;

// It only tells what holders got, which may be settled long after trading stopped, so it is no new instrument's bar.
RULE bool bar_settles(const Bar *bar) { return bar->ends && bar->untradable; }

typedef struct {
    char symbol[SYMBOL_BYTES];
    Range bars;
    int64_t first_complete; // its first bar with no empty cell
} Instrument;

typedef enum { DATE_ORDER_AUTO, DATE_ORDER_DMY, DATE_ORDER_MDY, DATE_ORDER_YMD } DateOrder;

// An instrument's bars are in rising order of time, with low <= open, close <= high, and all above zero. A basket's
// instruments lie end to end, in the order of their symbols' bytes.
typedef struct {
    int64_t count;
    Bar *items;
    int user;        // how many of the user's columns there are, in the order of data.features
    double *columns; // [count][user]; NaN in a column's leading empty cells
    bool basket;
    int instrument_count; // 1 where it is no basket
    Instrument *instruments;
    DateOrder date_order; // of dates that could have been read two ways; DATE_ORDER_AUTO where there were none
    bool averaged;        // the prices look like averages, so every bar is in doubt
    Notes notes;          // what was mended or looks wrong: a line for each kind, with a count and the first place
} Bars;

typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;
typedef enum { ADJUST_AUTO, ADJUST_NEVER, ADJUST_ALWAYS } Adjusting;
typedef enum { STAMP_AUTO, STAMP_START, STAMP_END } StampSide;
typedef enum { DATES_AUTO, DATES_CALENDAR, DATES_TRADING } DateKind;

// The [data] and [market] settings of the same names; {0} is their defaults. NULL and "" are alike, and lists have
// commas.
typedef struct {
    const char *symbol, *columns, *timezone, *features;
    const char *symbols, *carry_forward, *interval, *session_zone, *spread_column, *funding_column;
    const char *encoding, *universe_column, *funding_interval, *cash_rate_column, *session;
    DateOrder date_order;
    DecimalMark decimal;
    double price_scale; // 0 stands for 1
    Adjusting adjust;
    StampSide stamp;
    DateKind dates;
    bool literal; // every row is a bar, and no dividend or factor scales it: to tell a file by, never to trade on
    int threads;  // 0 for all that the process may use
} ReadOptions;

// What a live feed has beside those. {0} is allowed.
typedef struct {
    const char *extra;   // the names of more columns of numbers, which the feed need not have
    int64_t bar_seconds; // where times mark the bars' ends: their length, until a shorter gap shows another
    bool any_order;      // the caller sorts the rows, so the row above need not be the one before
} StreamOptions;

// Reads and joins the files, each a path or a glob. After a failure there is nothing to free.
int bars_read(const char *const *files, int file_count, const ReadOptions *options, Bars *bars, Error *error);
// As bars_read, for the bytes of one file.
int bars_parse(const char *name, const void *bytes, size_t size, const ReadOptions *options, Bars *bars, Error *error);
// As bars_read, for one file that may have closes alone. Those are good for returns, and not for fills.
int bars_read_closes(const char *path, const ReadOptions *options, Bars *bars, Error *error);
// One-minute bars of the kind "trend" (a hidden AR(1) drift) or "null" (a random walk). They are the same for every
// run's seed, and fewer bars are a prefix of more.
int bars_synthesise(const char *kind, int64_t count, Bars *bars, Error *error);
// Makes all the bars one instrument.
int bars_as_one(Bars *bars, int64_t first_complete, Error *error);
void bars_free(Bars *bars);

// Of the times, prices, volumes, rolls, marks, instruments and other columns, whatever file or format they came from.
uint64_t bars_hash(const Bars *bars);

// How many names a list such as data.features holds.
int names_count(const char *list);
// Copies one of them, trimmed, and returns `name`.
char *names_at(const char *list, int index, char *name, size_t size);

// The place of a name in the list, in any letter case; -1 where it is not there.
int names_find(const char *list, const char *name);

// Whether data.carry_forward covers that one of data.features.
bool column_is_carried(const ReadOptions *options, int column);

// A date with an optional time and offset, in any unambiguous form that a bar file may have, or an epoch. One without
// an offset is read in `zone`, or in UTC where that is NULL.
int time_parse(const char *text, const Zone *zone, int64_t *time, Error *error);
