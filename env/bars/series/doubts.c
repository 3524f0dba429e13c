// Bars that are read as they stand, though perhaps nobody could have traded at their prices. A doubt looks at later
// bars, so it may reach the verdict and never a decision.
#include "env/bars/series/rows.h"

#include <stdlib.h>

// Sizes are in typical moves of the bars around. Of real minute bars, about one in a thousand passes EDGE.
enum { EDGE = 8, JUMP = 15, WICK = 30 };
enum { BLOCK_MOVES = 64, LEAST_MOVES = 8, BRIEF_BARS = 3, STRETCH_BARS = 256, MOST_IDLE_BARS = 256, MOST_POWER = 16 };
enum { FILLED_RUN = 8, GAP_DAYS = 14, GAP_BARS = 10, LAGS = 3, SEGMENT_BARS = 2048 };

// One instrument's bars, numbered from 0.
typedef struct {
    Rows *rows;
    Bar *bars;
    int64_t first, count, interval; // `first` is among the rows
    float *move;                    // from close to close, without a roll's gap
    float *typical;                 // 0 where too few bars have moved to tell
} Survey;

// Up and down by one ratio are equal and opposite, as in logs.
static double change(double from, double to) { return (to - from) / (from < to ? from : to); }
static double ratio_of(double move) { return move >= 0 ? 1 + move : 1 / (1 - move); }
static double price_before(const Survey *survey, int64_t i) {
    return i && !survey->bars[i].roll ? survey->bars[i - 1].close : survey->bars[i].open;
}

static void doubt(Survey *survey, Range bars, Mend kind, int64_t count) {
    for (int64_t i = bars.begin; i < bars.end; i++) survey->bars[i].doubted = 1;
    mends_add(survey->rows->mends, kind, row_place(survey->rows, survey->first + bars.begin), count);
}

// By bisection on the sizes' bits, which order as they do, to within a sixteenth. It has no branches to mispredict.
static float median_of(const int32_t sizes[BLOCK_MOVES], int count) {
    uint32_t median = 0;
    for (uint32_t bit = 1U << 30U; bit >= 1U << 19U; bit /= 2) {
        int under = 0;
        for (int i = 0; i < BLOCK_MOVES; i++) under += sizes[i] < (int32_t)(median | bit);
        median |= 2 * under <= count ? bit : 0;
    }
    return float_from_bits(median);
}

// The bars from `begin` that hold the next block of moves, and those moves' deviation, were they normal.
static float measure_block(Survey *survey, int64_t begin, int64_t *end) {
    int32_t sizes[BLOCK_MOVES] = {0};
    int count = 0;
    for (*end = begin; *end < survey->count && count < BLOCK_MOVES; ++*end) {
        float move = (float)clamp(change(price_before(survey, *end), survey->bars[*end].close), -1e15, 1e15);
        survey->move[*end] = move;
        sizes[count] = (int32_t)float_bits(fabsf(move));
        count += move != 0;
    }
    for (int i = count; i < BLOCK_MOVES; i++) sizes[i] = INT32_MAX;
    return count < LEAST_MOVES ? 0 : 1.5F * median_of(sizes, count);
}

// Each bar takes the largest of its block's and the two beside it, so that the start of a storm is no jump.
static void measure(Survey *survey) {
    int64_t end = 0;
    float before = 0, own = measure_block(survey, 0, &end);
    for (int64_t begin = 0, next_end = 0; begin < survey->count; end = next_end) {
        float after = measure_block(survey, end, &next_end), typical = (float)max_of(own, max_of(before, after));
        for (; begin < end; begin++) survey->typical[begin] = typical;
        before = own;
        own = after;
    }
}

// Whether a move into the bar passes so many typical ones. A night or a weekend allows more.
static bool exceeds(const Survey *survey, int64_t i, double move, double moves) {
    double limit = moves * survey->typical[i];
    if (!(fabs(move) > limit && limit > 0)) return false;
    double bars = i ? (double)(survey->bars[i].time - survey->bars[i - 1].time) / (double)survey->interval : 1;
    return fabs(move) > limit * sqrt(clamp(bars, 1, MOST_IDLE_BARS));
}

// The power of ten that the move is, or 0.
static int power_of(double move) {
    if (fabs(move) < 7) return 0;
    double digits = exact_log(ratio_of(move)) / exact_log(10), whole = floor(digits + 0.5);
    return fabs(digits - whole) < 0.06 ? (int)whole : 0;
}

