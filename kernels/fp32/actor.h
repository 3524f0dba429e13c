// The Q network for one observation at a time, in fp32 on the CPU: what backtests and live decisions run.
#pragma once
#include "base/arrays.h"
#include "kernels/net/shape.h"

typedef struct Actor Actor;

// Reads GROUP/encoder.w and the Q network's other tensors.
int actor_create(Actor **actor, NetShape shape, const ArrayList *arrays, const char *group, Error *error);
// `observation` has shape.inputs columns. Threads may share an actor.
void actor_values(const Actor *actor, const float *observation, float values[ACTIONS]);
void actor_destroy(Actor *actor);
