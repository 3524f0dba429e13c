#include "kernels/net/layout.h"

#include "kernels/maths/random.h"

#include <stdio.h>

static const char *const LAYER_NAMES[LAYERS] = {"encoder", "grn1", "grn2", "glu",        "head",
                                                "aux1",    "aux2", "aux3", "aux_hidden", "aux_out"};

static int take(int *at, int count) {
    *at += count;
    return *at - count;
}

// The matrices of the layers from `first` up to `end`, and then their biases.
static void place_layers(ParameterLayout *layout, int first, int end, int *at) {
    Layer *layer = layout->layer;
    for (int i = first; i < end; i++) layer[i].matrix = take(at, layer[i].in * layer[i].out);
    for (int i = first; i < end; i++) layer[i].bias = take(at, layer[i].out);
}

ParameterLayout layout_of(NetShape shape) {
    int width = shape.width, at = 0;
    ParameterLayout layout = {.shape = shape,
                              .layer = {
                                  [ENCODER] = {.in = (int)round_up(shape.inputs, 64), .out = width},
                                  [GRN1] = {.in = width, .out = width},
                                  [GRN2] = {.in = width, .out = width},
                                  [GLU] = {.in = width, .out = 2 * width},
                                  [HEAD] = {.in = width, .out = HEAD_OUTPUTS},
                                  [AUX1] = {.in = width, .out = shape.aux_h1},
                                  [AUX2] = {.in = shape.aux_h1, .out = shape.aux_h2},
                                  [AUX3] = {.in = shape.aux_h2, .out = width},
                                  [AUX_HIDDEN] = {.in = width, .out = shape.aux_head},
                                  [AUX_OUT] = {.in = shape.aux_head, .out = 1},
                              }};
    place_layers(&layout, ENCODER, HEAD, &at);
    at = (int)round_up(at, PAGE);
    layout.gain = take(&at, width);
    layout.shift = take(&at, width);
    place_layers(&layout, HEAD, AUX1, &at);
    at = layout.end[GROUP_Q] = (int)round_up(at, PAGE);
    place_layers(&layout, AUX1, AUX_OUT, &at);
    place_layers(&layout, AUX_OUT, LAYERS, &at);
    layout.end[GROUP_AUX] = (int)round_up(at, PAGE);
    return layout;
}

Tensor layout_tensor(const ParameterLayout *layout, int index) {
    if (index == 0) return (Tensor){"norm.gain", layout->gain, 0, layout->shape.width, 1};
    if (index == 1) return (Tensor){"norm.bias", layout->shift, 0, layout->shape.width, 1};
    int which = index / 2 - 1;
    Layer layer = layout->layer[which];
    Tensor matrix = {"", layer.matrix, which == ENCODER ? layout->shape.inputs : layer.in, layer.out, layer.in};
    Tensor tensor = index % 2 ? (Tensor){"", layer.bias, 0, layer.out, 1} : matrix;
    snprintf(tensor.name, sizeof tensor.name, "%s.%c", LAYER_NAMES[which], index % 2 ? 'b' : 'w');
    return tensor;
}

void layout_initialise(const ParameterLayout *layout, uint64_t seed, float *parameters) {
    for (int i = 0; i < layout->shape.width; i++) parameters[layout->gain + i] = 1;
    for (int which = 0; which < LAYERS; which++) {
        Tensor tensor = layout_tensor(layout, 2 * which + 2);
        double bound = (which == HEAD || which == AUX_OUT ? 0.1 : 1) / sqrt(tensor.inputs);
        for (int out = 0; out < tensor.outputs; out++)
            for (int in = 0; in < tensor.inputs; in++) {
                Dice dice = roll_dice(seed, which, (uint32_t)(in * tensor.outputs + out), FOR_WEIGHTS);
                parameters[tensor.offset + out * tensor.stride + in] =
                    (float)(bound * (2 * unit_interval(dice.first) - 1));
            }
    }
}

static ArrayShape shape_of(Tensor tensor) {
    return tensor.inputs ? matrix_of(ARRAY_F32, tensor.inputs, tensor.outputs) : vector_of(ARRAY_F32, tensor.outputs);
}

int layout_export(const ParameterLayout *layout, const float *parameters, int tensors, const char *group,
                  ArrayList *arrays, Error *error) {
    for (int index = 0; index < tensors; index++) {
        Tensor tensor = layout_tensor(layout, index);
        TRY(arrays_add(arrays, group, tensor.name, shape_of(tensor), NULL, error));
        float *to = arrays->items[arrays->count - 1].data;
        for (int in = 0; in < most(tensor.inputs, 1); in++)
            for (int out = 0; out < tensor.outputs; out++) *to++ = parameters[tensor.offset + out * tensor.stride + in];
    }
    return STATUS_OK;
}

int layout_import(const ParameterLayout *layout, float *parameters, int tensors, const char *group,
                  const ArrayList *arrays, Error *error) {
    for (int index = 0; index < tensors; index++) {
        Tensor tensor = layout_tensor(layout, index);
        const void *data = NULL;
        TRY(arrays_view(arrays, group, tensor.name, shape_of(tensor), &data, error));
        const float *from = data;
        for (int in = 0; in < most(tensor.inputs, 1); in++)
            for (int out = 0; out < tensor.outputs; out++) {
                if (!is_finite(*from)) return REFUSE(error, "the array %s/%s holds %g", group, tensor.name, *from);
                parameters[tensor.offset + out * tensor.stride + in] = *from++;
            }
    }
    return STATUS_OK;
}
