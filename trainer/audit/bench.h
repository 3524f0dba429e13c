// Times whole epochs of the graph that training launches, by the wall clock.
#pragma once
#include "base/error.h"
#include "base/notes.h"

typedef struct {
    const char *const *shapes; // by name. With none, a GPU takes them all and a CPU the first
    int shape_count;
    const char *const *assignments;
    int assignment_count;
    Listener listener; // hears each shape's times as a result, and its stages' as notes
} BenchRequest;

int bench_shapes(const BenchRequest *request, Error *error);
