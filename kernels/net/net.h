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
    char *streams, *vectors;
    char *saved;
    float column_share; // 1 / the width
    float *row_norms;   // LayerNorm's scale and shift
    uint16_t *gradient; // [parameters]: the splits' total, rounded to bf16
    float *squares;     // of parts of that total, before the rounding
} Packed;

// A bar's built-in features in fp16, as one line of a GPU's cache.
typedef struct {
    uint16_t columns[64];
} RoundedFeatures;

typedef struct Fp32Ops Fp32Ops;

typedef struct {
    size_t stride;
    int runs;
    int rows[PASSES];
    bool chooses_next; // without it every lesson is NEXT_IS_SAME, and PASS_NEXT only lends its inputs to PASS_TARGET
    ParameterLayout layout;
    const OptimiserSettings *settings;

    float *weights, *target, *best, *m, *v;
    int64_t *step;
    double *powers;    // [2]
    double *norm_sums; // [GROUPS], over the epoch
    Fault *faults;     // [GROUPS]
    Orders *orders;    // [2], by the parity of the step that they are for
    // [2][width / SQUARED_TOGETHER][encoder's columns], by the parity of the step that left them: sums of squares of
    // the encoder's weights before they shrank, from which the controllers learn how much each input counts.
    float *input_squares;

    bool bf16;
    // On the bf16 path these take the place of the market's features. The forward pass fetches the first `gathered`
    // columns from them itself. A row of its inputs then has only the bar's index, in BAR_COLUMNS, and the other
    // columns.
    const RoundedFeatures *features; // [bars]
    int gathered;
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
    // Brings derived copies of the weights up to date after a load. NULL where the passes read the masters.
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

// The tensor-core kernels are built for frames of these widths, each twice the one before.
enum { LEAST_FRAME = 64, MOST_FRAME = 512 };

// The room that a frame has for the aux network's second layer and its head.
#define SLIM_WIDTH(frame) ((frame) <= 128 ? (frame) : (frame) / 2)

// The width of the least frame that holds a network; 0 where none does.
RULE int frame_width(NetShape shape) {
    for (int frame = LEAST_FRAME; frame <= MOST_FRAME; frame *= 2)
        if (most(shape.width, shape.aux_h1) <= frame && most(shape.aux_h2, shape.aux_head) <= SLIM_WIDTH(frame))
            return frame;
    return 0;
}

// Adds all buffers, once `runs`, `rows` and `layout` are set.
void net_plan(Net *net, const NetStages *stages, Arena *arena);

RULE int net_parameters(const Net *net) { return net->layout.end[GROUP_AUX]; }
RULE int net_columns(const Net *net) { return net->layout.layer[ENCODER].in; }
RULE int forward_rows(const Net *net, int pass) { return pass != PASS_NEXT || net->chooses_next ? net->rows[pass] : 0; }
enum { BAR_COLUMNS = 8 };
// By how many columns a row of inputs is shorter than the encoder's.
RULE int columns_left_out(const Net *net) { return net->gathered ? net->gathered - BAR_COLUMNS : 0; }
RULE int pass_input(int pass) { return pass == PASS_TARGET ? (int)PASS_NEXT : pass; }

enum { SQUARED_TOGETHER = 32 };
RULE int input_square_parts(const Net *net) { return net->layout.shape.width / SQUARED_TOGETHER; }
RULE float *input_squares_at(const Net *net, int run, int parity, int part) {
    return IN_RUN(net, input_squares, run) + (ptrdiff_t)(parity * input_square_parts(net) + part) * net_columns(net);
}

RULE void count_update(const Net *net, int run, float labelled) {
    int parity = (int)(++*IN_RUN(net, step, run) % 2);
    Schedule *schedule = IN_RUN(net, schedule, run);
    schedule->parity = parity;
    schedule->rate = IN_RUN(net, orders, run)[parity].rate;
    schedule->tau = IN_RUN(net, orders, run)[parity].tau;
    schedule_next(schedule, IN_RUN(net, powers, run), net->rows[PASS_LEARN], labelled);
}

// Books a group's gradient norm, after the step has been counted.
RULE void note_norm(const Net *net, int run, int group, float norm) {
    IN_RUN(net, norm_sums, run)[group] += norm;
    watch(IN_RUN(net, faults, run) + group, norm, FAULT_Q_GRADIENT + group, *IN_RUN(net, step, run));
}

END_C
