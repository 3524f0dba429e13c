// A policy's accounts, fed one bar at a time. Left to itself it decides as a backtest of the same bars would.
#pragma once
#include "env/bars/resample.h"
#include "env/market/interval.h"
#include "trainer/live/account/screen.h"
#include "trainer/policy/policy.h"

// Why an answer is not the networks' own: a backtest's reasons, and then these.
enum { HELD_BY_WARMUP = FLAT_REASONS, HELD_BY_EMPTY_CELL, HELD_BY_BAD_PRINT, ANSWER_REASONS };

typedef struct {
    int64_t time;
    int action, reason;
    double units;                      // to hold from the next open
    double equity;                     // at this close
    double values[ACTIONS], agreement; // NaN where the networks were not asked
} Answer;

enum { OPENING_BARS = 12 };

// All that is kept of one instrument.
typedef struct {
    char symbol[SYMBOL_BYTES]; // "" outside a basket
    SettingWORD session, session_zone;
    double spread_unit;
    bool fills_outside;

    // The feed's bars, before they are the policy's.
    PriceScreen screen;
    GapRun finer, whole; // gaps that are shorter than the policy's bars, and just as long
    bool resampled;      // it proved to be finer
    BarQueue opening;    // its first bars, to start again from if it does
    Resampler resampler;
    double *period, *known;   // [user]: the resampler's room, and each column's latest value
    bool in_step, stray_roll; // of this process: its last bar was new; a late one showed a roll
    double *room;             // all of those arrays
    int64_t room_size;

    FeatureStream *features;
    int64_t bars, fed;   // that the features have taken, and the latest one's time
    int64_t blind_until; // before that count of bars, the features hold a stand-in for an empty cell
    Holding *agent;      // the account that the agent sees: the real one where that sizes itself, and else `own`
    Holding own;
    bool trading;
    double told_units; // what the broker holds by the next close, or NaN
    Answer answer;     // the latest
    bool owed, queued; // it may not have reached the user; it is on its way, which is not saved
} Track;

typedef struct {
    const Policy *policy;
    bool basket; // its lines and its file name their symbols
    int user;    // columns
    int count;
    Track **tracks; // in the order of their symbols, as the portfolio's holdings are
    Portfolio portfolio;
    int64_t from; // the earliest time to decide at

    double capital;                   // what risk.ruin is a share of
    bool real;                        // the broker's equity has been told
    double told_equity, told_deposit; // by the next close; NaN and 0 for none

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
// Gives the track features that have seen no bar, and leaves its account.
int paper_forget_bars(const Paper *paper, Track *track, Error *error);
void paper_set_capital(Paper *paper, double capital);

// Fills the standing order at this bar's open and decides at its close, or with `frozen` keeps the position. Returns
// whether the track has a new answer: earlier bars than `from`, or than its account has seen, only warm the features.
bool paper_take(Paper *paper, int index, const Bar *bar, const double *columns, bool frozen);
// Answers a bar whose prices are not believed: the standing order stands, unless the session ends.
int paper_hold(Paper *paper, int index, int64_t time, Error *error);
// Works out the order and the answer that `action` at the latest close came to, for one instrument.
void paper_recall(Paper *paper, int action);
