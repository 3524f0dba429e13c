// Any bytes must give sound bars or a refusal. The first byte chooses the settings, and the rest is the file.
#include "env/market/features.h"

#include <stdlib.h>

static void require(bool holds) {
    if (!holds) abort();
}

static ReadOptions options_from(unsigned bits) {
    return (ReadOptions){.date_order = (DateOrder)(bits & 3U),
                         .timezone = bits & 4U ? "America/New_York" : NULL,
                         .symbol = bits & 8U ? "A" : NULL,
                         .features = bits & 16U ? "x,volume" : NULL,
                         .columns = bits & 32U ? "date,time,open,close,high,low,volume,x" : NULL,
                         .adjust = bits & 64U,
                         .price_scale = bits & 128U ? 1e-9 : 0};
}

static void check_bars(const Bars *bars) {
    require(bars->count > 0 && bars->first_complete < bars->count && !bars->items[0].roll);
    for (const Bar *bar = bars->items; bar < bars->items + bars->count; bar++) {
        require(bar == bars->items || bar->time > bar[-1].time);
        require(bar->low > 0 && bar->low <= min_of(bar->open, bar->close));
        require(is_finite(bar->high) && bar->high >= max_of(bar->open, bar->close));
        require(is_finite(bar->volume) && bar->volume >= 0);
    }
    for (int64_t i = bars->first_complete * bars->user; i < bars->count * bars->user; i++)
        require(is_finite(bars->columns[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    ReadOptions options = options_from(data[0]);
    Bars bars;
    Error error = {""};
    int status = bars_parse("input", data + 1, size - 1, &options, &bars, &error);
    if (status) {
        require(status == STATUS_BAD_INPUT && !strncmp(error.text, "input:", 6));
        return 0;
    }
    check_bars(&bars);
    Market market;
    require(
        !market_build(&bars, &(FeatureOptions){.builtin = true, .names = options.features, .lag = 1}, &market, &error));
    for (int64_t i = 0; i < market.bars * market.builtin; i++) require(fabsf(market.features[i]) <= 8);
    market_free(&market);
    bars_free(&bars);
    return 0;
}
