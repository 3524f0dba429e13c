// The update's first half: adds the splits' gradients, and squares them for the norms. A run's first block
// takes the head, its second counts the step, and the others take the other pages.
#include "kernels/bf16/head.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

template <class T, class Add> DEVICE T total_of_splits(const Net &net, const float *first, Add add) {
    T parts[MOST_SPLITS] = {};
    UNROLL
    for (int split = 0; split < MOST_SPLITS; split++)
        if (split < net.splits) parts[split] = *(const T *)(first + split * net_parameters(&net));
    return add(add(parts[0], parts[1]), add(parts[2], parts[3]));
}

// These return this thread's share of the squares. A page takes WARPS warps.
template <int WARPS> DEVICE float sum_page(const Net &net, float *page) {
    constexpr int THREADS = WARPS * LANES, PARTS = PAGE / 4 / THREADS;
    float4 *own = (float4 *)page + threadIdx.x % THREADS, g[PARTS];
    auto add = [](float4 a, float4 b) { return float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; };
    float squares = 0;
    UNROLL
    for (int i = 0; i < PARTS; i++) g[i] = WARPS == 1 ? own[i * THREADS] : total_of_splits<float4>(net, (float *)(own + i * THREADS), add);
    UNROLL
    for (int i = 0; i < PARTS; i++) {
        if (WARPS > 1) own[i * THREADS] = g[i];
        squares += (g[i].x * g[i].x + g[i].y * g[i].y) + (g[i].z * g[i].z + g[i].w * g[i].w);
    }
    return squares;
}

DEVICE float sum_head(const Net &net, const float *weights, float *section) {
    auto add = [](float a, float b) { return a + b; };
    HeadColumn column, gradient;
    float slopes[ACTIONS], offsets[ACTIONS], squares = 0;
    load_column(column, weights);
    UNROLL
    for (int action = 0; action < ACTIONS; action++) {
        slopes[action] = total_of_splits<float>(net, section + (VALUE_ROW + action) * WIDTH + threadIdx.x, add);
        offsets[action] = total_of_splits<float>(net, section + BIAS_ROW * WIDTH + action, add);
    }
    unfold_gradient(column, slopes, offsets, gradient);
    __syncthreads(); // all have read the offsets
    store_column(section, gradient);
    UNROLL
    for (float g : gradient) squares += g * g;
    return squares;
}

// The head's two pages.
DEVICE void sum_head_and_count(const Net &net, int run, bool counts) {
    int first = net.layout.gain;
    float total[1] = {};
    if (counts)
        for (int i = threadIdx.x; i < net.loss_count; i += TEAM) total[0] += IN_RUN(&net, losses, run)[i].labelled;
    else
        total[0] = sum_head(net, IN_RUN(&net, weights, run) + first, IN_RUN(&net, gradient, run) + first);
    block_totals(total);
    if (threadIdx.x != 0) return;
    if (counts) count_update(&net, run, total[0]);
    IN_RUN(&net, page_squares, run)[first / PAGE + counts] = counts ? 0 : total[0];
}

// With a single split there is nothing to add, and a warp takes a page. Else a block does.
template <int WARPS> __global__ __launch_bounds__(TEAM) void sum_gradients(const __grid_constant__ Net net) {
    await_predecessors();
    release_successors(net.early & 8);
    int run = blockIdx.y;
    if (blockIdx.x < 2) return sum_head_and_count(net, run, blockIdx.x);
    int page = ((blockIdx.x - 2) * TEAM + threadIdx.x) / (WARPS * LANES);
    if (page * PAGE >= net.layout.gain) page += 2;
    if (page * PAGE >= net_parameters(&net)) return;
    float total[1] = {sum_page<WARPS>(net, IN_RUN(&net, gradient, run) + page * PAGE)};
    if (WARPS == 1)
        total[0] = warp_total(total[0]);
    else
        block_totals(total);
    if (threadIdx.x % (WARPS * LANES) == 0) IN_RUN(&net, page_squares, run)[page] = total[0];
}

template <int WARPS> void launch_sum(Queue *queue, const Net *net) {
    int blocks = 2 + (int)divide_up((net_parameters(net) / PAGE - 2) * WARPS * LANES, TEAM);
    launch(queue, sum_gradients<WARPS>, dim3(blocks, net->runs), TEAM, 0, *net);
}

} // namespace

void bf16_sum_gradients(Queue *queue, const Net *net) {
    (net->splits == 1 ? launch_sum<1> : launch_sum<TEAM / LANES>)(queue, net);
}
