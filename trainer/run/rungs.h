// To the engine each rung of a run's ladder is a run, and they stand side by side. To everything else they are one. A
// later rung's arrays have its number before the last part of their names, as in weights/2/encoder.w.
#pragma once
#include "trainer/engine/engine.h"

// The means of the rungs' figures and slots, and the first fault.
EpochRecord rungs_merge_records(const EpochRecord *records, int rungs);
// engine_export for all the rungs of one run.
int rungs_export(Engine *engine, int run, int rungs, ArrayList *arrays, Fault *fault, Error *error);
// Appends a later rung's own arrays, under their numbered names.
int rungs_add(const ArrayList *own, int rung, ArrayList *arrays, Error *error);
// Fills the empty lists `saved[1]` and on with the later rungs' arrays of `saved[0]`, under their plain names.
int rungs_split(ArrayList *saved, int rungs, Error *error);
