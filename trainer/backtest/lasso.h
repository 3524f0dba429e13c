// A linear forecast of the next move from the market's inputs: a lasso, fitted on the steps `train`, with the penalty
// that errs least on the steps `validation`.
#pragma once
#include "trainer/policy/policy.h"

// `targets` has a number for each bar, which is forecast in the place of the next move, or is NULL. Sets the model's
// weights and offset, and the forecast's `deviation` in training. No bit depends on `threads`.
int lasso_fit(const Dataset *dataset, const Scaling *scaling, const float *targets, Range train, Range validation,
              int threads, Baselines *model, double *deviation, Error *error);
