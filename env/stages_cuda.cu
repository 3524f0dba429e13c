// The world's stages on a GPU. The grid's y is the run.
#include "env/validation.h"
#include "kernels/bf16/ptx.cuh"
#include "kernels/reduce.cuh"

namespace {

// The market's rules read a field here and a field there, between divisions that no load is moved across. Asking for
// all those sectors at the start makes one wait of twenty. The copies only serve to bring them into L1.
constexpr int SECTOR = 32;
DEVICE void warm(const void *start, int bytes, int first = 0, int stride = SECTOR) {
    __shared__ uint32_t sink[128];
    for (int at = first; HAS_BF16 && at < bytes; at += stride)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(sink + threadIdx.x)), "l"((const char *)start + at) : "memory");
}

DEVICE void warm_rules(const World &world) {
    warm(IN_RUN(&world, spec, blockIdx.y), offsetof(RunSpec, isv), threadIdx.x * SECTOR, blockDim.x * SECTOR);
    warm(IN_RUN(&world, producers.isv, blockIdx.y), sizeof(Isv), threadIdx.x * SECTOR, blockDim.x * SECTOR);
}

DEVICE void warm_quotes(const World &world, int env, int count) {
    const Quote *now = world.market.quotes + IN_RUN(&world, bar, blockIdx.y)[env];
    warm(now, count * sizeof *now), warm(&now[count - 1].shut, 1);
}

constexpr int THREADS = 128, OCTET = 8;
static_assert(BUILTIN_FEATURES % OCTET == 0 && ACCOUNT_FEATURES == OCTET && ROW_PADDING % THREADS == 0);

DEVICE void store_octet(const World &world, Pass pass, int row, int column, float4 a, float4 b) {
    char *inputs = IN_RUN(&world, net.inputs[pass], blockIdx.y);
    int64_t at = ((int64_t)row * net_columns(&world.net) + column) / OCTET;
    if (world.net.bf16)
        ((uint4 *)inputs)[at] = {pack(a.x, a.y), pack(a.z, a.w), pack(b.x, b.y), pack(b.z, b.w)};
    else
        ((float4 *)inputs)[2 * at] = a, ((float4 *)inputs)[2 * at + 1] = b;
}

// observation_at for a whole row. The built-in features' loads are all in flight at once.
DEVICE void write_observation(const World &world, Pass pass, int row, const Sight &sight) {
    const Market &market = world.market;
    if (market.builtin) {
        float4 features[BUILTIN_FEATURES / 4];
        UNROLL
        for (int i = 0; i < COUNT_OF(features); i++)
            features[i] = __ldcs((const float4 *)market.features + (int64_t)sight.bar * COUNT_OF(features) + i);
        UNROLL
        for (int i = 0; i < COUNT_OF(features); i += 2) store_octet(world, pass, row, 4 * i, features[i], features[i + 1]);
    }
    ROLLED
    for (int column = market.builtin; column < net_columns(&world.net); column += OCTET) {
        float x[OCTET];
        memcpy(x, sight.account, sizeof x);
        if (column != market.builtin + market.user) {
            const Scaling *scaling = &IN_RUN(&world, spec, blockIdx.y)->scaling;
            Sight copy = sight; // indexed by a variable, so in local memory
            UNROLL
            for (int i = 0; i < OCTET; i++) x[i] = observation_at(&market, scaling, copy.bar, copy.account, column + i);
        }
        store_octet(world, pass, row, column, {x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]});
    }
}

// A thread takes a row. In bf16, tiles read the padding rows, so those are zeros.
template <class Look> DEVICE void write_inputs(const World &world, Pass pass, int block, Look look) {
    int row = block * blockDim.x + threadIdx.x;
    if (row < world.net.rows[pass]) return write_observation(world, pass, row, look(row));
    for (int column = 0; world.net.bf16 && column < net_columns(&world.net); column += OCTET) store_octet(world, pass, row, column, {}, {});
}

__host__ __device__ int blocks_over(const World &world, Pass pass, int threads) {
    return (int)round_up(world.net.rows[pass], ROW_PADDING) / threads;
}

