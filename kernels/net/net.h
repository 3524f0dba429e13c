// The learner: the buffers that every precision has, and the table of stages that each implements.
#pragma once
#include "kernels/device/arena.h"
#include "kernels/device/device.h"
#include "kernels/maths/fault.h"
#include "kernels/net/layout.h"
#include "kernels/net/loss.h"
#include "kernels/net/optimiser.h"
BEGIN_C

// The Q network's forward passes.
typedef enum {
    PASS_ACT,      // online, over the envs
    PASS_NEXT,     // online, over the batch's next observations
    PASS_TARGET,   // target, over the same
    PASS_LEARN,    // online, over the batch; it keeps what the backward pass needs
    PASS_VALIDATE, // target, over the validation segments
    PASSES
} Pass;

RULE bool pass_uses_target(int pass) { return pass == PASS_TARGET || pass == PASS_VALIDATE; }

// Buffers with a row for each observation are padded to a multiple of this, the tallest tile.
enum { ROW_PADDING = 128 };

// The fp32 passes' activations and their gradients, each [rows][width of the layer].
typedef struct {
    float *output[LAYERS], *slope[LAYERS]; // after the ELU; before it
    float *normal, *scale;                 // LayerNorm: the normalised row, and 1 / its deviation
    float *normed, *normed_slope;          // after gain and shift
    float *sum_slope;                      // of the residual sum
    float *page_squares;                   // of the gradient
} Activations;

// The bf16 passes' copies of the weights and saved activations, laid out as kernels/bf16/tile/formats.cuh says.
typedef struct {
    char *streams, *biases, *heads;
    char *saved;
    float *row_norms;   // LayerNorm's scale and shift
    uint16_t *gradient; // [parameters]: the splits' total, rounded to bf16
    float *squares;     // of parts of that total, before the rounding
} Packed;

typedef struct Fp32Ops Fp32Ops;

typedef struct {
    size_t stride;
    int runs;
    int rows[PASSES];
    ParameterLayout layout;
    const OptimiserSettings *settings;

    float *weights, *target, *best, *m, *v;
    int64_t *step;
    double *powers;    // [2]
    double *norm_sums; // [GROUPS], over the epoch
    Fault *faults;     // [GROUPS]

    bool bf16;
    char *inputs[PASSES];  // [padded rows][encoder's columns], float or fp16; none for PASS_TARGET
    float *values[PASSES]; // [padded rows][ACTIONS]
    Lesson *lessons;       // [batch]
    Losses *losses;        // [loss_count]
    int loss_count;

    // [splits][parameters], each split a sum over some rows. The fp32 update leaves their total in the first.
    // In bf16 a lone split goes straight to `packed.gradient`.
    float *gradient;
    int splits;
    Schedule *schedule;

    const Fp32Ops *ops;
    Activations fp32;
    Packed packed;
} Net;

typedef struct {
    // Sets `bf16`, `loss_count`, `splits` and `ops`, and adds the precision's own buffers.
    void (*plan)(Net *net, Arena *arena);
    // Brings derived copies of the weights up to date after a load.
    void (*refresh)(Queue *queue, const Net *net);
    // Passes `first` to `last`.
    void (*forward)(Queue *queue, const Net *net, Pass first, Pass last);
    // The learning targets, the aux forward pass, both losses and both backward passes.
    void (*backward)(Queue *queue, const Net *net);
    void (*weight_gradients)(Queue *queue, const Net *net);
    void (*update)(Queue *queue, const Net *net);
} NetStages;

// The two bf16 tables give the same bits. The portable one never uses wgmma.
extern const NetStages CPU_NET, CUDA_FP32_NET, CUDA_BF16_NET, HOPPER_BF16_NET;

// Whether the tensor-core kernels take these widths.
RULE bool fits_tensor_cores(NetShape shape) {
    return shape.width == 256 && shape.aux_h1 == 256 && shape.aux_h2 == 128 && shape.aux_head == 128;
}

// Adds all buffers, once `runs`, `rows` and `layout` are set.
void net_plan(Net *net, const NetStages *stages, Arena *arena);

RULE int net_parameters(const Net *net) { return net->layout.end[GROUP_AUX]; }
RULE int net_columns(const Net *net) { return net->layout.layer[ENCODER].in; }
RULE int pass_input(int pass) { return pass == PASS_TARGET ? (int)PASS_NEXT : pass; }

RULE void count_update(const Net *net, int run, float labelled) {
    ++*IN_RUN(net, step, run);
    schedule_next(IN_RUN(net, schedule, run), IN_RUN(net, powers, run), net->rows[PASS_LEARN], labelled);
}

// Books a group's gradient norm, after the step has been counted.
RULE void note_norm(const Net *net, int run, int group, float norm) {
    IN_RUN(net, norm_sums, run)[group] += norm;
    watch(IN_RUN(net, faults, run) + group, norm, FAULT_Q_GRADIENT + group, *IN_RUN(net, step, run));
}

END_C
