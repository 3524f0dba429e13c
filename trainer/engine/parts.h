// The inside of an engine, for the files that implement it, and for the audit and the benchmark.
#pragma once
#include "trainer/engine/engine.h"
#include "trainer/engine/step.h"

struct Engine {
    Workshop shop;
    Arena arena;
    EngineShape shape;
    const Market *market; // on the host
    RunSpec *specs;
    char *memory, *snapshot; // [runs][arena.stride], [runs][arena.saved]
    Graph training, validation;
    int graph_steps;
    int64_t step;
};

Backend backend_for(const Placement *placement);
// engine_advance without the validation.
int engine_train(Engine *engine, Error *error);
// Either way between the host and the device, in order with training.
int engine_copy(Engine *engine, void *to, const void *from, size_t bytes, Error *error);
