// The CPU's products, jobs and one-row pass, for the instruction set named by VECTOR_SET. Vectors run across
// outputs, never along a sum, so their width changes no bit.
#include "base/cache.h"
#include "kernels/fp32/cpu.h"
#include "kernels/fp32/jobs.h"

#if defined(__AVX512F__)
#include <immintrin.h>
typedef __m512 Vector;
#define WIDE 16
#define LOAD _mm512_loadu_ps
#define STORE _mm512_storeu_ps
#define SPREAD _mm512_set1_ps
#define FUSED _mm512_fmadd_ps
#elif defined(__AVX2__)
#include <immintrin.h>
typedef __m256 Vector;
#define WIDE 8
#define LOAD _mm256_loadu_ps
#define STORE _mm256_storeu_ps
#define SPREAD _mm256_set1_ps
#define FUSED _mm256_fmadd_ps
#elif defined(VECTOR_NEON)
#include <arm_neon.h>
typedef float32x4_t Vector;
#define WIDE 4
#define LOAD vld1q_f32
#define STORE vst1q_f32
#define SPREAD vdupq_n_f32
#define FUSED(a, b, sum) vfmaq_f32(sum, a, b)
#else
typedef float Vector;
#define WIDE 1
#define LOAD(from) (*(from))
#define STORE(to, x) (*(to) = (x))
#define SPREAD(x) (x)
#define FUSED fmaf
#endif

// Of 4 x 4 numbers, whose rows lie the given counts apart.
RULE void transpose_square(const float *from, ptrdiff_t from_row, float *restrict to, ptrdiff_t to_row) {
#ifdef __AVX2__
    __m128 row[4];
    for (ptrdiff_t i = 0; i < 4; i++) row[i] = _mm_loadu_ps(from + i * from_row);
    _MM_TRANSPOSE4_PS(row[0], row[1], row[2], row[3]);
    for (ptrdiff_t i = 0; i < 4; i++) _mm_storeu_ps(to + i * to_row, row[i]);
#else
    for (ptrdiff_t i = 0; i < 4; i++)
        for (ptrdiff_t j = 0; j < 4; j++) to[i * to_row + j] = from[j * from_row + i];
#endif
}

// A tile's accumulators fill 24 of AVX-512's or NEON's 32 registers, or 12 of AVX2's 16. A task packs a strip of b
// once, and runs down TASK_ROWS rows with it.
enum { TILE_ROWS = 6, TILE_VECTORS = WIDE == 16 || WIDE == 4 ? 4 : 2, TASK_ROWS = 516 };

typedef struct {
    int run, row, rows, column, columns, step, steps;
    int64_t c; // the offset of the chain's results
} VectorTask;

// To strip[steps][span]. Here and below, `span` is the strip's width, and a constant wherever this is inlined.
RULE void pack_strip(const Product *p, VectorTask task, ptrdiff_t span, float *restrict strip) {
    enum { SQUARE = 4 };
    const float *b = IN_RUN(p, b, task.run) + task.column * p->b_column + task.step * p->b_step;
    if (task.columns == span && p->b_column == 1) {
        for (int k = 0; k < task.steps; k++) memcpy(strip + k * span, b + k * p->b_step, (size_t)span * sizeof *b);
    } else if (task.columns == span && span % SQUARE == 0 && task.steps % SQUARE == 0) {
        for (ptrdiff_t j = 0; j < span; j += SQUARE)
            for (ptrdiff_t k = 0; k < task.steps; k += SQUARE)
                transpose_square(b + j * p->b_column + k, p->b_column, strip + k * span + j, span);
    } else {
        memset(strip, 0, (size_t)(task.steps * span) * sizeof *strip);
        for (int j = 0; j < task.columns; j++)
            for (int k = 0; k < task.steps; k++) strip[k * span + j] = b[j * p->b_column + k * p->b_step];
    }
}

