// From bars to what the agent observes: one streaming function of a state and a bar, which serves a whole file and
// a live pipe alike, so that nothing from after a bar's close can reach its row.
#pragma once
#include "base/arrays.h"
#include "env/bars/bars.h"
#include "env/market/market.h"
#include "env/time/hours.h"

typedef struct {
    bool builtin;                       // data.builtin_features
    const char *names;                  // data.features
    const char *lags;                   // data.feature_lag: one for all columns, or one for each; NULL for none
    const char *session, *session_zone; // as hours_load takes them
    bool fills_outside;                 // market.early_close is fill
    double spread_unit;                 // market.spread_unit
    double cash_rate;                   // market.cash_rate, which is added to the bars' own
    int64_t warmup_bars;
    bool memory; // data.memory, where the inputs have room for it
} FeatureOptions;

// One bar's row of a Market.
typedef struct {
    Quote quote;
    float features[MOST_BUILTIN];   // unset without `builtin`
    double raw[MOST_USER_FEATURES]; // lagged, not yet scaled; all 0 until `complete`
    bool complete;                  // every one of the user's columns has a value
} FeatureRow;

RULE int builtin_inputs(const FeatureOptions *options) {
    return !options->builtin ? 0 : options->memory ? MOST_BUILTIN : BUILTIN_FEATURES;
}
static inline int user_inputs(const FeatureOptions *options) {
    return names_count(options->names) * (options->memory ? MEMORY_VIEWS : 1);
}

typedef struct FeatureStream FeatureStream;

int features_open(const FeatureOptions *options, FeatureStream **stream, Error *error);
// Bars must come in rising order of time. `columns` are the user's for this bar, as the reader gives them.
void features_step(FeatureStream *stream, const Bar *bar, const double *columns, FeatureRow *row);
// The instrument has fallen silent, so its next bar is a first one again. After a bar that `ends`, that goes unsaid.
void features_restart(FeatureStream *stream);
// After a split or a dividend: the bars so far count with their prices over `divisor`, and their volumes times
// `shares`.
void features_restate(FeatureStream *stream, double divisor, double shares);
// As features_step, for one of FEATURE_GROUPS streams that share the work on the same bars. It writes only its own part
// of the row: the first has the quote and the user's columns. Returns the built-in columns that it wrote.
enum { FEATURE_GROUPS = 7 };
Range features_step_group(FeatureStream *stream, int group, const Bar *bar, const double *columns, FeatureRow *row);
// The lag of one of the user's columns, and the longest of them.
int64_t features_lag(const FeatureOptions *options, int column);
int64_t features_longest_lag(const FeatureOptions *options);
// Adds the whole state under `group`. A stream opened with the same options carries on from it to the same bits.
int features_export(const FeatureStream *stream, const char *group, ArrayList *list, Error *error);
int features_import(FeatureStream *stream, const char *group, const ArrayList *list, Error *error);
void features_close(FeatureStream *stream);

// Steps through all the bars, on up to `threads` threads. `options` has an entry for each instrument, and `times` lists
// every time that a bar has, rising; one instrument needs none. After a failure there is nothing to free.
int market_build(const Bars *bars, const FeatureOptions *options, const int64_t *times, int64_t time_count, int threads,
                 Market *market, Error *error);
void market_free(Market *market);
// The commonest gap in seconds between those bars, 0 for fewer than two. Quote.shut goes by this figure as it stands at
// each bar. A saved policy keeps its training range's, to tell when it meets bars of another length.
int64_t market_interval(const Market *market, Range bars);
// The place of the first of `times` that is `time` or later.
int64_t time_place(const int64_t *times, int64_t count, int64_t time);
// The first of those bars at `time` or later; their end where there is none.
int64_t market_bar_at(const Market *market, Range bars, int64_t time);
