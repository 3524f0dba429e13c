// A policy's accounts, fed one bar at a time. Left to itself it decides as a backtest of the same bars would.
#pragma once
#include "env/bars/resample.h"
#include "env/bars/stream.h"
#include "env/bars/table/symbols.h"
#include "env/market/interval.h"
#include "env/market/risk.h"
#include "trainer/live/account/screen.h"
#include "trainer/policy/policy.h"

// Why an answer is not the networks' own: a backtest's reasons, and then these.
enum {
    HELD_BY_WARMUP = FLAT_REASONS,
    HELD_BY_EMPTY_CELL,
    HELD_BY_BAD_PRINT,
    HELD_BY_LATENESS,
    HELD_BY_SPLIT,
    ANSWER_REASONS
};
// "" where there is none.
const char *answer_reason_name(int reason);

typedef struct {
    int64_t time;
    int action, reason;
    double units;                      // to hold from the next open
    double equity;                     // at this close
    double values[ACTIONS], agreement; // NaN where the networks were not asked
} Answer;

enum { OPENING_BARS = 12 };

// One instrument's part in sizing by value.
typedef struct {
    RiskSums sums;         // up to the round before
    RiskBar bar;           // of this round, where it is `present`
    bool present, waiting; // the latter for an answer, which a later bar of the round may change
    double agreement;      // NaN where it has no value
    Order given;           // while the round is sized: the order that stood
} Stake;

// The bars of the latest time, which round.h decides on.
typedef struct {
    int64_t time;
    bool changed, answered, settled; // bars have come since the last answers; there were some; there will be no more
    bool counted;                    // in this process, and so `awaited` holds
    int awaited;                     // instruments that have neither ended nor had their bar
} Round;

// All that is kept of one instrument.
typedef struct {
    char symbol[SYMBOL_BYTES]; // "" outside a basket
    SettingWORD session, session_zone;
    double spread_unit;
    bool fills_outside;

    // The feed's bars, before they are the policy's.
    History history;
    bool worthless; // its latest row had a close of 0
    PriceScreen screen;
    GapRun finer, whole; // gaps that are shorter than the policy's bars, and just as long
    bool resampled;      // it proved to be finer
    BarQueue opening;    // its first bars, to start again from if it does
    Resampler resampler;
    double *period, *known;   // [user]: the resampler's room, and each column's latest value
    bool in_step, stray_roll; // of this process: its last bar was new; a late one showed a roll
    EventCells cells, told;   // of its latest row; and what the user has told of its next
    int64_t weekdays_since;   // the time since which it has had no bar at a weekend, or 0
    bool replayed,
        adjusted; // of this process: its last bar was one of its history again; which the vendor had adjusted
    double *room; // all of those arrays
    int64_t room_size;

    FeatureStream *features;
    FeatureRow row; // of the latest bar. Only its level and whether it was holdable are saved
    Stake stake;
    int64_t bars, fed;   // that the features have taken, and the latest one's time
    int64_t blind_until; // before that count of bars, the features hold a stand-in for an empty cell
    int64_t signal_from; // before that count of bars, data.signal has yet to begin
    Holding *agent;      // the account that the agent sees: the real one where that sizes itself, and else `own`
    Holding own;
    bool trading;
    int restraint;     // why it may not add to its position at its latest bar
    double told_units; // what the broker holds by the next close, or NaN
    int64_t closed;    // the time at which it was found to have ended, or 0
    Answer answer;     // the latest
    bool owed, queued; // it may not have reached the user; it is on its way, which is not saved
} Track;

enum { PROFITS_A_PART = 512 };
typedef struct {
    double sum;
    bool known;
} ProfitPart;