__global__ __launch_bounds__(THREADS, 6) void observe_rows(const __grid_constant__ World world) {
    await_predecessors();
    int block = blockIdx.x, acting = blocks_over(world, PASS_ACT, blockDim.x);
    Pass pass = block < acting ? PASS_ACT : block % 2 == acting % 2 ? PASS_LEARN : PASS_NEXT;
    warm_rules(world);
    write_inputs(world, pass, block < acting ? block : (block - acting) / 2, [&](int row) {
        if (pass == PASS_ACT) warm_quotes(world, row, 1);
        return training_sight(&world, blockIdx.y, pass, row);
    });
}

__global__ __launch_bounds__(THREADS) void advance_segments(const __grid_constant__ World world, bool starting) {
    await_predecessors();
    warm_rules(world);
    write_inputs(world, PASS_VALIDATE, blockIdx.x, [&](int row) { return advance_segment(&world, blockIdx.y, row, starting); });
}

__global__ __launch_bounds__(THREADS) void collect_envs(const __grid_constant__ World world, bool priming) {
    await_predecessors();
    int env = blockIdx.x * blockDim.x + threadIdx.x;
    warm_rules(world);
    if (env >= world.producers.envs) return;
    warm_quotes(world, env, 2);
    collect_env(&world, blockIdx.y, env, priming);
}

__global__ __launch_bounds__(TEAM) void score_segments(const __grid_constant__ World world) {
    __shared__ double exposure;
    await_predecessors();
    int run = blockIdx.y;
    Scores scores =
        team_total(scores_share(&world, run, threadIdx.x), [](Scores a, Scores b) { return scores_merge(a, b); });
    if (threadIdx.x == 0) exposure = mean_exposure(IN_RUN(&world, spec, run), scores);
    __syncthreads();
    Moments excess = team_total(excess_share(&world, run, threadIdx.x, exposure),
                                [](Moments a, Moments b) { return moments_merge(a, b); });
    if (threadIdx.x != 0) return;
    write_record(&world, run, scores, excess);
    __threadfence_system();
    int64_t epoch = epochs_done(&world, run);
    *(volatile int64_t *)&record_of(&world, run, epoch)->epoch = epoch;
}

// A block copies a page.
__global__ __launch_bounds__(PAGE / 4) void keep_best(const __grid_constant__ World world) {
    await_predecessors();
    int run = blockIdx.y, at = blockIdx.x * (PAGE / 4) + threadIdx.x;
    if (is_best_epoch(&world, run))
        ((float4 *)IN_RUN(&world, net.best, run))[at] = ((const float4 *)IN_RUN(&world, net.target, run))[at];
}

void observe(Queue *queue, const World *world) {
    int threads = XP("X_ROWS", 128), blocks = blocks_over(*world, PASS_ACT, threads) + 2 * blocks_over(*world, PASS_LEARN, threads);
    launch(queue, observe_rows, dim3(blocks, world->net.runs), threads, XP("X_SMEM"), *world);
}

void collect(Queue *queue, const World *world, bool priming) {
    dim3 grid((unsigned)divide_up(world->producers.envs, XP("X_ENVS", 128)), world->net.runs);
    launch(queue, collect_envs, grid, XP("X_ENVS", 128), XP("X_SMEM"), *world, priming);
}

void trade_segments(Queue *queue, const World *world, bool starting) {
    dim3 grid(blocks_over(*world, PASS_VALIDATE, LANES), world->net.runs);
    launch(queue, advance_segments, grid, LANES, 0, *world, starting);
}

void judge(Queue *queue, const World *world) {
    launch(queue, score_segments, dim3(1, world->net.runs), TEAM, 0, *world);
    launch(queue, keep_best, dim3(world->net.layout.end[GROUP_Q] / PAGE, world->net.runs), PAGE / 4, 0, *world);
}

} // namespace

extern "C" const WorldStages CUDA_WORLD = {observe, collect, trade_segments, judge};
