// The Q network in fp32 on the CPU: what backtests and live decisions run.
#pragma once
#include "base/arrays.h"
#include "kernels/net/shape.h"

typedef struct Actor Actor;

// Reads GROUP/encoder.w and the Q network's other tensors.
int actor_create(Actor **actor, NetShape shape, const ArrayList *arrays, const char *group, Error *error);
// `observation` has shape.inputs columns. Threads may share an actor.
void actor_values(const Actor *actor, const float *observation, float values[ACTIONS]);
// From observations[rows][inputs] to values[rows][ACTIONS], to the same bits, and fastest for a multiple of 12 rows.
void actor_values_batch(const Actor *actor, int64_t rows, const float *observations, float *values);
void actor_destroy(Actor *actor);
