#include "kernels/fp32/actor.h"

#include "kernels/fp32/cpu.h"

#include <stdlib.h>

struct Actor {
    ParameterLayout layout;
    const VectorCode *code;
    _Alignas(64) float parameters[];
};

static void cut_into_strips(Layer layer, const float *from, float *to) {
    for (int out = 0; out < layer.out; out++)
        for (int in = 0; in < layer.in; in++)
            to[layer.matrix + (out / ACTOR_STRIP * layer.in + in) * ACTOR_STRIP + out % ACTOR_STRIP] =
                from[layer.matrix + out * layer.in + in];
}

int actor_create(Actor **actor, NetShape shape, const ArrayList *arrays, const char *group, Error *error) {
    ParameterLayout layout = layout_of(shape);
    size_t bytes = (size_t)layout.end[GROUP_Q] * sizeof(float);
    float *plain = calloc(bytes, 1);
    Actor *made = aligned_alloc(_Alignof(Actor), sizeof(Actor) + bytes);
    int status = plain && made ? layout_import(&layout, plain, Q_TENSORS, group, arrays, error)
                               : FAIL(error, "out of memory for the policy");
    *actor = NULL;
    if (status) {
        free(made);
    } else {
        made->layout = layout;
        made->code = vector_code();
        memcpy(made->parameters, plain, bytes);
        for (int layer = ENCODER; layer < HEAD; layer++) cut_into_strips(layout.layer[layer], plain, made->parameters);
        *actor = made;
    }
    free(plain);
    return status;
}

void actor_values(const Actor *actor, const float *observation, float values[ACTIONS]) {
    actor->code->act(&actor->layout, actor->parameters, observation, values);
}

void actor_destroy(Actor *actor) { free(actor); }
