// The built-in features, the roll adjustment, the session's flag and the delay of the user's columns, bar by bar.
#include "env/market/features.h"
#include "env/market/interval.h"

#include <stdlib.h>

enum { HISTORY = 512, TRENDS = 8, LAGGED_RETURNS = 16, WINDOWS = 6, VOLATILITIES = 4, LAGGED_RANGES = 4, VOLUMES = 6 };
_Static_assert(2 * TRENDS + LAGGED_RETURNS + WINDOWS + VOLATILITIES + LAGGED_RANGES + VOLUMES + 4 == BUILTIN_FEATURES,
               "the groups fill a row");

// The exponential averages, and each one's half-life in bars.
enum {
    MEAN_SQUARE,
    MEAN_VOLUME,
    MEAN_TREND,
    MEAN_VOLATILITY = MEAN_TREND + TRENDS,
    MEAN_LOUDNESS = MEAN_VOLATILITY + VOLATILITIES,
    MEAN_SLOW_LOUDNESS = MEAN_LOUDNESS + VOLUMES,
    MEANS
};
// clang-format off
static const double HALF_LIVES[MEANS] = {
    [MEAN_SQUARE] = 256,
    [MEAN_VOLUME] = 512,
    [MEAN_TREND] = 2, 4, 8, 16, 32, 64, 128, 256,
    [MEAN_VOLATILITY] = 2, 8, 32, 128,
    [MEAN_LOUDNESS] = 0.1, 1, 4, 16, 64, 128,
    [MEAN_SLOW_LOUDNESS] = 512,
};
// clang-format on

// Each is a multiple of the one before, so that its extremes follow from a few of that one's.
static const int WINDOW_BARS[WINDOWS] = {1, 4, 16, 64, 256, 512};

typedef struct {
    double log_level, z, log_range; // z is the return over sigma
    double top[WINDOWS], bottom[WINDOWS];
} RecentBar;

// Quote.volatility weighs the bars by their age in time, so that it means the same for minutes as for days.
static const double VOLATILITY_HALF_LIFE = 30.0 * SECONDS_A_DAY, LEAST_VOLATILITY = 0.01;

// Plain data in four parts, which are saved as they lie: a change here needs a new STATE_VERSION.
enum { STATE_VERSION = 1 };
typedef struct {
    struct {
        int64_t version, bars, time, symbol;
        GapTally gaps;
    } counts;
    struct {
        double close, factor;             // the last close as traded; what takes the rolls' gaps out of a price
        double sum[MEANS], weight[MEANS]; // an average is their ratio, so it needs no starting value
    } running;
    struct {
        double squares, seconds;
    } volatility;
    RecentBar recent[HISTORY]; // a ring, by the bar's number
} FeatureState;

// The exponential means of a user's column, as averages are kept above. Its distance is from the third.
enum { MEMORY_MEANS = MEMORY_VIEWS - 1 };
static const double MEMORY_HALF_LIVES[MEMORY_MEANS] = {6, 32, 16};
typedef struct {
    double sum[MEMORY_MEANS], weight[MEMORY_MEANS];
} ColumnMemory;

struct FeatureStream {
    FeatureState state;
    double *delayed; // [lag][user]: a ring of the user's columns, NaN at first
    ColumnMemory memories[MOST_USER_FEATURES / MEMORY_VIEWS];
    double memory_decay[MEMORY_MEANS];
    bool builtin, memory;
    int user;
    int64_t lag, lags[MOST_USER_FEATURES]; // the longest, and each column's
    bool fills_outside;
    double spread_unit, cash_rate;
    int64_t warmup_bars;
    Hours hours;
    double decay[MEANS];
    int64_t decayed_gap; // the latest gap between bars, and by how much it ages the volatility's sums
    double gap_decay;
};

int64_t features_lag(const FeatureOptions *options, int column) {
    char lag[32];
    return strtoll(names_at(options->lags, names_count(options->lags) > 1 ? column : 0, lag, sizeof lag), NULL, 10);
}

int64_t features_longest_lag(const FeatureOptions *options) {
    int64_t longest = 0;
    for (int column = 0, user = names_count(options->names); column < user; column++)
        longest = most(longest, features_lag(options, column));
    return longest;
}

