#include "trainer/fold/signal.h"

#include <stdlib.h>

static int check_gross(const Settings *settings, const Dataset *dataset, Error *error) {
    const double ROUNDING = 1.001;
    const Market *market = &dataset->market;
    double gross = 0;
    for (const int32_t *bar = dataset->order, *end = bar + market->bars; bar < end; bar++) {
        const Quote *quote = market->quotes + *bar;
        double weight = signal_at_bar(market, dataset->signal, *bar);
        if (is_holdable(quote) && !isnan(weight)) gross += fabs(weight);
        if (bar + 1 < end && market->quotes[bar[1]].time == quote->time) continue;
        char time[TIME_TEXT];
        if (gross > ROUNDING * settings->risk.leverage)
            return REFUSE(
                error,
                "the weights in '%s' come to %.4g times the equity at %s, and risk.leverage is %g. A weight "
                "is a share, such as 0.6. If these are meant, set risk.leverage: larger ones are scaled to it",
                settings->data.signal, gross, time_format(quote->time, time), settings->risk.leverage);
        gross = 0;
    }
    return STATUS_OK;
}

int signal_study(const Settings *settings, const Dataset *dataset, Range validation, RunSpec *spec, Error *error) {
    if (settings_policy(settings) == POLICY_WEIGHTS)
        return settings->named[KEY_risk_leverage] ? STATUS_OK : check_gross(settings, dataset, error);
    Stretch spells;
    TRY(dataset_spells(dataset, (Range){validation.begin - 1, validation.end}, &spells, error));
    bool any = study_signal(spells, dataset->signal, spec->hedged, &spec->scaling);
    free((void *)spells.ranges);
    if (any) return STATUS_OK;
    char first[TIME_TEXT], last[TIME_TEXT];
    Period period = dataset_period(dataset, validation);
    return REFUSE(error,
                  "the signal '%s' has no value in the validation range, %s to %s, on which its scale is found: move "
                  "fold.train_end to where it starts, and fold.validation_end past that",
                  settings->data.signal, time_format(period.first, first), time_format(period.last, last));
}