// To tile[TILE_ROWS][span]. Rows past `rows` repeat the last one.
RULE void multiply_tile(const Product *p, const float *a, int rows, int steps, ptrdiff_t span, const float *strip,
                        const float *start, float *tile) {
    Vector sum[TILE_ROWS][TILE_VECTORS];
    const float *row[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++) {
        row[i] = a + least(i, rows - 1) * p->a_row;
        for (ptrdiff_t j = 0; j < span / WIDE; j++) sum[i][j] = LOAD(start + j * WIDE);
    }
    // Meanwhile it asks for what the next tiles will read of a: the next rows, or the next cache line of each column.
    uintptr_t ahead = (uintptr_t)a + sizeof *a * (size_t)(p->a_step == 1 ? TILE_ROWS * p->a_row : 16);
    size_t onward = sizeof *a * (size_t)(p->a_step == 1 ? TILE_ROWS : p->a_step);
    for (int64_t at = 0, step = p->a_step, end = steps * step; at < end; at += step, strip += span, ahead += onward) {
        PREFETCH((const void *)ahead);
        for (int i = 0; i < TILE_ROWS; i++)
            for (ptrdiff_t j = 0; j < span / WIDE; j++)
                sum[i][j] = FUSED(SPREAD(row[i][at]), LOAD(strip + j * WIDE), sum[i][j]);
    }
    for (ptrdiff_t i = 0; i < TILE_ROWS; i++)
        for (ptrdiff_t j = 0; j < span / WIDE; j++) STORE(tile + i * span + j * WIDE, sum[i][j]);
}

// Layers with an ELU or a residual are whole strips wide.
RULE void finish_row(const Product *p, VectorTask task, int64_t row, ptrdiff_t span, float *restrict x) {
    int64_t at = row * p->n + task.column;
    if (p->added) {
        const float *added = IN_RUN(p, added, task.run) + at;
        for (int j = 0; j < span; j++) x[j] += added[j];
    }
    if (p->activated) {
        const float *activated = IN_RUN(p, activated, task.run) + at;
        for (int j = 0; j < span; j++) x[j] *= elu_slope(activated[j]);
    }
    float *c = IN_RUN(p, c, task.run) + task.c + at;
    if (task.columns == span)
        memcpy(c, x, (size_t)span * sizeof *x);
    else
        memcpy(c, x, (size_t)task.columns * sizeof *x);
}

static void activate(float *x, int count) {
    for (int j = 0; j < count; j++) x[j] = exact_elu(x[j]);
}

// `strip` has room for the longest chain.
RULE void multiply_strip(const Product *p, VectorTask task, ptrdiff_t span, float *strip) {
    _Alignas(64) float start[TILE_VECTORS * WIDE] = {0}, tile[TILE_ROWS * TILE_VECTORS * WIDE];
    pack_strip(p, task, span, strip);
    if (p->bias) memcpy(start, IN_RUN(p, bias, task.run) + task.column, (size_t)task.columns * sizeof *start);
    const float *a = IN_RUN(p, a, task.run) + task.step * p->a_step;
    for (int row = task.row, end = task.row + task.rows; row < end; row += TILE_ROWS) {
        int rows = (int)least(TILE_ROWS, end - row);
        multiply_tile(p, a + row * p->a_row, rows, task.steps, span, strip, start, tile);
        if (p->elu) activate(tile, TILE_ROWS * (int)span);
        for (int i = 0; i < rows; i++) finish_row(p, task, row + i, span, tile + i * span);
    }
}

static void multiply_task(const Product *p, VectorTask task, int span) {
    _Alignas(64) float strip[2 * MOST_WIDTH * TILE_VECTORS * WIDE];
    if (span == WIDE)
        multiply_strip(p, task, WIDE, strip);
    else if (span == TILE_VECTORS * WIDE)
        multiply_strip(p, task, (ptrdiff_t)TILE_VECTORS * WIDE, strip);
    else
        multiply_strip(p, task, (ptrdiff_t)2 * WIDE, strip);
}

typedef struct {
    const Product *product;
    int span;
    int64_t strips, bands, chains;
} ProductTasks;

