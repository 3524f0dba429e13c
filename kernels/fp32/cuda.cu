// The fp32 operations on a GPU. Each thread owns its outputs' whole chains, so tiling changes no bit.
#include "kernels/device/launch.cuh"
#include "kernels/fp32/jobs.h"

namespace {

// A block of 128 threads makes 64 x 64 outputs, 8 x 4 each, from slabs of 16 steps in shared memory.
constexpr int TILE = 64, SLAB = 16, THREADS = 128, SHARE = TILE * SLAB / THREADS;
using Slab = float[SLAB][TILE + 4];

// One operand's way from global to shared memory, through registers so that it runs a slab ahead. Neighbouring
// threads take neighbouring elements: along the steps if ALONG, else across the lines (rows of a, columns of b).
template <bool ALONG> struct Feed {
    static constexpr int LINE_HOP = ALONG ? THREADS / SLAB : 0, STEP_HOP = ALONG ? 0 : THREADS / TILE;
    const float *from;
    int pitch, line, step, lines;
    float held[SHARE];

    METHOD Feed(const float *corner, int64_t line_pitch, int64_t step_pitch, int line_count)
        : pitch((int)(ALONG ? line_pitch : step_pitch)), line(ALONG ? threadIdx.x / SLAB : threadIdx.x % TILE),
          step(ALONG ? threadIdx.x % SLAB : threadIdx.x / TILE), lines(line_count) {
        from = corner + line * line_pitch + step * step_pitch;
    }
    METHOD void fetch(int steps) {
        UNROLL
        for (int i = 0; i < SHARE; i++) {
            bool inside = line + i * LINE_HOP < lines && step + i * STEP_HOP < steps;
            held[i] = inside ? from[i * (LINE_HOP + STEP_HOP) * pitch] : 0;
        }
        from += ALONG ? SLAB : SLAB * pitch;
    }
    METHOD void put(Slab &slab) const {
        UNROLL
        for (int i = 0; i < SHARE; i++) slab[step + i * STEP_HOP][line + i * LINE_HOP] = held[i];
    }
};

DEVICE void multiply_step(const float *a, const float *b, float (&sum)[8][4]) {
    __align__(16) float x[8], y[4];
    *(float4 *)x = *(const float4 *)a;
    *(float4 *)(x + 4) = *(const float4 *)(a + 4);
    *(float4 *)y = *(const float4 *)b;
    UNROLL
    for (int i = 0; i < 32; i++) sum[i / 4][i % 4] = fmaf(x[i / 4], y[i % 4], sum[i / 4][i % 4]);
}

DEVICE void store_results(const Product &p, int run, int chain, int row, int column, float (&sum)[8][4]) {
    UNROLL
    for (int i = 0; i < 8; i++) {
        if (row + i >= p.m) break;
        int64_t at = (int64_t)(row + i) * p.n + column;
        float *c = IN_RUN(&p, c, run) + chain * p.c_chain + at;
        __align__(16) float x[4];
        UNROLL
        for (int j = 0; j < 4; j++) {
            x[j] = p.elu ? exact_elu(sum[i][j]) : sum[i][j];
            if (p.added) x[j] += IN_RUN(&p, added, run)[at + j];
            if (p.activated) x[j] *= elu_slope(IN_RUN(&p, activated, run)[at + j]);
            if (p.n % TILE && column + j < p.n) c[j] = x[j];
        }
        if (p.n % TILE == 0) *(float4 *)c = *(float4 *)x;
    }
}

// The grid is (tiles x chains, runs).
template <bool A_ALONG, bool B_ALONG>
__global__ __launch_bounds__(THREADS) void multiply_tiles(const __grid_constant__ Product p) {
    __shared__ __align__(16) Slab a_slabs[2], b_slabs[2];
    int across = (p.n + TILE - 1) / TILE, down = (p.m + TILE - 1) / TILE, run = blockIdx.y;
    int column = blockIdx.x % across * TILE, row = blockIdx.x / across % down * TILE,
        chain = blockIdx.x / across / down;
    int first = chain * p.chain, steps = min(p.chain, p.k - first), i0 = threadIdx.x / 16 * 8,
        j0 = threadIdx.x % 16 * 4;
    Feed<A_ALONG> a(IN_RUN(&p, a, run) + row * p.a_row + first * p.a_step, p.a_row, p.a_step, p.m - row);
    Feed<B_ALONG> b(IN_RUN(&p, b, run) + column * p.b_column + first * p.b_step, p.b_column, p.b_step, p.n - column);
    await_predecessors();
    a.fetch(steps);
    b.fetch(steps);
    float sum[8][4];
    UNROLL
    for (int i = 0; i < 32; i++)
        sum[i / 4][i % 4] = p.bias && column + j0 + i % 4 < p.n ? IN_RUN(&p, bias, run)[column + j0 + i % 4] : 0;

    for (int side = 0; steps > 0; steps -= SLAB, side ^= 1) {
        a.put(a_slabs[side]);
        b.put(b_slabs[side]);
        __syncthreads();
        a.fetch(steps - SLAB);
        b.fetch(steps - SLAB);
        if (steps >= SLAB) {
            UNROLL
            for (int k = 0; k < SLAB; k++) multiply_step(a_slabs[side][k] + i0, b_slabs[side][k] + j0, sum);
        } else { // a step on zeros would turn a sum of -0 into +0
            ROLLED
            for (int k = 0; k < steps; k++) multiply_step(a_slabs[side][k] + i0, b_slabs[side][k] + j0, sum);
        }
    }
    store_results(p, run, chain, row + i0, column + j0, sum);
}

void multiply(Queue *queue, const Product *p) {
    auto kernel = p->a_step != 1   ? multiply_tiles<false, false>
                  : p->b_step == 1 ? multiply_tiles<true, true>
                                   : multiply_tiles<true, false>;
    int64_t blocks = divide_up(p->m, TILE) * divide_up(p->n, TILE) * divide_up(p->k, p->chain);
    launch(queue, kernel, dim3((unsigned)blocks, p->runs), THREADS, 0, *p);
}

template <JobKind KIND>
__global__ __launch_bounds__(THREADS) void work_by_warps(const __grid_constant__ Net net, Job job) {
    int64_t item = (int64_t)blockIdx.x * (THREADS / LANES) + threadIdx.x / LANES;
    await_predecessors();
    if (item >= job.items) return;
#define X(constant, function)                                                                                          \
    if (KIND == constant) function(&net, job, blockIdx.y, item);
    FP32_JOBS(X)
#undef X
}

void work(Queue *queue, const Net *net, Job job) {
#define X(constant, function) work_by_warps<constant>,
    void (*const kernels[])(Net, Job) = {FP32_JOBS(X)};
#undef X
    launch(queue, kernels[job.kind], dim3((unsigned)divide_up(job.items, THREADS / LANES), net->runs), THREADS, 0, *net,
           job);
}

const Fp32Ops OPS = {multiply, work};

void plan(Net *net, Arena *arena) { fp32_plan(net, arena, &OPS); }

} // namespace

extern "C" const NetStages CUDA_FP32_NET = {plan,       nullptr, fp32_forward, fp32_backward, fp32_weight_gradients,
                                            fp32_update};
