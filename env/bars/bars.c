#include "env/bars/bars.h"
#include "kernels/maths/maths.h"

#include <stdlib.h>

int bars_as_one(Bars *bars, int64_t first_complete, Error *error) {
    bars->instruments = calloc(1, sizeof *bars->instruments);
    if (!bars->instruments) return FAIL(error, "out of memory for reading bars");
    bars->instrument_count = 1;
    bars->instruments->bars.end = bars->count;
    bars->instruments->first_complete = first_complete;
    return STATUS_OK;
}

void bars_free(Bars *bars) {
    free(bars->instruments);
    free(bars->items);
    free(bars->columns);
    memset(bars, 0, sizeof *bars);
}

// Each step is one-to-one in the hash and in the word, so that a change to any single value changes the result.
static uint64_t absorb(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32U) * UINT64_C(0xD6E8FEB86659FD93);
    return hash ^ hash >> 29U;
}

// NaNs have many bit patterns, and zero has two.
static uint64_t absorb_number(uint64_t hash, double value) {
    return absorb(hash, isnan(value) ? UINT64_MAX : double_bits(value + 0.0));
}

uint64_t bars_hash(const Bars *bars) {
    uint64_t hash = absorb((uint64_t)bars->count, (uint64_t)bars->user << 32U);
    for (const Bar *bar = bars->items; bar < bars->items + bars->count; bar++) {
        const double values[] = {bar->open, bar->high, bar->low, bar->close, bar->volume};
        hash = absorb(hash, (uint64_t)bar->time << 1U | (bar->roll != 0));
        for (int i = 0; i < COUNT_OF(values); i++) hash = absorb_number(hash, values[i]);
        if (bar->spread != 0 || bar->funding != 0) hash = absorb_number(absorb_number(hash, bar->spread), bar->funding);
        unsigned marks = (unsigned)bar->ends << 2U | (unsigned)bar->excluded << 1U | bar->untradable;
        if (!marks && bar->funding_within == 0 && bar->cash_rate == 0) continue; // as stored runs hashed theirs
        hash = absorb_number(absorb(hash, marks), bar->ending);
        hash = absorb_number(absorb_number(hash, bar->funding_within), bar->cash_rate);
    }
    for (int i = 0; bars->basket && i < bars->instrument_count; i++) {
        hash = absorb(hash, (uint64_t)bars->instruments[i].bars.end);
        for (const char *letter = bars->instruments[i].symbol; *letter; letter++)
            hash = absorb(hash, (unsigned char)*letter);
    }
    for (int64_t i = 0; i < bars->count * bars->user; i++) hash = absorb_number(hash, bars->columns[i]);
    return hash;
}
