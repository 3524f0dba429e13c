// The world's stages on a GPU. The grid's y is the run. Blocks of a warp or two find room beside the learner's.
#include "env/world/validation.h"
#include "kernels/bf16/tile/ptx.cuh"
#include "kernels/device/reduce.cuh"

namespace {

// The market's rules read a field here and a field there, between divisions that no load is moved across. Asking for
// all those sectors at the start makes one wait of many. The copies only serve to bring them into L1.
constexpr int SECTOR = 32;

// No two copies may share a sink.
DEVICE void warm(uint32_t *sink, const void *start, size_t at, size_t bytes) {
    if constexpr (HAS_BF16)
        if (at < bytes)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(sink)),
                         "l"((const char *)start + at)
                         : "memory");
}

// Before a block gives up its shared memory.
DEVICE void finish_warming() {
    if constexpr (HAS_BF16) asm volatile("cp.async.wait_all;" ::: "memory");
}

// By a warp.
DEVICE void warm_rules(const World &world, int run) {
    constexpr int ISV_ROUNDS = (sizeof(Isv) + LANES * SECTOR - 1) / (LANES * SECTOR);
    __shared__ uint32_t spec[LANES], member[LANES], isv[ISV_ROUNDS * LANES];
    unsigned lane = threadIdx.x;
    warm(spec + lane, IN_RUN(&world, spec, run), lane * SECTOR, offsetof(RunSpec, isv));
    warm(member + lane, IN_RUN(&world, members, run), lane * SECTOR, sizeof(Member));
    UNROLL
    for (int i = 0; i < ISV_ROUNDS; i++)
        warm(isv + i * LANES + lane, IN_RUN(&world, producers.isv, run), (i * LANES + lane) * SECTOR, sizeof(Isv));
}

// In a basket each env has a member of its own, which may start anywhere in a sector. The first bar of the episode that
// would follow this round is asked for too.
DEVICE void warm_members(const World &world, int run, int env, int64_t round) {
    constexpr int SECTORS = (sizeof(Member) + SECTOR - 1) / SECTOR + 1;
    __shared__ uint32_t own_sinks[SECTORS][LANES], next_sinks[LANES];
    const Member *own = member_of(&world, run, world.market.quotes + IN_RUN(&world, bar, run)[env]);
    UNROLL
    for (int i = 0; i < SECTORS; i++)
        warm(own_sinks[i] + env % LANES, own, least(i * SECTOR, sizeof(Member) - sizeof(uint32_t)), sizeof(Member));
    const RunSpec *spec = IN_RUN(&world, spec, run);
    warm(next_sinks + env % LANES, world.market.choices + draw_choice(spec, episode_dice(spec, round + 1, env)), 0,
         sizeof(int32_t));
}

