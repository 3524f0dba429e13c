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
    if (world.net.early & 256) return;
    warm(IN_RUN(&world, spec, blockIdx.y), offsetof(RunSpec, isv), threadIdx.x * SECTOR, blockDim.x * SECTOR);
    warm(IN_RUN(&world, producers.isv, blockIdx.y), sizeof(Isv), threadIdx.x * SECTOR, blockDim.x * SECTOR);
}

DEVICE void warm_quotes(const World &world, int env, int count) {
    if (world.net.early & 256) return;
    const Quote *now = world.market.quotes + IN_RUN(&world, bar, blockIdx.y)[env];
    warm(now, count * sizeof *now), warm(&now[count - 1].shut, 1);
}

// The first warp of a block finds the sights of 32 rows; then each warp writes some of the rows, a lane for each
// pair of columns, so that a row's features are read in one piece. In bf16, tiles read padding rows, so those are
// zeros.
constexpr int SIGHTS = 32, WRITERS = 4, ROWS_EACH = SIGHTS / WRITERS;

template <class Look> DEVICE void write_inputs(const World &world, Pass pass, int first, Look look) {
    __shared__ Sight sights[SIGHTS];
    int run = blockIdx.y, rows = world.net.rows[pass] - first, columns = net_columns(&world.net);
    if ((int)threadIdx.x < min(rows, SIGHTS)) sights[threadIdx.x] = look(first + threadIdx.x);
    __syncthreads();
    const Scaling *scaling = &IN_RUN(&world, spec, run)->scaling;
    char *inputs = IN_RUN(&world, net.inputs[pass], run);
    int top = threadIdx.x / LANES * ROWS_EACH;
    for (int column = threadIdx.x % LANES * 2; column < columns; column += 2 * LANES) {
        float2 pairs[ROWS_EACH] = {};
        if (column < world.market.builtin) { // observation_at's first case, with every load in flight at once
            UNROLL
            for (int i = 0; i < ROWS_EACH; i++)
                if (top + i < rows)
                    pairs[i] = __ldcs((const float2 *)(world.market.features + (int64_t)sights[top + i].bar * BUILTIN_FEATURES + column));
        } else {
            UNROLL
            for (int i = 0; i < ROWS_EACH; i++) {
                const Sight &sight = sights[top + i];
                if (top + i < rows)
                    pairs[i] = {observation_at(&world.market, scaling, sight.bar, sight.account, column),
                                observation_at(&world.market, scaling, sight.bar, sight.account, column + 1)};
            }
        }
        UNROLL
        for (int i = 0; i < ROWS_EACH; i++) {
            int64_t at = ((int64_t)(first + top + i) * columns + column) / 2;
            if (world.net.bf16)
                ((uint32_t *)inputs)[at] = pack(pairs[i].x, pairs[i].y);
            else if (top + i < rows)
                ((float2 *)inputs)[at] = pairs[i];
        }
    }
}

__host__ __device__ int sight_blocks(const World &world, Pass pass) {
    return (int)round_up(world.net.rows[pass], ROW_PADDING) / SIGHTS;
}

__global__ __launch_bounds__(WRITERS *LANES) void observe_rows(const __grid_constant__ World world) {
    await_predecessors();
    release_successors(world.net.early & 32);
    warm_rules(world);
    int block = blockIdx.x, batch_blocks = sight_blocks(world, PASS_LEARN);
    Pass pass = block < batch_blocks ? PASS_LEARN : block < 2 * batch_blocks ? PASS_NEXT : PASS_ACT;
    block -= pass == PASS_LEARN ? 0 : pass == PASS_NEXT ? batch_blocks : 2 * batch_blocks;
    write_inputs(world, pass, block * SIGHTS, [&](int row) { if (pass == PASS_ACT) warm_quotes(world, row, 1);
 return training_sight(&world, blockIdx.y, pass, row); });
}

__global__ __launch_bounds__(WRITERS *LANES) void advance_segments(const __grid_constant__ World world, bool starting) {
    await_predecessors();
    warm_rules(world);
    write_inputs(world, PASS_VALIDATE, blockIdx.x * SIGHTS,
                 [&](int row) { return advance_segment(&world, blockIdx.y, row, starting); });
}

constexpr int ENVS_A_BLOCK = 128;

__global__ __launch_bounds__(ENVS_A_BLOCK) void collect_envs(const __grid_constant__ World world, bool priming) {
    await_predecessors();
    release_successors(world.net.early & 64);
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
    int blocks = sight_blocks(*world, PASS_ACT) + 2 * sight_blocks(*world, PASS_LEARN);
    launch(queue, observe_rows, dim3(blocks, world->net.runs), WRITERS * LANES, 0, *world);
}

void collect(Queue *queue, const World *world, bool priming) {
    dim3 grid((unsigned)divide_up(world->producers.envs, XP("X_ENVS", 128)), world->net.runs);
    launch(queue, collect_envs, grid, XP("X_ENVS", 128), 0, *world, priming);
}

void trade_segments(Queue *queue, const World *world, bool starting) {
    dim3 grid(sight_blocks(*world, PASS_VALIDATE), world->net.runs);
    launch(queue, advance_segments, grid, WRITERS * LANES, 0, *world, starting);
}

void judge(Queue *queue, const World *world) {
    launch(queue, score_segments, dim3(1, world->net.runs), TEAM, 0, *world);
    launch(queue, keep_best, dim3(world->net.layout.end[GROUP_Q] / PAGE, world->net.runs), PAGE / 4, 0, *world);
}

} // namespace

extern "C" const WorldStages CUDA_WORLD = {observe, collect, trade_segments, judge};
