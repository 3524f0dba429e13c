// The fp32 passes are a sequence of two kinds of operation, which each back end supplies: matrix products, and
// jobs that 32 lanes do together. Both fix the order of every sum, so that all back ends give the same bits.
#pragma once
#include "kernels/maths/reduce.h"
#include "kernels/net/net.h"
BEGIN_C

// A sum over the batch is one chain for each CHAIN_ROWS rows; the update merges the chains pairwise.
enum { CHAIN_ROWS = 256 };

// c[i][j] is one ascending fmaf chain over k of a(i, k) b(k, j), from bias[j] or 0. Pointers are into run 0.
typedef struct {
    size_t stride;
    int runs;
    int m, n, k;
    const float *a, *b, *bias;
    int64_t a_row, a_step, b_column, b_step; // elements from one i, k, j and k to the next; one of each pair is 1
    float *c;                                // [m][n]
    int chain;                               // k is cut into chains of this length ...
    int64_t c_chain;                         // ... whose results lie this many elements apart

    bool elu;
    const float *added;     // [m][n], or NULL
    const float *activated; // [m][n], or NULL: an ELU's outputs, by whose slope the result is multiplied
} Product;

RULE float exact_elu(float x) {
    float below = exact_expf(x) - 1;
    return x > 0 ? x : below;
}
RULE float elu_slope(float output) { return output > 0 ? 1 : output + 1; }

// X(constant, function in jobs.h)
#define FP32_JOBS(X)                                                                                                   \
    X(JOB_GATE_AND_NORM, gate_and_norm)                                                                                \
    X(JOB_DUEL, duel)                                                                                                  \
    X(JOB_Q_LOSS, q_loss)                                                                                              \
    X(JOB_UNDO_NORM_AND_GATE, undo_norm_and_gate)                                                                      \
    X(JOB_AUX_LOSS, aux_loss)                                                                                          \
    X(JOB_SUM_COLUMNS, sum_columns)                                                                                    \
    X(JOB_MERGE_CHAINS, merge_chains)                                                                                  \
    X(JOB_SQUARE_PAGE, square_page)                                                                                    \
    X(JOB_SCHEDULE, make_schedule)                                                                                     \
    X(JOB_ADAMW, step_weights)                                                                                         \
    X(JOB_SHRINK_INPUTS, shrink_inputs)

typedef enum {
#define X(constant, function) constant,
    FP32_JOBS(X)
#undef X
} JobKind;

typedef struct {
    JobKind kind;
    int64_t items; // for each run
    Pass pass;
} Job;

struct Fp32Ops {
    void (*multiply)(Queue *queue, const Product *product);
    void (*work)(Queue *queue, const Net *net, Job job);
};

// The passes, over net->ops.
void fp32_plan(Net *net, Arena *arena, const Fp32Ops *ops);
void fp32_forward(Queue *queue, const Net *net, Pass first, Pass last);
void fp32_backward(Queue *queue, const Net *net);
void fp32_weight_gradients(Queue *queue, const Net *net);
void fp32_update(Queue *queue, const Net *net);

// The vectors whose gradients are sums down a column: every bias, then LayerNorm's shift and gain.
enum { SUMMED_VECTORS = LAYERS + 2 };
RULE int summed_width(const ParameterLayout *layout, int vector) {
    return vector < LAYERS ? layout->layer[vector].out : layout->shape.width;
}

END_C
