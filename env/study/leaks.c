// Whether a column knows the future. Signs are compared, so that outliers and scale do not count, and they are kept as
// bits. A column is looked at as it is, and as its change from the bar before: tomorrow's price leaks only in its
// change. It is held against the return over each of several horizons, and against that of each single bar up to the
// longest. Counting bits finds the candidates, as if each bar were independent. They must then stand out from chance
// with the bars taken together by time, since instruments share columns and move together.
#include "env/study/study.h"

#include <stdlib.h>

enum { VIEWS = 2, HORIZONS = 9, LONGEST = 1 << (HORIZONS - 1), WORD_BITS = 64 };
enum { MOST_BLOCKS = 128, LEAST_BLOCKS = 8, SINGLE_BAR_WORDS = 512, SLICES = 4096 };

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
    signs[index / WORD_BITS].known |= value > 0 || value < 0 ? bit : 0;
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
    int64_t words, periods; // the latter: how many bars' lengths the stretch's time spans
    Signs *moves, *views;   // [HORIZONS][words], [VIEWS][words]
    uint16_t *slice_of;     // [words * WORD_BITS]: which of SLICES equal parts of that time a bar lies in
    uint16_t *left;         // likewise: the bars of its range that follow it, up to LONGEST
    Agreement *slices;      // [SLICES]
} Search;

static void slice_time(Search *search) {
    const Quote *quotes = search->stretch.market->quotes;
    int64_t index = 0, first = INT64_MAX, last = INT64_MIN;
    double steps = 0, seconds = 0;
    EACH_BAR (bar, search->stretch) {
        first = least(first, quotes[bar].time);
        last = most(last, quotes[bar].time);
        if (bar == range_of_bar->begin) continue;
        steps++;
        seconds += (double)(quotes[bar].time - quotes[bar - 1].time);
    }
    search->periods = seconds > 0 ? (int64_t)((double)(last - first) / seconds * steps) + 1 : 1;
    EACH_BAR (bar, search->stretch) {
        search->left[index] = (uint16_t)least(range_of_bar->end - 1 - bar, LONGEST);
        search->slice_of[index++] = (uint16_t)((quotes[bar].time - first) * SLICES / (last - first + 1));
    }
}