static void forget_bars(FeatureStream *stream) {
    memset(&stream->state, 0, sizeof stream->state);
    memset(stream->memories, 0, sizeof stream->memories);
    stream->state.counts.version = STATE_VERSION;
    stream->state.running.factor = 1;
    for (int64_t i = 0; i < stream->lag * stream->user; i++) stream->delayed[i] = NAN;
}

int features_open(const FeatureOptions *options, FeatureStream **stream, Error *error) {
    int user = names_count(options->names);
    if (user_inputs(options) > MOST_USER_FEATURES)
        return REFUSE(error, "data.features names %d columns, and the limit is %d", user, MOST_USER_FEATURES);
    int64_t lag = features_longest_lag(options);
    if (lag > MOST_BARS) return REFUSE(error, "data.feature_lag is out of range");
    FeatureStream *made = calloc(1, sizeof *made);
    double *delayed = malloc((size_t)(lag * user + 1) * sizeof *delayed);
    int status = made && delayed ? hours_load(options->session, options->session_zone, &made->hours, error)
                                 : FAIL(error, "out of memory for the features' state");
    if (status) {
        free(made);
        free(delayed);
        return status;
    }
    made->builtin = options->builtin;
    made->memory = options->memory;
    for (int i = 0; i < MEMORY_MEANS; i++) made->memory_decay[i] = exact_exp(-exact_log(2) / MEMORY_HALF_LIVES[i]);
    made->user = user;
    made->lag = lag;
    for (int column = 0; column < user; column++) made->lags[column] = features_lag(options, column);
    made->fills_outside = options->fills_outside;
    made->spread_unit = options->spread_unit;
    made->delayed = delayed;
    made->cash_rate = options->cash_rate;
    made->warmup_bars = options->warmup_bars;
    for (int i = 0; i < MEANS; i++) made->decay[i] = exact_exp(-exact_log(2) / HALF_LIVES[i]);
    forget_bars(made);
    *stream = made;
    return STATUS_OK;
}

// No bars, and yet a close, is how a saved state tells that it restarts.
void features_restart(FeatureStream *stream) {
    double close = stream->state.running.close;
    forget_bars(stream);
    stream->state.running.close = close;
}

// The level stays as it was, and the next bar's prices are brought to it.
void features_restate(FeatureStream *stream, double divisor, double shares) {
    stream->state.running.close /= divisor;
    if (stream->state.counts.bars) stream->state.running.factor *= divisor;
    stream->state.running.sum[MEAN_VOLUME] *= shares;
}

void features_close(FeatureStream *stream) {
    if (stream) free(stream->delayed);
    free(stream);
}

static RecentBar *bars_ago(FeatureState *state, int lag) {
    return &state->recent[((uint64_t)state->counts.bars - (uint64_t)lag) % HISTORY];
}

static double average_in(FeatureStream *stream, int mean, double value) {
    double *sum = &stream->state.running.sum[mean], *weight = &stream->state.running.weight[mean];
    *sum = *sum * stream->decay[mean] + value;
    *weight = *weight * stream->decay[mean] + 1;
    return *sum / *weight;
}

static float annual_volatility(FeatureStream *stream, double change, int64_t gap) {
    double *squares = &stream->state.volatility.squares, *seconds = &stream->state.volatility.seconds;
    if (gap != stream->decayed_gap) stream->gap_decay = exact_exp(-exact_log(2) * (double)gap / VOLATILITY_HALF_LIFE);
    stream->decayed_gap = gap;
    *squares = *squares * stream->gap_decay + change * change;
    *seconds = *seconds * stream->gap_decay + (double)gap;
    return (float)max_of(*seconds > 0 ? sqrt(*squares / *seconds * SECONDS_A_YEAR) : 0, LEAST_VOLATILITY);
}

// What the account needs of a bar, and the features do not.
static void finish_quote(FeatureStream *stream, const Bar *bar, Quote *quote) {
    FeatureState *state = &stream->state;
    bool first = !state->counts.bars;
    double change = first ? 0 : bars_ago(state, 0)->log_level - bars_ago(state, 1)->log_level;
    int64_t gap = first ? 0 : bar->time - state->counts.time,
            interval = first ? 0 : tally_gap(&state->counts.gaps, gap);
    quote->shut = hours_shut_next(&stream->hours, bar->time, interval);
    quote->volatility = annual_volatility(stream, change, gap);
    quote->spread = (float)(bar->spread * stream->spread_unit);
    quote->funding = bar->funding;
    quote->funding_within = bar->funding_within;
    quote->cash_rate = (float)((double)bar->cash_rate + stream->cash_rate);
    quote->idle = !first && change == 0 && bar->high == bar->low;
    quote->outside =
        !stream->fills_outside && gap > interval && hours_shut_next(&stream->hours, bar->time - interval, interval);
    quote->untradable = bar->untradable;
    quote->doubted = bar->doubted;
    quote->excluded = bar->excluded;
    quote->ends = bar->ends;
    quote->restarts = first && state->running.close > 0;
}