// Where prices go both up and down by powers of ten, the commonest unit is taken for the true one.
static void doubt_units(Survey *survey) {
    int64_t bars_at[2 * MOST_POWER + 1] = {0};
    int level = MOST_POWER, usual = MOST_POWER;
    bool up = false, down = false;
    for (int64_t i = 0; i < survey->count; i++) {
        int power = power_of(survey->move[i]);
        up |= power > 0;
        down |= power < 0;
        level = (int)least(most(level + power, 0), 2 * MOST_POWER);
        bars_at[level]++;
    }
    for (int i = 0; i < COUNT_OF(bars_at); i++)
        if (bars_at[i] > bars_at[usual]) usual = i;
    level = MOST_POWER;
    for (int64_t i = 0; i < survey->count && up && down; i++) {
        int power = power_of(survey->move[i]);
        level = (int)least(most(level + power, 0), 2 * MOST_POWER);
        if (power || level != usual) doubt(survey, (Range){i, i + 1}, MEND_UNITS, 1);
    }
}

static bool undoes(double move, double later) { return fabs(move + later) < 0.25 * fabs(move); }

// The bar that takes the edge at `i` back, or 0. A market's own jumps come both ways too, so one that is taken back
// later than at once must be large for its distance, and match to within the noise.
static int64_t return_from(const Survey *survey, int64_t i) {
    double move = survey->move[i], typical = survey->typical[i];
    int64_t reach = exceeds(survey, i, move, JUMP) ? (int64_t)min_of(fabs(move) / typical, STRETCH_BARS) : BRIEF_BARS;
    for (int64_t later = i + 1; later <= i + reach && later < survey->count; later++) {
        double left = fabs(move + survey->move[later]);
        if (undoes(move, survey->move[later]) && (later <= i + BRIEF_BARS || left < 3 * typical * (1 + fabs(move))))
            return later;
    }
    return 0;
}

// Three for two, or a usual whole number for one, either way, give or take a night's move.
static bool looks_like_split(double gap) {
    static const double RATIOS[] = {1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 50};
    for (int i = 0; i < COUNT_OF(RATIOS) && fabs(gap) > 0.4; i++)
        if (fabs((1 + fabs(gap)) / RATIOS[i] - 1) < 0.03) return true;
    return false;
}

static void doubt_jump(Survey *survey, int64_t i, bool split) {
    survey->bars[i].doubted = 1;
    mends_describe(survey->rows->mends, split ? MEND_SPLIT : MEND_JUMP, row_place(survey->rows, survey->first + i),
                   "from %.8g to %.8g%s", price_before(survey, i), split ? survey->bars[i].open : survey->bars[i].close,
                   split ? "; see data.adjust" : "");
}

static void doubt_bar(Survey *survey, int64_t i) {
    const Bar *bar = &survey->bars[i];
    double move = survey->move[i], before = price_before(survey, i), typical = survey->typical[i];
    double reach = before * (1 + EDGE * typical);
    if (bar->high <= reach && bar->low * reach >= before * before) return; // as nearly all do
    double gap = change(before, bar->open);
    double wick =
        max_of(change(max_of(bar->open, bar->close), bar->high), change(bar->low, min_of(bar->open, bar->close)));
    bool edge = exceeds(survey, i, move, EDGE), untold = typical == 0;
    int64_t back = edge ? return_from(survey, i) : 0;
    if (back)
        doubt(survey, (Range){i, back + 1}, MEND_BAD_PRINT, 1);
    else if (exceeds(survey, i, gap, EDGE) && undoes(gap, change(bar->open, bar->close)))
        doubt(survey, (Range){i, i + 1}, MEND_BAD_PRINT, 1);
    else if ((edge || untold) && looks_like_split(gap))
        doubt_jump(survey, i, true);
    else if (exceeds(survey, i, move, JUMP) || (untold && fabs(gap) > 3))
        doubt_jump(survey, i, false);
    else if (bar->high > 5 * bar->low || (!untold && wick > WICK * typical))
        doubt(survey, (Range){i, i + 1}, MEND_SPIKE, 1);
}

static bool repeats_price(const Bar *bar) {
    const Bar *before = bar - 1;
    return bar->close == before->close &&
           (bar->high == bar->low ||
            (bar->open == before->open && bar->high == before->high && bar->low == before->low));
}

// Where the volume does not tell, a quiet market can rest for a few bars.
static void doubt_filled(Survey *survey) {
    const Bar *bars = survey->bars;
    bool volumes = false;
    for (int64_t i = 0; i < survey->count && !volumes; i++) volumes = bars[i].volume > 0;
    for (int64_t i = 1, run = 0; i < survey->count; i++) {
        bool repeated = repeats_price(&bars[i]) && !bars[i].ends;
        run = repeated && bars[i].volume == bars[i - 1].volume ? run + 1 : 0;
        if (repeated && volumes && bars[i].volume == 0)
            doubt(survey, (Range){i, i + 1}, MEND_FILLED, 1);
        else if (run >= FILLED_RUN)
            doubt(survey, (Range){run == FILLED_RUN ? i + 1 - run : i, i + 1}, MEND_FILLED,
                  run == FILLED_RUN ? run : 1);
    }
}

