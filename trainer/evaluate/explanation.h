// The explanation of a saved policy or of a whole sweep, and its words.
#pragma once
#include "trainer/policy/explain.h"

// `source` is a policy's file, a run's folder, or a sweep's, of which the winning configuration's runs are averaged. A
// folder's explain.json spares reading the bars.
int explain_source(const char *source, Explanation *explanation, Listener listener, Error *error);
void explanation_describe(const Explanation *explanation, Text *out);
