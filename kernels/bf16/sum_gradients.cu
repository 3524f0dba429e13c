// The update's first half: adds the splits' gradients, and squares them for the norms. A block takes a page. Of the
// head's two pages, the first one's block takes both, and the second one's counts the step.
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

// These return this thread's share of the squares.
DEVICE float sum_page(const Net &net, float *page) {
    float *own = page + 4 * threadIdx.x;
    float4 g = total_of_splits<float4>(net, own, [](float4 a, float4 b) {
        return float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
    });
    if (net.splits > 1) *(float4 *)own = g;
    return (g.x * g.x + g.y * g.y) + (g.z * g.z + g.w * g.w);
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

__global__ __launch_bounds__(TEAM) void sum_gradients(const __grid_constant__ Net net) {
    await_predecessors();
    int run = blockIdx.y, first = blockIdx.x * PAGE;
    bool counts = first == net.layout.gain + PAGE;
    float *page = IN_RUN(&net, gradient, run) + first, total[1] = {};
    if (counts)
        for (int i = threadIdx.x; i < net.loss_count; i += TEAM) total[0] += IN_RUN(&net, losses, run)[i].labelled;
    else
        total[0] =
            first == net.layout.gain ? sum_head(net, IN_RUN(&net, weights, run) + first, page) : sum_page(net, page);
    block_totals(total);
    if (threadIdx.x != 0) return;
    if (counts) count_update(&net, run, total[0]);
    IN_RUN(&net, page_squares, run)[blockIdx.x] = counts ? 0 : total[0];
}

} // namespace

void bf16_sum_gradients(Queue *queue, const Net *net) {
    launch(queue, sum_gradients, dim3(net_parameters(net) / PAGE, net->runs), TEAM, 0, *net);
}