static void doubt_copied_closes(Survey *survey) {
    int64_t ranged = 0, copied = 0;
    for (const Bar *bar = survey->bars; bar < survey->bars + survey->count; bar++) {
        if (20 * (ranged - copied) > survey->count) return;
        ranged += bar->high > bar->low;
        copied += bar->high > bar->low && bar->close == bar->open;
    }
    if (copied >= LEAST_MOVES && 20 * copied >= 19 * ranged)
        doubt(survey, (Range){0, survey->count}, MEND_COPIED, survey->count);
}

// Of moves in typical ones, clipped so that no crash decides.
typedef struct {
    double count, sum, products[LAGS + 1];
} PairSums;

// Averaging two prices gives 0.5, and a price over each bar 0.25. Liquid markets stay under 0.1.
static bool too_smooth(const PairSums *moments, double limit) {
    double drift = moments->sum * moments->sum / moments->count, spread = moments->products[0] - drift;
    for (int lag = 1; lag <= LAGS && spread > 1e-6 * moments->count; lag++)
        if ((moments->products[lag] - drift) / spread > limit + 3 / sqrt(moments->count)) return true;
    return false;
}

static PairSums moments_of(const Survey *survey, Range bars) {
    PairSums moments = {.count = (double)range_length(bars)};
    double recent[LAGS + 1] = {0};
    for (int64_t i = bars.begin; i < bars.end; i++) {
        for (int lag = LAGS; lag; lag--) recent[lag] = recent[lag - 1];
        recent[0] = survey->typical[i] > 0 ? clamp(survey->move[i] / survey->typical[i], -4, 4) : 0;
        moments.sum += recent[0];
        for (int lag = 0; lag <= LAGS; lag++) moments.products[lag] += recent[0] * recent[lag];
    }
    return moments;
}

// The whole, or else its stretches, of which a stronger sign is asked since there are many.
static void doubt_averages(Survey *survey) {
    static const double WHOLE_LIMIT = 0.15, SEGMENT_LIMIT = 0.25;
    PairSums whole = {0};
    int64_t segments = most(survey->count / SEGMENT_BARS, 1), doubted = 0, first = 0;
    for (int64_t segment = segments - 1; segment >= 0; segment--) {
        Range bars = {segment * survey->count / segments, (segment + 1) * survey->count / segments};
        PairSums own = moments_of(survey, bars);
        whole.count += own.count;
        whole.sum += own.sum;
        for (int lag = 0; lag <= LAGS; lag++) whole.products[lag] += own.products[lag];
        if (!too_smooth(&own, SEGMENT_LIMIT)) continue;
        for (int64_t i = bars.begin; i < bars.end; i++) survey->bars[i].doubted = 1;
        doubted += range_length(bars);
        first = bars.begin;
    }
    if (too_smooth(&whole, WHOLE_LIMIT)) {
        doubted = survey->count;
        doubt(survey, (Range){0, doubted}, MEND_AVERAGED, doubted);
    } else if (doubted) {
        doubt(survey, (Range){first, first}, MEND_AVERAGED, doubted);
    }
    survey->rows->averaged += doubted;
}

int rows_doubt(Rows *rows, Range range, int64_t interval, Error *error) {
    int64_t count = range_length(range);
    float *memory = malloc(2 * (size_t)most(count, 1) * sizeof *memory);
    if (!memory) return FAIL(error, "out of memory for reading bars");
    Survey survey = {rows, rows->bars + range.begin, range.begin, count, most(interval, 1), memory, memory + count};
    int64_t long_gap = most(GAP_DAYS * (int64_t)SECONDS_A_DAY, GAP_BARS * interval);
    rows->joined += count;
    measure(&survey);
    doubt_units(&survey);
    for (int64_t i = 0; i < count; i++) {
        Bar *bar = &survey.bars[i];
        if (i && bar->time - bar[-1].time > long_gap)
            doubt(&survey, (Range){i, i + 1}, MEND_LONG_GAP, 1);
        else if (!bar->doubted)
            doubt_bar(&survey, i);
        if (rows->origins[range.begin + i].flags & ROW_STRETCHED) bar->doubted = 1;
    }
    doubt_filled(&survey);
    doubt_copied_closes(&survey);
    doubt_averages(&survey);
    free(memory);
    return STATUS_OK;
}