// Brings the adjusted price up to this bar.
static void start_quote(FeatureState *state, const Bar *bar, Quote *quote) {
    bool first = !state->counts.bars;
    // The reader of a restarted stream has not seen the bar before, so the symbol is compared here too.
    bool renamed = bar->symbol && state->counts.symbol && bar->symbol != state->counts.symbol;
    bool roll = !first && (bar->roll || renamed);
    if (roll) state->running.factor *= state->running.close / bar->open;
    *quote = (Quote){bar->time, bar->open, bar->close, bar->close * state->running.factor, .roll = roll};
}

// Then sigma, which starts the bar's RecentBar.
static void follow_sigma(FeatureStream *stream, const Bar *bar, Quote *quote) {
    FeatureState *state = &stream->state;
    RecentBar *now = bars_ago(state, 0);
    now->log_level = exact_log(quote->level);
    double change = state->counts.bars ? now->log_level - bars_ago(state, 1)->log_level : 0;
    // A halt, or a weekend filled in with flat bars, leaves sigma as it was.
    if (change != 0 || bar->high != bar->low) average_in(stream, MEAN_SQUARE, change * change);
    double weight = state->running.weight[MEAN_SQUARE];
    quote->sigma = max_of(weight > 0 ? sqrt(state->running.sum[MEAN_SQUARE] / weight) : 0, 1e-5);
    now->z = change / quote->sigma;
}

// Each group writes its columns and returns the place after them. What needs more bars than there are is 0.
static double *return_features(FeatureStream *stream, double sigma, double *out) {
    FeatureState *state = &stream->state;
    const RecentBar *now = bars_ago(state, 0);
    for (int i = MEAN_TREND; i < MEAN_TREND + TRENDS; i++)
        *out++ = average_in(stream, i, now->z) * sqrt(2.9 * HALF_LIVES[i]);
    for (int lag = 0; lag < LAGGED_RETURNS; lag++) *out++ = bars_ago(state, lag)->z;
    for (int span = 2; span <= 1 << TRENDS; span *= 2) {
        double change = now->log_level - bars_ago(state, span)->log_level;
        *out++ = state->counts.bars >= span ? change / (sigma * sqrt(span)) : 0;
    }
    return out;
}

static double *place_features(FeatureState *state, const Bar *bar, double level, double *out) {
    RecentBar *now = bars_ago(state, 0);
    double top = bar->high * state->running.factor, bottom = bar->low * state->running.factor;
    for (int i = 0; i < WINDOWS; i++) {
        for (int part = i ? WINDOW_BARS[i - 1] : 1, lag = part; lag < WINDOW_BARS[i]; lag += part) {
            const RecentBar *then = bars_ago(state, lag);
            top = then->top[i - 1] > top ? then->top[i - 1] : top;
            bottom = then->bottom[i - 1] < bottom ? then->bottom[i - 1] : bottom;
        }
        now->top[i] = top;
        now->bottom[i] = bottom;
        bool known = state->counts.bars >= WINDOW_BARS[i] - 1 && top > bottom;
        *out++ = known ? 3 * ((level - bottom) / (top - bottom) - 0.5) : 0;
    }
    return out;
}

static double *volatility_features(FeatureStream *stream, double *out) {
    double z = bars_ago(&stream->state, 0)->z;
    for (int i = 0; i < VOLATILITIES; i++) out[i] = sqrt(average_in(stream, MEAN_VOLATILITY + i, z * z)) + 1e-3;
    for (int i = 0; i < VOLATILITIES; i++) out[i] = 3 * exact_log(out[i]);
    return out + VOLATILITIES;
}

static double *range_features(FeatureState *state, const Bar *bar, double sigma, double *out) {
    bars_ago(state, 0)->log_range = exact_log(bar->high / bar->low);
    for (int lag = 0; lag < LAGGED_RANGES; lag++)
        *out++ = state->counts.bars >= lag ? bars_ago(state, lag)->log_range / sigma - 1.3 : 0;
    return out;
}

