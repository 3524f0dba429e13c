// What risk.hedge comes to.
#pragma once
#include "env/market/market.h"
#include "trainer/fold/terms.h"

// Instruments of one label share a group, and those without one share group 0.
int hedge_group(const Settings *settings, const Terms *terms, const char *symbol, int *group, Error *error);
// `auto` hedges where nearly all of the instruments move with the others, at those of the market's choices.
int hedge_decide(const Settings *settings, const Market *market, Range choices, int instruments, bool *hedged,
                 Error *error);