static void multiply_tasks(const void *context, Range tasks) {
    const ProductTasks *all = context;
    const Product *p = all->product;
    int span = all->span;
    int64_t strips = all->strips, bands = all->bands, chains = all->chains;
    for (int64_t index = tasks.begin; index < tasks.end; index++) {
        int64_t chain = index / (strips * bands) % chains;
        VectorTask task = {.run = (int)(index / (strips * bands * chains)), .c = chain * p->c_chain};
        task.row = (int)(index / strips % bands) * TASK_ROWS;
        task.rows = (int)least(TASK_ROWS, p->m - task.row);
        task.column = (int)(index % strips) * span;
        task.columns = (int)least(span, p->n - task.column);
        task.step = (int)chain * p->chain;
        task.steps = (int)least(p->chain, p->k - task.step);
        multiply_task(p, task, span);
    }
}

static void multiply(Queue *queue, const Product *p) {
    int span = WIDE * (p->n <= WIDE ? 1 : p->n % (TILE_VECTORS * WIDE) ? 2 : TILE_VECTORS);
    ProductTasks all = {p, span, divide_up(p->n, span), divide_up(p->m, TASK_ROWS), divide_up(p->k, p->chain)};
    crew_run(queue->crew, all.strips * all.bands * all.chains * p->runs, multiply_tasks, &all);
}

// Items `first` to `end` of one run.
static void work_on(const Net *net, Job job, int run, int64_t first, int64_t end) {
    switch (job.kind) {
#define X(constant, function)                                                                                          \
    case constant:                                                                                                     \
        for (int64_t item = first; item < end; item++) function(net, job, run, item);                                  \
        break;
        FP32_JOBS(X)
#undef X
    }
}

enum { ITEMS_TOGETHER = 16 };

typedef struct {
    const Net *net;
    Job job;
} JobTasks;

static void work_on_tasks(const void *context, Range tasks) {
    const JobTasks *all = context;
    int64_t lots = divide_up(all->job.items, ITEMS_TOGETHER);
    for (int64_t task = tasks.begin; task < tasks.end; task++) {
        int64_t first = task % lots * ITEMS_TOGETHER;
        work_on(all->net, all->job, (int)(task / lots), first, least(first + ITEMS_TOGETHER, all->job.items));
    }
}

static void work(Queue *queue, const Net *net, Job job) {
    crew_run(queue->crew, divide_up(job.items, ITEMS_TOGETHER) * net->runs, work_on_tasks, &(JobTasks){net, job});
}

// An actor takes ACT_ROWS rows through all its layers, which keeps them in the nearest cache.
enum { ACT_ROWS = 2 * TILE_ROWS };

// Rows of `output` lie layer.out apart, and those of `input` layer.in.
static void act_row(Layer layer, const float *parameters, const float *input, float *output) {
    enum { VECTORS = ACTOR_STRIP / WIDE };
    const float *matrix = parameters + layer.matrix;
    for (int first = 0; first < layer.out; first += ACTOR_STRIP) {
        Vector sum[VECTORS];
        for (ptrdiff_t j = 0; j < VECTORS; j++) sum[j] = LOAD(parameters + layer.bias + first + j * WIDE);
        for (int k = 0; k < layer.in; k++, matrix += ACTOR_STRIP)
            for (ptrdiff_t j = 0; j < VECTORS; j++) sum[j] = FUSED(SPREAD(input[k]), LOAD(matrix + j * WIDE), sum[j]);
        for (ptrdiff_t j = 0; j < VECTORS; j++) STORE(output + first + j * WIDE, sum[j]);
    }
}

static void act_tile(Layer layer, const float *parameters, ptrdiff_t first, const float *input, float *output) {
    const float *matrix = parameters + layer.matrix + (first - first % ACTOR_STRIP) * layer.in + first % ACTOR_STRIP;
    Vector sum[TILE_ROWS][TILE_VECTORS];
    for (ptrdiff_t i = 0; i < TILE_ROWS; i++)
        for (ptrdiff_t j = 0; j < TILE_VECTORS; j++) sum[i][j] = LOAD(parameters + layer.bias + first + j * WIDE);
    for (int k = 0; k < layer.in; k++, matrix += ACTOR_STRIP) {
        Vector weights[TILE_VECTORS];
        for (ptrdiff_t j = 0; j < TILE_VECTORS; j++) weights[j] = LOAD(matrix + j * WIDE);
        for (ptrdiff_t i = 0; i < TILE_ROWS; i++) {
            Vector x = SPREAD(input[i * layer.in + k]);
            for (ptrdiff_t j = 0; j < TILE_VECTORS; j++) sum[i][j] = FUSED(x, weights[j], sum[i][j]);
        }
    }
    for (ptrdiff_t i = 0; i < TILE_ROWS; i++)
        for (ptrdiff_t j = 0; j < TILE_VECTORS; j++) STORE(output + i * layer.out + first + j * WIDE, sum[i][j]);
}

