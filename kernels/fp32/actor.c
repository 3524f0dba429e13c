#include "kernels/fp32/actor.h"

#include "base/system/system.h"
#include "kernels/fp32/cpu.h"

#include <stdlib.h>

struct Actor {
    ParameterLayout layout;
    const VectorCode *code;
    _Alignas(64) float parameters[];
};

// Keeps the first `inputs` of the layer's.
static void cut_into_strips(Layer layer, int inputs, const float *from, float *to) {
    for (int out = 0; out < layer.out; out++)
        for (int in = 0; in < inputs; in++)
            to[layer.matrix + (out / ACTOR_STRIP * inputs + in) * ACTOR_STRIP + out % ACTOR_STRIP] =
                from[layer.matrix + out * layer.in + in];
}

static size_t head_bytes(Layer head) { return (size_t)(head.in + 1) * HEAD_LANES * sizeof(float); }

static void arrange(const ParameterLayout *layout, const float *from, float *to) {
    const Layer *layer = layout->layer;
    memcpy(to, from, (size_t)layout->end[GROUP_Q] * sizeof *to);
    cut_into_strips(layer[ENCODER], layout->shape.inputs, from, to);
    for (int index = GRN1; index < HEAD; index++) cut_into_strips(layer[index], layer[index].in, from, to);
    Layer head = layer[HEAD];
    float *lanes = to + layout->end[GROUP_Q];
    memset(lanes, 0, head_bytes(head));
    for (int out = 0; out < HEAD_OUTPUTS; out++) {
        for (int in = 0; in < head.in; in++) lanes[in * HEAD_LANES + out] = from[head.matrix + out * head.in + in];
        lanes[head.in * HEAD_LANES + out] = from[head.bias + out];
    }
}

int actor_create(Actor **actor, NetShape shape, const ArrayList *arrays, const char *group, Error *error) {
    ParameterLayout layout = layout_of(shape);
    size_t bytes = (size_t)layout.end[GROUP_Q] * sizeof(float);
    float *plain = calloc(bytes, 1);
    Actor *made = system_aligned_alloc(_Alignof(Actor), sizeof(Actor) + bytes + head_bytes(layout.layer[HEAD]));
    int status = plain && made ? layout_import(&layout, plain, Q_TENSORS, group, arrays, error)
                               : FAIL(error, "out of memory for the policy");
    *actor = NULL;
    if (status) {
        system_aligned_free(made);
    } else {
        made->layout = layout;
        made->code = vector_code();
        arrange(&layout, plain, made->parameters);
        *actor = made;
    }
    free(plain);
    return status;
}

void actor_values(const Actor *actor, const float *observation, float values[ACTIONS]) {
    actor_values_batch(actor, 1, observation, values);
}

void actor_values_batch(const Actor *actor, int64_t rows, const float *observations, float *values) {
    actor->code->act(&actor->layout, actor->parameters, rows, observations, values);
}

void actor_destroy(Actor *actor) { system_aligned_free(actor); }
