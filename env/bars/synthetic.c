// Markets whose best policy is known: a random walk, and the same with a hidden AR(1) drift in its returns.
#include "env/bars/bars.h"
#include "kernels/maths/random.h"

#include <stdlib.h>

// The seed is the markets' own, so that all the seeds of a sweep trade one market.
enum { MARKET_SEED = 1, FIRST_TIME = 1577836800, BAR_SECONDS = 60 };
enum { DRAW_NOISE, DRAW_DRIFT, DRAW_HIGH, DRAW_LOW, DRAW_VOLUME };

// A bar's return has the deviation SIGMA. The drift's deviation and the wicks are in units of that.
static const double SIGMA = 5e-4, PERSISTENCE = 0.97, DRIFT = 0.15, WICK = 0.3, FIRST_PRICE = 100;

static double draw(int64_t bar, uint32_t what) {
    return standard_normal(roll_dice(MARKET_SEED, bar, what, FOR_MARKETS));
}

int bars_synthesise(const char *kind, int64_t count, Bars *bars, Error *error) {
    memset(bars, 0, sizeof *bars);
    bool trend = !strcmp(kind, "trend");
    if (!trend && strcmp(kind, "null") != 0) return REFUSE(error, "data.synthetic is trend or null, not '%s'", kind);
    if (count < 1 || count > MOST_BARS)
        return REFUSE(error, "data.bars lies between 1 and %d, not at %lld", MOST_BARS, (long long)count);
    if (!(bars->items = malloc((size_t)count * sizeof(Bar))))
        return REFUSE(error, "%lld bars need %zu MB, which cannot be had", (long long)count,
                      count * sizeof(Bar) >> 20U);
    bars->count = count;

    double shock = DRIFT * sqrt(1 - PERSISTENCE * PERSISTENCE), drift = 0, growth = 0, close = FIRST_PRICE;
    for (int64_t i = 0; i < count; i++) {
        if (trend) drift = PERSISTENCE * drift + shock * draw(i, DRAW_DRIFT);
        growth += SIGMA * (drift + draw(i, DRAW_NOISE)) - SIGMA * SIGMA / 2;
        double open = close;
        close = FIRST_PRICE * exact_exp(growth);
        bars->items[i] = (Bar){
            .time = FIRST_TIME + BAR_SECONDS * i,
            .open = open,
            .high = max_of(open, close) * (1 + SIGMA * WICK * fabs(draw(i, DRAW_HIGH))),
            .low = min_of(open, close) * (1 - SIGMA * WICK * fabs(draw(i, DRAW_LOW))),
            .close = close,
            .volume = floor(1000 * exact_exp(0.5 * draw(i, DRAW_VOLUME)) + 0.5),
        };
    }
    int status = bars_as_one(bars, 0, error);
    if (status) bars_free(bars);
    return status;
}
