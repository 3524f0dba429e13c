// From bars to what the agent observes: one streaming function of a state and a bar, which serves a whole file and
// a live pipe alike, so that nothing from after a bar's close can reach its row.
#pragma once
#include "base/arrays.h"
#include "env/bars/bars.h"
#include "env/market/market.h"
#include "env/time/calendar.h"

typedef struct {
    bool builtin;                       // data.builtin_features
    const char *names;                  // data.features
    int64_t lag;                        // data.feature_lag
    const char *session, *session_zone; // as hours_load takes them
} FeatureOptions;

// One bar's row of a Market.
typedef struct {
    Quote quote;
    float features[BUILTIN_FEATURES]; // unset without `builtin`
    double raw[MOST_USER_FEATURES];   // lagged, not yet scaled; all 0 until `complete`
    bool complete;                    // every one of the user's columns has a value
} FeatureRow;

typedef struct FeatureStream FeatureStream;

int features_open(const FeatureOptions *options, FeatureStream **stream, Error *error);
// Bars must come in rising order of time. `columns` are the user's for this bar, as the reader gives them.
void features_step(FeatureStream *stream, const Bar *bar, const double *columns, FeatureRow *row);
// Adds the whole state under `group`. A stream opened with the same options carries on from it to the same bits.
int features_export(const FeatureStream *stream, const char *group, ArrayList *list, Error *error);
int features_import(FeatureStream *stream, const char *group, const ArrayList *list, Error *error);
void features_close(FeatureStream *stream);

// Steps through all the bars. After a failure there is nothing to free.
int market_build(const Bars *bars, const FeatureOptions *options, Market *market, Error *error);
void market_free(Market *market);
// The first bar that may be decided on: `warmup_bars`, or later where the user's columns start late or are lagged.
int64_t market_warmup(const Bars *bars, const FeatureOptions *options, int64_t warmup_bars);
// The commonest gap in seconds between the bars before `end`, 0 for fewer than two. Quote.shut goes by this figure
// as it stands at each bar. A saved policy keeps its training range's, to tell when it meets bars of another length.
int64_t market_interval(const Market *market, int64_t end);

// Standardises the user's columns by bars [begin, end) alone, and refuses one that is constant there.
int market_scaling(const Market *market, const char *names, int64_t begin, int64_t end, Scaling *scaling, Error *error);
// Whether one of the user's columns foretells the coming returns in [begin, end) too well to be true. If so,
// `warning` names it and says what to do.
bool market_leaks(const Market *market, const char *names, int64_t begin, int64_t end, char warning[NOTE_BYTES]);