// From the fill on: what a bar's close tells of the gap to the next open cannot be traded.
static void find_moves(const Search *search) {
    const Quote *quotes = search->stretch.market->quotes;
    int64_t index = 0;
    EACH_BAR (bar, search->stretch) {
        const Quote *fill = quotes + bar + 1;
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
        if (index++ % stride == 0 && !isnan(raw[bar * user])) sample[count++] = raw[bar * user];
    count += !count;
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

// A view against the return over `1 << horizon` bars, which begin `ahead` bars after the next.
typedef struct {
    const Signs *view;
    int horizon, ahead;
} Trial;

static Signs later_moves(const Search *search, Trial trial, int64_t word) {
    const Signs *moves = search->moves + trial.horizon * search->words;
    unsigned shift = (unsigned)trial.ahead % WORD_BITS;
    word += trial.ahead / WORD_BITS;
    Signs low = word < search->words ? moves[word] : (Signs){0};
    Signs high = word + 1 < search->words ? moves[word + 1] : (Signs){0};
    return (Signs){low.known >> shift | high.known << 1U << (WORD_BITS - 1 - shift),
                   low.up >> shift | high.up << 1U << (WORD_BITS - 1 - shift)};
}

// The single bars ahead are many, so a sample serves for each.
static Agreement count_bits(const Search *search, Trial trial) {
    Agreement sums = {0};
    for (int64_t word = 0; word < (trial.ahead ? least(search->words, SINGLE_BAR_WORDS) : search->words); word++)
        agree(&sums, trial.view[word], later_moves(search, trial, word));
    return sums;
}

// Returns the total. The bits of one range run on into the next, which may be another instrument at the same times, so
// a bar counts only where the move ahead is of its own range.
static Agreement sum_by_slice(const Search *search, Trial trial) {
    Agreement all = {0};
    memset(search->slices, 0, SLICES * sizeof *search->slices);
    for (int64_t word = 0; word < search->words; word++) {
        Signs view = trial.view[word], moves = later_moves(search, trial, word);
        for (uint64_t bit = 0; trial.ahead && bit < WORD_BITS; bit++)
            if (search->left[word * WORD_BITS + (int64_t)bit] <= trial.ahead) view.known &= ~(UINT64_C(1) << bit);
        agree(&all, view, moves);
        for (uint64_t both = view.known & moves.known, bit = 0; both; both >>= 1U, bit++) {
            if (!(both & 1U)) continue;
            double x = view.up >> bit & 1U ? 1 : -1, y = moves.up >> bit & 1U ? 1 : -1;
            Agreement *slice = &search->slices[search->slice_of[word * WORD_BITS + (int64_t)bit]];
            *slice = (Agreement){slice->n + 1, slice->x + x, slice->y + y, slice->xy + x * y};
        }
    }
    return all;
}

// Returns over a horizon overlap, so the standard error comes from the spread between blocks of time, each several
// horizons long. A single bar, and a horizon that leaves too few blocks, count once for each horizon's length of
// slices.
static bool beyond_chance(const Search *search, Trial trial) {
    Agreement all = sum_by_slice(search, trial);
    int blocks = (int)least(search->periods / most(2 << trial.horizon, WORD_BITS), MOST_BLOCKS);
    double x = all.x / all.n, y = all.y / all.n, covariance = all.xy / all.n - x * y;
    double excess[MOST_BLOCKS] = {0}, bars[MOST_BLOCKS] = {0}, slice_squares = 0, block_squares = 0, used = 0;
    for (int i = 0; i < SLICES; i++) {
        const Agreement *slice = &search->slices[i];
        double product = slice->xy - x * slice->y - y * slice->x + slice->n * x * y;
        slice_squares += product * product;
        excess[i * blocks / SLICES] += product - slice->n * covariance;
        bars[i * blocks / SLICES] += slice->n;
    }
    for (int i = 0; i < blocks; i++) {
        block_squares += excess[i] * excess[i];
        used += bars[i] > 0;
    }
    double total = fabs(covariance) * all.n;
    if (trial.ahead || used < LEAST_BLOCKS) return total > SURE * sqrt(slice_squares * (1 << trial.horizon));
    // Few blocks give a poor standard error, and so need a higher t.
    return total > SURE * (1 + SURE * SURE / (4 * used)) * sqrt(block_squares);
}

// Its hit rate is 0 where it has none that is too good.
static Leak best_foresight(const Search *search, int column) {
    Leak best = {.column = column};
    double highest = TOO_GOOD;
    find_views(search, column);
    for (const Signs *view = search->views; view < search->views + VIEWS * search->words; view += search->words)
        for (int i = 0; i < HORIZONS + LONGEST - 1; i++) {
            Trial trial = i < HORIZONS ? (Trial){view, .horizon = i} : (Trial){view, .ahead = i - HORIZONS + 1};
            Agreement sums = count_bits(search, trial);
            double correlation = correlation_of(sums);
            if (!(correlation > highest && correlation * sqrt(sums.n) > SURE && beyond_chance(search, trial))) continue;
            highest = correlation;
            best = (Leak){column, trial.ahead + 1, trial.ahead + (1 << trial.horizon), 0.5 + correlation / 2};
        }
    return best;
}

static int find_leaks(Stretch stretch, Range columns, Leak *leaks, int *count, Error *error) {
    *count = 0;
    Search search = {.stretch = stretch, .words = divide_up(stretch_bars(stretch), WORD_BITS)};
    if (!range_length(columns) || !search.words) return STATUS_OK;
    search.moves = calloc((size_t)((HORIZONS + VIEWS) * search.words), sizeof *search.moves);
    search.slice_of = calloc((size_t)search.words * WORD_BITS, sizeof *search.slice_of);
    search.left = calloc((size_t)search.words * WORD_BITS, sizeof *search.left);
    search.slices = calloc(SLICES, sizeof *search.slices);
    bool allocated = search.moves && search.slice_of && search.left && search.slices;
    if (allocated) {
        search.views = search.moves + HORIZONS * search.words;
        slice_time(&search);
        find_moves(&search);
        for (int column = (int)columns.begin; column < columns.end; column++) {
            Leak leak = best_foresight(&search, column);
            if (leak.hit_rate > 0) leaks[(*count)++] = leak;
        }
    }
    free(search.moves);
    free(search.slice_of);
    free(search.left);
    free(search.slices);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the leak test");
}

int study_leaks(Stretch stretch, Leak *leaks, int *count, Error *error) {
    return find_leaks(stretch, (Range){0, stretch.market->columns}, leaks, count, error);
}

int study_leak(Stretch stretch, int column, Leak *leak, Error *error) {
    int count = 0;
    *leak = (Leak){0};
    return find_leaks(stretch, (Range){column, column + 1}, leak, &count, error);
}