// Brings the 64 bytes that hold this into L2.
DEVICE void ask_for(const void *at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// Four columns of the networks' inputs, in either precision.
struct Fp32Quad {
    float4 columns;
    DEVICE Fp32Quad of(float a, float b, float c, float d) { return {{a, b, c, d}}; }
    DEVICE Fp32Quad read(const World &world, int64_t bar, int column) {
        return {__ldcs((const float4 *)(world.market.features + bar * world.market.builtin + column))};
    }
};

struct Fp16Quad {
    uint2 columns;
    DEVICE Fp16Quad of(float a, float b, float c, float d) { return {{pack<FP16>(a, b), pack<FP16>(c, d)}}; }
    DEVICE Fp16Quad read(const World &world, int64_t bar, int column) {
        return {__ldcs((const uint2 *)(world.net.features[bar].columns + column))};
    }
};

// A warp writes the inputs of 32 rows, and each lane has found one row's sight. In bf16, tiles read padding rows, so
// those are written too.
template <class Quad> struct InputWriter {
    const World &world;
    const Sight *sights; // [LANES]
    Quad *inputs;
    int rows, pitch; // in quads

    METHOD void store(int row, int column, Quad x) const {
        if (row < rows || world.net.bf16)
            __stcs(&inputs[row * pitch + (column - columns_left_out(&world.net)) / 4].columns, x.columns);
    }

    // For the forward pass to gather its features by.
    METHOD void write_bars() const {
        int32_t bar = sights[threadIdx.x].bar;
        __stcs((uint4 *)(inputs + threadIdx.x * pitch), {(uint32_t)bar});
        if (world.net.runs > 1) return; // their features would crowd the cache
        ask_for(world.net.features[bar].columns);
        ask_for(world.net.features[bar].columns + 32);
    }

    // The market's columns and, up to `end`, the account's. Each half of the warp takes a row at a time, so that its
    // features are read in one piece, and all loads are in flight together.
    METHOD void copy_features(int end) const {
        constexpr int PAIRS = LANES / 2;
        int half = threadIdx.x / PAIRS;
        for (int column = threadIdx.x % PAIRS * 4; column < end; column += 4 * PAIRS) {
            int own = column - world.market.builtin;
            Quad x[PAIRS] = {};
            UNROLL
            for (int i = 0; i < PAIRS; i++) {
                const Sight &sight = sights[2 * i + half];
                if (2 * i + half >= rows || own >= account_columns(&world.market)) continue;
                auto at = [&](int offset) { return sight.account[own + offset]; };
                x[i] = own < 0 ? Quad::read(world, sight.bar, column) : Quad::of(at(0), at(1), at(2), at(3));
            }
            UNROLL
            for (int i = 0; i < PAIRS; i++) store(2 * i + half, column, x[i]);
        }
    }

    // The user's columns and the account's, and then the padding. The lanes share out those of all rows.
    METHOD void write_rest() const {
        const Market &market = world.market;
        const Scaling *scaling = &IN_RUN(&world, spec, blockIdx.y)->scaling;
        int live = (market.user + account_columns(&market) + 3) / 4;
        int padding = (net_columns(&world.net) - market.builtin) / 4 - live;
#pragma unroll 2
        for (int item = threadIdx.x; item < LANES * live; item += LANES) {
            int row = item / live, column = market.builtin + item % live * 4;
            auto at = [&](int offset) {
                return observation_at(&market, scaling, sights[row].bar, sights[row].account, column + offset);
            };
            store(row, column, row < rows ? Quad::of(at(0), at(1), at(2), at(3)) : Quad{});
        }
        for (int item = threadIdx.x; item < LANES * padding; item += LANES)
            store(item / padding, market.builtin + (live + item % padding) * 4, Quad{});
    }
};

template <class Quad> DEVICE void write_inputs(const World &world, Pass pass, int first, Sight own_sight) {
    __shared__ Sight sights[LANES];
    const Net &net = world.net;
    int pitch = (net_columns(&net) - columns_left_out(&net)) / 4;
    Quad *inputs = (Quad *)IN_RUN(&net, inputs[pass], blockIdx.y) + (int64_t)first * pitch;
    InputWriter<Quad> writer = {world, sights, inputs, net.rows[pass] - first, pitch};
    __syncwarp();
    sights[threadIdx.x] = own_sight;
    __syncwarp();
    if (net.gathered)
        writer.write_bars();
    else
        writer.copy_features(world.market.user ? world.market.builtin : net_columns(&net));
    if (net.gathered || world.market.user) writer.write_rest();
}

__host__ __device__ int warps_over(const World &world, Pass pass) {
    return (int)round_up(world.net.rows[pass], ROW_PADDING) / LANES;
}

// Where the features are copied, the two sides of a row of the batch are each worth a warp.
__host__ __device__ int warps_a_row(const World &world) { return world.net.gathered ? 1 : 2; }

template <class Quad, bool SIZES>
__global__ __launch_bounds__(LANES, sizeof(Quad) > 8 ? 16 : 20) void observe_rows(const __grid_constant__ World world) {
    await_predecessors();
    int run = blockIdx.y, apart = warps_a_row(world) - 1, in_batch = blockIdx.x - warps_over(world, PASS_ACT);
    Pass pass = in_batch < 0 ? PASS_ACT : PASS_LEARN;
    int first = (in_batch < 0 ? blockIdx.x : in_batch >> apart) * LANES, index = first + threadIdx.x;
    bool writes_now = in_batch < 0 || !(in_batch & apart), writes_next = in_batch >= 0 && (in_batch & apart) == apart;
    warm_rules(world, run);
    Example example = {};
    if (index < world.net.rows[pass] && pass == PASS_ACT) {
        example.now = SIZES ? sight_of_bar(IN_RUN(&world, bar, run)[index]) : env_sight(&world, run, index);
    } else if (index < world.net.rows[pass]) {
        example =
            SIZES ? draw_example(&world, run, index) : replayed_example(&world, run, draw_row(&world, run, index));
        if (writes_now) IN_RUN(&world, net.lessons, run)[index] = example.lesson;
    }
    ROLLED
    for (int next = !writes_now; next <= writes_next; next++)
        write_inputs<Quad>(world, next ? PASS_NEXT : pass, first, next ? example.next : example.now);
    finish_warming();
}

template <class Quad, bool SIZES>
__global__ __launch_bounds__(LANES) void advance_segments(const __grid_constant__ World world, bool starting) {
    await_predecessors();
    warm_rules(world, blockIdx.y);
    int index = blockIdx.x * LANES + threadIdx.x, rows = world.net.rows[PASS_VALIDATE];
    Sight sight = index < world.segment_count ? advance_segment(&world, blockIdx.y, index, starting, SIZES) : Sight{};
    __syncwarp();
    int share = SIZES ? LANES * world.bars_a_pass : LANES, first = blockIdx.x * share;
    ROLLED
    for (int end = min(first + share, LANES * warps_over(world, PASS_VALIDATE)); first < end; first += LANES) {
        int row = first + threadIdx.x;
        if (SIZES) sight = row < rows ? sight_ahead(&world, blockIdx.y, row) : Sight{};
        write_inputs<Quad>(world, PASS_VALIDATE, first, sight);
    }
    finish_warming();
}

// A step is one long chain of divisions. So where there is room, a block has a second warp, which moves the envs on,
// and until then has the time to look up a basket's members.
template <bool LOOKS_UP>
__global__ __launch_bounds__(2 * LANES) void collect_envs(const __grid_constant__ World world, bool priming) {
    __shared__ Outcome outcomes[LANES];
    await_predecessors();
    int run = blockIdx.y, lane = threadIdx.x % LANES, env = blockIdx.x * LANES + lane;
    bool real = env < world.producers.envs, leads = threadIdx.x < LANES;
    int64_t round = round_of(&world, run, priming);
    Turn turn;
    if (leads) warm_rules(world, run);
    if (LOOKS_UP && !leads && real) warm_members(world, run, env, round);
    if (leads && real) {
        turn = take_turn(&world, run, env, round);
        outcomes[lane] = turn.outcome;
    }
    __syncthreads();
    if (leads && real) remember_turn(&world, run, env, round, &turn);
    if (!leads && real) move_on(&world, run, env, round, outcomes + lane);
    finish_warming();
}

// Where there is no room, one warp does it all. It takes so little shared memory that it fits beside the learner.
__global__ __launch_bounds__(LANES) void collect_envs_in_turn(const __grid_constant__ World world, bool priming) {
    await_predecessors();
    int run = blockIdx.y, env = blockIdx.x * LANES + threadIdx.x;
    int64_t round = round_of(&world, run, priming);
    warm_rules(world, run);
    if (env < world.producers.envs) {
        Turn turn = take_turn(&world, run, env, round);
        remember_turn(&world, run, env, round, &turn);
        move_on(&world, run, env, round, &turn.outcome);
    }
    finish_warming();
}

__global__ __launch_bounds__(LANES) void follow_values(const __grid_constant__ World world, bool priming) {
    await_predecessors();
    int run = blockIdx.y, env = blockIdx.x * LANES + threadIdx.x;
    warm_rules(world, run);
    if (env < world.producers.envs) {
        Outcome outcome = follow_turn(&world, run, env);
        move_on(&world, run, env, round_of(&world, run, priming), &outcome);
    }
    finish_warming();
}

__global__ __launch_bounds__(TEAM, 1) void score_segments(const __grid_constant__ World world) {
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

// The instance of a kernel for the world's precision and policy.
#define KERNEL_FOR(world, kernel)                                                                                      \
    ((world)->net.bf16 ? (world)->sizes ? kernel<Fp16Quad, true> : kernel<Fp16Quad, false>                             \
     : (world)->sizes ? kernel<Fp32Quad, true>                                                                         \
                       : kernel<Fp32Quad, false>)

void observe(Queue *queue, const World *world) {
    dim3 grid(warps_over(*world, PASS_ACT) + warps_a_row(*world) * warps_over(*world, PASS_LEARN), world->net.runs);
    launch(queue, KERNEL_FOR(world, observe_rows), grid, LANES, 0, *world);
}

void collect(Queue *queue, const World *world, bool priming) {
    dim3 grid((unsigned)divide_up(world->producers.envs, LANES), world->net.runs);
    if (world->sizes) return launch(queue, follow_values, grid, LANES, 0, *world, priming);
    if ((int)(grid.x * grid.y) > queue->processors)
        return launch(queue, collect_envs_in_turn, grid, LANES, 0, *world, priming);
    launch(queue, world->member_count > 1 ? collect_envs<true> : collect_envs<false>, grid, 2 * LANES, 0, *world,
           priming);
}

void trade_segments(Queue *queue, const World *world, bool starting) {
    dim3 grid((unsigned)divide_up(warps_over(*world, PASS_VALIDATE), world->bars_a_pass), world->net.runs);
    launch(queue, KERNEL_FOR(world, advance_segments), grid, LANES, 0, *world, starting);
}

void judge(Queue *queue, const World *world) {
    launch(queue, score_segments, dim3(1, world->net.runs), TEAM, 0, *world);
    launch(queue, keep_best, dim3(world->net.layout.end[GROUP_Q] / PAGE, world->net.runs), PAGE / 4, 0, *world);
}

} // namespace

extern "C" const WorldStages CUDA_WORLD = {observe, collect, trade_segments, judge};