typedef struct {
    const Policy *policy;
    bool basket; // its lines and its file name their symbols
    bool sizes;  // by the value of holding
    int user;    // columns
    int builtin_inputs, user_inputs;
    int64_t signal_lag;
    int count;
    Track **tracks; // in the order of their symbols, as the portfolio's holdings are
    Track **folded; // the same, in an order that ignores letter case
    Portfolio portfolio;
    double *profits; // [count]: each holding's, side by side for a quick sum, where `profits_known`
    bool profits_known;
    ProfitPart parts[MOST_SYMBOLS / PROFITS_A_PART + 1];
    Round round;
    RiskEntry *entries;              // room for `count`
    int64_t from;                    // the earliest time to decide at
    bool warming, begun;             // neither is saved: the bars that come now are history; some instrument has traded
    int64_t swept;                   // the latest time at which this process looked for instruments that have ended
    int64_t stepped, stepped_before; // the last two times whose bars the features took in this process

    double capital;                   // what risk.ruin is a share of
    bool real;                        // the broker's equity has been told
    double told_equity, told_deposit; // by the next close; NaN and 0 for none
    double told_highest;              // equity, or 0
    bool halt_told;                   // a told equity has borne the halt out
    double drift;                     // the log of what the broker's account has made, over what paper reckoned
    double dividend_evidence;         // that the feed's prices fall by its dividends

    int64_t clock;      // the latest time in the feed; INT64_MIN before the first
    GapTally long_gaps; // of that clock
    GapRun coarser;     // gaps that are longer than the policy's bars
    bool length_seen;   // there has been one that is not
} Paper;

// `policy` must outlive it.
void paper_open(Paper *paper, const Policy *policy);
void paper_close(Paper *paper);

// The place of a symbol's track, in any letter case, or -1. Outside a basket every symbol is the one instrument's.
int paper_find(const Paper *paper, const char *symbol);
// The same, but adds one that is new. Later ones move up.
int paper_track(Paper *paper, const char *symbol, int *index, Error *error);
// Adds one, even beside another that differs in letter case alone.
int paper_add(Paper *paper, const char *symbol, int *index, Error *error);
// Gives the track features that have seen no bar, and leaves its account.
int paper_forget_bars(const Paper *paper, Track *track, Error *error);
void paper_set_capital(Paper *paper, double capital);

// Whether a bar of that time is decided on, and does not only warm the features.
RULE bool paper_is_due(const Paper *paper, int64_t time) { return time >= paper->from && !paper->warming; }
// With every instrument at its latest close. Those that have ended count as sold there.
double paper_equity(Paper *paper);

// As portfolio_has_ended, and also for a history that the account has seen and a new policy's features have not.
bool paper_has_ended(const Paper *paper, int index, int64_t time);
// Fills the standing order at this bar's open. A bar that is `frozen` may change no position. Returns whether a
// decision is due: earlier bars than its account has seen only warm the features.
bool paper_take(Paper *paper, int index, const Bar *bar, const double *columns, bool frozen);
// Decides at that bar's close, with no regard to the others of its time. Sizing by value can then only hold.
void paper_decide(Paper *paper, int index);
// Answers a bar whose prices are not believed: the standing order stands, unless the session ends.
int paper_hold(Paper *paper, int index, int64_t time, int reason, Error *error);
// Orders an instrument that has ended to be flat. Returns whether that is a new answer, as it is where some is held.
bool paper_close_out(Paper *paper, int index);

// Earlier prices are divided by `divisor`, and each share has become `shares`.
typedef struct {
    double shares, divisor;
} Restatement;

// Of all that is kept of its bars, but for those that are held back.
void paper_restate(Paper *paper, int index, Restatement event);

// Sizes by another policy's values from here on. The orders that were given stand.
void paper_change_policy(Paper *paper);
// Works out the order and the answer that `action` at the latest close came to, for one instrument.
void paper_recall(Paper *paper, int action);

// Within this folder.

// The track's latest bar, as the networks take it.
Market paper_market(const Paper *paper, Track *track);
// Puts the equity that the broker has told in the place of the portfolio's. Returns whether there was one.
bool paper_take_equity(Paper *paper);
// The same for an account that sizes itself, after a fill. `afresh` says that its sizing's memory has just begun.
void paper_take_own_equity(Paper *paper, const Account *before, bool afresh);
// With no values.
Answer plain_answer(int64_t time, Order order, int reason, double equity);
// Under `reason`, an order may not add to the units `held`. Only for an empty cell may it take from them.
Order restrained(Order order, double held, int reason);
