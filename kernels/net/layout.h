// Where each of the networks' tensors lies in one flat array of parameters. Weights, gradients and Adam's moments
// all share it, and the target network is its first group.
#pragma once
#include "base/arrays.h"
#include "kernels/net/shape.h"
BEGIN_C

typedef enum { ENCODER, GRN1, GRN2, GLU, HEAD, AUX1, AUX2, AUX3, AUX_HIDDEN, AUX_OUT, LAYERS } LayerIndex;
typedef enum { GROUP_Q, GROUP_AUX, GROUPS } ParameterGroup;

// Sections start at multiples of PAGE, with zeros between them:
//   Q:   the four large matrices | their biases | LayerNorm's gain and shift, the head's matrix and bias
//   aux: the four large matrices | their biases, the output's matrix and bias
enum { PAGE = 1024, HEAD_OUTPUTS = 1 + ACTIONS, TENSORS = 2 * LAYERS + 2, Q_TENSORS = 2 * AUX1 + 2 };

// The matrix is [out][in]. The encoder's `in` is padded with zeros to a multiple of 64.
typedef struct {
    int in, out;
    int matrix, bias; // offsets
} Layer;

typedef struct {
    NetShape shape;
    Layer layer[LAYERS];
    int gain, shift;
    int end[GROUPS];
} ParameterLayout;

// A tensor as files hold it: [inputs][outputs], or [outputs] where `inputs` is 0.
typedef struct {
    char name[24];
    int offset, inputs, outputs;
    int stride; // between outputs
} Tensor;

ParameterLayout layout_of(NetShape shape);
// The Q network's Q_TENSORS come first.
Tensor layout_tensor(const ParameterLayout *layout, int index);
// `parameters` starts as zeros.
void layout_initialise(const ParameterLayout *layout, uint64_t seed, float *parameters);
// The first `tensors` tensors, as GROUP/NAME.
int layout_export(const ParameterLayout *layout, const float *parameters, int tensors, const char *group,
                  ArrayList *arrays, Error *error);
int layout_import(const ParameterLayout *layout, float *parameters, int tensors, const char *group,
                  const ArrayList *arrays, Error *error);

// Whether weight decay applies to a parameter: to matrices it does.
RULE bool layout_decays(const ParameterLayout *layout, int index) {
    const Layer *layer = layout->layer;
    return (index < layer[ENCODER].bias) | ((index >= layer[HEAD].matrix) & (index < layer[HEAD].bias)) |
           ((index >= layer[AUX1].matrix) & (index < layer[AUX1].bias)) |
           ((index >= layer[AUX_OUT].matrix) & (index < layer[AUX_OUT].bias));
}

END_C
