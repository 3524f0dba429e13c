// The tally of what was mended or looks wrong, over all the files of one reading.
#pragma once
#include "env/bars/bars.h"

// X(name, what was done, what the count counts)
#define MENDS(X)                                                                                                       \
    X(NO_PRICES, "rows without prices dropped", "row")                                                                 \
    X(ZERO, "rows with 0 for a missing price dropped", "row")                                                          \
    X(TEXT, "text among or after the bars skipped", "line")                                                            \
    X(CUT_SHORT, "a last line that is cut short dropped", "line")                                                      \
    X(UNFINISHED, "a bar that has not closed dropped", "bar")                                                          \
    X(DUPLICATE, "exact duplicates dropped", "row")                                                                    \
    X(REPEATED, "rows that only repeat the one before dropped", "row")                                                 \
    X(REVISED, "a bar comes again, revised, and the fuller one is kept", "row")                                        \
    X(REVERSED, "order reversed from newest first", "row")                                                             \
    X(SORTED, "rows out of order sorted by time", "row")                                                               \
    X(EVENINGS, "bars under the next trading day's date put back to their own", "bar")                                 \
    X(ENDS, "times that mark the bars' ends moved to their starts; data.stamp = start keeps them", "file")             \
    X(WIDENED, "high or low widened to hold the open and close", "bar")                                                \
    X(NO_VOLUME, "a missing or negative volume taken as 0", "bar")                                                     \
    X(NO_SPREAD, "a missing or negative spread taken from the bar beside it", "bar")                                   \
    X(VOLUME_UNNAMED, "no column is named as the volume, so it is 0; data.columns can name one", "file")               \
    X(ROLL, "rolls found", "roll")                                                                                     \
    X(CONTRACT,                                                                                                        \
      "the contract changes and the symbol does not, so no roll is marked; data.columns can name that column as the "  \
      "symbol",                                                                                                        \
      "change")                                                                                                        \
    X(SWAPPED, "the opens and closes look swapped, and are read as data.columns names them", "file")                   \
    X(UNADJUSTED, "the adjusted close differs from the close, and data.adjust = true would scale the bars by it",      \
      "bar")                                                                                                           \
    X(ADJUSTED, "prices scaled by the adjusted close; data.adjust = false keeps them raw", "bar")                      \
    X(CLOSE_RAW, "the adjusted close taken as the close, since the other prices are adjusted already", "file")         \
    X(SPLIT_APPLIED, "earlier bars scaled by the column of splits; data.adjust = false keeps them raw", "split")       \
    X(FACTOR_APPLIED,                                                                                                  \
      "earlier bars scaled by the column of adjustment factors or returns; data.adjust = false keeps them raw",        \
      "change")                                                                                                        \
    X(DIVIDEND_APPLIED, "earlier bars scaled by the column of dividends; data.adjust = false keeps them raw",          \
      "dividend")                                                                                                      \
    X(DIVIDEND_UNSEEN,                                                                                                 \
      "dividends that the prices do not fall by are taken as adjusted for already; data.adjust = true scales by them", \
      "dividend")                                                                                                      \
    X(NUMERIC_TIMES, "bare numbers read as times", "file")                                                             \
    X(HEADER_ZONE, "times read in the zone that the header names, unless data.timezone names another", "file")         \
    X(ZONE, "times read as UTC, though the header tells of a zone; data.timezone can name it", "file")                 \
    X(MARK, "a decimal mark assumed, which data.decimal would settle", "file")                                         \
    X(SIDE, "of several sets of prices one was chosen, and data.columns would choose another", "file")                 \
    X(UNUSED, "a setting has no column to act on", "file")                                                             \
    X(UNIVERSE, "a column taken as the universe; data.universe_column = none passes it over", "file")                  \
    X(UNTRADABLE, "no order fills where nobody could trade", "bar")                                                    \
    X(ENDING, "an instrument ends with a delisting return or a last close of 0", "ending")                             \
    X(LEFT_OUT, "left out of the basket", "instrument")                                                                \
    X(BAD_PRINT, "in doubt, a spike that reverts, as from a bad print", "spike")                                       \
    X(UNITS, "in doubt, prices in other units than the rest, as pence among pounds", "bar")                            \
    X(SPLIT, "in doubt, a jump that looks like an unadjusted split", "jump")                                           \
    X(JUMP, "in doubt, a jump far beyond the bars around it", "jump")                                                  \
    X(SPIKE, "in doubt, a high or low far from the other prices, as from a bad print or a lost decimal mark", "bar")   \
    X(FILLED, "in doubt, filled-in bars that only repeat the price before them", "bar")                                \
    X(LONG_GAP, "in doubt, a long gap between two bars", "gap")                                                        \
    X(COPIED, "in doubt, every close is its bar's open, though the high and low differ", "bar")                        \
    X(AVERAGED, "in doubt, returns follow one another as those of averages do, and no market's", "bar")

typedef enum {
#define X(name, what, unit) MEND_##name,
    MENDS(X)
#undef X
        MEND_KINDS
} Mend;

typedef struct {
    const char *file;
    uint32_t line;
} Place;

// A line of a file of bars, and as much as is known of its bar.
typedef struct {
    const char *file;
    uint32_t line;
    bool dated;
    uint8_t orders;     // as in a Stamp
    int64_t local;      // as in a Stamp: the time as the file has it
    const char *symbol; // or NULL
} BarPlace;

// Starts as {0}. The files' names and the symbols must outlast it.
typedef struct {
    struct {
        int64_t count;
        BarPlace first;
        char detail[160]; // of the first
    } kind[MEND_KINDS];
} Mends;

RULE void mends_add(Mends *mends, Mend mend, BarPlace place, int64_t count) {
    if (!mends->kind[mend].count) mends->kind[mend].first = place;
    mends->kind[mend].count += count;
}
// Counts one, and keeps the detail if it is the first.
void mends_describe(Mends *mends, Mend mend, BarPlace place, const char *format, ...) PRINTF_LIKE(4, 5);
// Adds a tally of later rows.
void mends_merge(Mends *mends, const Mends *later);
void mends_write(const Mends *mends, Notes *notes);

// Puts "FILE:LINE: " before the error, or "FILE: " for line 0, and returns `status`.
int error_at(Place place, int status, Error *error);
// The same, with the bar's symbol and date after it.
int error_at_bar(BarPlace place, int status, Error *error);
#define REFUSE_AT(place, error, ...) (error_set(error, __VA_ARGS__), error_at_bar(place, 0, error), STATUS_BAD_INPUT)
