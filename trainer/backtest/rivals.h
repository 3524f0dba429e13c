// What a researcher would try before a network, chosen on a fold's training and validation ranges alone.
#pragma once
#include "trainer/fold/fold.h"

// An action for each bar of the market, of which those that decide the test range are set.
typedef struct {
    int8_t *momentum; // the side of the return over the span of bars that earned most; NULL for a basket
    int8_t *linear;   // that of a lasso's forecast from the agent's market inputs, with a no-trade band
} Rivals;

// The same for every seed of the fold. After a failure there is nothing to free.
int rivals_fit(const Dataset *dataset, const Fold *fold, int threads, Rivals **rivals, Error *error);
void rivals_free(Rivals *rivals);

// The side of the last twelve months' return, at the bars `decided` of an instrument's `bars`; flat in its first year.
void yearly_momentum(const Market *market, Range bars, Range decided, bool allow_short, int8_t *actions);
