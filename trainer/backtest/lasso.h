// A linear forecast of the next move from the market's inputs: a lasso, fitted on a fold's training range, with the
// penalty that errs least on its validation range.
#pragma once
#include "trainer/fold/fold.h"

typedef struct {
    int count; // of the inputs with a weight
    int inputs[MOST_INPUTS];
    double weights[MOST_INPUTS], offset;
    double deviation; // of the forecast, over the training range
} Forecaster;

// No bit depends on `threads`.
int lasso_fit(const Market *market, const Fold *fold, int threads, Forecaster *model, Error *error);
double forecast_at(const Forecaster *model, const Market *market, const Scaling *scaling, int64_t bar);
