// Any bytes are read as bars that keep their promises, or refused with their place. The first two bytes choose the
// settings, and the rest is the file.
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
                         .adjust = bits & 64U ? ADJUST_ALWAYS : ADJUST_AUTO,
                         .symbols = bits & 256U && !(bits & 8U) ? "all" : NULL,
                         .interval = bits & 512U ? "1d" : NULL,
                         .session_zone = bits & 4U ? "America/New_York" : NULL,
                         .stamp = bits & 1024U ? STAMP_END : STAMP_AUTO,
                         .dates = bits & 2048U ? DATES_TRADING : DATES_AUTO,
                         .carry_forward = bits & 4096U ? "all" : NULL,
                         .spread_column = bits & 8192U ? "volume" : NULL,
                         .funding_column = bits & 16384U ? "x" : NULL,
                         .funding_interval = bits & 16384U && bits & 1U ? "8h" : NULL,
                         .session = bits & 32768U ? "18:00-17:00" : NULL,
                         .encoding = bits & 32768U && bits & 2U ? "GBK" : NULL,
                         .price_scale = bits & 128U ? 1e-9 : 0};
}

static void check_instrument(const Bars *bars, const Instrument *instrument) {
    const Bar *first = bars->items + instrument->bars.begin;
    require(instrument->first_complete >= instrument->bars.begin && instrument->first_complete < instrument->bars.end);
    require(!first->roll);
    for (const Bar *bar = first; bar < bars->items + instrument->bars.end; bar++) {
        require(bar == first || bar->time > bar[-1].time);
        require(bar->low > 0 && bar->low <= min_of(bar->open, bar->close));
        require(is_finite(bar->high) && bar->high >= max_of(bar->open, bar->close));
        require(is_finite(bar->volume) && bar->volume >= 0 && bar->spread >= 0);
        require(is_finite(bar->funding) && is_finite(bar->funding_within) && is_finite(bar->cash_rate));
        require(bar->ends ? bar->ending >= -1 : bar->ending == 0);
    }
    for (int64_t i = instrument->first_complete * bars->user; i < instrument->bars.end * bars->user; i++)
        require(is_finite(bars->columns[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    ReadOptions options = options_from(data[0] + 256U * data[1]);
    Bars bars;
    Error error = {""};
    int status = bars_parse("input", data + 2, size - 2, &options, &bars, &error);
    if (status) {
        require(status == STATUS_BAD_INPUT && !strncmp(error.text, "input:", 6));
        return 0;
    }
    require(bars.instrument_count > 0 && bars.instruments[bars.instrument_count - 1].bars.end == bars.count);
    FeatureOptions *features = calloc((unsigned)bars.instrument_count, sizeof *features);
    require(features);
    for (int i = 0; i < bars.instrument_count; i++) {
        check_instrument(&bars, &bars.instruments[i]);
        features[i] = (FeatureOptions){.builtin = true, .names = options.features, .lags = "1"};
    }
    Market market;
    require(!market_build(&bars, features, NULL, 0, 1, &market, &error));
    for (int64_t i = 0; i < market.bars * market.builtin; i++) require(fabsf(market.features[i]) <= 8);
    market_free(&market);
    free(features);
    bars_free(&bars);
    return 0;
}