static double *volume_features(FeatureStream *stream, double volume, double *out) {
    double usual = average_in(stream, MEAN_VOLUME, volume);
    double loudness = exact_log(0.1 + (usual > 0 ? volume / usual : 1));
    double slow = average_in(stream, MEAN_SLOW_LOUDNESS, loudness);
    for (int i = 0; i < VOLUMES; i++) *out++ = 2 * (average_in(stream, MEAN_LOUDNESS + i, loudness) - slow);
    return out;
}

static double *clock_features(const Zone *zone, int64_t time, bool harmonics, double *out) {
    int64_t local = time + zone_offset(zone, time);
    double day = (double)floor_modulo(local, SECONDS_A_DAY) / SECONDS_A_DAY;
    double week = (double)floor_modulo(local, 7 * SECONDS_A_DAY) / (7 * SECONDS_A_DAY);
    out[0] = exact_sin_turns(day);
    out[1] = exact_sin_turns(week);
    out[2] = exact_cos_turns(day);
    out[3] = exact_cos_turns(week);
    out += 4;
    // The day's second to fourth and the week's second, by the sums of angles.
    const double *first = out - 4;
    for (int i = 0; harmonics && i < CLOCK_HARMONICS / 2; i++, out += 2) {
        bool of_week = i == CLOCK_HARMONICS / 2 - 1;
        double sine = first[of_week], cosine = first[2 + of_week];
        double last_sine = i && !of_week ? out[-2] : sine, last_cosine = i && !of_week ? out[-1] : cosine;
        out[0] = last_sine * cosine + last_cosine * sine;
        out[1] = last_cosine * cosine - last_sine * sine;
    }
    return out;
}

enum { QUOTE_GROUP, RETURN_GROUP, PLACE_GROUP, VOLATILITY_GROUP, RANGE_GROUP, VOLUME_GROUP, CLOCK_GROUP };

static Range builtin_features(FeatureStream *stream, int group, const Bar *bar, const Quote *quote, float *features) {
    enum {
        PLACES = 2 * TRENDS + LAGGED_RETURNS,
        MOVES = PLACES + WINDOWS,
        RANGES = MOVES + VOLATILITIES,
        LOUDNESS = RANGES + LAGGED_RANGES
    };
    static const int FIRST_COLUMN[FEATURE_GROUPS] = {0, 0, PLACES, MOVES, RANGES, LOUDNESS, LOUDNESS + VOLUMES};
    double values[MOST_BUILTIN], *out = values;
    if (group == RETURN_GROUP) out = return_features(stream, quote->sigma, out);
    if (group == PLACE_GROUP) out = place_features(&stream->state, bar, quote->level, out);
    if (group == VOLATILITY_GROUP) out = volatility_features(stream, out);
    if (group == RANGE_GROUP) out = range_features(&stream->state, bar, quote->sigma, out);
    if (group == VOLUME_GROUP) out = volume_features(stream, bar->volume, out);
    if (group == CLOCK_GROUP) out = clock_features(&stream->hours.zone, bar->time, stream->memory, out);
    for (int i = 0; i < out - values; i++) features[FIRST_COLUMN[group] + i] = (float)clamp(values[i], -8, 8);
    return (Range){FIRST_COLUMN[group], FIRST_COLUMN[group] + (out - values)};
}

static void remember(FeatureStream *stream, int column, double *raw) {
    ColumnMemory *memory = &stream->memories[column];
    for (int i = 0; i < MEMORY_MEANS; i++) {
        memory->sum[i] = memory->sum[i] * stream->memory_decay[i] + raw[column];
        memory->weight[i] = memory->weight[i] * stream->memory_decay[i] + 1;
        double mean = memory->sum[i] / memory->weight[i];
        raw[(1 + i) * stream->user + column] = 1 + i == VIEW_DISTANCE ? raw[column] - mean : mean;
    }
}

