// Adds the splits' gradients, rounds the total for the update, and squares it for the norms. A block takes a page.
#include "kernels/bf16/stages.cuh"
#include "kernels/bf16/tile/formats.cuh"
#include "kernels/device/reduce.cuh"

static __global__ __launch_bounds__(TEAM) void sum_gradients(const __grid_constant__ Net net, int aux_squares) {
    await_predecessors();
    int run = blockIdx.y, page = blockIdx.x, q_pages = net.layout.end[GROUP_Q] / PAGE;
    const float4 *own = (const float4 *)(IN_RUN(&net, gradient, run) + page * PAGE) + threadIdx.x;
    float4 parts[MOST_SPLITS] = {};
    UNROLL
    for (int split = 0; split < MOST_SPLITS; split++)
        if (split < net.splits) parts[split] = __ldcs(own + split * net_parameters(&net) / 4);
    auto add = [](float4 a, float4 b) { return float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; };
    float4 g = add(add(parts[0], parts[1]), add(parts[2], parts[3]));
    ((uint2 *)(IN_RUN(&net, packed.gradient, run) + page * PAGE))[threadIdx.x] = {pack(g.x, g.y), pack(g.z, g.w)};
    float squares[1] = {(g.x * g.x + g.y * g.y) + (g.z * g.z + g.w * g.w)};
    block_totals(squares);
    if (threadIdx.x == 0)
        IN_RUN(&net, packed.squares, run)[page < q_pages ? page : aux_squares + page - q_pages] = squares[0];
}

void bf16_sum_gradients(Queue *queue, const Net *net) {
    dim3 grid(net_parameters(net) / PAGE, net->runs);
    in_frame(net, [&](auto frame) { launch(queue, sum_gradients, grid, TEAM, 0, *net, int{frame.SQUARES_A_GROUP}); });
}
