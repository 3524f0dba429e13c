// What a fold settles of data.signal.
#pragma once
#include "trainer/fold/dataset.h"

// Gives a forecast its centre and spread on the validation range, in the spec's scaling. Refuses one that has no value
// there, and weights that a leverage which nobody chose would cut.
int signal_study(const Settings *settings, const Dataset *dataset, Range validation, RunSpec *spec, Error *error);

// NaN before its first value.
RULE double signal_at_bar(const Market *market, int signal, int64_t bar) {
    return market->raw[bar * market->user + signal];
}
