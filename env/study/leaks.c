// Whether a column knows the future. Signs are compared, so that outliers and scale do not count, and they are kept as
// bits. A column is looked at as it is, and as its change from the bar before: tomorrow's price leaks only in its
// change. It is held against the return over each of several horizons, and against that of each single bar up to the
// longest.
#include "env/study/study.h"

#include <stdlib.h>

enum { VIEWS = 2, HORIZONS = 9, LONGEST = 1 << (HORIZONS - 1), WORD_BITS = 64 };
enum { MOST_BLOCKS = 128, LEAST_BLOCKS = 8, SINGLE_BAR_WORDS = 512 };

// A sign correlation above this calls the direction 57.5% of the time, which no honest signal in a liquid market does.
static const double TOO_GOOD = 0.15;
// Standard errors. Hundreds of comparisons are made for each column.
static const double SURE = 5.5;

// Of 64 bars.
typedef struct {
    uint64_t known, up;
} Signs;

static void set_sign(Signs *signs, int64_t index, double value) {
    uint64_t bit = UINT64_C(1) << (uint64_t)(index % WORD_BITS);
    signs[index / WORD_BITS].known |= value != 0 ? bit : 0;
    signs[index / WORD_BITS].up |= value > 0 ? bit : 0;
}

static double ones(uint64_t bits) {
    bits -= bits >> 1U & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2U & UINT64_C(0x3333333333333333));
    return (double)(((bits + (bits >> 4U)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56U);
}

// Sums of signs, over the bars where neither is zero.
typedef struct {
    double n, x, y, xy;
} Agreement;

static void agree(Agreement *sums, Signs x, Signs y) {
    uint64_t both = x.known & y.known;
    double n = ones(both);
    sums->n += n;
    sums->x += 2 * ones(both & x.up) - n;
    sums->y += 2 * ones(both & y.up) - n;
    sums->xy += n - 2 * ones(both & (x.up ^ y.up));
}

static double correlation_of(Agreement sums) {
    double n = sums.n, spread = (n * n - sums.x * sums.x) * (n * n - sums.y * sums.y);
    return spread > 0 ? fabs(n * sums.xy - sums.x * sums.y) / sqrt(spread) : 0;
}

typedef struct {
    Stretch stretch;
    int64_t words, span_bars; // the latter: of the longest range
    Signs *moves, *views;     // [HORIZONS][words], [VIEWS][words]
    double *place;            // [words]: how far through the stretch's time each word begins, in [0, 1)
} Search;

// From the fill on: what a bar's close tells of the gap to the next open cannot be traded.
static void find_moves(Search *search) {
    const Quote *quotes = search->stretch.market->quotes;
    int64_t index = 0, first = INT64_MAX, last = INT64_MIN;
    EACH_BAR (bar, search->stretch) {
        first = least(first, quotes[bar].time);
        last = most(last, quotes[bar].time);
        search->span_bars = most(search->span_bars, range_length(*range_of_bar));
    }
    EACH_BAR (bar, search->stretch) {
        const Quote *fill = quotes + bar + 1;
        if (index % WORD_BITS == 0)
            search->place[index / WORD_BITS] = (double)(quotes[bar].time - first) / (double)(last - first + 1);
        for (int i = 0; i < HORIZONS && bar + (1 << i) < range_of_bar->end; i++)
            set_sign(search->moves + i * search->words, index,
                     quotes[bar + (1 << i)].level / fill->level - fill->open / fill->close);
        index++;
    }
}

// A column is split at its median, as near as a few samples give it.
static void find_views(const Search *search, int column) {
    enum { SAMPLES = 1024 };
    const double *raw = search->stretch.market->raw + column;
    int64_t user = search->stretch.market->user, index = 0,
            stride = most(divide_up(stretch_bars(search->stretch), SAMPLES), 1);
    double sample[SAMPLES] = {0};
    size_t count = 0;
    EACH_BAR (bar, search->stretch)
        if (index++ % stride == 0) sample[count++] = raw[bar * user];
    qsort(sample, count, sizeof *sample, ascending_doubles);
    double median = sample[count / 2], tie = median == sample[count - 1] ? 1 : -1;
    memset(search->views, 0, (size_t)(VIEWS * search->words) * sizeof *search->views);
    index = 0;
    EACH_BAR (bar, search->stretch) {
        double value = raw[bar * user];
        // A column of few values has many bars at its median, which must take a side unless there are two others.
        bool between = median > sample[0] && median < sample[count - 1];
        set_sign(search->views, index, value != median || between ? value - median : tie);
        if (bar > range_of_bar->begin) set_sign(search->views + search->words, index, value - raw[(bar - 1) * user]);
        index++;
    }
}

// Returns over a horizon overlap, and a basket's instruments move together. So the standard error comes from the spread
// between blocks of time, each several horizons long. 0 where the correlation could be chance.
static double sure_over_horizon(const Search *search, const Signs *view, int horizon) {
    int blocks = (int)least(search->span_bars / most(2 << horizon, WORD_BITS), MOST_BLOCKS);
    Agreement parts[MOST_BLOCKS] = {{0}}, all = {0};
    const Signs *moves = search->moves + horizon * search->words;
    for (int64_t word = 0; word < search->words; word++) {
        agree(&parts[(int)(search->place[word] * blocks)], view[word], moves[word]);
        agree(&all, view[word], moves[word]);
    }
    double correlation = correlation_of(all), squares = 0, used = 0;
    if (blocks < LEAST_BLOCKS) return correlation * sqrt(all.n / (1 << horizon)) > SURE ? correlation : 0;
    if (!(correlation > 0)) return 0;
    double x = all.x / all.n, y = all.y / all.n, covariance = all.xy / all.n - x * y;
    for (const Agreement *part = parts; part < parts + blocks; part++) {
        double off = part->xy - x * part->y - y * part->x + part->n * (x * y - covariance);
        squares += off * off;
        used += part->n > 0;
    }
    // Few blocks give a poor standard error, and so need a higher t.
    double needed = SURE * (1 + SURE * SURE / (4 * used));
    return fabs(covariance) * all.n > needed * sqrt(squares) ? correlation : 0;
}

// Against the one bar that lies `ahead` bars after the next.
static double sure_of_one_bar(const Search *search, const Signs *view, int ahead) {
    const Signs *moves = search->moves + ahead / WORD_BITS;
    unsigned shift = (unsigned)ahead % WORD_BITS;
    Agreement sums = {0};
    for (int64_t word = 0; word < least(search->words - ahead / WORD_BITS - 1, SINGLE_BAR_WORDS); word++) {
        Signs later = {moves[word].known >> shift | moves[word + 1].known << 1U << (WORD_BITS - 1 - shift),
                       moves[word].up >> shift | moves[word + 1].up << 1U << (WORD_BITS - 1 - shift)};
        agree(&sums, view[word], later);
    }
    double correlation = correlation_of(sums);
    return correlation * sqrt(sums.n) > SURE ? correlation : 0;
}

static Leak best_foresight(const Search *search, int column) {
    Leak best = {.column = column};
    find_views(search, column);
    for (const Signs *view = search->views; view < search->views + VIEWS * search->words; view += search->words)
        for (int trial = 0; trial < HORIZONS + LONGEST - 1; trial++) {
            int bar = trial - HORIZONS + 2;
            double correlation =
                trial < HORIZONS ? sure_over_horizon(search, view, trial) : sure_of_one_bar(search, view, bar - 1);
            if (0.5 + correlation / 2 > best.hit_rate)
                best = (Leak){column, trial < HORIZONS ? 1 : bar, trial < HORIZONS ? 1 << trial : bar,
                              0.5 + correlation / 2};
        }
    return best;
}

int study_leaks(Stretch stretch, Leak *leaks, int *count, Error *error) {
    *count = 0;
    Search search = {.stretch = stretch, .words = divide_up(stretch_bars(stretch), WORD_BITS)};
    if (!stretch.market->user || !search.words) return STATUS_OK;
    search.moves = calloc((size_t)((HORIZONS + VIEWS) * search.words), sizeof *search.moves);
    search.place = calloc((size_t)search.words, sizeof *search.place);
    bool allocated = search.moves && search.place;
    if (allocated) {
        search.views = search.moves + HORIZONS * search.words;
        find_moves(&search);
        for (int column = 0; column < stretch.market->user; column++) {
            Leak leak = best_foresight(&search, column);
            if (leak.hit_rate > 0.5 + TOO_GOOD / 2) leaks[(*count)++] = leak;
        }
    }
    free(search.moves);
    free(search.place);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the leak test");
}
