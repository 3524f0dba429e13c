// From the value of holding to a position, for the envs and for the portfolio alike. Values, positions and costs are
// all in typical moves: a position of 1 gains 1 on a typical move up.
#pragma once
#include "env/market/account.h"

#define BAND_FEES 1.5 // a position moves only as far as brings it within so many fees of one side of its value

// What trading and holding take from a value, which is over cash already.
typedef struct {
    double band;
    double long_carry, short_carry; // over the bars that the value looks ahead
} Frictions;

// `ahead` is the seconds that the value looks ahead.
RULE Frictions frictions_at(const Rules *rules, const Quote *now, double sigma, double ahead) {
    double years = ahead * (0.01 / SECONDS_A_YEAR) / sigma;
    Frictions frictions = {BAND_FEES * quote_fee(rules, now, now->close) / (rules->multiplier * now->close * sigma),
                           rules->funding_long * years, rules->allow_short ? rules->funding_short * years : NO_BOUND};
    return frictions;
}

RULE double less_carry(Frictions frictions, double value) {
    return value > frictions.long_carry ? value - frictions.long_carry : min_of(value + frictions.short_carry, 0);
}

RULE double follow_value(Frictions frictions, double value, double held) {
    return clamp(held, less_carry(frictions, value - frictions.band), less_carry(frictions, value + frictions.band));
}

RULE Order order_for_units(double held, double units) {
    Order order = {units == 0      ? ACTION_FLAT
                   : units == held ? ACTION_HOLD
                                   : ACTION_FLAT + sign_of(units),
                   FORCED_NOT, units};
    return order;
}