static void act_layer(Layer layer, const float *parameters, int rows, const float *input, float *output) {
    ptrdiff_t tiled = rows - rows % TILE_ROWS;
    for (ptrdiff_t first = 0; first < layer.out; first += (ptrdiff_t)TILE_VECTORS * WIDE)
        for (ptrdiff_t row = 0; row < tiled; row += TILE_ROWS)
            act_tile(layer, parameters, first, input + row * layer.in, output + row * layer.out);
    for (ptrdiff_t row = tiled; row < rows; row++)
        act_row(layer, parameters, input + row * layer.in, output + row * layer.out);
}

// The head's matrix is [in][HEAD_LANES], so that its few outputs run across one or two vectors.
static void act_head(Layer layer, const float *head, int rows, const float *input, float *values) {
    float sum[ACT_ROWS][HEAD_LANES];
    for (int row = 0; row < rows; row++) memcpy(sum[row], head + (ptrdiff_t)layer.in * HEAD_LANES, sizeof *sum);
    for (ptrdiff_t k = 0; k < layer.in; k++)
        for (ptrdiff_t row = 0; row < rows; row++)
            for (ptrdiff_t j = 0; j < HEAD_LANES; j += WIDE)
                STORE(sum[row] + j,
                      FUSED(SPREAD(input[row * layer.in + k]), LOAD(head + k * HEAD_LANES + j), LOAD(sum[row] + j)));
    for (ptrdiff_t row = 0; row < rows; row++) duel_row(sum[row], values + row * ACTIONS);
}

static void act_together(const ParameterLayout *layout, const float *parameters, int rows, const float *observations,
                         float *values) {
    _Alignas(64) float x[ACT_ROWS * MOST_WIDTH], hidden[ACT_ROWS * MOST_WIDTH], glu[ACT_ROWS * 2 * MOST_WIDTH];
    _Alignas(64) float normal[MOST_WIDTH];
    const Layer *layer = layout->layer;
    ptrdiff_t width = layout->shape.width;
    Layer encoder = layer[ENCODER];
    encoder.in = layout->shape.inputs;
    // The layers write every cell that is read, which the static analyser cannot follow.
    memset(x, 0, (size_t)(rows * width) * sizeof *x);
    memset(hidden, 0, (size_t)(rows * width) * sizeof *hidden);
    memset(glu, 0, (size_t)(rows * width) * sizeof *glu);
    act_layer(encoder, parameters, rows, observations, x);
    activate(x, rows * (int)width);
    act_layer(layer[GRN1], parameters, rows, x, glu);
    activate(glu, rows * (int)width);
    act_layer(layer[GRN2], parameters, rows, glu, hidden);
    act_layer(layer[GLU], parameters, rows, hidden, glu);
    for (ptrdiff_t row = 0; row < rows; row++)
        gate_and_norm_row((int)width, x + row * width, glu + row * 2 * width, parameters + layout->gain,
                          parameters + layout->shift, normal, hidden + row * width);
    act_head(layer[HEAD], parameters + layout->end[GROUP_Q], rows, hidden, values);
}

static void act(const ParameterLayout *layout, const float *parameters, int64_t rows, const float *observations,
                float *values) {
    for (int64_t row = 0; row < rows; row += ACT_ROWS)
        act_together(layout, parameters, (int)least(ACT_ROWS, rows - row), observations + row * layout->shape.inputs,
                     values + row * ACTIONS);
}

#define DEFINE_CODE(set) const VectorCode VECTOR_##set = {#set, {multiply, work}, act}
#define DEFINE_CODE_FOR(set) DEFINE_CODE(set)
DEFINE_CODE_FOR(VECTOR_SET);