static void user_features(FeatureStream *stream, const double *columns, FeatureRow *row) {
    int64_t bars = stream->state.counts.bars, ring = stream->lag;
    row->complete = true;
    for (int i = 0; i < stream->user; i++) {
        int64_t lag = stream->lags[i];
        row->raw[i] = ring && lag ? stream->delayed[(bars + ring - lag) % ring * stream->user + i] : columns[i];
        if (ring) stream->delayed[bars % ring * stream->user + i] = columns[i];
        if (isnan(row->raw[i])) row->complete = false;
    }
    if (!row->complete)
        memset(row->raw, 0, (size_t)stream->user * (stream->memory ? MEMORY_VIEWS : 1) * sizeof *row->raw);
    for (int i = 0; row->complete && stream->memory && i < stream->user; i++) remember(stream, i, row->raw);
}

// Groups `first` to `last`.
static Range step_groups(FeatureStream *stream, int first, int last, const Bar *bar, const double *columns,
                         FeatureRow *row) {
    FeatureState *state = &stream->state;
    Range written = {0, 0};
    if (first < VOLUME_GROUP) start_quote(state, bar, &row->quote);
    if (first < VOLUME_GROUP && first != PLACE_GROUP) follow_sigma(stream, bar, &row->quote);
    if (first == QUOTE_GROUP) {
        finish_quote(stream, bar, &row->quote);
        user_features(stream, columns, row);
        row->quote.cold = !row->complete || state->counts.bars < stream->warmup_bars;
    }
    for (int group = first; stream->builtin && group <= last; group++)
        written = builtin_features(stream, group, bar, &row->quote, row->features);
    state->running.close = bar->close;
    state->counts.time = bar->time;
    state->counts.symbol = bar->symbol;
    state->counts.bars++;
    if (!bar->ends) return written;
    double left = max_of(1 + (double)bar->ending, 1e-12); // so that prices stay above zero
    row->quote.close *= left;
    row->quote.level *= left;
    features_restart(stream);
    return written;
}

void features_step(FeatureStream *stream, const Bar *bar, const double *columns, FeatureRow *row) {
    step_groups(stream, 0, FEATURE_GROUPS - 1, bar, columns, row);
}

Range features_step_group(FeatureStream *stream, int group, const Bar *bar, const double *columns, FeatureRow *row) {
    return step_groups(stream, group, group, bar, columns, row);
}

static ArrayShape memory_shape(const FeatureStream *stream) {
    return matrix_of(ARRAY_F64, stream->user, sizeof(ColumnMemory) / sizeof(double));
}

// X(name, shape, data)
#define STATE_ARRAYS(X, stream)                                                                                        \
    X("counts", vector_of(ARRAY_I64, sizeof stream->state.counts / sizeof(int64_t)), &stream->state.counts)            \
    X("running", vector_of(ARRAY_F64, sizeof stream->state.running / sizeof(double)), &stream->state.running)          \
    X("volatility", vector_of(ARRAY_F64, 2), &stream->state.volatility)                                                \
    X("past", matrix_of(ARRAY_F64, HISTORY, sizeof(RecentBar) / sizeof(double)), stream->state.recent)                 \
    X("delayed", matrix_of(ARRAY_F64, stream->lag, stream->user), stream->delayed)

int features_export(const FeatureStream *stream, const char *group, ArrayList *list, Error *error) {
#define X(name, shape, data) TRY(arrays_add(list, group, name, shape, data, error));
    STATE_ARRAYS(X, stream)
    if (stream->memory) X("memory", memory_shape(stream), stream->memories)
#undef X
    return STATUS_OK;
}

static bool within(int64_t value, int64_t low, int64_t high) { return value >= low && value <= high; }

int features_import(FeatureStream *stream, const char *group, const ArrayList *list, Error *error) {
#define X(name, shape, data) TRY(arrays_read(list, group, name, shape, data, error));
    STATE_ARRAYS(X, stream)
    if (stream->memory) X("memory", memory_shape(stream), stream->memories)
#undef X
    const FeatureState *state = &stream->state;
    if (state->counts.version != STATE_VERSION)
        return REFUSE(error, "the features' state has version %lld, and this program reads version %d",
                      (long long)state->counts.version, STATE_VERSION);
    const int64_t far = INT64_C(1) << 40U;
    bool sound = within(state->counts.bars, 0, far) && within(state->counts.time, -far, far);
    for (int i = 0; i < TALLIED_GAPS; i++)
        sound = sound && within(state->counts.gaps.gap[i], 0, far) && within(state->counts.gaps.count[i], 0, far);
    return sound && state->running.factor > 0 ? STATUS_OK : REFUSE(error, "the features' state is damaged");
}
