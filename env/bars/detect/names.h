// What a column's name says that it holds.
#pragma once
#include "env/bars/csv/cells.h"

typedef enum {
    ROLE_OPEN,
    ROLE_HIGH,
    ROLE_LOW,
    ROLE_CLOSE,
    ROLE_VOLUME,
    ROLE_UP, // volume traded on rising and on falling prices, where there is no total
    ROLE_DOWN,
    ROLE_ADJUSTED, // close
    ROLE_ADJUSTED_VOLUME,
    ROLE_ROLL,
    ROLE_COMPLETE, // false for a bar that has not closed
    ROLE_SPLIT,    // a ratio
    ROLE_FACTOR,   // a running one, by which prices are adjusted
    ROLE_DIVIDEND,
    ROLE_RETURN, // CRSP's, to a holder since the day before, with dividends and across splits
    ROLE_MEMBER, // of the universe
    ROLE_HALTED,
    ROLE_TRADING, // its opposite
    ROLE_ENDING,  // a delisting return
    ROLE_SPREAD,
    ROLE_FUNDING,
    ROLE_FUNDING_WITHIN,
    ROLE_CASH_RATE,
    ROLE_SYMBOL,
    ROLE_CONTRACT, // what else tells one contract from the next, such as its expiry
    ROLE_YEAR,
    ROLE_MONTH,
    ROLE_TIME, // a date, a time of day or both: the cells tell which
    ROLES,
    ROLE_NONE = ROLES
} Role;

#define PRICES 4                 // the first roles
#define NUMBER_ROLES ROLE_SYMBOL // those whose cells are numbers
extern const char *const PRICE_NAMES[PRICES];

// Of two columns for one role, the lower rank has the better claim.
enum {
    RANK_EXACT,    // close
    RANK_SYNONYM,  // last
    RANK_MID,      // mid_close, day
    RANK_BID,      // BidClose
    RANK_PART,     // AAPL.Close
    RANK_FALLBACK, // price, tick_volume, AskClose, close_time
    RANKS
};

typedef struct {
    Role role;
    int rank;
} Meaning;

// ROLE_NONE has the rank RANKS for a name that says nothing, and RANK_EXACT for one that belongs to ticks.
Meaning name_meaning(Span name);
// Whether the name, of a column of times, says that they are the bars' ends.
bool name_tells_end(Span name);
// Whether the name is that of a vendor's number for a security, which outlasts its tickers.
bool name_is_permanent_id(Span name);
// Whether the name is that of a column of zones.
bool name_is_zone(Span name);
